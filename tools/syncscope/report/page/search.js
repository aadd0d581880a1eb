// The search field, which finds functions in the graph and locks in the table.

class Search {
    /** @param {CallTree} tree @param {Flame} flame @param {LockTable} table */
    constructor(tree, flame, table) {
        this.tree = tree;
        this.flame = flame;
        this.table = table;
        this.field = inputById("search");
    }

    get text() {
        return this.field.value.trim();
    }

    find() {
        const { tree, text } = this;
        const { names, boxes } = tree.search(text);
        return {
            names,
            boxes: boxes.filter(box => tree.width(box)),
            inOtherProfile: boxes.filter(box => !tree.width(box)),
            locks: this.table.locks.filter(lock => contains(lock.name, text)),
        };
    }

    /** Marks what matches, and says how much that is. */
    show() {
        const { tree, flame, text } = this;
        const { names, boxes, inOtherProfile, locks } = this.find();
        const time = boxes.reduce((sum, box) => sum + tree.width(box), 0);
        const unseen = boxes.filter(box => !flame.drawn.has(box)).length;
        const parts = [];

        flame.highlight(text ? names : null);
        if (time) parts.push(`Matched ${formatShare(time, tree.whole)} of all (${formatTime(time)})`);
        if (unseen) parts.push(`${formatAmount(unseen, "match is", "matches are")} out of sight`);
        if (!time && inOtherProfile.length)
            parts.push(`Matched only in the ${tree.oldWidths ? "new" : "old"} profile`);
        if (locks.length) parts.push(`Matched ${formatAmount(locks.length, "lock", "locks")}`);
        if (parts.length && (unseen || !time)) parts.push("Press Enter to go there");
        showText("matched", text && (parts.join(". ") || "No match"));
    }

    /**
     * The change of view that goes to the next match, or null if there is none.
     * @param {View} view @returns {Partial<View> | null}
     */
    next(view) {
        const { boxes, inOtherProfile, locks } = this.find();
        /** @type {<T>(all: T[], current: T | null) => T} */
        const after = (all, current) => all[(all.findIndex(one => one === current) + 1) % all.length];

        if (boxes.length) return { zoom: after(boxes, view.zoom) };
        if (inOtherProfile.length) return { oldWidths: !view.oldWidths, zoom: inOtherProfile[0] };
        return locks.length ? { lock: after(locks, view.lock) } : null;
    }
}
