// A scrolling area of bars, which the flame graph and the flame chart share. It draws a layout a
// little at a time, follows the pointer and the arrows, and describes the bar that they are on.

import { costByContext } from "../data/rows_of_bars.js";
import { afterPaint, attributed, element, fill, hasModifier, isSelectingText } from "./dom.js";
import { BAR_HEIGHT, FlameCanvas } from "./flame_canvas.js";
import { barName } from "./flame_paint.js";
import { fittedName } from "./names.js";

/** @import { Sums } from "../data/stacks.js" */
/** @import { Session } from "../session.js" */
/** @import { Bar, BarLayout } from "./flame_layout.js" */

/** The milliseconds of layout between one look at the keys and the next. */
const LAYOUT_STEP = 12;
/** The first step places just the rows in view. It gets longer, as the reader waits for all of them. */
const FIRST_STEP = 30;
/** The most characters of a name in a bar's description. */
const DESCRIBED_NAME = 80;

/**
 * @typedef {object} BarOwner the view that a pane belongs to
 * @property {boolean} isUpright whether the first row is at the bottom
 * @property {(bar: Bar) => string[]} facts what is said of a bar, after its name
 * @property {(bar: Bar) => void} open on a click or Enter
 * @property {() => string} footnote asked for once all bars are placed
 * @property {() => void} resized
 */

export class BarPane {
  #details = element("p", "details");
  #notes = element("p", "notes");
  /** @type {BarLayout | null} */
  #layout = null;
  /** @type {Sums | undefined} */
  #matched;
  /** Counts the steps of drawing, so that one which was overtaken does nothing. */
  #steps = 0;
  #isComplete = false;
  /** @type {Bar | null} the bar that takes the focus */
  active = null;

  /**
   * @param {Session} session
   * @param {string} label
   * @param {BarOwner} owner
   */
  constructor(session, label, owner) {
    this.session = session;
    this.owner = owner;
    this.canvas = new FlameCanvas(session, label);
    const bars = this.canvas.element;
    this.scroller = element("div", owner.isUpright ? "flame upright" : "flame", bars);
    attributed(this.scroller, { tabindex: -1 });
    this.elements = [this.#details, this.scroller, this.#notes];
    bars.addEventListener("click", (event) => {
      const bar = this.#barUnder(event);
      if (!bar || isSelectingText()) return;
      this.#activate(bar, false);
      owner.open(bar);
    });
    bars.addEventListener("mousemove", (event) => this.#describe(this.#barUnder(event)));
    bars.addEventListener("mouseleave", () => this.#describe());
    bars.addEventListener("keydown", (event) => this.#press(event));
    const resized = () => this.scroller.closest("[inert]") || owner.resized();
    new ResizeObserver(resized).observe(this.scroller);
  }

  /** In pixels. */
  get width() {
    return this.scroller.clientWidth;
  }

  /**
   * @param {BarLayout} layout
   * @param {Sums} [matched] the cost of the stacks that the search matches
   */
  show(layout, matched) {
    const hadFocus = this.scroller.contains(document.activeElement);
    [this.#layout, this.#matched] = [layout, matched];
    const { scrollTop, clientHeight } = this.scroller;
    const firstRow = Math.max(Math.abs(scrollTop) / BAR_HEIGHT, layout.zoomed.depth);
    this.canvas.clear();
    this.#extend(FIRST_STEP, firstRow + clientHeight / BAR_HEIGHT);
    this.#activate(layout.zoomed, hadFocus);
    this.#describe();
  }

  /** Draws all the bars that are still to come, at once. */
  finish() {
    if (!this.#isComplete) this.#extend(Infinity, Infinity);
  }

  /**
   * Draws the next rows, and comes back for more once the browser has painted them.
   * @param {number} milliseconds
   * @param {number} rows the most that are to be drawn by then
   */
  #extend(milliseconds, rows) {
    const layout = this.#layout;
    if (!layout) return;
    const step = ++this.#steps;
    layout.extend(milliseconds, rows);
    this.#isComplete = this.canvas.extend(layout, rows, this.#matched);
    attributed(this.scroller, { "aria-busy": !this.#isComplete });
    if (this.#isComplete) this.#notes.textContent = this.owner.footnote();
    else afterPaint().then(() => step === this.#steps && this.#extend(LAYOUT_STEP, Infinity));
  }

  /** @param {MouseEvent} event */
  #barUnder(event) {
    const { x, top, bottom } = this.canvas.element.getBoundingClientRect();
    const y = this.owner.isUpright ? bottom - event.clientY : event.clientY - top;
    return this.#layout?.barAt(event.clientX - x, Math.floor(y / BAR_HEIGHT));
  }

  /** @param {Bar} [bar] by default the one that has the focus */
  #describe(bar = this.active ?? undefined) {
    if (!bar) return;
    fill(
      this.#details,
      element("b", "", fittedName(barName(this.session, bar), DESCRIBED_NAME)),
      element("span", "", ["", ...this.owner.facts(bar)].join(" · ")),
    );
  }

  /**
   * @param {Bar} bar
   * @param {boolean} focus
   */
  #activate(bar, focus) {
    if (!this.#layout) return;
    this.scroller.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
    this.active = bar;
    const made = attributed(this.canvas.elementOf(bar, this.#layout), { tabindex: 0 });
    if (focus) made.focus({ preventScroll: true });
  }

  /**
   * The cost in each context of the bar that the reader is at, if that is a bar of `func`.
   * @param {number} func
   */
  contextsOf(func) {
    const branch = this.active?.branch;
    return branch?.func === func ? costByContext(this.session.profile, branch) : null;
  }

  /** @param {Bar} bar */
  moveTo(bar) {
    this.#activate(bar, true);
    this.scrollTo(bar);
    this.#describe();
  }

  /**
   * Brings a bar into view with some rows beyond it, and moves nothing if it is there.
   * @param {Bar} bar
   */
  scrollTo({ depth }) {
    const { scroller } = this;
    const [y, scrolled] = [depth * BAR_HEIGHT, Math.abs(scroller.scrollTop)];
    if (y >= scrolled && y + 5 * BAR_HEIGHT <= scrolled + scroller.clientHeight) return;
    const direction = this.owner.isUpright ? -1 : 1;
    scroller.scrollTop = Math.max(0, y - scroller.clientHeight / 3) * direction;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [bar, layout] = [this.active, this.#layout];
    if (!bar || !layout || hasModifier(event)) return;
    // The neighbours of a thread's bar in the flame chart are the other threads.
    const row = layout.bars.filter(({ parent, depth, width }) =>
      bar.parent ? depth === bar.depth && width >= 1 : !parent,
    );
    const widest = bar.children.reduce(
      (most, one) => (one.branch && one.width > most.width ? one : most),
      bar.children[0],
    );
    const [outwards, inwards] = this.owner.isUpright
      ? ["ArrowDown", "ArrowUp"]
      : ["ArrowUp", "ArrowDown"];
    /** @type {Record<string, Bar | null | undefined>} */
    const moves = {
      [outwards]: bar.parent,
      [inwards]: widest,
      ArrowLeft: row[row.indexOf(bar) - 1],
      ArrowRight: row[row.indexOf(bar) + 1],
      Home: layout.zoomed,
    };
    if (event.key in moves) this.moveTo(moves[event.key] ?? bar);
    else if (event.key === "Enter" || event.key === " ") this.owner.open(bar);
    else return;
    event.preventDefault();
  }
}
