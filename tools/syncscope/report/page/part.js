// The arithmetic of the timeline: the waiting in a part of it, which is a span, a thread or both.

/**
 * @typedef {object} Part
 * @property {Sample[]} samples Of waiters and holders. The holders' have no counts.
 * @property {Map<LockStats, LockStats>} locks The figures of the locks that have waits in the part.
 */

/** The places of the numbers of one wait or hold in TimelineData. */
const [BEGIN, LENGTH, THREAD, LOCK, NODE, BLAME] = [0, 1, 2, 3, 4, 5];
const WAIT_SIZE = 5;
const HOLD_SIZE = 6;
/** The number of columns of a chart. */
const BINS = 300;
/** A timeline that lacks less than this share of the holders' time counts as complete. */
const LEAST_MISSING = 0.005;

/** @param {View} view */
function choosesPart(view) {
    return view.span !== null || view.thread !== null;
}

/**
 * The share of an interval that lies in a span. For an instant it is all or nothing.
 * @param {number} begin @param {number} length @param {Span} span
 */
function shareIn(begin, length, { from, to }) {
    if (!length) return begin >= from && begin <= to ? 1 : 0;
    return Math.max(0, Math.min(begin + length, to) - Math.max(begin, from)) / length;
}

class Timeline {
    /** @param {Profile} profile @param {TimelineData} data */
    constructor(profile, data) {
        this.profile = profile;
        this.data = data;
        /** @type {Span} */
        this.run = { from: 0, to: data.duration };
    }

    /** @param {View} view @returns {Part} */
    part({ span, thread }) {
        const { locks } = this.profile;
        /** @type {Part} */
        const part = { samples: [], locks: new Map() };

        for (const role of [WAITER, HOLDER]) {
            const list = role === WAITER ? this.data.waits : this.data.holds;
            /** @type {Map<number, Sample>} */
            const samples = new Map();
            for (let i = 0; i < list.length; i += role === WAITER ? WAIT_SIZE : HOLD_SIZE) {
                if (thread !== null && list[i + THREAD] !== thread) continue;
                const share = shareIn(list[i + BEGIN], list[i + LENGTH], span ?? this.run);
                if (!share) continue;
                const [node, lock] = [list[i + NODE], list[i + LOCK]];
                const time = Math.round(share * list[i + (role === WAITER ? LENGTH : BLAME)]);
                const key = node * locks.length + lock;
                let sample = samples.get(key);
                if (!sample) {
                    samples.set(key, (sample = [node, lock, role, 0, 0, 0, 0]));
                    part.samples.push(sample);
                }
                sample[4] += time;
                if (role !== WAITER) continue;
                sample[3]++;
                addWaitToPart(part, locks[lock], time);
            }
        }
        return part;
    }

    /**
     * Calls `visit` on each wait of the view's kind and lock, with the place of its numbers.
     * @param {View} view @param {(at: number) => void} visit
     */
    forEachWait({ idle, lock }, visit) {
        const { waits } = this.data;
        const wanted = this.profile.locks.map(one => one.idle === idle && (!lock || one === lock));
        for (let i = 0; i < waits.length; i += WAIT_SIZE) if (wanted[waits[i + LOCK]]) visit(i);
    }

    /**
     * Each thread's waiting in the view's span.
     * @param {View} view
     */
    timesOfThreads(view) {
        const { waits, threads } = this.data;
        const span = view.span ?? this.run;
        const times = new Float64Array(threads.length);
        this.forEachWait(view, i => {
            const length = waits[i + LENGTH];
            times[waits[i + THREAD]] += length * shareIn(waits[i + BEGIN], length, span);
        });
        return times;
    }

    /**
     * For each of some charts, the mean number of waiting threads in each column of a span.
     * @param {View} view @param {Span} span @param {number} count
     * @param {(thread: number) => number} chartOf Gives -1 for a thread that is in none.
     */
    levels(view, { from, to }, count, chartOf) {
        const { waits } = this.data;
        const charts = Array.from({ length: count }, () => new Float64Array(BINS + 2));
        const scale = BINS / (to - from);
        /**
         * Until the sums below, a column holds its difference from the one before.
         * @type {(chart: Float64Array, time: number, step: number) => void}
         */
        const addStep = (chart, time, step) => {
            const x = Math.min(Math.max((time - from) * scale, 0), BINS);
            const bin = Math.floor(x);
            chart[bin] += step * (1 - (x - bin));
            chart[bin + 1] += step * (x - bin);
        };
        this.forEachWait(view, i => {
            const chart = chartOf(waits[i + THREAD]);
            if (chart < 0) return;
            addStep(charts[chart], waits[i + BEGIN], 1);
            addStep(charts[chart], waits[i + BEGIN] + waits[i + LENGTH], -1);
        });
        for (const chart of charts) for (let bin = 1; bin < BINS; bin++) chart[bin] += chart[bin - 1];
        return charts.map(chart => chart.subarray(0, BINS));
    }

    /**
     * How the graph follows the chosen part, and what the timeline lacks.
     * @param {View} view
     */
    explainPart(view) {
        const { locks } = this.profile;
        const { waits, holds } = this.data;
        const wanted = (/** @type {LockStats} */ lock) =>
            lock.idle === view.idle && (!view.lock || lock === view.lock);
        let [count, total, keptCount, keptTotal, blamed] = [0, 0, 0, 0, 0];
        for (const lock of locks.filter(wanted)) {
            count += lock.count;
            total += lock.total;
        }
        this.forEachWait(view, i => {
            keptCount++;
            keptTotal += waits[i + LENGTH];
        });
        for (let i = 0; i < holds.length; i += HOLD_SIZE)
            if (wanted(locks[holds[i + LOCK]])) blamed += holds[i + BLAME];

        const sentences = [describeFilter(view)];
        if (keptCount < count) {
            const share = formatShare(Math.max(0, total - keptTotal), total);
            sentences.push(`The timeline dropped ${formatWaits(count - keptCount)}, with ${share} ` +
                "of the run's waiting, so filtered figures may be too low.");
        }
        if (view.role === HOLDER && total - blamed > LEAST_MISSING * total) {
            sentences.push(`The timeline has no ${view.idle ? "waker" : "holder"} for ` +
                `${formatShare(total - blamed, total)} of the run's waiting.`);
        }
        return sentences.join(" ");
    }
}

/** @param {View} view */
function describeFilter({ role, idle, span, thread }) {
    if (role === CAUSE)
        return "Causes cannot be filtered by time or by thread, so this graph is of the whole run.";
    const what = role === WAITER ? "waits" : idle ? "signals" : "holds";
    const whose = thread === null ? `the ${what}` : `the chosen thread's own ${what}`;
    return `This graph has only ${whose}${span ? " in the chosen span" : ""}.`;
}

/** @param {Part} part @param {LockStats} lock @param {number} time */
function addWaitToPart(part, lock, time) {
    let figures = part.locks.get(lock);
    if (!figures)
        part.locks.set(lock, (figures = { ...lock, count: 0, total: 0, longest: 0, histogram: [] }));
    const bucket = Math.floor(Math.log2(Math.max(time, 1)));
    figures.count++;
    figures.total += time;
    figures.longest = Math.max(figures.longest, time);
    while (figures.histogram.length <= bucket) figures.histogram.push(0);
    figures.histogram[bucket]++;
}
