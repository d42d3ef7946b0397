// Drawing the bars. Those with room for a name are elements, which can be read, selected and
// focused. The thousands of slivers are a few paths, one for each colour.

import { standFor } from "../actions.js";
import { attributed, element, fill, shape } from "./dom.js";
import { barColour, barName, isSetInBold } from "./flame_paint.js";
import { fittedName } from "./names.js";

/** @import { Sums } from "../data/stacks.js" */
/** @import { Session } from "../session.js" */
/** @import { Bar, BarLayout } from "./flame_layout.js" */

/** In pixels. */
export const BAR_HEIGHT = 18;
const CHARACTER_WIDTH = 6.65;
const LABELLED_WIDTH = 30;

export class FlameCanvas {
  #slivers = shape("svg", { "aria-hidden": "true" });
  #labelled = element("div");
  element = element("div", "bars", this.#slivers, this.#labelled);
  /** @type {Map<Bar, HTMLElement>} */
  #elements = new Map();
  /** How many of the layout's bars are drawn. */
  #drawn = 0;
  #rows = 0;

  /**
   * @param {Session} session
   * @param {string} label
   */
  constructor(session, label) {
    this.session = session;
    attributed(this.element, { role: "tree", "aria-label": label });
  }

  clear() {
    fill(this.#slivers);
    fill(this.#labelled);
    this.#elements.clear();
    this.#drawn = 0;
  }

  /**
   * Draws those bars of the first `rows` rows that are placed and not yet drawn. Returns whether the
   * picture is complete.
   * @param {BarLayout} layout
   * @param {number} rows
   * @param {Sums} [matched] the cost of the stacks that the search matches
   */
  extend(layout, rows, matched) {
    /** @type {Map<string, string[]>} */
    const outlines = new Map();
    /** @type {(colour: string, bar: Bar, width: number) => void} */
    const paint = (colour, { x, depth }, width) => {
      const boxes = outlines.get(colour) ?? [];
      outlines.set(colour, boxes);
      const drawn = width > 3 ? width - 1 : width;
      boxes.push(
        `M${x.toFixed(1)} ${depth * BAR_HEIGHT}h${drawn.toFixed(1)}v${BAR_HEIGHT - 1}H${x.toFixed(1)}z`,
      );
    };
    while (layout.bars[this.#drawn]?.depth < rows) {
      const bar = layout.bars[this.#drawn++];
      if (bar.width < 0.3) continue;
      if (bar.width >= LABELLED_WIDTH) this.elementOf(bar, layout);
      if (bar.branch) {
        if (bar.width < LABELLED_WIDTH) paint(this.#colour(bar), bar, bar.width);
        continue;
      }
      if (!bar.parent) continue;
      paint("var(--narrower)", bar, bar.width);
      // Matches that are too narrow for a bar still show, unless a bar above them counts them.
      if (matched && !this.#isWithinMatch(bar)) {
        paint("var(--match)", bar, bar.sum(matched) * layout.scale);
      }
    }
    const last = (/** @type {string} */ colour) => Number(colour === "var(--match)");
    for (const [colour, boxes] of [...outlines].sort(([one], [other]) => last(one) - last(other))) {
      const path = shape("path", { d: boxes.join("") });
      path.style.fill = colour;
      this.#slivers.append(path);
    }
    // While rows are still to come, a shorter graph would lose the reader's place.
    this.#rows = Math.max(layout.rows, layout.isDone ? 0 : this.#rows);
    this.element.style.height = `${this.#rows * BAR_HEIGHT}px`;
    return layout.isDone && this.#drawn === layout.bars.length;
  }

  /**
   * A bar's element. A sliver gets one when it is to take the focus.
   * @param {Bar} bar
   * @param {BarLayout} layout
   */
  elementOf(bar, layout) {
    const known = this.#elements.get(bar);
    if (known) return known;
    const name = barName(this.session, bar);
    const room = Math.floor((bar.width - 6) / CHARACTER_WIDTH);
    const made = element(
      "div",
      "bar",
      room > 2 && (bar.branch || room > 16) && fittedName(name, room),
    );
    made.style.cssText = `left:${bar.x}px;width:${Math.max(1, bar.width - 1)}px;--y:${bar.depth * BAR_HEIGHT}px`;
    const isOuter = bar.depth < layout.zoomed.depth;
    if (!bar.branch) made.classList.add(bar.parent ? "narrower" : "thread");
    else if (this.#matches(bar)) made.classList.add("match");
    else if (isOuter) made.classList.add("outer");
    else made.style.background = barColour(this.session, bar);
    made.classList.toggle("own", isSetInBold(this.session, bar));
    standFor(made, [bar.func]);
    if (bar.func !== 0) made.dataset.name = this.session.profile.fullName(bar.func);
    attributed(made, {
      role: "treeitem",
      "aria-level": bar.depth + 1,
      "aria-label": name,
      tabindex: -1,
    });
    this.#elements.set(bar, made);
    this.#mark(bar, made);
    return this.#labelled.appendChild(made);
  }

  /** Outlines the bars of the chosen function. */
  markChosen() {
    for (const [bar, made] of this.#elements) this.#mark(bar, made);
  }

  /**
   * @param {Bar} bar
   * @param {HTMLElement} made
   */
  #mark({ func }, made) {
    attributed(made, { "aria-selected": func !== 0 && func === this.session.chosenFunction });
  }

  /** @param {Bar} bar */
  #colour(bar) {
    return this.#matches(bar) ? "var(--match)" : barColour(this.session, bar);
  }

  /** @param {Bar} bar */
  #matches({ func }) {
    return func !== 0 && this.session.search?.functions[func] === 1;
  }

  /** @param {Bar} bar */
  #isWithinMatch(bar) {
    for (let outer = bar.parent; outer; outer = outer.parent) if (this.#matches(outer)) return true;
    return false;
  }
}
