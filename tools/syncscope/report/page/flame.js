// The flame graph: callers above, callees below. Each box is a button.

/** No new row is started after this many boxes, so that deep stacks cannot freeze the page. */
const MAX_BOXES = 5000;
/** In pixels. A narrower box has no room for a letter and an ellipsis. */
const MIN_LABEL_WIDTH = 24;

class Flame {
    /** @param {CallTree} tree @param {(box: Box) => void} onZoom @param {() => void} onDraw */
    constructor(tree, onZoom, onDraw) {
        this.tree = tree;
        this.onZoom = onZoom;
        this.onDraw = onDraw;
        this.element = byId("flame");
        this.zoomed = tree.root;
        /** The only box that the Tab key stops at. The arrow keys move it. */
        this.current = tree.root;
        /** @type {Map<Box, HTMLElement>} Row by row, from left to right. */
        this.drawn = new Map();
        this.idle = false;
        this.pixels = 0;

        this.element.addEventListener("keydown", event => this.navigate(event));
        this.element.addEventListener("mouseleave", () => showDetails(tree, this.current));
        window.addEventListener("resize", () => {
            if (this.element.clientWidth !== this.pixels) this.draw();
        });
    }

    /** @param {View} view @param {Sample[]} samples */
    show(view, samples) {
        const { tree } = this;
        tree.sumWaits(view, samples);
        this.idle = view.idle;
        this.zoomed = this.current = view.zoom && tree.width(view.zoom) ? view.zoom : tree.root;
        byId("viewport").hidden = byId("details").hidden = !tree.width(tree.root);
        this.draw();
        if (!this.zoomed.parent) byId("viewport").scrollTop = 0;
    }

    focusZoomed() {
        this.drawn.get(this.zoomed)?.focus();
    }

    draw() {
        const { tree, zoomed } = this;
        const hadFocus = this.element.contains(document.activeElement);
        this.pixels = this.element.clientWidth;
        this.drawn.clear();

        const ancestors = [];
        for (let box = zoomed.parent; box; box = box.parent) ancestors.push(box);
        for (const box of ancestors.reverse()) this.drawBox(box, 0, 1).classList.add("ancestor");

        const whole = tree.width(zoomed);
        let row = whole ? [{ box: zoomed, left: 0 }] : [];
        let depth = zoomed.depth;
        for (; row.length && this.drawn.size - ancestors.length < MAX_BOXES; depth++) {
            const below = [];
            for (let { box, left } of row) {
                this.drawBox(box, left, tree.width(box) / whole);
                for (const child of box.children) {
                    const width = tree.width(child) / whole;
                    if (width * this.pixels >= 1) below.push({ box: child, left });
                    left += width;
                }
            }
            row = below;
        }

        this.element.style.setProperty("--rows", String(depth));
        this.element.replaceChildren(...this.drawn.values());
        byId("cut").hidden = !row.length;
        buttonById("reset").disabled = !zoomed.parent;
        this.select(this.drawn.has(this.current) ? this.current : zoomed);
        this.onDraw();
        if (hadFocus) this.drawn.get(this.current)?.focus({ preventScroll: true });
    }

    /** @param {Box} box @param {number} left @param {number} width As fractions of the graph. */
    drawBox(box, left, width) {
        const labelled = width * this.pixels >= MIN_LABEL_WIDTH;
        const button = create("button", labelled ? box.name : "", box.parent ? "box" : "box root");
        if (!labelled) button.setAttribute("aria-label", box.name);
        button.tabIndex = -1;
        button.style.left = `${100 * left}%`;
        button.style.width = `${100 * width}%`;
        button.style.setProperty("--depth", String(box.depth));
        if (this.tree.profile.diff) colourByChange(button, box);
        else colourByName(button, box.name, this.idle);
        button.onclick = () => this.onZoom(box);
        button.onfocus = () => this.select(box);
        button.onmouseover = () => showDetails(this.tree, box);
        this.drawn.set(box, button);
        return button;
    }

    /** @param {Box} box */
    select(box) {
        this.drawn.get(this.current)?.setAttribute("tabindex", "-1");
        this.drawn.get(box)?.setAttribute("tabindex", "0");
        this.current = box;
        showDetails(this.tree, box);
    }

    /** @param {KeyboardEvent} event */
    navigate(event) {
        if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
        event.preventDefault();
        const { tree, current } = this;
        const row = [...this.drawn.keys()].filter(box => box.depth === current.depth);
        const target = {
            ArrowUp: current.parent,
            ArrowDown: current.children
                .filter(box => this.drawn.has(box))
                .sort((a, b) => tree.width(b) - tree.width(a))[0],
            ArrowLeft: row[row.indexOf(current) - 1],
            ArrowRight: row[row.indexOf(current) + 1],
        }[event.key];
        if (target) this.drawn.get(target)?.focus();
    }

    /** @param {Set<string> | null} names Those that match the search, or null if there is none. */
    highlight(names) {
        this.element.classList.toggle("searching", names !== null);
        for (const [box, button] of this.drawn)
            button.classList.toggle("match", box.parent !== null && !!names?.has(box.name));
    }
}

/**
 * A function keeps its colour wherever it appears: warm for contention, cool for idle waits.
 * @param {HTMLElement} button @param {string} name @param {boolean} idle
 */
function colourByName(button, name, idle) {
    let hash = 0;
    for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) >>> 0;
    button.style.setProperty("--hue", String((idle ? 165 : 6) + (hash % 41)));
}

/** @param {HTMLElement} button @param {Box} box */
function colourByChange(button, box) {
    const change = (box.total - box.oldTotal) / Math.max(box.total, box.oldTotal);
    button.classList.add(change > 0 ? "grew" : change < 0 ? "shrank" : "unchanged");
    button.style.setProperty("--change", `${(100 * Math.abs(change)).toFixed(1)}%`);
}
