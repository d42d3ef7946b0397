// The flame graph, from the callers down or, inverted, from the sampled functions up.

import { flameRoot } from "../data/branches.js";
import { MatchOrder } from "../data/match_order.js";
import { Matches } from "../data/matches.js";
import { Memo } from "../data/memo.js";
import { costByContext } from "../data/rows_of_bars.js";
import { costOfWanted, ONES } from "../data/stacks.js";
import { BarPane } from "./bar_pane.js";
import { button, element } from "./dom.js";
import { DEEPEST_BAR, FlameLayout } from "./flame_layout.js";
import { barFacts } from "./flame_paint.js";
import { percent, shareOf } from "./format.js";
import { legend } from "./legend.js";

/** @import { Branch } from "../data/branches.js" */
/** @import { Session } from "../session.js" */
/** @import { Bar } from "./flame_layout.js" */

/** A bar that is less than this part of the view is zoomed to, to be seen. */
const EASILY_SEEN = 0.03;

export class FlameView {
  /** @type {Memo<Branch>} */
  #root = new Memo();
  /** @type {Memo<FlameLayout>} */
  #layout = new Memo();
  /** @type {Memo<Matches | null>} */
  #matches = new Memo();
  #drawn = new Memo();
  #scrolled = new Memo();
  /** @type {Memo<MatchOrder | null>} */
  #order = new Memo();
  /** @type {number[] | null} the path of the match to go to, once the zoom has changed */
  #wanted = null;

  /**
   * @param {Session} session
   * @param {"flame" | "inverted"} kind
   */
  constructor(session, kind) {
    this.session = session;
    this.kind = kind;
    /** An SVG file keeps the classic form, with its root at the bottom. */
    this.isUpright = session.report.picture === "flame";
    this.pane = new BarPane(session, "Flame graph", {
      isUpright: this.isUpright,
      facts: (bar) => barFacts(session, bar, this.layout.zoomed),
      open: (bar) => this.#zoom(bar),
      footnote: () => this.#footnote(this.layout),
      resized: () => this.draw(),
    });
    this.reset = button(
      "action reset",
      () => session.change({ [kind]: [], chosen: [] }),
      "Reset zoom",
    );
    const tools = element("div", "flame-tools", legend(session), this.reset);
    this.element = element("section", "view", tools, ...this.pane.elements);
  }

  get layout() {
    const { profile, selection, state } = this.session;
    const root = this.#root.get([selection], () => flameRoot(selection, this.kind));
    const zoom = state[this.kind].filter((func) => !state.hide.includes(profile.filterName(func)));
    const { width } = this.pane;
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
      this.pane.show(layout, found?.through);
      this.reset.disabled = layout.zoomed.parent === null;
    });
    this.pane.canvas.markChosen();
    this.#scrolled.get([layout.zoomed.path().join()], () => this.pane.scrollTo(layout.zoomed));
  }

  reveal() {
    const { subject, state, chosenFunction } = this.session;
    const { layout, pane } = this;
    const wanted = this.#wanted;
    this.#wanted = null;
    if (wanted || chosenFunction) pane.finish();
    if (wanted) {
      /** @type {(bar: Bar, func: number) => Bar} */
      const follow = (bar, func) => bar.children.find((child) => child.func === func) ?? bar;
      pane.moveTo(wanted.reduce(follow, layout.bars[0]));
      return;
    }
    const widest = widestOfChosen(this.session, layout.bars.slice(layout.zoomed.depth));
    const isSeen = widest && widest.cost >= EASILY_SEEN * layout.zoomed.cost;
    const path = !isSeen && chosenFunction && this.kind === "flame" && subject?.costliestPath();
    if (path && path.length > 0 && path.join() !== state.flame.join()) {
      this.session.change({ flame: path }, { replace: true, reveal: true });
      return;
    }
    pane.moveTo(widest ?? layout.zoomed);
  }

  /** @param {number} func */
  contextsOf(func) {
    return this.pane.contextsOf(func);
  }

  /** @param {number} least */
  findMatches(least) {
    const { search } = this.session;
    const root = this.layout.bars[0].branch;
    const order = this.#order.get(
      [root, search],
      () => root && search && new MatchOrder(root, search),
    );
    order?.find(least);
    const paths = order?.paths ?? [];
    const goTo = (/** @type {number} */ index) => this.#goTo(paths[index]);
    return { count: paths.length, isAll: order?.isAll ?? true, goTo };
  }

  /**
   * Moves to a branch. The zoom stays if that is easily seen, and else is the least that will do.
   * @param {Branch[]} path from the root
   */
  #goTo(path) {
    const functions = path.slice(1).map(({ func }) => func);
    const showsIt = (/** @type {Branch} */ { weight }, /** @type {number} */ depth) =>
      path[path.length - 1].weight >= EASILY_SEEN * weight && path.length - depth < DEEPEST_BAR;
    const zoom = this.layout.zoomed.path();
    const isWithin = zoom.every((func, at) => func === functions[at]);
    const depth =
      isWithin && showsIt(path[zoom.length], zoom.length) ? zoom.length : path.findIndex(showsIt);
    this.#wanted = functions;
    this.session.change({ [this.kind]: functions.slice(0, depth) }, { reveal: true });
  }

  matches() {
    const { section, selection, bound, profile } = this.session;
    const { found, layout } = this;
    if (!found) return "";
    const { zoomed } = layout;
    /** @type {Parameters<Bar["sumOver"]>[0]} */
    const ownIn = (first, stop, sums) => costOfWanted(found.isOwn, ONES, sums, first, stop);
    /** @type {(bar: Bar, whole: number) => string} */
    const shares = (bar, whole) =>
      `Children ${bound}${percent(shareOf(bar.sum(found.through), whole))}, ` +
      `Self ${percent(shareOf(bar.sumOver(ownIn), whole))}`;
    const whole = profile.isDiff ? section.parts[section.drawn].name : "all";
    const ofAll = `${shares(layout.bars[0], selection.totals[section.drawn])} of ${whole}`;
    return `Matches: ${zoomed.parent ? `${shares(zoomed, zoomed.cost)} of the zoomed bar · ` : ""}${ofAll}`;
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
        !this.session.functionChanges &&
        "This file cannot judge this selection, so its bars have no colours.",
      zoomed.cost === 0 && "Nothing is left to draw.",
      unseen > 0 &&
        `${percent(shareOf(unseen, zoomed.cost))} of this view goes on into frames too narrow for a bar, ` +
          "which pale bars stand for. Click one to zoom in; a search counts them all.",
    ];
    return notes.filter(Boolean).join(" ");
  }

  /** @param {Bar} bar */
  #zoom(bar) {
    // Which frames are too narrow depends on the zoom, so their parent has its turn first.
    const target =
      bar.branch || bar.depth <= this.layout.zoomed.depth + 1 ? bar : (bar.parent ?? bar);
    this.session.change({ [this.kind]: target.path(), chosen: target.func ? [target.func] : [] });
  }
}

/**
 * The widest bar of the chosen function. If a row is chosen, it is a bar that has that row's cost.
 * @param {Session} session
 * @param {Bar[]} bars
 */
export function widestOfChosen({ profile, state, chosenFunction }, bars) {
  /** @type {Bar | undefined} */
  let widest;
  let most = 0;
  for (const bar of bars) {
    if (!bar.branch || bar.func === 0 || bar.func !== chosenFunction) continue;
    const isRow = state.chosen.length === 2;
    const cost = isRow ? (costByContext(profile, bar.branch).get(state.chosen[0]) ?? 0) : bar.cost;
    const width = (bar.width * cost) / bar.cost;
    if (width > most) [widest, most] = [bar, width];
  }
  return widest;
}
