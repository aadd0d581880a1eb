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
 */

/**
 * @typedef {[node: number, lock: number, role: number, count: number, total: number,
 *            oldCount: number, oldTotal: number]} Sample
 */

/**
 * @typedef {object} Profile
 * @property {string} command
 * @property {string[]} summary
 * @property {string[]} notes
 * @property {boolean} diff
 * @property {"holder" | "waiter" | "lock"} by The view that the page opens with.
 * @property {boolean} idle Whether the page opens with idle waits.
 * @property {{name: string, place: string}[]} frames
 * @property {[parent: number, frame: number][]} nodes A parent is an earlier node, or -1.
 * @property {LockStats[]} locks
 * @property {Sample[]} samples Each wait is here twice: once for each role.
 */

/**
 * @typedef {object} View The part of the profile that is being shown.
 * @property {boolean} holders
 * @property {boolean} idle
 * @property {boolean} oldWidths
 * @property {LockStats | null} lock Null for all locks.
 * @property {Box | null} zoom Null for the whole graph.
 */

/** The role of a sample that is a holder's stack. Any other sample is a waiter's. */
const HOLDER = 1;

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
