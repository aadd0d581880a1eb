// The table of locks, a page at a time.

const ROWS_PER_PAGE = 20;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(lock: LockStats) => string | number} key What it sorts by.
 * @property {(lock: LockStats) => HTMLElement} cell
 * @property {boolean} [ascending] The direction of its first sort.
 */

/**
 * @param {string} title @param {(lock: LockStats) => number} key
 * @param {(value: number) => string} format @returns {Column}
 */
function numberColumn(title, key, format) {
    return { title, key, cell: lock => create("td", format(key(lock))) };
}

/** @param {LockStats} lock */
function nameCell(lock) {
    const cell = create("td");
    cell.appendChild(create("button", lock.name || "(unnamed)")).title = lock.name;
    const remarks = [lock.process, lock.sampled ? "sampled" : ""].filter(Boolean);
    if (remarks.length) cell.append(create("small", remarks.join(", ")));
    return cell;
}

/** @param {LockStats} lock */
function changeCell({ total, old_total: old }) {
    const trend = total > old ? "grew" : total < old ? "shrank" : "";
    return create("td", formatChange(total, old), trend);
}

class LockTable {
    /** @param {Profile} profile @param {(lock: LockStats) => void} onPick */
    constructor(profile, onPick) {
        this.profile = profile;
        this.onPick = onPick;
        /** @type {LockStats[]} */
        this.locks = [];
        /** @type {LockStats | null} */
        this.picked = null;
        /** @type {Map<LockStats, Element | null>} */
        this.buttons = new Map();
        this.buckets = bucketsInUse([]);
        this.total = 0;
        this.firstRow = 0;
        this.ascending = false;

        const total = numberColumn("Total", lock => lock.total, formatTime);
        /** @type {Column[]} */
        const comparison = [
            numberColumn("Old waits", lock => lock.old_count, formatCount),
            numberColumn("Old total", lock => lock.old_total, formatTime),
            { title: "Change", key: lock => lock.total - lock.old_total, cell: changeCell },
        ];
        /** @type {Column[]} */
        this.columns = [
            { title: "Name", key: l => l.name.toLowerCase(), cell: nameCell, ascending: true },
            { title: "Kind", key: l => l.kind, cell: l => create("td", l.kind), ascending: true },
            numberColumn("Waits", lock => lock.count, formatCount),
            total,
            ...(profile.diff ? comparison : []),
            numberColumn("Share", lock => lock.total, time => formatShare(time, this.total)),
            numberColumn("Mean", lock => (lock.count ? lock.total / lock.count : 0), formatTime),
            numberColumn("Longest", lock => lock.longest, formatTime),
        ];
        this.sortedBy = total;

        this.headings = this.columns.map(column => {
            const heading = create("th");
            heading.appendChild(create("button", column.title)).onclick = () => {
                this.ascending = column === this.sortedBy ? !this.ascending : !!column.ascending;
                this.sortedBy = column;
                this.sort();
            };
            return heading;
        });
        this.axis = create("th");
        this.axis.title = "Waits by length";
        byId("columns").append(...this.headings, this.axis);
        byId("previous").onclick = () => this.draw(this.firstRow - ROWS_PER_PAGE);
        byId("next").onclick = () => this.draw(this.firstRow + ROWS_PER_PAGE);
    }

    /** @param {boolean} idle */
    show(idle) {
        this.locks = this.profile.locks.filter(lock => lock.idle === idle);
        this.total = this.locks.reduce((sum, lock) => sum + lock.total, 0);
        this.buckets = bucketsInUse(this.locks);
        this.axis.replaceChildren(drawAxis(this.buckets));
        byId("table").hidden = !this.locks.length;
        byId("pager").hidden = this.locks.length <= ROWS_PER_PAGE;
        showText("locks-title", idle ? "Idle waits" : "Contended locks");
        showText("no-locks", this.locks.length ? "" : "None were recorded.");
        this.sort();
    }

    sort() {
        const { key } = this.sortedBy;
        const sign = this.ascending ? 1 : -1;
        this.locks.sort((a, b) => sign * compare(key(a), key(b)) || b.total - a.total);
        for (const heading of this.headings) heading.removeAttribute("aria-sort");
        const heading = this.headings[this.columns.indexOf(this.sortedBy)];
        heading.setAttribute("aria-sort", this.ascending ? "ascending" : "descending");
        this.draw(0);
    }

    /** @param {number} firstRow */
    draw(firstRow) {
        const page = this.locks.slice(firstRow, firstRow + ROWS_PER_PAGE);
        this.firstRow = firstRow;
        this.buttons.clear();
        byId("rows").replaceChildren(...page.map(lock => this.drawRow(lock)));
        this.mark(this.picked);

        const end = firstRow + page.length;
        const [from, to, all] = [firstRow + 1, end, this.locks.length].map(formatCount);
        showText("range", `${from} to ${to} of ${all}`);
        buttonById("previous").disabled = firstRow === 0;
        buttonById("next").disabled = end === this.locks.length;
    }

    /** @param {LockStats} lock */
    drawRow(lock) {
        const row = create("tr");
        row.append(...this.columns.map(column => column.cell(lock)));
        row.appendChild(create("td")).append(drawHistogram(lock.histogram, this.buckets));
        row.onclick = () => this.onPick(lock);
        this.buttons.set(lock, row.querySelector("button"));
        return row;
    }

    /**
     * Marks the picked lock without redrawing the rows, which would lose the keyboard focus.
     * @param {LockStats | null} picked
     */
    mark(picked) {
        this.picked = picked;
        for (const [lock, button] of this.buttons)
            button?.setAttribute("aria-pressed", String(lock === picked));
    }
}
