// Keeps the view and the search in the URL's fragment, so that Back, Forward, a reload and a copied
// link all restore them. Locks and boxes are known by their index, which one page never changes.

/** @param {CallTree} tree @param {View} view @param {string} search */
function fragmentOf(tree, view, search) {
    const fields = new URLSearchParams({
        by: view.holders ? "holder" : "waiter",
        waits: view.idle ? "idle" : "contention",
    });
    if (view.oldWidths) fields.set("widths", "old");
    if (view.lock) fields.set("lock", String(tree.profile.locks.indexOf(view.lock)));
    if (view.zoom) fields.set("zoom", String(tree.boxes.indexOf(view.zoom)));
    if (search) fields.set("search", search);
    return `#${fields}`;
}

/**
 * A field that is absent, or makes no sense for this profile, gets its default.
 * @param {CallTree} tree @returns {{view: View, search: string}}
 */
function readFragment({ profile, boxes }) {
    const fields = new URLSearchParams(location.hash.slice(1));
    const idle = fields.has("waits") ? fields.get("waits") === "idle" : profile.idle;
    const lock = profile.locks[Number(fields.get("lock") ?? -1)];
    const view = {
        holders: (fields.get("by") ?? profile.by) !== "waiter",
        idle,
        oldWidths: profile.diff && fields.get("widths") === "old",
        lock: lock?.idle === idle ? lock : null,
        zoom: boxes[Number(fields.get("zoom") ?? -1)] ?? null,
    };
    return { view, search: fields.get("search") ?? "" };
}
