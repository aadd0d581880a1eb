// The panel under the graph, which describes one box.

const MAX_LOCATIONS = 8;

/** @param {CallTree} tree @param {Box} box */
function showDetails(tree, box) {
    const share = formatShare(tree.width(box), tree.width(tree.root));
    const figures = tree.profile.diff
        ? [
              `new ${formatTime(box.total)} in ${formatWaits(box.count)}`,
              `old ${formatTime(box.oldTotal)} in ${formatWaits(box.oldCount)}`,
              `change ${formatChange(box.total, box.oldTotal)}`,
              `${share} of all ${tree.oldWidths ? "old" : "new"}`,
          ]
        : [formatTime(box.total), `${share} of all`, formatWaits(box.count)];

    const locations = tree.locations(box);
    const listed = locations
        .slice(0, MAX_LOCATIONS)
        .map(([where, time]) => (locations.length > 1 ? `${where} (${formatTime(time)})` : where));
    if (locations.length > MAX_LOCATIONS) listed.push(`${locations.length - MAX_LOCATIONS} more`);

    showText("details-name", box.name);
    showText("details-figures", figures.join(" \u00b7 "));
    showText("details-places", listed.join(" \u00b7 "));
}
