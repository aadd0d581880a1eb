// Histograms of the lengths of waits. All the rows of the table share one logarithmic axis, so
// that they can be compared.

/** @typedef {{first: number, end: number}} Buckets */

/** Ten buckets span three powers of ten, so the axis always has labels. */
const MIN_BUCKETS = 10;
const MAX_AXIS_LABELS = 4;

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
    return { first, end: Math.max(end, first + MIN_BUCKETS) };
}

/** @param {Buckets} buckets */
function drawAxis({ first, end }) {
    const axis = create("div", "", "axis");
    const lowest = Math.ceil(Math.log10(2 ** first));
    const highest = Math.floor(Math.log10(2 ** end));
    const step = Math.ceil((highest - lowest + 1) / MAX_AXIS_LABELS);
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
    const descriptions = [];
    for (let b = first; b < end; b++) {
        const cell = histogram.appendChild(create("span"));
        const count = counts[b] ?? 0;
        cell.title = `${formatTime(2 ** b)} to ${formatTime(2 ** (b + 1))}: ${formatWaits(count)}`;
        if (!count) continue;
        cell.appendChild(create("i")).style.height = `${(100 * count) / most}%`;
        descriptions.push(cell.title);
    }
    histogram.setAttribute("role", "img");
    histogram.setAttribute("aria-label", descriptions.join("; ") || "No waits");
    return histogram;
}
