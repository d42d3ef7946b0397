// The flame chart: each thread's stacks in time order, for the chosen threads and range.

import { Memo } from "../data/memo.js";
import { extentOf } from "../data/ranges.js";
import { BarPane } from "./bar_pane.js";
import { ChartLayout } from "./chart_layout.js";
import { button, element, fill } from "./dom.js";
import { widestOfChosen } from "./flame.js";
import { counted, duration, readable, seconds, thousands } from "./format.js";
import { legend } from "./legend.js";
import { ticks } from "./range.js";

/** @import { Session } from "../session.js" */
/** @import { Bar } from "./flame_layout.js" */

export class ChartView {
  #axis = element("div", "axis");
  /** @type {Memo<ChartLayout>} */
  #layout = new Memo();
  #drawn = new Memo();

  /** @param {Session} session */
  constructor(session) {
    const { slices = 1, quantum = 1 } = session.section.time ?? {};
    this.session = session;
    this.slices = slices;
    this.quantum = quantum;
    this.pane = new BarPane(session, "Flame chart", {
      isUpright: false,
      facts: (bar) => this.#facts(bar),
      open: (bar) => this.#zoom(bar),
      footnote: () => this.#footnote(),
      resized: () => this.draw(),
    });
    this.reset = button(
      "action reset",
      () => session.change({ time: [], chosen: [] }),
      "All times",
    );
    const tools = element("div", "flame-tools", legend(session), this.reset);
    const [details, scroller, notes] = this.pane.elements;
    this.element = element("section", "view chart", tools, details, this.#axis, scroller, notes);
  }

  get layout() {
    const { selection, state } = this.session;
    const { width } = this.pane;
    const range = extentOf(state.time, this.slices);
    return this.#layout.get([selection, width], () => new ChartLayout(selection, range, width));
  }

  draw() {
    const { search, state } = this.session;
    const { layout } = this;
    this.#drawn.get([layout, search], () => {
      const [from, to] = extentOf(state.time, this.slices).map((slice) => slice * this.quantum);
      fill(this.#axis, ...ticks(from, to));
      this.#axis.style.width = `${layout.width}px`;
      this.reset.disabled = state.time.length === 0;
      this.pane.show(layout);
    });
    this.pane.canvas.markChosen();
  }

  reveal() {
    const { layout, pane, session } = this;
    if (session.chosenFunction) pane.finish();
    pane.moveTo(widestOfChosen(session, layout.bars) ?? layout.zoomed);
  }

  /** @param {number} func */
  contextsOf(func) {
    return this.pane.contextsOf(func);
  }

  matches() {
    return this.session.search ? `Matches: ${counted(this.findMatches().count, "bar")}` : "";
  }

  findMatches() {
    const { search } = this.session;
    this.pane.finish();
    const bars = this.layout.bars
      .filter(({ func }) => func !== 0 && search?.functions[func] === 1)
      .sort((one, other) => other.width - one.width);
    const goTo = (/** @type {number} */ index) => this.pane.moveTo(bars[index]);
    return { count: bars.length, isAll: true, goTo };
  }

  /** @param {Bar} bar */
  #facts(bar) {
    const { profile } = this.session;
    const { layout, quantum } = this;
    const [from, to] = layout.timeOf(bar).map((slice) => slice * quantum);
    // No digit is shown that is finer than a pixel.
    const precision = 10 ** Math.floor(Math.log10(quantum / layout.scale));
    const [start, end] = [from, to].map((time) =>
      seconds(Math.round(time / precision) * precision),
    );
    const length = readable(to - from, "nanoseconds");
    const fullName = profile.fullName(bar.func);
    return [
      profile.object(bar.func),
      `${start} s to ${end} s, ${length}`,
      fullName === profile.name(bar.func) ? "" : fullName,
    ].filter(Boolean);
  }

  /**
   * Chooses a bar's function, and its time as the range.
   * @param {Bar} bar
   */
  #zoom(bar) {
    const [from, to] = this.layout.timeOf(bar);
    // An edge that is at the border of a slice may have come out a little beside it.
    const range = [Math.floor(from + 1e-6), Math.min(this.slices, Math.ceil(to - 1e-6))];
    const { time } = this.session.state;
    const isNarrower = range.join() !== extentOf(time, this.slices).join();
    this.session.change({ time: isNarrower ? range : time, chosen: bar.func ? [bar.func] : [] });
  }

  #footnote() {
    const { threads, threadCount, hasNarrower } = this.layout;
    const notes = [
      "Time runs from left to right, and each bar is a function, beneath its caller.",
      `Click a bar to zoom to its time. Within each ${duration(this.quantum)}, the order is not known.`,
      threadCount === 0 && "Nothing is left to draw.",
      threadCount > threads.length &&
        `These are the ${threads.length} costliest of ${thousands(threadCount)} threads; choose others in the timeline.`,
      hasNarrower && "Pale bars stand for frames that are too brief for a bar.",
    ];
    return notes.filter(Boolean).join(" ");
  }
}
