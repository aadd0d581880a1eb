// The data that report/html.c embeds in the page. Times are in nanoseconds. The old_ values are
// those of the profile given to --diff, or zero.

/**
 * @typedef {object} LockStats
 * @property {string} name
 * @property {string} kind
 * @property {string} process May be empty.
 * @property {boolean} idle Threads wait on it for work, which is not contention.
 * @property {boolean} sampled
 * @property {number} count
 * @property {number} total
 * @property {number} longest
 * @property {number[]} histogram Entry b counts the waits from 2^b to 2^(b+1) ns.
 * @property {number} old_count
 * @property {number} old_total
 * @property {{count: number, total: number, longest: number, partial: boolean}} holds If they are
 *     partial, some were timed only from their first waiter.
 */

/**
 * @typedef {[node: number, lock: number, role: number, count: number, total: number,
 *            oldCount: number, oldTotal: number]} Sample
 */

/**
 * @typedef {object} Holder
 * @property {number} node
 * @property {number} lock The one that has most of its time.
 * @property {number} lock_count
 * @property {number} total
 * @property {number | null} cpu_idle The part of the total that left a processor idle, if known.
 * @property {string} facts Lines on its hold times and on the gain from halving them.
 */

/**
 * @typedef {object} TimelineData
 * @property {number} duration
 * @property {{name: string, id: number}[]} threads
 * @property {number[]} waits Five numbers for each: its beginning, length, thread, lock and node.
 * @property {number[]} holds The same for the contended part of each, and then the waiting that it
 *     caused. The signal that ends an idle wait is a hold of no length.
 */

/**
 * @typedef {object} Profile
 * @property {string} command
 * @property {string[]} summary
 * @property {string[]} notes
 * @property {boolean} diff
 * @property {"holder" | "waiter" | "lock" | "cause"} by The view that the page opens with.
 * @property {boolean} idle Whether the page opens with idle waits.
 * @property {{name: string, place: string}[]} frames
 * @property {[parent: number, frame: number][]} nodes A parent is an earlier node, or -1.
 * @property {LockStats[]} locks
 * @property {Sample[]} samples Each wait is here once for each role.
 * @property {boolean} may_hide_contention
 * @property {Holder[]} holders
 * @property {TimelineData | null} timeline
 */

/** @typedef {{from: number, to: number}} Span A part of the run. */

/**
 * @typedef {object} View The part of the profile that is being shown.
 * @property {number} role
 * @property {boolean} idle
 * @property {boolean} oldWidths
 * @property {LockStats | null} lock Null for all locks.
 * @property {Span | null} span Null for the whole run.
 * @property {number | null} thread Null for all threads.
 * @property {Box | null} zoom Null for the whole graph.
 */

/** The roles of a sample's stack. A cause is where a holder spent the time. */
const WAITER = 0;
const HOLDER = 1;
const CAUSE = 3;

/** @returns {Profile} */
function readProfile() {
    return JSON.parse(byId("data").textContent ?? "");
}

/** Orders names as people do, so that "lock+120" comes before "lock+1160". */
const compareNames = new Intl.Collator("en", { numeric: true }).compare;

/**
 * Whether a name matches a search. Nothing matches an empty one.
 * @param {string} name @param {string} text
 */
function contains(name, text) {
    return text !== "" && name.toLowerCase().includes(text.toLowerCase());
}
