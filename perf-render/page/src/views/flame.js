// The flame graph, from the callers down or, inverted, from the sampled functions up.

import { Callees, Callers } from "../data/branches.js";
import { Matches } from "../data/matches.js";
import { Memo } from "../data/memo.js";
import { attributed, button, element, fill, hasModifier, isSelectingText, swatch } from "./dom.js";
import { BAR_HEIGHT, FlameCanvas } from "./flame_canvas.js";
import { FlameLayout } from "./flame_layout.js";
import { barFacts, barName } from "./flame_paint.js";
import { percent, shareOf } from "./format.js";

/** @import { Branch } from "../data/branches.js" */
/** @import { Session } from "../session.js" */
/** @import { Bar } from "./flame_layout.js" */

/** The milliseconds of layout between one look at the keys and the next. */
const LAYOUT_STEP = 12;
/** A function whose widest bar is less than this part of the view is zoomed to, to be seen. */
const EASILY_SEEN = 0.03;

export class FlameView {
  #details = element("p", "details");
  #notes = element("p", "notes");
  /** @type {Memo<Branch>} */
  #root = new Memo();
  /** @type {Memo<FlameLayout>} */
  #layout = new Memo();
  /** @type {Memo<Matches | null>} */
  #matches = new Memo();
  #drawn = new Memo();
  #scrolled = new Memo();
  /** @type {Bar | null} the bar that takes the focus */
  #active = null;
  #timer = 0;

  /**
   * @param {Session} session
   * @param {"flame" | "inverted"} kind
   */
  constructor(session, kind) {
    this.session = session;
    this.kind = kind;
    /** An SVG file keeps the classic form, with its root at the bottom. */
    this.isUpright = session.report.picture === "flame";
    this.canvas = new FlameCanvas(session);
    this.reset = button(
      "action reset",
      () => session.change({ [kind]: [], chosen: [] }),
      "Reset zoom",
    );
    this.scroller = element("div", this.isUpright ? "flame upright" : "flame", this.canvas.element);
    const legend = session.section.legend.map(({ name, colour }) =>
      session.profile.isDiff || session.profile.hasStates || name === "other"
        ? element("span", "", swatch(colour), name)
        : button("", () => session.change({ search: name }), swatch(colour), name),
    );
    const tools = element("div", "flame-tools", element("div", "legend", ...legend), this.reset);
    this.element = element("section", "view", tools, this.#details, this.scroller, this.#notes);
    attributed(this.scroller, { tabindex: -1 });

    const bars = this.canvas.element;
    bars.addEventListener(
      "click",
      (event) => isSelectingText() || this.#zoom(this.#barUnder(event)),
    );
    bars.addEventListener("mousemove", (event) => this.#describe(this.#barUnder(event)));
    bars.addEventListener("mouseleave", () => this.#describe());
    bars.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.element.inert || this.draw()).observe(this.scroller);
  }

  get layout() {
    const { profile, section, selection, state } = this.session;
    const root = this.#root.get([selection], () => {
      const weights = selection.periodOf(section.drawn);
      const sums = profile.isDiff ? selection.period : weights;
      const walk = { stacks: profile.stacks, sums, weights, labelOf: selection.barOf };
      return this.kind === "flame"
        ? new Callees(walk, 0, [...profile.stacks.roots])
        : Callers.ofAll(walk);
    });
    const zoom = state[this.kind].filter((func) => !state.hide.includes(profile.filterName(func)));
    const width = this.scroller.clientWidth;
    return this.#layout.get([root, zoom.join(), width], () => {
      return new FlameLayout(profile, root, zoom, width);
    });
  }

  get found() {
    const { selection, search } = this.session;
    return this.#matches.get([selection, search], () => search && new Matches(selection, search));
  }

  draw() {
    const { layout, found } = this;
    this.#drawn.get([layout, found], () => {
      const hadFocus = this.scroller.contains(document.activeElement);
      clearTimeout(this.#timer);
      this.canvas.clear();
      this.#extend(layout);
      this.reset.disabled = layout.zoomed.parent === null;
      this.#activate(layout.zoomed, hadFocus);
      this.#describe();
    });
    this.canvas.markChosen();
    this.#scrolled.get([layout.zoomed.path().join()], () => this.#scrollTo(layout.zoomed));
  }

  reveal() {
    const { subject, state, chosenFunction } = this.session;
    const { layout } = this;
    const own = layout.bars.filter(
      ({ func, depth }) => func && func === chosenFunction && depth >= layout.zoomed.depth,
    );
    const widest = own.reduce((most, bar) => (bar.cost > most.cost ? bar : most), own[0]);
    const isSeen = widest && widest.cost >= EASILY_SEEN * layout.zoomed.cost;
    const path = !isSeen && chosenFunction && this.kind === "flame" && subject?.costliestPath();
    if (path && path.length > 0 && path.join() !== state.flame.join()) {
      this.session.change({ flame: path }, { replace: true, reveal: true });
      return;
    }
    this.#moveTo(widest ?? layout.zoomed);
  }

  matches() {
    const { section, selection, bound, profile } = this.session;
    const { found, layout } = this;
    if (!found) return "";
    const { zoomed } = layout;
    /** @type {(bar: Bar, whole: number) => string} */
    const shares = (bar, whole) =>
      `Children ${bound}${percent(shareOf(bar.sum(found.through), whole))}, ` +
      `Self ${percent(shareOf(bar.sum(found.own), whole))}`;
    const whole = profile.isDiff ? section.parts[section.drawn].name : "all";
    const ofAll = `${shares(layout.bars[0], selection.totals[section.drawn])} of ${whole}`;
    return `Matches: ${zoomed.parent ? `${shares(zoomed, zoomed.cost)} of the zoomed bar · ` : ""}${ofAll}`;
  }

  /**
   * Draws the next rows, and comes back for more once the browser has had its turn.
   * @param {FlameLayout} layout
   */
  #extend(layout) {
    const { found } = this;
    layout.extend(LAYOUT_STEP);
    this.canvas.extend(layout, found?.through);
    attributed(this.scroller, { "aria-busy": !layout.isDone });
    if (layout.isDone) this.#notes.textContent = this.#footnote(layout);
    else this.#timer = window.setTimeout(() => this.#extend(layout));
  }

  /** @param {FlameLayout} layout */
  #footnote({ unseen, zoomed }) {
    const { section, profile, selection } = this.session;
    const notes = [
      this.kind === "flame"
        ? `Each bar is a function, as wide as its cost, ${this.isUpright ? "on top of" : "beneath"} its caller.`
        : "The top bars are where the samples fell, and beneath each are its callers.",
      ...section.graphNotes,
      profile.isDiff &&
        !selection.isWhole &&
        "Verdicts are of the whole profile, so a selection has no colours.",
      zoomed.cost === 0 && "Nothing is left to draw.",
      unseen > 0 &&
        `${percent(shareOf(unseen, zoomed.cost))} of this view goes on into frames too narrow for a bar, ` +
          "which pale bars stand for. Click one to zoom in; a search counts them all.",
    ];
    return notes.filter(Boolean).join(" ");
  }

  /** @param {MouseEvent} event */
  #barUnder(event) {
    const { x, top, bottom } = this.canvas.element.getBoundingClientRect();
    const y = this.isUpright ? bottom - event.clientY : event.clientY - top;
    return this.layout.barAt(event.clientX - x, Math.floor(y / BAR_HEIGHT));
  }

  /** @param {Bar} [bar] by default the one that has the focus */
  #describe(bar = this.#active ?? undefined) {
    if (!bar) return;
    const facts = barFacts(this.session, bar, this.layout.zoomed).join(" · ");
    fill(
      this.#details,
      element("b", "", barName(this.session, bar)),
      element("span", "", ` · ${facts}`),
    );
  }

  /** @param {Bar | undefined} bar */
  #zoom(bar) {
    if (!bar) return;
    // Which frames are too narrow depends on the zoom, so their parent has its turn first.
    const target =
      bar.branch || bar.depth <= this.layout.zoomed.depth + 1 ? bar : (bar.parent ?? bar);
    this.session.change({ [this.kind]: target.path(), chosen: target.func ? [target.func] : [] });
  }

  /**
   * @param {Bar} bar
   * @param {boolean} focus
   */
  #activate(bar, focus) {
    this.scroller.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
    this.#active = bar;
    const made = attributed(this.canvas.elementOf(bar, this.layout), { tabindex: 0 });
    if (focus) made.focus({ preventScroll: true });
  }

  /** @param {Bar} bar */
  #moveTo(bar) {
    this.#activate(bar, true);
    this.#scrollTo(bar);
    this.#describe();
  }

  /**
   * Brings a bar into view with some rows beyond it, and moves nothing if it is there.
   * @param {Bar} bar
   */
  #scrollTo({ depth }) {
    const { scroller } = this;
    const [y, scrolled] = [depth * BAR_HEIGHT, Math.abs(scroller.scrollTop)];
    if (y >= scrolled && y + 5 * BAR_HEIGHT <= scrolled + scroller.clientHeight) return;
    scroller.scrollTop = Math.max(0, y - scroller.clientHeight / 3) * (this.isUpright ? -1 : 1);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const bar = this.#active;
    if (!bar || hasModifier(event)) return;
    const row = this.layout.bars.filter(({ depth, width }) => depth === bar.depth && width >= 1);
    const widest = bar.children.reduce(
      (most, one) => (one.branch && one.cost > most.cost ? one : most),
      bar.children[0],
    );
    const [outwards, inwards] = this.isUpright
      ? ["ArrowDown", "ArrowUp"]
      : ["ArrowUp", "ArrowDown"];
    /** @type {Record<string, Bar | null | undefined>} */
    const moves = {
      [outwards]: bar.parent,
      [inwards]: widest,
      ArrowLeft: row[row.indexOf(bar) - 1],
      ArrowRight: row[row.indexOf(bar) + 1],
      Home: this.layout.zoomed,
    };
    if (event.key in moves) this.#moveTo(moves[event.key] ?? bar);
    else if (event.key === "Enter" || event.key === " ") this.#zoom(bar);
    else return;
    event.preventDefault();
  }
}
