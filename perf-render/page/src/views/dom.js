// Making elements. Text only ever becomes a text node, so no name is read as markup.

/** @typedef {Node | string | false | null | undefined} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} [className]
 * @param {Content[]} contents
 */
export function element(tag, className = "", ...contents) {
  // In an SVG file, `createElement` would not make HTML.
  const made = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  if (className) made.className = className;
  return /** @type {HTMLElementTagNameMap[Tag]} */ (fill(made, ...contents));
}

/**
 * Replaces the contents of `parent`.
 * @param {Element} parent
 * @param {Content[]} contents
 */
export function fill(parent, ...contents) {
  parent.replaceChildren(...contents.flatMap((content) => content || []));
  return parent;
}

/**
 * @template {Element} Target
 * @param {Target} target
 * @param {Record<string, string | number | boolean>} attributes
 */
export function attributed(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, String(value));
  return target;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
export function shape(tag, attributes) {
  return attributed(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
}

/**
 * @param {string} className
 * @param {() => void} act
 * @param {Content[]} contents
 */
export function button(className, act, ...contents) {
  const made = element("button", className, ...contents);
  made.addEventListener("click", (event) => {
    event.stopPropagation();
    act();
  });
  return made;
}

/**
 * @param {string} label
 * @param {string[]} options
 * @param {(position: number) => void} choose
 */
export function dropdown(label, options, choose) {
  const made = element("select", "", ...options.map((text) => element("option", "", text)));
  made.addEventListener("change", () => choose(made.selectedIndex));
  return attributed(made, { "aria-label": label });
}

/**
 * A cell with a percentage, underlined in proportion.
 * @param {string} text
 * @param {number} share
 */
export function shareCell(text, share) {
  const cell = element("span", "number share", text);
  cell.style.setProperty("--share", `${Math.min(100, share)}%`);
  return cell;
}

/** @param {string} colour */
export function swatch(colour) {
  const made = element("i", "swatch");
  made.style.background = colour;
  return made;
}

/** @param {KeyboardEvent} event */
export function hasModifier(event) {
  return event.ctrlKey || event.metaKey || event.altKey;
}

/** Whether a click only ends the selecting of text. */
export function isSelectingText() {
  return getSelection()?.isCollapsed === false;
}

/** Waits until the browser has painted what was drawn so far. */
export function afterPaint() {
  return new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
}
