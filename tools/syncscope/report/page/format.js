// Formats numbers for people to read. A value above zero is never printed as zero.

/** @param {number} ns */
function formatTime(ns) {
    if (ns === 0) return "0";
    // Rounding comes before the choice of unit, or 999.7 us would print as 1000 us.
    let value = Number(ns.toPrecision(3));
    if (value < 1000) return `${value} ns`;
    for (const unit of ["us", "ms"]) {
        value /= 1000;
        if (value < 1000) return `${value.toPrecision(3)} ${unit}`;
    }
    value /= 1000;
    return `${value < 1000 ? value.toPrecision(3) : formatCount(value)} s`;
}

/** @param {number} count */
function formatCount(count) {
    return Math.round(count).toLocaleString("en-US");
}

/** @param {number} count */
function formatWaits(count) {
    return formatAmount(count, "wait", "waits");
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
    if (part === 0) return "0%";
    const percent = (100 * part) / whole;
    return percent < 0.1 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} now @param {number} old */
function formatChange(now, old) {
    if (now === old) return "0";
    const sign = now > old ? "+" : "-";
    const by = Math.abs(now - old);
    const relative = old === 0 ? "new" : now === 0 ? "gone" : formatShare(by, old);
    return `${sign}${formatTime(by)} (${relative})`;
}

/** @param {LockStats} lock */
function nameOfLock(lock) {
    return lock.name || "(unnamed)";
}

/** @param {number} count @param {string} one @param {string} many */
function formatAmount(count, one, many) {
    return `${formatCount(count)} ${count === 1 ? one : many}`;
}
