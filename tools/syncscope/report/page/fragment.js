// Keeps the view and the search in the URL's fragment, so that Back, Forward, a reload and a copied
// link all restore them. Locks and boxes are known by their index, which one page never changes.

const ROLE_NAMES = new Map([[WAITER, "waiter"], [HOLDER, "holder"], [CAUSE, "cause"]]);

/** @param {CallTree} tree @param {View} view @param {string} search */
function fragmentOf(tree, view, search) {
    const fields = new URLSearchParams({
        by: ROLE_NAMES.get(view.role) ?? "",
        waits: view.idle ? "idle" : "contention",
    });
    if (view.oldWidths) fields.set("widths", "old");
    if (view.lock) fields.set("lock", String(tree.profile.locks.indexOf(view.lock)));
    if (view.span) fields.set("span", `${view.span.from}-${view.span.to}`);
    if (view.thread !== null) fields.set("thread", String(view.thread));
    if (view.zoom) fields.set("zoom", String(tree.boxes.indexOf(view.zoom)));
    if (search) fields.set("search", search);
    return `#${fields}`;
}

/** @param {string | null} text @param {TimelineData | null} timeline @returns {Span | null} */
function readSpan(text, timeline) {
    const [, from, end] = (/^(\d+)-(\d+)$/.exec(text ?? "") ?? []).map(Number);
    const to = Math.min(end, timeline?.duration ?? 0);
    return from < to ? { from, to } : null;
}

/**
 * A field that is absent, or makes no sense for this profile, gets its default.
 * @param {CallTree} tree @returns {{view: View, search: string}}
 */
function readFragment({ profile, boxes }) {
    const fields = new URLSearchParams(location.hash.slice(1));
    const idle = fields.has("waits") ? fields.get("waits") === "idle" : profile.idle;
    const lock = profile.locks[Number(fields.get("lock") ?? -1)];
    const by = fields.get("by") ?? profile.by;
    const thread = Number(fields.get("thread") ?? -1);
    const view = {
        role: by === "waiter" ? WAITER : by === "cause" && !idle ? CAUSE : HOLDER,
        idle,
        oldWidths: profile.diff && fields.get("widths") === "old",
        lock: lock?.idle === idle ? lock : null,
        span: readSpan(fields.get("span"), profile.timeline),
        thread: profile.timeline?.threads[thread] ? thread : null,
        zoom: boxes[Number(fields.get("zoom") ?? -1)] ?? null,
    };
    return { view, search: fields.get("search") ?? "" };
}
