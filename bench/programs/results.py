"""The arithmetic on a run's samples, and its forms as JSON and as Markdown."""

import json
import statistics
from dataclasses import asdict, dataclass, field

from loads import LOADS, Load
from measure import Sample


@dataclass
class Comparison:
    """One load on one number of CPUs. The two samples of a round are taken back to back."""

    load: Load
    cpus: int
    baseline: list[Sample] = field(default_factory=list)
    preload: list[Sample] = field(default_factory=list)

    @property
    def speed_ratios(self) -> list[float]:
        return [old.seconds / new.seconds for old, new in zip(self.baseline, self.preload)]

    @property
    def speed_ratio(self) -> float:
        return statistics.median(self.speed_ratios)

    @property
    def middle_half(self) -> tuple[float, float]:
        if len(self.speed_ratios) == 1:
            return self.speed_ratio, self.speed_ratio
        low, _, high = statistics.quantiles(self.speed_ratios, method="inclusive")
        return low, high

    @property
    def cpu_ratio(self) -> float:
        pairs = zip(self.baseline, self.preload)
        return statistics.median(new.cpu_seconds / old.cpu_seconds for old, new in pairs)


@dataclass(frozen=True)
class Summary:
    """All loads on one number of CPUs. The means are None if no lock-heavy load was run."""

    cpus: int
    lock_heavy_speed_ratio: float | None
    lock_heavy_cpu_ratio: float | None
    worst_load: str
    worst_speed_ratio: float


@dataclass(frozen=True)
class Results:
    processor: str
    baseline: str
    preload: str
    comparisons: list[Comparison]

    def rows(self) -> dict[Load, list[Comparison]]:
        """The lock-heavy loads come first."""
        rows: dict[Load, list[Comparison]] = {}
        for comparison in sorted(self.comparisons, key=lambda each: not each.load.lock_heavy):
            rows.setdefault(comparison.load, []).append(comparison)
        return rows

    def summaries(self) -> list[Summary]:
        counts = dict.fromkeys(each.cpus for each in self.comparisons)
        return [summarize([each for each in self.comparisons if each.cpus == n]) for n in counts]


def summarize(comparisons: list[Comparison]) -> Summary:
    heavy = [each for each in comparisons if each.load.lock_heavy]
    worst = min(comparisons, key=lambda each: each.speed_ratio)
    return Summary(
        worst.cpus,
        statistics.geometric_mean(each.speed_ratio for each in heavy) if heavy else None,
        statistics.geometric_mean(each.cpu_ratio for each in heavy) if heavy else None,
        worst.load.name,
        worst.speed_ratio,
    )


def to_json(results: Results) -> str:
    document = {
        "processor": results.processor,
        "baseline": results.baseline,
        "preload": results.preload,
        "summaries": [asdict(summary) for summary in results.summaries()],
        "comparisons": [
            {
                "load": each.load.name,
                "command": each.load.command,
                "lock_heavy": each.load.lock_heavy,
                "cpus": each.cpus,
                "speed_ratio": each.speed_ratio,
                "middle_half": each.middle_half,
                "cpu_ratio": each.cpu_ratio,
                "baseline": [asdict(sample) for sample in each.baseline],
                "preload": [asdict(sample) for sample in each.preload],
            }
            for each in results.comparisons
        ],
    }
    return json.dumps(document, indent=2) + "\n"


def from_json(text: str) -> Results:
    """Reads only the samples, and not what was calculated from them."""
    document = json.loads(text)
    loads = {load.name: load for load in LOADS}
    comparisons = [
        Comparison(
            loads[each["load"]],
            each["cpus"],
            [Sample(**sample) for sample in each["baseline"]],
            [Sample(**sample) for sample in each["preload"]],
        )
        for each in document["comparisons"]
    ]
    return Results(document["processor"], document["baseline"], document["preload"], comparisons)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}×"


def to_markdown(results: Results) -> str:
    summaries = results.summaries()
    heading = ["Load", "Locks a CPU second"]
    means = ["**Lock-heavy loads, geometric mean**", ""]
    worst = ["**Worst load**", ""]
    for summary in summaries:
        heading += [f"Speed on {count(summary.cpus, 'core')}", "Middle half", "CPU time"]
        means += [times(summary.lock_heavy_speed_ratio), "", times(summary.lock_heavy_cpu_ratio)]
        worst += [times(summary.worst_speed_ratio), f"`{summary.worst_load}`", ""]

    heavy: list[list[str]] = []
    light: list[list[str]] = []
    for load, comparisons in results.rows().items():
        row = [f"`{load.name}`", f"{load.lock_rate:,}"]
        for each in comparisons:
            low, high = each.middle_half
            row += [times(each.speed_ratio), f"{low:.2f} to {high:.2f}", times(each.cpu_ratio)]
        (heavy if load.lock_heavy else light).append(row)
    body = [*heavy, *([means] if heavy else []), *light, worst]

    widths = [max(map(len, column)) for column in zip(heading, *body)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    rounds = count(len(results.comparisons[0].baseline), "round")
    sides = f"{results.preload} against {results.baseline}"
    lines = [f"{sides} ({results.processor}); medians of {rounds}", ""]
    for row in [heading, rule, *body]:
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"
