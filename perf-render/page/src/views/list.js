// A scrolling list of which only the rows in view exist, so that its length costs nothing.
// It is one stop for Tab, and the arrows move within it.

import { afterPaint, attributed, element, hasModifier, isSelectingText } from "./dom.js";

/** Rows beyond each edge, so that scrolling shows no blank. They follow once the others are painted. */
const SPARE_ROWS = 8;

/**
 * @typedef {object} Items
 * @property {number} count
 * @property {(index: number) => HTMLElement} draw
 * @property {(index: number) => void} [open] on a click, Enter or Space
 * @property {(index: number, unfold: boolean) => void} [fold] on Right and Left
 */

export class List {
  /** @type {Items} */
  #items = { count: 0, draw: () => element("div") };
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  /** The row that takes the focus. It exists even when it is out of view. */
  active = 0;

  /**
   * @param {string} className
   * @param {string} role
   * @param {string} label
   */
  constructor(className, role, label) {
    /** It stays at the top. */
    this.head = element("div", "list-head");
    this.body = element("div", "list-body");
    this.element = element("div", `list ${className}`, this.head, this.body);
    attributed(this.element, { role, "aria-label": label, tabindex: -1 });
    this.element.addEventListener("scroll", () => this.#fill(SPARE_ROWS));
    this.element.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.#fill()).observe(this.element);
  }

  /**
   * Draws the list anew. The focus stays in it.
   * @param {Items} items
   */
  show(items, { fromTop = false } = {}) {
    const hadFocus = this.body.contains(document.activeElement);
    this.#items = items;
    this.active = fromTop ? 0 : Math.max(0, Math.min(this.active, items.count - 1));
    this.#rows.clear();
    this.body.replaceChildren();
    this.body.style.setProperty("--count", String(items.count));
    if (fromTop) this.element.scrollTop = 0;
    this.#fill();
    if (hadFocus) this.#focus();
  }

  /** @param {(index: number) => boolean} isSelected it is asked about the rows that exist */
  markSelected(isSelected) {
    for (const [index, row] of this.#rows) attributed(row, { "aria-selected": isSelected(index) });
  }

  /**
   * Makes a row the active one, and brings it into view.
   * @param {number} index
   */
  moveTo(index, { focus = true, centre = false } = {}) {
    this.#activate(Math.max(0, Math.min(index, this.#items.count - 1)));
    const [height, room] = [this.#rowHeight(), this.#room()];
    const [top, scrolled] = [this.active * height, this.element.scrollTop];
    if (top < scrolled || top + height > scrolled + room) {
      const nearest = top < scrolled ? top : top + height - room;
      this.element.scrollTop = centre ? top - room / 2 : nearest;
    }
    this.#fill();
    if (focus) this.#focus();
  }

  #focus() {
    (this.#rows.get(this.active) ?? this.element).focus({ preventScroll: true });
  }

  /** @param {number} index */
  #activate(index) {
    this.active = index;
    for (const [at, row] of this.#rows) row.tabIndex = at === index ? 0 : -1;
  }

  #rowHeight() {
    return Number.parseFloat(getComputedStyle(this.body).getPropertyValue("--row")) || 24;
  }

  #room() {
    return this.element.clientHeight - this.head.offsetHeight;
  }

  /** Draws the rows in view, and keeps those that are near. */
  #fill(spare = 0) {
    const [height, scrolled] = [this.#rowHeight(), this.element.scrollTop];
    const [first, end] = [
      Math.floor(scrolled / height),
      Math.ceil((scrolled + this.#room()) / height),
    ];
    const wanted = new Set([this.active]);
    for (let index = Math.max(0, first - spare); index < end + spare; index++) wanted.add(index);
    for (const [index, row] of this.#rows) {
      if (index >= first - SPARE_ROWS && index < end + SPARE_ROWS) wanted.add(index);
      if (wanted.has(index)) continue;
      row.remove();
      this.#rows.delete(index);
    }
    const addSpare = () => this.element.closest("[inert], [hidden]") || this.#fill(SPARE_ROWS);
    if (spare === 0) afterPaint().then(addSpare);
    // They stand in order, for selecting text and for screen readers.
    /** @type {HTMLElement | null} */
    let next = null;
    for (const index of [...wanted].sort((one, other) => other - one)) {
      if (index >= this.#items.count) continue;
      next = this.#rows.get(index) ?? this.body.insertBefore(this.#make(index), next);
    }
  }

  /** @param {number} index */
  #make(index) {
    const row = this.#items.draw(index);
    row.classList.add("list-row");
    row.style.setProperty("--index", String(index));
    row.tabIndex = index === this.active ? 0 : -1;
    row.addEventListener("focus", () => this.#activate(index));
    row.addEventListener("click", () => isSelectingText() || this.#items.open?.(index));
    this.#rows.set(index, row);
    return row;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (hasModifier(event) || event.target !== this.#rows.get(this.active)) return;
    const { count, open, fold } = this.#items;
    const page = Math.max(1, Math.floor(this.#room() / this.#rowHeight()) - 1);
    /** @type {Record<string, number | undefined>} */
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: count,
      Home: -count,
    };
    const step = steps[event.key];
    if (step !== undefined) {
      if (event.key.startsWith("Page")) this.element.scrollTop += step * this.#rowHeight();
      this.moveTo(this.active + step);
    } else if (open && (event.key === "Enter" || event.key === " ")) {
      open(this.active);
    } else if (fold && (event.key === "ArrowRight" || event.key === "ArrowLeft")) {
      fold(this.active, event.key === "ArrowRight");
    } else {
      return;
    }
    event.preventDefault();
  }
}
