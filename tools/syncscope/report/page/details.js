// The panel under the graph, which describes one box.

const MOST_PLACES = 8;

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

    const places = tree.places(box);
    const listed = places
        .slice(0, MOST_PLACES)
        .map(([place, time]) => (places.length > 1 ? `${place} (${formatTime(time)})` : place));
    if (places.length > MOST_PLACES) listed.push(`${places.length - MOST_PLACES} more`);

    say("details-name", box.name);
    say("details-figures", figures.join(" \u00b7 "));
    say("details-places", listed.join(" \u00b7 "));
}
