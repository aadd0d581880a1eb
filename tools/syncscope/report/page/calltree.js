// The profile's stacks as a tree of boxes, and the waiting time of each box in the current view.
// Stacks can be too deep for recursion. A parent always has a lower index than its children, so
// plain loops can walk the tree instead.

/**
 * @typedef {object} Box The calls of one function name under one parent.
 * @property {string} name
 * @property {Box | null} parent
 * @property {number} depth
 * @property {Box[]} children Sorted by name, so that boxes keep their order in every view.
 * @property {Sample[]} samples Those of the current view whose stacks end here.
 * @property {number[]} nodes The profile's nodes that were merged into it.
 * @property {number} count
 * @property {number} total
 * @property {number} oldCount
 * @property {number} oldTotal
 */

/** @param {string} name @param {Box | null} parent @returns {Box} */
function newBox(name, parent) {
    const depth = parent ? parent.depth + 1 : 0;
    return {
        name, parent, depth, children: [], samples: [], nodes: [],
        count: 0, total: 0, oldCount: 0, oldTotal: 0,
    };
}

class CallTree {
    /** @param {Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.root = newBox("all", null);
        this.boxes = [this.root];
        /** @type {Box[]} */
        this.boxOfNode = [];
        this.nodeWidths = new Float64Array(profile.nodes.length);
        this.oldWidths = false;
        /** The width of all the view's waits, as if no lock, span or thread had been picked. */
        this.whole = 0;

        /** @type {Map<string, Map<Box, Box>>} By name, then by parent. */
        const merged = new Map();
        profile.nodes.forEach(([parentNode, frame], node) => {
            const parent = this.boxOfNode[parentNode] ?? this.root;
            const name = profile.frames[frame].name;
            const byParent = merged.get(name) ?? new Map();
            let box = byParent.get(parent);
            if (!box) {
                box = newBox(name, parent);
                merged.set(name, byParent.set(parent, box));
                parent.children.push(box);
                this.boxes.push(box);
            }
            box.nodes.push(node);
            this.boxOfNode.push(box);
        });
        this.names = [...merged.keys()];
        for (const box of this.boxes) box.children.sort((a, b) => compareNames(a.name, b.name));
    }

    /**
     * Sets each box's figures to the waits of `view` that are in it or in its callees.
     * @param {View} view @param {Sample[]} samples
     */
    sumWaits(view, samples) {
        const { locks, nodes } = this.profile;
        this.oldWidths = view.oldWidths;
        this.nodeWidths.fill(0);
        this.whole = 0;
        for (const box of this.boxes) {
            box.count = box.total = box.oldCount = box.oldTotal = 0;
            box.samples = [];
        }

        for (const [, lock, role, , total, , oldTotal] of this.profile.samples)
            if (role === view.role && locks[lock].idle === view.idle)
                this.whole += view.oldWidths ? oldTotal : total;
        for (const sample of samples) {
            const [node, lock, role, count, total, oldCount, oldTotal] = sample;
            if (role !== view.role || locks[lock].idle !== view.idle) continue;
            if (view.lock && view.lock !== locks[lock]) continue;
            const box = this.boxOfNode[node] ?? this.root;
            addWaits(box, { count, total, oldCount, oldTotal });
            box.samples.push(sample);
            if (node >= 0) this.nodeWidths[node] += view.oldWidths ? oldTotal : total;
        }
        for (let i = this.boxes.length - 1; i > 0; i--)
            addWaits(this.boxes[i].parent ?? this.root, this.boxes[i]);
        for (let node = nodes.length - 1; node >= 0; node--)
            if (nodes[node][0] >= 0) this.nodeWidths[nodes[node][0]] += this.nodeWidths[node];
    }

    /**
     * The time that a box's width stands for.
     * @param {Box} box
     */
    width(box) {
        return this.oldWidths ? box.oldTotal : box.total;
    }

    /**
     * The source locations that were merged into a box, each with its time, the greatest first.
     * @param {Box} box
     */
    locations(box) {
        /** @type {Map<string, number>} */
        const times = new Map();
        for (const node of box.nodes) {
            const place = this.profile.frames[this.profile.nodes[node][1]].place;
            const time = this.nodeWidths[node];
            if (place && time) times.set(place, (times.get(place) ?? 0) + time);
        }
        return [...times].sort((a, b) => b[1] - a[1]);
    }

    /**
     * The locks of the waits in a box and its callees, each with its time, the greatest first.
     * @param {Box} top
     */
    locks(top) {
        /** @type {Map<LockStats, number>} */
        const times = new Map();
        for (let pending = [top], box; (box = pending.pop()); ) {
            for (const [, index, , , total, , oldTotal] of box.samples) {
                const lock = this.profile.locks[index];
                const time = this.oldWidths ? oldTotal : total;
                if (time) times.set(lock, (times.get(lock) ?? 0) + time);
            }
            for (const child of box.children) if (this.width(child)) pending.push(child);
        }
        return [...times].sort((a, b) => b[1] - a[1]);
    }

    /**
     * The names that contain `text`, and the outermost boxes that have them, the widest first. In
     * a diff, those include boxes that only the other profile gives a width.
     * @param {string} text
     */
    search(text) {
        const names = new Set(this.names.filter(name => contains(name, text)));
        const pending = names.size ? [...this.root.children] : [];
        const boxes = [];
        for (let box; (box = pending.pop()); ) {
            if (!box.total && !box.oldTotal) continue;
            if (names.has(box.name)) boxes.push(box);
            else for (const child of box.children) pending.push(child);
        }
        return { names, boxes: boxes.sort((a, b) => this.width(b) - this.width(a)) };
    }
}

/** @param {Box} box @param {Pick<Box, "count" | "total" | "oldCount" | "oldTotal">} waits */
function addWaits(box, waits) {
    box.count += waits.count;
    box.total += waits.total;
    box.oldCount += waits.oldCount;
    box.oldTotal += waits.oldTotal;
}
