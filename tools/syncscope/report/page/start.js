// Ties the controls to the graph and the table. The files are joined in alphabetical order into
// one script, and only this one runs anything, so its name must sort last.

/** @param {View} view */
function titleOf({ role, idle }) {
    const holders = role === HOLDER;
    if (role === CAUSE) return "Where holders spent the time";
    if (idle) return holders ? "Who ended the idle waits" : "Who sat idle";
    return holders ? "Who made others wait" : "Who waited";
}

/**
 * Why the graph is empty, and where to look instead.
 * @param {CallTree} tree @param {View} view
 */
function explainEmpty({ profile, root }, view) {
    if (root.oldTotal) return "Only the old profile has such waits. Choose Old widths.";
    if (root.total) return "Only the new profile has such waits. Choose New widths.";
    if (profile.locks.some(lock => lock.idle === view.idle)) {
        const stacks = `${ROLE_NAMES.get(view.role)} stacks`;
        const lock = view.lock ? " for this lock" : "";
        if (choosesPart(view) && view.role !== CAUSE)
            return `The chosen part of the timeline has no ${stacks}${lock}.`;
        return `No ${stacks} were recorded${lock}.`;
    }
    if (view.idle) return "No idle waits were recorded.";
    const verdict = profile.may_hide_contention
        ? "Whether any lock was contended is not known."
        : "No lock was contended.";
    return `${verdict}${profile.locks.length ? " Choose Idle for other waits." : ""}`;
}

/** @param {Profile} profile */
function showHeader(profile) {
    document.title = `syncscope: ${profile.command}`;
    showText("command", profile.command);
    byId("summary").append(...profile.summary.map(line => create("li", line)));
    byId("notes").append(...profile.notes.map(line => create("li", line)));
    byId("diff").hidden = !profile.diff;
    byId("time").hidden = !profile.timeline;
    showText("no-timeline", profile.timeline ? "" : profile.diff
        ? "A diff has no timeline, so it cannot be filtered by time or by thread."
        : "To see waiting over time and by thread, record with syncscope profile --timeline.");
}

/**
 * Makes a change that may resize the graph, and keeps the table where it is on the screen.
 * @param {boolean} filters Whether the graph will show only one lock. @param {() => void} change
 */
function keepTableStill(filters, change) {
    const stacks = byId("stacks");
    const top = () => byId("locks").getBoundingClientRect().top;
    const before = top();
    stacks.style.minHeight = filters ? `${stacks.getBoundingClientRect().height}px` : "";
    change();
    window.scrollBy(0, top() - before);
}

/** @type {[id: string, change: Partial<View>][]} */
const SWITCHES = [
    ["by-holder", { role: HOLDER }],
    ["by-waiter", { role: WAITER }],
    ["by-cause", { role: CAUSE }],
    ["show-contention", { idle: false }],
    ["show-idle", { idle: true }],
    ["widths-new", { oldWidths: false }],
    ["widths-old", { oldWidths: true }],
];

function start() {
    const profile = readProfile();
    const tree = new CallTree(profile);
    const flame = new Flame(tree, zoom, () => search.show());
    const table = new LockTable(profile, lock => pick(lock === view.lock ? null : lock));
    /** @type {Search} */
    const search = new Search(tree, flame, table);
    const timeline = profile.timeline && new Timeline(profile, profile.timeline);
    const charts = timeline && new Charts(timeline, navigate);
    let { view } = readFragment(tree);
    let tableKey = "";
    /** @type {Part | null} */
    let part = null;

    /** @param {View} next */
    function show(next) {
        const key = JSON.stringify([next.idle, next.span, next.thread]);
        view = next;
        if (key !== tableKey) {
            tableKey = key;
            part = timeline && choosesPart(view) ? timeline.part(view) : null;
            table.show(view.idle, part && part.locks);
        }
        charts?.show(view);
        inputById("by-cause").disabled = view.idle;
        byId("holders").hidden = view.idle || !profile.holders.length;
        for (const [id, change] of SWITCHES) {
            const [[key, value]] = Object.entries(change);
            inputById(id).checked = view[/** @type {keyof View} */ (key)] === value;
        }
        if (view.lock) table.reveal(view.lock);
        else byId("stacks").style.minHeight = "";
        table.mark(view.lock);
        flame.show(view, part && view.role !== CAUSE ? part.samples : profile.samples);
        showText("part-remark", timeline && part ? timeline.explainPart(view) : "");
        showText("stacks-title", titleOf(view));
        showText("unfilter", view.lock ? `Only ${nameOfLock(view.lock)}` : "");
        showText("no-stacks", tree.width(tree.root) ? "" : explainEmpty(tree, view));
    }

    /**
     * Any change but a zoom shows the whole graph again.
     * @param {Partial<View>} change
     */
    function navigate(change) {
        const next = { ...view, zoom: null, ...("idle" in change && { lock: null }), ...change };
        show(next.idle && next.role === CAUSE ? { ...next, role: HOLDER } : next);
        const fragment = fragmentOf(tree, view, search.text);
        if (fragment !== location.hash) history.pushState(null, "", fragment);
    }

    /** @param {Box} box */
    function zoom(box) {
        navigate({ zoom: box.parent && box });
        flame.focusZoomed();
    }

    /** @param {LockStats | null} lock */
    function pick(lock) {
        keepTableStill(lock !== null, () => navigate({ lock }));
    }

    function restore() {
        const saved = readFragment(tree);
        search.field.value = saved.search;
        show(saved.view);
    }

    for (const [id, change] of SWITCHES) inputById(id).onchange = () => navigate(change);
    byId("unfilter").onclick = () => navigate({ lock: null });
    byId("reset").onclick = () => zoom(tree.root);
    search.field.oninput = () => {
        search.show();
        history.replaceState(null, "", fragmentOf(tree, view, search.text));
    };
    search.field.onkeydown = event => {
        const change = event.key === "Enter" && search.next(view);
        if (change) navigate(change);
    };
    document.addEventListener("keydown", event => {
        // In a search field that has text, Escape is the browser's way to clear it.
        if (event.key !== "Escape" || (event.target === search.field && search.field.value)) return;
        if (flame.zoomed.parent) zoom(tree.root);
        else if (view.lock) pick(null);
        else if (choosesPart(view)) navigate({ span: null, thread: null });
    });
    window.addEventListener("popstate", restore);

    showHeader(profile);
    showHolders(tree, box => {
        navigate({ role: HOLDER, lock: null, span: null, thread: null, zoom: box });
        flame.focusZoomed();
    });
    restore();
    if (profile.by === "lock" && !location.hash) byId("locks").scrollIntoView();
}

start();
