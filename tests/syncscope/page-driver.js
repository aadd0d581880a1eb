// Drives the report page through DOM events, and compares what it shows with the embedded data. It
// calls none of the page's code. When done, it replaces the document with a verdict for check-page.
(() => {
    "use strict";

    const failures = [];
    window.addEventListener("error", event => failures.push(`script error: ${event.message}`));

    const $ = selector => document.querySelector(selector);
    const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
    const sum = values => values.reduce((a, b) => a + b, 0);
    const visible = selector => $(selector).getClientRects().length > 0;
    let data;

    function assert(condition, message) {
        if (!condition) throw new Error(message);
    }

    // Reading the page

    const nameOf = box => box.getAttribute("aria-label") ?? box.textContent;
    const rows = () => $$("#rows tr");
    const heading = title => $$("#columns th").find(th => th.textContent === title);
    const cell = (row, title) => row.cells[heading(title).cellIndex].textContent;
    const lockName = row => row.querySelector("button").title;

    function assertTime(text, ns) {
        const [, number, unit] = /^([\d.,]+)(?: (ns|us|ms|s)\b)?/.exec(text) ?? [];
        const shown = number?.replaceAll(",", "") * ({ us: 1e3, ms: 1e6, s: 1e9 }[unit] ?? 1);
        assert(Math.abs(shown - ns) <= 0.00501 * ns, `"${text}" is not ${ns} ns`);
    }

    function assertShare(text, fraction) {
        const shown = text.includes("<0.1%") ? 0.05 : Number(/([\d.]+)%/.exec(text)?.[1]);
        assert(Math.abs(shown - 100 * fraction) <= 0.0501, `"${text}" is not ${100 * fraction}%`);
    }

    // Using the page

    /** A headless window may lack the focus, and then its elements get no focus events. */
    function focus(element) {
        element.blur();
        element.focus();
        if (!document.hasFocus()) element.dispatchEvent(new FocusEvent("focus"));
    }

    function press(key) {
        const event = new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true });
        document.activeElement.dispatchEvent(event);
        focus(document.activeElement);
    }

    function search(text) {
        $("#search").value = text;
        $("#search").dispatchEvent(new Event("input", { bubbles: true }));
    }

    /** Drags across a chart, between two shares of its width. */
    function drag(chart, from, to) {
        const { left, width } = chart.getBoundingClientRect();
        for (const [type, at] of [["pointerdown", from], ["pointermove", to], ["pointerup", to]])
            chart.dispatchEvent(new PointerEvent(type, { clientX: left + at * width, bubbles: true }));
    }

    function travel(steps) {
        return new Promise(resolve => {
            window.addEventListener("popstate", resolve, { once: true });
            history.go(steps);
        });
    }

    /** WCAG's contrast ratio of an element's text, as it is drawn on the section behind it. */
    function contrastOf(element) {
        const context = document.createElement("canvas").getContext("2d");
        const style = getComputedStyle(element);
        const [darker, lighter] = [style.color, style.backgroundColor].map(colour => {
            const behind = getComputedStyle(element.closest("section")).backgroundColor;
            for (const [fill, alpha] of [[behind, 1], [colour, style.opacity]]) {
                Object.assign(context, { fillStyle: fill, globalAlpha: alpha });
                context.fillRect(0, 0, 1, 1);
            }
            const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map(byte => byte / 255)
                .map(c => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
            return 0.2126 * r + 0.7152 * g + 0.0722 * b;
        }).sort((a, b) => a - b);
        return (lighter + 0.05) / (darker + 0.05);
    }

    // What the page should show

    const locksOf = idle => data.locks.filter(lock => lock.idle === idle);

    function chosenSpan() {
        return new URLSearchParams(location.hash.slice(1)).get("span")?.split("-").map(Number);
    }

    /** The samples of a part of the timeline: one for each wait or hold in it. */
    function samplesIn({ span: [from, to] = [0, data.timeline.duration], thread = null }) {
        const samples = [];
        for (const [role, list, size] of [[0, data.timeline.waits, 5], [1, data.timeline.holds, 6]]) {
            for (let i = 0; i < list.length; i += size) {
                const [begin, length, owner, lock, node, blame = length] = list.slice(i, i + size);
                const overlap = Math.min(begin + length, to) - Math.max(begin, from);
                if ((length ? overlap <= 0 : overlap < 0) || (thread ?? owner) !== owner) continue;
                const time = Math.round(length ? (blame * overlap) / length : blame);
                samples.push([node, lock, role, 1, time, 0, 0]);
            }
        }
        return samples;
    }

    /** Checks both graphs and the table against a part of the timeline. */
    function assertPart(part, idle = false) {
        const samples = samplesIn(part);
        for (const role of [1, 0]) {
            $(role ? "#by-holder" : "#by-waiter").click();
            assertGraph(model({ role, idle, samples }));
        }
        const locks = locksOf(idle).map(lock => {
            const times = samples.filter(s => !s[2] && data.locks[s[1]] === lock).map(s => s[4]);
            return { ...lock, count: times.length, total: sum(times), longest: Math.max(...times) };
        });
        assertRows(idle, locks.filter(lock => lock.count));
    }

    /** Returns the root of the expected graph. */
    function model({ role = 1, idle = false, lock = null, old = false, samples = data.samples } = {}) {
        const call = (name, parent) =>
            ({ name, parent, children: new Map(), places: [], width: 0, count: 0, change: 0 });
        const root = call("all", null);
        const calls = [];
        for (const [parentNode, frame] of data.nodes) {
            const parent = calls[parentNode] ?? root;
            const { name, place } = data.frames[frame];
            if (!parent.children.has(name)) parent.children.set(name, call(name, parent));
            calls.push(parent.children.get(name));
            calls.at(-1).places.push(place);
        }
        for (const [node, index, sampleRole, count, total, , oldTotal] of samples) {
            if (sampleRole !== role || data.locks[index].idle !== idle) continue;
            if (lock && lock !== data.locks[index]) continue;
            for (let at = calls[node] ?? root; at; at = at.parent) {
                at.width += old ? oldTotal : total;
                at.count += count;
                at.change += total - oldTotal;
            }
        }
        return root;
    }

    /** Finds each box's caller from where it lies, and checks its width. Maps calls to boxes. */
    function assertGraph(root, zoomed = root) {
        assert(visible("#no-stacks") === !root.width, "the empty state is wrong");
        const graph = $("#flame").getBoundingClientRect();
        const ancestors = new Set();
        for (let at = zoomed.parent; at; at = at.parent) ancestors.add(at);
        const pixels = call => graph.width * (ancestors.has(call) ? 1 : call.width / zoomed.width);

        const boxes = new Map();
        const levels = [];
        for (const box of $$(".box")) {
            const { left, right, top, width, height } = box.getBoundingClientRect();
            const depth = Math.round((top - graph.top) / height);
            const above = levels[depth - 1]?.findLast(p => p.left < left + 0.5);
            const call = depth === 0 ? root : above?.call.children.get(nameOf(box));
            assert(call && !boxes.has(call), `${nameOf(box)} is misplaced or not merged`);
            assert(Math.abs(width - pixels(call)) < 0.1,
                `${call.name} is ${width} pixels wide, not ${pixels(call)}`);
            assert(width > 0.9, `${call.name} is too narrow to draw`);
            const level = (levels[depth] ??= []);
            assert(!level.length || level.at(-1).right < left + 0.1, `${call.name} overlaps`);
            level.push({ left, right, call });
            boxes.set(call, box);
        }

        assert(!root.width || boxes.has(zoomed), "the graph is missing");
        const last = visible("#cut") ? new Set(levels.at(-1).map(at => at.call)) : new Set();
        for (const call of boxes.keys()) {
            if (ancestors.has(call) || last.has(call)) continue;
            for (const child of call.children.values())
                assert(pixels(child) < 2 || boxes.has(child), `${child.name} is missing`);
        }
        return boxes;
    }

    /** A call that zooming must widen, if one is wide enough to be drawn. */
    function narrowCall(boxes, root) {
        const calls = [...boxes.keys()];
        return calls.find(call => call.width < 0.9 * root.width) ?? calls.at(-1);
    }

    /** Checks the figures of the visible rows, and returns their locks. */
    function assertRows(idle, locks = locksOf(idle)) {
        const unseen = new Set(locks);
        const whole = sum(locks.map(lock => lock.total));
        assert(rows().length >= Math.min(unseen.size, 10), "rows are missing");
        return rows().map(row => {
            // Names need not be unique, so a row may stand for any lock that has its figures.
            let problem = `${lockName(row)} does not belong in the table`;
            for (const lock of unseen) {
                if (lock.name !== lockName(row)) continue;
                try {
                    assertRow(row, lock, whole);
                    unseen.delete(lock);
                    return lock;
                } catch (error) {
                    problem = error.message;
                }
            }
            throw new Error(problem);
        });
    }

    function assertRow(row, lock, whole) {
        assert(cell(row, "Kind") === lock.kind, "wrong kind");
        assert(cell(row, "Waits") === lock.count.toLocaleString("en-US"), "wrong count");
        assertTime(cell(row, "Total"), lock.total);
        assertTime(cell(row, "Mean"), lock.count && lock.total / lock.count);
        assertTime(cell(row, "Longest"), lock.longest);
        assertShare(cell(row, "Share"), whole && lock.total / whole);
        if (lock.holds.count && !data.diff) {
            assertTime(cell(row, "Mean hold"), lock.holds.total / lock.holds.count);
            assertTime(cell(row, "Longest hold"), lock.holds.longest);
        }
        if (!data.diff) return;
        const change = lock.total - lock.old_total;
        assertTime(cell(row, "Old total"), lock.old_total);
        assertTime(cell(row, "Change").replace(/^[+-]/, ""), Math.abs(change));
        assert(cell(row, "Change").startsWith("-") === change < 0, "wrong sign of change");
    }

    function assertOnlyText() {
        const allowed = new Set(("html head meta title style script body header noscript main " +
            "section nav h1 h2 p ul li code div span i small fieldset label input output button " +
            "table thead tbody tr th td svg path").split(" "));
        for (const element of $$("*")) {
            assert(allowed.has(element.localName), `a stray ${element.localName} element`);
            assert(!element.getAttributeNames().some(name => /^(on|src|href)/.test(name)),
                `a stray attribute on ${element.localName}`);
        }
        assert(document.scripts.length === 3, "a script besides the data, the page and the driver");
        const texts = $$(".box, td button, li, #command, #details > *, #unfilter, " +
            "#chosen, .lane code, .holder > *");
        assert(texts.every(element => !element.children.length), "a name became markup");
    }

    // Each check starts from the holders of contended locks.
    const checks = {
        "the profile is rich enough"() {
            const holders = data.samples.filter(s => s[2] === 1 && !data.locks[s[1]].idle);
            assert(new Set(holders.map(s => s[0])).size >= 2, "it needs two holder stacks");
            assert(locksOf(false).length >= 2, "it needs two contended locks");
            assert(locksOf(true).length >= 1, "it needs an idle lock");
        },

        "the header"() {
            assert($("#command").textContent === data.command, "wrong command");
            const lines = $$("header li").map(line => line.textContent);
            assert(String(lines) === String([...data.summary, ...data.notes]), "wrong lines");
            const page = document.documentElement;
            assert(page.scrollWidth <= page.clientWidth, "the page is wider than the window");
            const policy = $("meta[http-equiv=Content-Security-Policy]").content;
            assert(policy.includes("default-src 'none'"), "the policy allows fetches");
        },

        "widths, under both switches"() {
            for (const idle of [true, false]) {
                $(idle ? "#show-idle" : "#show-contention").click();
                assertRows(idle);
                for (const role of [0, 1]) {
                    $(role ? "#by-holder" : "#by-waiter").click();
                    assertGraph(model({ role, idle }));
                    assertOnlyText();
                }
            }
        },

        "zoom and reset"() {
            const root = model();
            for (const reset of [() => $("#reset").click(), () => press("Escape")]) {
                const boxes = assertGraph(root);
                const call = narrowCall(boxes, root);
                boxes.get(call).click();
                assertGraph(root, call);
                assert(!$("#reset").disabled, "reset is not on offer");
                reset();
                assert($("#reset").disabled, "the zoom was not reset");
            }
            assertGraph(root);
        },

        "details on hover and focus"() {
            const root = model();
            const boxes = [...assertGraph(root)];
            const hover = box => box.dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
            for (const point of [hover, focus]) {
                for (const [call, box] of [...boxes.slice(0, 20), ...boxes.slice(-20)]) {
                    point(box);
                    const figures = $("#details-figures").textContent;
                    assert($("#details-name").textContent === call.name, "wrong name");
                    assertTime(figures.replace(/^new /, ""), call.width);
                    assertShare(/\S+ of all/.exec(figures)[0], call.width / root.width);
                    const count = ` ${call.count.toLocaleString("en-US")} wait`;
                    assert(figures.includes(count) || !call.count, "wrong count");
                    const places = $("#details-places").textContent;
                    assert(!call.parent || call.places.some(p => places.includes(p)), "no place");
                    assert(!$("#details-name").children.length, "a name became markup");
                }
            }
        },

        "arrow keys"() {
            const root = model();
            const boxes = assertGraph(root);
            const focused = () => [...boxes].find(([, box]) => box === document.activeElement)[0];
            focus(boxes.get(root));
            press("ArrowDown");
            assert(focused().parent === root, "down did not reach a callee");
            assert($$(".box").filter(box => box.tabIndex === 0).length === 1, "not one tab stop");
            press("ArrowUp");
            assert(focused() === root, "up did not reach the caller");
        },

        "search"() {
            const root = model();
            const boxes = assertGraph(root);
            // Single letters match callers and their callees at once; ".*" is no regex here.
            const name = narrowCall(boxes, root).name;
            for (const text of [name.toUpperCase(), "a", "E", ".*", "(", "no such function"]) {
                const matches = call =>
                    call !== root && call.name.toLowerCase().includes(text.toLowerCase());
                let time = 0;
                for (const pending = [root]; pending.length; ) {
                    const call = pending.pop();
                    if (matches(call)) time += call.width;
                    else call.children.forEach(child => pending.push(child));
                }
                search(text);
                if (time) assertShare($("#matched").textContent, time / root.width);
                else assert(!$("#matched").textContent.includes("%"), `"${text}" matched`);
                for (const [call, box] of boxes)
                    assert(box.matches(".match") === matches(call), `highlight of ${call.name}`);
            }
            assert($("#matched").textContent === "No match", "nonsense matched");
            search(` ${name} `);
            assert($(".match"), "spaces around the text spoil a search");
            search("");
            assert(!$(".match") && !visible("#matched"), "the search outlived its text");
        },

        "Enter goes to a match that is out of sight"() {
            const root = model();
            const boxes = assertGraph(root);
            const zoomed = narrowCall(boxes, root);
            boxes.get(zoomed).click();
            const shown = $$(".box").map(box => nameOf(box).toLowerCase());
            const { name } = [...boxes.keys()].find(call =>
                !shown.some(other => other.includes(call.name.toLowerCase())));
            search(name);
            assert($("#matched").textContent.includes("out of sight"), "no word of it");
            focus($("#search"));
            press("Enter");
            assert($(".match")?.offsetWidth === $("#flame").offsetWidth, "it is not zoomed");
        },

        "search finds a lock"() {
            const isFunction = text =>
                data.frames.some(frame => frame.name.toLowerCase().includes(text.toLowerCase()));
            const lock = locksOf(false).findLast(({ name }) =>
                /^[\w+]+$/.test(name) && !isFunction(name));
            search(lock.name);
            assert(/Matched \d+ lock/.test($("#matched").textContent), "it is not counted");
            focus($("#search"));
            press("Enter");
            assert($("#unfilter").textContent.includes(lock.name), "it is not picked");
            assert($("[aria-pressed=true]")?.title.includes(lock.name), "its row is not shown");
        },

        "a picked lock"() {
            const whole = model().width;
            const locks = assertRows(false);
            const i = locks.findIndex(lock => model({ lock }).width);
            const top = rows()[i].getBoundingClientRect().top;
            rows()[i].click();
            assert(Math.abs(rows()[i].getBoundingClientRect().top - top) < 1, "the table moved");
            assertShare(/\S+ of all/.exec($("#details-figures").textContent)[0],
                model({ lock: locks[i] }).width / whole);
            assert($("#details-locks").textContent === `On ${locks[i].name}`, "no name of the lock");
            press("Escape");
            assert(!visible("#unfilter"), "Escape did not clear it");
            assert(Math.abs(rows()[i].getBoundingClientRect().top - top) < 1, "it moved back");
        },

        async "Back and Forward"() {
            const root = model();
            const boxes = assertGraph(root);
            const call = narrowCall(boxes, root);
            boxes.get(call).click();
            $("#by-waiter").click();
            $("#show-idle").click();
            await travel(-2);
            assertGraph(root, call);
            assert($("#by-holder").checked && $("#show-contention").checked, "wrong switches");
            await travel(2);
            assertGraph(model({ role: 0, idle: true }));
            assert($("#by-waiter").checked && $("#show-idle").checked, "wrong switches ahead");
        },

        "the lock filter"() {
            const locks = assertRows(false);
            for (const i of [0, 1]) {
                rows()[i].querySelector("button").click();
                assertGraph(model({ lock: locks[i] }));
                assert($("#unfilter").textContent.includes(locks[i].name), "no sign of the filter");
                assertOnlyText();
            }
            $("#unfilter").click();
            assertGraph(model());
            rows()[0].click();
            $("#show-idle").click();
            assertGraph(model({ idle: true }));
        },

        "sorting"() {
            const keys = {
                Name: lock => lock.name,
                Waits: lock => lock.count,
                Longest: lock => lock.longest,
                ...(data.diff && { Change: lock => Math.abs(lock.total - lock.old_total) }),
                Total: lock => lock.total,
            };
            // Locks with the same name and printed figures look alike, so numbers are rounded.
            const text = key => (typeof key === "string" ? key : key.toPrecision(2));
            for (const [title, key] of Object.entries(keys)) {
                for (const ascending of title === "Name" ? [true, false] : [false, true]) {
                    heading(title).firstChild.click();
                    const order = ascending ? "ascending" : "descending";
                    assert(heading(title).ariaSort === order, `${title} is not marked ${order}`);
                    const wanted = locksOf(false).map(key).sort((a, b) =>
                        title === "Name" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
                    if (!ascending) wanted.reverse();
                    assertRows(false).map(key).forEach((shown, i) =>
                        assert(text(shown) === text(wanted[i]), `${title} is not ${order}`));
                }
            }
            heading("Total").firstChild.click();
        },

        "paging"() {
            const first = assertRows(false);
            assert(visible("#pager") === first.length < locksOf(false).length, "wrong pager");
            assert(visible("#pager") || !data.timeline, "the profile needs more than a page of locks");
            if (!visible("#pager")) return;
            const totals = locksOf(false).map(lock => lock.total).sort((a, b) => b - a);
            focus($("#next"));
            $("#next").click();
            rows().forEach((row, i) => assertTime(cell(row, "Total"), totals[first.length + i]));
            while (!$("#next").disabled) {
                focus($("#next"));
                $("#next").click();
            }
            assert(document.activeElement.closest("#pager"), "the last page lost the focus");
            while (!$("#previous").disabled) $("#previous").click();
            assert(assertRows(false)[0] === first[0], "the first page did not come back");
        },

        "histograms"() {
            assert($$(".axis span").length >= 2, "the axis has no scale");
            assertRows(false).forEach(({ histogram }, i) => {
                const bars = $$(".histogram i", rows()[i]);
                const used = [...histogram.entries()].filter(([, count]) => count);
                assert(bars.length === used.length, "wrong number of bars");
                used.forEach(([bucket, count], b) => {
                    const slot = bars[b].parentElement;
                    const fraction = count / Math.max(...histogram);
                    const height = Math.max(2, slot.clientHeight * fraction);
                    assert(Math.abs(bars[b].offsetHeight - height) <= 1, "wrong height of a bar");
                    assertTime(slot.title, 2 ** bucket);
                    assert(slot.title.includes(`: ${count.toLocaleString("en-US")} `), "wrong tip");
                });
            });
        },

        "the contrast of ancestors"() {
            const root = model();
            const boxes = assertGraph(root);
            boxes.get(narrowCall(boxes, root)).click();
            assert($(".ancestor"), "there are none");
            for (const text of ["", "no such function"]) {
                search(text);
                for (const ratio of $$(".ancestor").map(contrastOf))
                    assert(ratio >= 4.5, `it is ${ratio.toFixed(2)}:1`);
            }
        },

        "causes"() {
            $("#by-cause").click();
            assert(model({ role: 3 }).width === model().width, "they do not add up to the holders");
            assertGraph(model({ role: 3 }));
            assert(!$("#details-figures").textContent.includes("wait"), "they have a count");
            $("#show-idle").click();
            assert($("#by-cause").disabled && $("#by-holder").checked, "idle waits have causes");
        },

        "the list of holders"() {
            assert(visible("#holders") === !!data.timeline, "only the new profile has hold times");
            $$(".holder").forEach((entry, i) => {
                const [, total, idle] = /^(.*) of waiting .* of which (.*) left/.exec(
                    entry.querySelector("div").textContent);
                assertTime(total, data.holders[i].total);
                assertTime(idle, data.holders[i].cpu_idle);
            });
            if (!data.timeline) return;
            assert(/holds?: mean .*if halved: /.test($("#holders").textContent), "no times or gain");
            $("#by-waiter").click();
            $(".holder button").click();
            assert($("#details-name").textContent === $(".holder button").textContent, "no zoom");
        },

        "the way to a timeline"() {
            assert(visible("#time") === !!data.timeline, "wrong section");
            assert(visible("#no-timeline") === !data.timeline, "wrong advice");
            assert($("#no-timeline").textContent.includes("--timeline") ===
                (!data.timeline && !data.diff), "wrong words");
        },

        "the diff"() {
            assert(visible("#legend") === data.diff, "wrong legend");
            assert(!!heading("Change") === data.diff, "wrong columns");
            if (!data.diff) return;
            for (const old of [true, false]) {
                $(old ? "#widths-old" : "#widths-new").click();
                for (const [call, box] of assertGraph(model({ old }))) {
                    assert(box.matches(".grew") === call.change > 0, `growth of ${call.name}`);
                    assert(box.matches(".shrank") === call.change < 0, `shrinkage of ${call.name}`);
                }
            }
            assert(/Old contention: /.test($("#summary").textContent), "no totals of the old run");
            const right = heading("Change").getBoundingClientRect().right;
            assert(right <= $("#table").getBoundingClientRect().right, "the change is out of sight");

            const gone = data.frames.map(frame => frame.name).filter(name => {
                search(name);
                return $("#matched").textContent.includes("only in the old");
            });
            assert(gone.length, "the profiles need a function whose waits are gone");
            search(gone[0]);
            focus($("#search"));
            press("Enter");
            assert($("#widths-old").checked && $(".match"), "Enter did not go to the old profile");
        },
    };

    const timelineChecks = {
        "the charts"() {
            const { duration, threads } = data.timeline;
            const times = threads.map((_, thread) =>
                model({ role: 0, samples: samplesIn({ thread }) }).width).sort((a, b) => b - a);
            const lanes = () => $$("#lanes button span").map(time => time.textContent);
            const perPage = lanes().length;
            lanes().forEach((text, i) => assertTime(text, times[i]));
            assert($("#lanes").textContent.includes("<img src=x>\\xff"), "a thread lost its name");
            assertOnlyText();

            const path = $("#lanes path");
            const columns = path.ownerSVGElement.viewBox.baseVal.width;
            const filled = Array.from({ length: columns },
                (_, x) => path.isPointInFill(new DOMPoint(x + 0.5, 0.5)));
            assert(Math.abs(sum(filled) - (columns * times[0]) / duration) <= 2, "a wrong lane");
            $("#next-threads").click();
            lanes().forEach((text, i) => assertTime(text, times[perPage + i]));
            $("#previous-threads").click();
        },

        "dragging"() {
            const { duration } = data.timeline;
            drag($("#overview"), 0.5, 0.5);
            assert(!chosenSpan(), "a click chose a span");
            drag($("#overview"), 0.8, 0.4);
            const [from, to] = chosenSpan();
            assert(Math.abs(from / duration - 0.4) + Math.abs(to / duration - 0.8) < 0.01, "no span");
            assert(Math.abs($(".brush").offsetWidth / $("#overview").offsetWidth - 0.4) < 0.01,
                "the span is not marked");
            assertPart({ span: [from, to] });
            drag($("#lanes .chart"), 0.5, 2);
            assert(chosenSpan()[0] > from && chosenSpan()[1] === to, "a lane did not narrow it");
            assertPart({ span: chosenSpan() });
            $("#show-idle").click();
            assertPart({ span: chosenSpan() }, true);
            $("#show-contention").click();
            $("#by-cause").click();
            assertGraph(model({ role: 3 }));
            assert($("#part-remark").textContent.includes("cannot be filtered"), "no word of it");
            press("Escape");
            assert(!chosenSpan() && !$(".brush") && !visible("#part-remark"), "Escape left it");
            assertRows(false);
        },

        "choosing a span by keyboard"() {
            const steps = [["Right", 0, 0.1], ["Right", 0.05, 0.15], ["Down", 0, 0.2],
                ["Right", 0.1, 0.3], ["Up", 0.15, 0.25], ["Left", 0.1, 0.2]];
            focus($("#overview"));
            for (const [key, ...ends] of steps) {
                press(`Arrow${key}`);
                ends.forEach((end, i) => assert(
                    Math.abs(chosenSpan()[i] - end * data.timeline.duration) < 9, `after ${key}`));
            }
            assertPart({ span: chosenSpan() });
        },

        async "choosing a thread"() {
            const button = $$("#lanes button")[1];
            const thread = data.timeline.threads.findIndex(({ id }) => button.title.endsWith(` ${id}`));
            button.click();
            assert(button.ariaPressed === "true", "it is not marked");
            assertPart({ thread });
            assertShare(/\S+ of all/.exec($("#details-figures").textContent)[0],
                model({ role: 0, samples: samplesIn({ thread }) }).width / model({ role: 0 }).width);
            drag($("#overview"), 0, 0.3);
            const span = chosenSpan();
            press("Escape");
            assertGraph(model({ role: 0 }));
            await travel(-1);
            assertPart({ thread, span });
        },

        "dropped waits"() {
            drag($("#overview"), 0, 1);
            const kept = samplesIn({}).filter(s => !s[2] && !data.locks[s[1]].idle).length;
            const dropped = sum(locksOf(false).map(lock => lock.count)) - kept;
            assert(dropped > 0, "check-page did not drop one");
            assert($("#part-remark").textContent.includes(`dropped ${dropped} wait`), "no word of it");
        },
    };

    async function attempt(name, check) {
        try {
            await check();
        } catch (error) {
            failures.push(`${name}: ${error.message}`);
        }
    }

    /** check-page opens the page with no fragment, or with the one that a reload would have. */
    function checkFirstView() {
        data = JSON.parse($("#data").textContent);
        if (data.diff) assert(heading("Change").ariaSort === "descending", "not ranked by change");
        if (data.timeline) {
            assert($("#by-cause").checked && $(".brush"), "the fragment was not restored");
            return assert($("#chosen").textContent.endsWith("by thread"), "a thread from nowhere");
        }
        if (!location.hash)
            return assertGraph(model({ role: data.by === "waiter" ? 0 : 1, idle: data.idle }));
        assertGraph(model({ role: 0, idle: true }));
        assert($("#by-waiter").checked && $("#search").value === "a b", "wrong controls");
    }

    window.addEventListener("load", async () => {
        await attempt("the first view", checkFirstView);
        const all = { ...checks, ...(data.timeline && timelineChecks) };
        for (const [name, check] of Object.entries(all)) {
            await attempt(name, () => {
                search("");
                for (const id of ["show-contention", "by-holder", "widths-new", "unfilter", "clear-part"])
                    $(`#${id}`).click();
                return check();
            });
        }

        const verdict = document.createElement("pre");
        const scheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
        const kind = data.diff ? "diff" : data.timeline ? "timeline" : "plain";
        verdict.id = "verdict";
        // A failure may quote a name, which must not be able to forge a line.
        verdict.textContent =
            failures.map(text => `failed: ${text.replace(/\s/g, " ").slice(0, 300)}`).join("\n") ||
            `all checks passed on a ${scheme} ${kind} page`;
        document.documentElement.replaceChildren(verdict);
    });
})();
