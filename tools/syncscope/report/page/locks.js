// The table of locks, a page at a time.

const ROWS_PER_PAGE = 20;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(a: LockStats, b: LockStats) => number} compare
 * @property {(lock: LockStats) => HTMLElement} cell
 * @property {boolean} [isText] It is aligned left, and its first sort is ascending.
 */

/**
 * @param {string} title @param {(lock: LockStats) => number} key
 * @param {(value: number) => string} format @returns {Column}
 */
function numberColumn(title, key, format) {
    const compare = (/** @type {LockStats} */ a, /** @type {LockStats} */ b) => key(a) - key(b);
    return { title, compare, cell: lock => create("td", format(key(lock))) };
}

/** @param {LockStats} lock */
function nameCell(lock) {
    const cell = create("td", "", "text");
    cell.appendChild(create("button", nameOfLock(lock))).title = lock.name;
    const remarks = [lock.process, lock.sampled ? "sampled" : ""].filter(Boolean);
    if (remarks.length) cell.append(create("small", remarks.join(", ")));
    return cell;
}

/** @param {LockStats} lock */
function changeCell({ total, old_total: old }) {
    const trend = total > old ? "grew" : total < old ? "shrank" : "";
    return create("td", formatChange(total, old), trend);
}

/** @param {string} title @param {(holds: LockStats["holds"]) => number} key @returns {Column} */
function holdColumn(title, key) {
    const time = (/** @type {LockStats} */ { holds }) => (holds.count ? key(holds) : 0);
    return {
        ...numberColumn(title, time, formatTime),
        cell: lock => create("td",
            lock.holds.count ? formatTime(time(lock)) + (lock.holds.partial ? "*" : "") : "-"),
    };
}

/** @param {LockStats} lock */
function sizeOfChange(lock) {
    return Math.abs(lock.total - lock.old_total);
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
        /** @type {Map<LockStats, LockStats> | null} For a part of the timeline, the figures there. */
        this.parts = null;
        this.buckets = bucketsInUse([]);
        this.total = 0;
        this.firstRow = 0;
        this.ascending = false;

        const total = numberColumn("Total", lock => lock.total, formatTime);
        /** @type {Column} */
        const change = {
            title: "Change", compare: (a, b) => sizeOfChange(a) - sizeOfChange(b), cell: changeCell,
        };
        const old = [
            numberColumn("Old waits", lock => lock.old_count, formatCount),
            numberColumn("Old total", lock => lock.old_total, formatTime),
        ];
        const holds = [
            holdColumn("Mean hold", ({ total, count }) => total / count),
            holdColumn("Longest hold", ({ longest }) => longest),
        ];
        const hasHolds = !profile.diff && profile.locks.some(lock => lock.holds.count);
        /** @type {Column[]} The change comes second, so that a phone shows it. */
        this.columns = [
            {
                title: "Name", compare: (a, b) => compareNames(a.name, b.name), cell: nameCell,
                isText: true,
            },
            ...(profile.diff ? [change] : []),
            {
                title: "Kind", compare: (a, b) => compareNames(a.kind, b.kind),
                cell: lock => create("td", lock.kind, "text kind"), isText: true,
            },
            numberColumn("Waits", lock => lock.count, formatCount),
            total,
            ...(profile.diff ? old : []),
            numberColumn("Share", lock => lock.total, time => formatShare(time, this.total)),
            numberColumn("Mean", lock => (lock.count ? lock.total / lock.count : 0), formatTime),
            numberColumn("Longest", lock => lock.longest, formatTime),
            ...(hasHolds ? holds : []),
        ];
        this.sortedBy = profile.diff ? change : total;

        this.headings = this.columns.map(column => {
            const heading = create("th", "", column.isText ? "text" : "");
            heading.appendChild(create("button", column.title)).onclick = () => {
                this.ascending = column === this.sortedBy ? !this.ascending : !!column.isText;
                this.sortedBy = column;
                this.sort();
            };
            return heading;
        });
        this.axis = create("th");
        byId("columns").append(...this.headings, this.axis);
        byId("previous").onclick = () => this.draw(this.firstRow - ROWS_PER_PAGE);
        byId("next").onclick = () => this.draw(this.firstRow + ROWS_PER_PAGE);
    }

    /** @param {LockStats} lock */
    figures(lock) {
        return this.parts?.get(lock) ?? lock;
    }

    /** @param {boolean} idle @param {Map<LockStats, LockStats> | null} parts */
    show(idle, parts) {
        this.parts = parts;
        this.locks = this.profile.locks.filter(
            lock => lock.idle === idle && (!parts || parts.has(lock)));
        this.total = this.locks.reduce((sum, lock) => sum + this.figures(lock).total, 0);
        this.buckets = bucketsInUse(this.locks.map(lock => this.figures(lock)));
        const hasHolds = !this.profile.diff && this.locks.some(lock => lock.holds.count);
        const isPartial = hasHolds && this.locks.some(lock => lock.holds.partial);
        showText("holds-remark", [
            hasHolds && parts ? "Hold times are those of all threads in the whole run." : "",
            isPartial ? "* These holds were timed from their first waiter." : "",
        ].join(" ").trim());
        this.axis.replaceChildren(create("div", "Waits by length"), drawAxis(this.buckets));
        byId("table").hidden = byId("rows-hint").hidden = !this.locks.length;
        byId("pager").hidden = this.locks.length <= ROWS_PER_PAGE;
        showText("locks-title", idle ? "Idle waits" : "Contended locks");
        const none = parts ? "The chosen part of the timeline has none." : "None were recorded.";
        showText("no-locks", this.locks.length ? "" : none);
        this.sort();
    }

    sort() {
        const sign = this.ascending ? 1 : -1;
        this.locks.sort((first, second) => {
            const [a, b] = [this.figures(first), this.figures(second)];
            return sign * this.sortedBy.compare(a, b) || b.total - a.total;
        });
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
        enablePager("previous", firstRow > 0, "next", end < this.locks.length);
    }

    /**
     * Turns to the page that has the lock.
     * @param {LockStats} lock
     */
    reveal(lock) {
        const row = this.locks.indexOf(lock);
        if (row >= 0 && !this.buttons.has(lock)) this.draw(row - (row % ROWS_PER_PAGE));
    }

    /** @param {LockStats} lock */
    drawRow(lock) {
        const row = create("tr");
        const figures = this.figures(lock);
        row.append(...this.columns.map(column => column.cell(figures)));
        row.appendChild(create("td")).append(drawHistogram(figures.histogram, this.buckets));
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
