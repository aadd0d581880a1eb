// Helpers for finding and making elements. Strings come from the profiled program, so they enter
// the page only as text, never as markup. The page's Content Security Policy enforces that in a
// browser that supports Trusted Types.

/** @param {string} id */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function inputById(id) {
    return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {string} id */
function buttonById(id) {
    return /** @type {HTMLButtonElement} */ (byId(id));
}

/** @template {keyof HTMLElementTagNameMap} Tag @param {Tag} tag */
function create(tag, text = "", className = "") {
    const element = document.createElement(tag);
    element.textContent = text;
    if (className) element.className = className;
    return element;
}

/**
 * Sets an element's text, and hides the element if the text is empty.
 * @param {string} id @param {string} text
 */
function showText(id, text) {
    byId(id).textContent = text;
    byId(id).hidden = !text;
}

/**
 * Enables a pager's two buttons or not. One that is disabled would drop the focus, so it passes it.
 * @param {string} previousId @param {boolean} hasPrevious
 * @param {string} nextId @param {boolean} hasNext
 */
function enablePager(previousId, hasPrevious, nextId, hasNext) {
    const [previous, next] = [buttonById(previousId), buttonById(nextId)];
    const focused = document.activeElement;
    previous.disabled = !hasPrevious;
    next.disabled = !hasNext;
    if (focused === next && next.disabled) previous.focus();
    if (focused === previous && previous.disabled) next.focus();
}
