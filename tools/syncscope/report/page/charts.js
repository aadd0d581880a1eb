// Waiting over time: one chart of the whole run, and below it a lane for each thread, a page at a
// time. The lanes show only the chosen span, so a drag on one of them narrows it further.

const LANES_PER_PAGE = 8;
/** As a share of a chart's height, so that a short wait can still be seen. */
const MIN_LEVEL = 0.06;
/** A level below this is an error of rounding. */
const NO_LEVEL = 1e-9;

/** @param {Float64Array} levels @param {number} top The level of the chart's upper edge. */
function drawLevels(levels, top) {
    const namespace = "http://www.w3.org/2000/svg";
    const svg = document.createElementNS(namespace, "svg");
    const steps = Array.from(levels, level => {
        const height = level < NO_LEVEL ? 0 : Math.min(Math.max(level / top, MIN_LEVEL), 1);
        return `V${(1 - height).toFixed(3)}h1`;
    });
    svg.setAttribute("viewBox", `0 0 ${levels.length} 1`);
    svg.setAttribute("preserveAspectRatio", "none");
    svg.setAttribute("aria-hidden", "true");
    svg.appendChild(document.createElementNS(namespace, "path"))
        .setAttribute("d", `M0 1${steps.join("")}V1z`);
    return svg;
}

/**
 * The two ends of a span, with enough digits to tell them apart.
 * @param {Span} span
 */
function formatEnds({ from, to }) {
    const [unit, size] = to < 1e6 ? ["us", 1e3] : to < 1e9 ? ["ms", 1e6] : ["s", 1e9];
    const digits = Math.max(0, 2 - Math.floor(Math.log10((to - from) / size)));
    return [from, to].map(time => (time ? `${(time / size).toFixed(digits)} ${unit}` : "0"));
}

/** @param {string} id @param {Span} span */
function showEnds(id, span) {
    byId(id).replaceChildren(...formatEnds(span).map(text => create("span", text)));
}

class Charts {
    /** @param {Timeline} timeline @param {(change: Partial<View>) => void} onChange */
    constructor(timeline, onChange) {
        this.timeline = timeline;
        this.onChange = onChange;
        this.overview = byId("overview");
        /** @type {View | null} */
        this.view = null;
        /** @type {number[]} The threads, by their waiting in the span, the greatest first. */
        this.ranked = [];
        this.times = new Float64Array();
        /** @type {Map<number, HTMLElement>} By thread. */
        this.buttons = new Map();
        this.firstLane = 0;

        allowDragging(this.overview, timeline.run, span => {
            if (span) onChange({ span });
            else drawBrush(this.overview, timeline.run, this.view?.span ?? null);
        });
        this.overview.onkeydown = event => {
            if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
            event.preventDefault();
            onChange({ span: spanAfterKey(event.key, this.view?.span ?? null, timeline.run) });
        };
        byId("clear-part").onclick = () => {
            onChange({ span: null, thread: null });
            this.overview.focus();
        };
        byId("previous-threads").onclick = () => this.drawLanes(this.firstLane - LANES_PER_PAGE);
        byId("next-threads").onclick = () => this.drawLanes(this.firstLane + LANES_PER_PAGE);
        showEnds("run-axis", timeline.run);
    }

    /** @param {View} view */
    show(view) {
        const old = this.view;
        const hasNewWaits = !old || old.idle !== view.idle || old.lock !== view.lock;
        const hasNewThread = old?.thread !== view.thread;
        this.view = view;
        if (hasNewWaits || hasNewThread) this.drawOverview(view);
        drawBrush(this.overview, this.timeline.run, view.span);
        if (hasNewWaits || old.span !== view.span) this.rankThreads(view);
        else if (hasNewThread && view.thread !== null && !this.buttons.has(view.thread))
            this.drawLanes(this.pageOf(view.thread));
        this.mark();

        const thread = view.thread === null ? null : this.timeline.data.threads[view.thread];
        const span = view.span ? `From ${formatEnds(view.span).join(" to ")}` : "The whole run";
        showText("time-title", view.idle ? "Idle waits over time" : "Waiting over time");
        showText("chosen", `${span}, ${thread ? `only ${thread.name} ${thread.id}` : "by thread"}`);
        buttonById("clear-part").disabled = !choosesPart(view);
    }

    /** @param {View} view */
    drawOverview(view) {
        const [levels] = this.timeline.levels(view, this.timeline.run, 1,
            thread => (view.thread === null || thread === view.thread ? 0 : -1));
        const peak = Math.max(...levels);
        this.overview.replaceChildren(drawLevels(levels, peak));
        showText("peak", peak < NO_LEVEL
            ? "No thread waited" : `Mean number of threads waiting, up to ${Number(peak.toPrecision(2))}`);
    }

    /** @param {View} view */
    rankThreads(view) {
        const times = (this.times = this.timeline.timesOfThreads(view));
        this.ranked = [...times.keys()].sort((a, b) => times[b] - times[a]);
        byId("thread-pager").hidden = times.length <= LANES_PER_PAGE;
        showEnds("span-axis", view.span ?? this.timeline.run);
        this.drawLanes(view.thread === null ? 0 : this.pageOf(view.thread));
    }

    /** @param {number} thread */
    pageOf(thread) {
        const rank = this.ranked.indexOf(thread);
        return rank - (rank % LANES_PER_PAGE);
    }

    /** @param {number} firstLane */
    drawLanes(firstLane) {
        if (!this.view) return;
        const span = this.view.span ?? this.timeline.run;
        const page = this.ranked.slice(firstLane, firstLane + LANES_PER_PAGE);
        const levels = this.timeline.levels(this.view, span, page.length, one => page.indexOf(one));
        const focused = [...this.buttons].find(([, button]) => button === document.activeElement);
        this.firstLane = firstLane;
        this.buttons.clear();
        byId("lanes").replaceChildren(...page.map((one, i) => this.drawLane(one, levels[i], span)));
        this.mark();
        if (focused) (this.buttons.get(focused[0]) ?? this.overview).focus({ preventScroll: true });

        const end = firstLane + page.length;
        const [from, to, all] = [firstLane + 1, end, this.ranked.length].map(formatCount);
        showText("thread-range", `${from} to ${to} of ${all}`);
        enablePager("previous-threads", firstLane > 0, "next-threads", end < this.ranked.length);
    }

    /** @param {number} thread @param {Float64Array} levels @param {Span} span */
    drawLane(thread, levels, span) {
        const { name, id } = this.timeline.data.threads[thread];
        const lane = create("div", "", "lane");
        const button = lane.appendChild(create("button"));
        const chart = lane.appendChild(create("div", "", "chart"));
        button.title = `${name} ${id}`;
        button.append(create("code", name), create("small", String(id)),
            create("span", formatTime(Math.round(this.times[thread]))));
        button.onclick = () => this.onChange({ thread: thread === this.view?.thread ? null : thread });
        chart.append(drawLevels(levels, 1));
        allowDragging(chart, span, chosen => chosen && this.onChange({ span: chosen }));
        this.buttons.set(thread, button);
        return lane;
    }

    mark() {
        for (const [thread, button] of this.buttons)
            button.setAttribute("aria-pressed", String(thread === this.view?.thread));
    }
}
