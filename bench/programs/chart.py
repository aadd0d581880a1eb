"""The README's chart of real programs, in SVG. A bar runs from the baseline's speed: right for a
gain, and left for a loss. The scale is logarithmic, so that half and double are equally long."""

import math
from html import escape

from results import Results, count, times

WIDTH = 760
LABEL_WIDTH = 150
BAR_SPAN = 440
VALUE_WIDTH = 70
TOP = 62
ROW = 26
BAR = 10

# For each number of CPUs in turn.
GAIN_COLOURS = ["#1a6fc4", "#a9c8e8"]
LOSS_COLOURS = ["#c4451a", "#eab5a2"]
TICKS = [0.125, 0.25, 0.5, 0.75, 1.5, 2, 3, 4, 6, 8]

# A label, a ratio for each number of CPUs, and whether it is in bold. A heading has no ratios.
Row = tuple[str, list[float], bool]


def chart_rows(results: Results) -> list[Row]:
    rows: list[Row] = []
    means = [mean for each in results.summaries() if (mean := each.lock_heavy_speed_ratio)]
    for heading, heavy in ("Lock-heavy", True), ("Others", False):
        group = [
            (load.name, [each.speed_ratio for each in comparisons], False)
            for load, comparisons in results.rows().items()
            if load.lock_heavy == heavy
        ]
        if group:
            rows += [(heading, [], True), *sorted(group, key=lambda row: -row[1][0])]
        if group and heavy:
            rows.append(("geometric mean", means, True))
    return rows


def text(x: float, y: int, words: str, anchor: str = "start", bold: bool = False) -> str:
    weight = " font-weight='bold'" if bold else ""
    return f"<text x='{x:.1f}' y='{y}' text-anchor='{anchor}'{weight}>{escape(words)}</text>"


def bar(x: float, y: int, width: float, colour: str) -> str:
    return f"<rect x='{x:.1f}' y='{y}' width='{width:.1f}' height='{BAR}' fill='{colour}'/>"


def to_svg(results: Results) -> str:
    rows = chart_rows(results)
    ratios = [ratio for _, row, _ in rows for ratio in row]
    # A least range keeps mere noise from filling the chart.
    least, most = min(0.7, *ratios), max(1.55, *ratios)
    bottom = TOP + ROW * len(rows)

    def x_of(ratio: float) -> float:
        return LABEL_WIDTH + BAR_SPAN * math.log(ratio / least) / math.log(most / least)

    def value_x(column: int) -> int:
        return LABEL_WIDTH + BAR_SPAN + VALUE_WIDTH * (column + 1)

    title = f"Speed of real programs with {results.preload}, against {results.baseline} (log scale)"
    parts = [
        f"<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{bottom + 26}' "
        "font-family='sans-serif' font-size='13' fill='#222'>",
        "<rect width='100%' height='100%' fill='white'/>",
        f"<g font-size='15'>{text(LABEL_WIDTH, 22, title, bold=True)}</g>",
    ]
    for column, summary in enumerate(results.summaries()):
        x, cores = LABEL_WIDTH + 110 * column, count(summary.cpus, "core")
        parts += [
            bar(x, 36, BAR, LOSS_COLOURS[column]),
            bar(x + BAR, 36, BAR, GAIN_COLOURS[column]),
            text(x + 2 * BAR + 5, 45, cores),
            text(value_x(column), TOP + BAR + 4, cores, "end", bold=True),
        ]
    for tick in TICKS:
        if least <= tick <= most:
            parts.append(f"<path d='M{x_of(tick):.1f} {TOP}V{bottom}' stroke='#ddd'/>")
            parts.append(text(x_of(tick), bottom + 16, f"{tick:g}×", "middle"))
    for index, (label, row, bold) in enumerate(rows):
        y = TOP + ROW * index
        parts.append(text(LABEL_WIDTH - 10, y + BAR + 4, label, "end", bold))
        for column, ratio in enumerate(row):
            left, right = sorted([x_of(1), x_of(ratio)])
            colours = GAIN_COLOURS if ratio >= 1 else LOSS_COLOURS
            parts.append(bar(left, y + BAR * column, right - left, colours[column]))
            parts.append(text(value_x(column), y + BAR + 4, times(ratio), "end", bold))
    parts += [
        f"<path d='M{x_of(1):.1f} {TOP}V{bottom}' stroke='#222' stroke-dasharray='4 3'/>",
        text(x_of(1), bottom + 16, results.baseline, "middle"),
        "</svg>\n",
    ]
    return "\n".join(parts)
