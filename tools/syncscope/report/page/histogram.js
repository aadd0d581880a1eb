// Histograms of the lengths of waits. A table's rows share one logarithmic axis, so they compare.

/** @typedef {{first: number, end: number}} Buckets */

/** Ten buckets span three powers of ten, so the axis always has labels. */
const FEWEST_BUCKETS = 10;
const MOST_AXIS_LABELS = 4;

/** @param {LockStats[]} locks @returns {Buckets} */
function bucketsInUse(locks) {
    let first = Infinity;
    let end = 0;
    for (const { histogram } of locks) {
        const lowest = histogram.findIndex(count => count > 0);
        if (lowest >= 0) first = Math.min(first, lowest);
        end = Math.max(end, histogram.length);
    }
    first = Math.min(first, end);
    return { first, end: Math.max(end, first + FEWEST_BUCKETS) };
}

/** @param {Buckets} buckets */
function drawAxis({ first, end }) {
    const axis = create("div", "", "axis");
    const lowest = Math.ceil(Math.log10(2 ** first));
    const highest = Math.floor(Math.log10(2 ** end));
    const step = Math.ceil((highest - lowest + 1) / MOST_AXIS_LABELS);
    for (let power = lowest; power <= highest; power += step) {
        const label = create("span", formatTime(10 ** power).replace(/\.0+/, ""));
        label.style.left = `${(100 * (Math.log2(10 ** power) - first)) / (end - first)}%`;
        axis.append(label);
    }
    return axis;
}

/** @param {number[]} counts @param {Buckets} buckets */
function drawHistogram(counts, { first, end }) {
    const histogram = create("div", "", "histogram");
    const most = Math.max(...counts);
    const spoken = [];
    for (let b = first; b < end; b++) {
        const slot = histogram.appendChild(create("span"));
        const count = counts[b] ?? 0;
        slot.title = `${formatTime(2 ** b)} to ${formatTime(2 ** (b + 1))}: ${formatWaits(count)}`;
        if (!count) continue;
        slot.appendChild(create("i")).style.height = `${(100 * count) / most}%`;
        spoken.push(slot.title);
    }
    histogram.setAttribute("role", "img");
    histogram.setAttribute("aria-label", spoken.join("; ") || "No waits");
    return histogram;
}
