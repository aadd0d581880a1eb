// The list of the chief holders, with their hold times and what halving those would gain.

/** @param {CallTree} tree @param {(box: Box) => void} onPick */
function showHolders({ profile, boxOfNode }, onPick) {
    for (const holder of profile.holders) {
        const { name, place } = profile.frames[profile.nodes[holder.node][1]];
        const caller = boxOfNode[holder.node].parent;
        const lock = nameOfLock(profile.locks[holder.lock]);
        const more = holder.lock_count > 1 ? ` and ${formatCount(holder.lock_count - 1)} more` : "";
        const idle = holder.cpu_idle === null
            ? "" : `, of which ${formatTime(holder.cpu_idle)} left a CPU idle`;
        const facts = holder.facts.split("\n").map(line => line.trim()).filter(Boolean);
        const entry = byId("holder-list").appendChild(create("div", "", "holder"));

        entry.appendChild(create("button", name)).onclick = () => onPick(boxOfNode[holder.node]);
        entry.append(
            create("small", caller?.parent ? `${place}, from ${caller.name}` : place),
            create("div", `${formatTime(holder.total)} of waiting for ${lock}${more}${idle}`),
            ...facts.map(line => create("div", line)));
    }
}
