// The panel under the graph, which describes one box.

const MAX_LISTED = 8;

/**
 * Lists names, and their times too if there are several.
 * @param {[name: string, time: number][]} entries
 */
function formatList(entries) {
    const listed = entries
        .slice(0, MAX_LISTED)
        .map(([name, time]) => (entries.length > 1 ? `${name} (${formatTime(time)})` : name));
    if (entries.length > MAX_LISTED) listed.push(`${entries.length - MAX_LISTED} more`);
    return listed.join(" \u00b7 ");
}

/**
 * Causes have no counts, and nor have the holders in a part of the timeline.
 * @param {number} total @param {number} count
 */
function formatTimeInWaits(total, count) {
    return formatTime(total) + (total && !count ? "" : ` in ${formatWaits(count)}`);
}

/** @param {CallTree} tree @param {Box} box */
function showDetails(tree, box) {
    const share = formatShare(tree.width(box), tree.whole);
    const figures = tree.profile.diff
        ? [
              `new ${formatTimeInWaits(box.total, box.count)}`,
              `old ${formatTimeInWaits(box.oldTotal, box.oldCount)}`,
              `change ${formatChange(box.total, box.oldTotal)}`,
              `${share} of all ${tree.oldWidths ? "old" : "new"}`,
          ]
        : [formatTime(box.total), `${share} of all`, ...(box.count ? [formatWaits(box.count)] : [])];

    const locks = formatList(tree.locks(box).map(([lock, time]) => [nameOfLock(lock), time]));

    showText("details-name", box.name);
    showText("details-figures", figures.join(" \u00b7 "));
    showText("details-locks", locks && `On ${locks}`);
    showText("details-places", formatList(tree.locations(box)));
}
