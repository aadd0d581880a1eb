// Choosing a span on a chart, by dragging or with the arrow keys.

/** In pixels. A shorter drag is a click. */
const MIN_DRAG = 3;
/** The first key that is pressed chooses this share of the run. */
const FIRST_SHARE = 0.1;

/**
 * Marks a part of a chart, or with null none.
 * @param {HTMLElement} chart @param {Span} shown @param {Span | null} span
 */
function drawBrush(chart, shown, span) {
    chart.querySelector(".brush")?.remove();
    if (!span) return;
    const { style } = chart.appendChild(create("div", "", "brush"));
    style.left = `${(100 * (span.from - shown.from)) / (shown.to - shown.from)}%`;
    style.width = `${(100 * (span.to - span.from)) / (shown.to - shown.from)}%`;
}

/**
 * @param {HTMLElement} chart @param {Span} shown What the chart's width stands for.
 * @param {(span: Span | null) => void} onEnd Gets null if the drag chose nothing.
 */
function allowDragging(chart, shown, onEnd) {
    chart.onpointerdown = down => {
        if (down.button !== 0) return;
        const { left, width } = chart.getBoundingClientRect();
        const timeAt = (/** @type {number} */ x) => Math.round(
            shown.from + (shown.to - shown.from) * Math.min(Math.max((x - left) / width, 0), 1));
        const spanTo = (/** @type {PointerEvent} */ { clientX }) => {
            const [from, to] = [down.clientX, clientX].sort((a, b) => a - b).map(timeAt);
            return Math.abs(clientX - down.clientX) >= MIN_DRAG && from < to ? { from, to } : null;
        };
        const drag = new AbortController();
        const options = { signal: drag.signal };
        const end = (/** @type {Span | null} */ span) => {
            drag.abort();
            drawBrush(chart, shown, null);
            onEnd(span);
        };
        addEventListener("pointermove", event => drawBrush(chart, shown, spanTo(event)), options);
        addEventListener("pointerup", event => end(spanTo(event)), options);
        addEventListener("pointercancel", () => end(null), options);
    };
}

/**
 * The span after an arrow key. Left and right move it by half its length, up halves it, and down
 * doubles it.
 * @param {string} key @param {Span | null} span @param {Span} run @returns {Span}
 */
function spanAfterKey(key, span, run) {
    if (!span) return { from: 0, to: Math.ceil(run.to * FIRST_SHARE) };
    const old = span.to - span.from;
    const factor = key === "ArrowUp" ? 0.5 : key === "ArrowDown" ? 2 : 1;
    const length = Math.min(Math.ceil(old * factor), run.to);
    const shift = key === "ArrowLeft" ? -old : key === "ArrowRight" ? old : old - length;
    const from = Math.min(Math.max(Math.round(span.from + shift / 2), 0), run.to - length);
    return { from, to: from + length };
}
