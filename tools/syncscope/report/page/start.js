// Ties the controls to the graph and the table. The files are joined in alphabetical order into
// one script, and only this one runs anything, so its name must sort last.

/** @param {View} view */
function titleOf({ holders, idle }) {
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
        const role = view.holders ? "holder" : "waiter";
        return `No ${role} stacks were recorded${view.lock ? " for this lock" : ""}.`;
    }
    if (view.idle) return "No idle waits were recorded.";
    return `No lock was contended.${profile.locks.length ? " Choose Idle for other waits." : ""}`;
}

/** @param {Profile} profile */
function showHeader(profile) {
    document.title = `syncscope: ${profile.command}`;
    showText("command", profile.command);
    byId("summary").append(...profile.summary.map(line => create("li", line)));
    byId("notes").append(...profile.notes.map(line => create("li", line)));
    byId("diff").hidden = !profile.diff;
}

function start() {
    const profile = readProfile();
    /** @type {View} */
    const view = {
        holders: profile.by !== "waiter", idle: profile.idle, oldWidths: false, lock: null,
    };
    const tree = new CallTree(profile);
    const flame = new Flame(tree);
    const table = new LockTable(profile, lock => {
        update({ lock: lock === view.lock ? null : lock });
        byId("stacks").scrollIntoView({ block: "nearest" });
    });

    /** @param {Partial<View>} change */
    function update(change) {
        Object.assign(view, change);
        if ("idle" in change) table.show(view.idle);
        table.mark(view.lock);
        flame.show(view);
        showText("stacks-title", titleOf(view));
        showText("unfilter", view.lock ? `Only ${view.lock.name}` : "");
        showText("no-stacks", tree.width(tree.root) ? "" : explainEmpty(tree, view));
    }

    /** @type {[id: string, checked: boolean, change: Partial<View>][]} */
    const switches = [
        ["by-holder", view.holders, { holders: true }],
        ["by-waiter", !view.holders, { holders: false }],
        ["show-contention", !view.idle, { idle: false, lock: null }],
        ["show-idle", view.idle, { idle: true, lock: null }],
        ["widths-new", true, { oldWidths: false }],
        ["widths-old", false, { oldWidths: true }],
    ];
    for (const [id, checked, change] of switches) {
        inputById(id).checked = checked;
        inputById(id).onchange = () => update(change);
    }
    byId("unfilter").onclick = () => update({ lock: null });

    showHeader(profile);
    update(view);
    if (profile.by === "lock") byId("locks").scrollIntoView();
}

start();
