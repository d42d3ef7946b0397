// The filters in force, each with a way to lift it, and the command that gives the same numbers.

import { commandLine } from "../data/command.js";
import { Memo } from "../data/memo.js";
import { extentOf } from "../data/ranges.js";
import { NAME_FILTERS, NO_FILTERS } from "../data/selection.js";
import { attributed, button, element, fill } from "./dom.js";
import { counted, percent, seconds, shareOf, shortened } from "./format.js";

/** @import { Session } from "../session.js" */
/** @import { State } from "../state.js" */

export class FilterBar {
  element = element("div", "filters");
  #drawn = new Memo();

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
  }

  draw() {
    const { selection, limits } = this.session;
    this.element.hidden = selection.isWhole;
    if (!selection.isWhole)
      this.#drawn.get([selection, JSON.stringify(limits)], () => this.#fill());
  }

  #fill() {
    const { profile, section, state, selection } = this.session;
    const chips = [];
    if (section.time && state.time.length > 0) {
      const { quantum, slices } = section.time;
      const [from, to] = extentOf(state.time, slices).map((slice) => seconds(slice * quantum));
      const ranges = state.time.length > 2 ? `${state.time.length / 2} ranges from ` : "";
      chips.push(this.#chip(`${ranges}${from} s to ${to} s`, { time: [] }));
    }
    if (state.threads.length > 0) {
      const only = section.threads.find(({ id }) => id === state.threads[0]);
      const isOne = only && state.threads.length === 1;
      const text = isOne ? `${only.name} ${only.id}` : counted(state.threads.length, "thread");
      chips.push(this.#chip(text, { threads: [] }));
    }
    for (const [filter, option] of NAME_FILTERS) {
      for (const name of state[filter]) {
        const others = state[filter].filter((other) => other !== name);
        chips.push(this.#chip(`${option} ${shortened(name, 40)}`, { [filter]: others }));
      }
    }
    if (state.only) chips.push(this.#chip(`only ${shortened(state.only, 40)}`, { only: "" }));
    if (state.ownCode) chips.push(this.#chip("own code", { ownCode: 0 }));
    if (state.foldRecursion) chips.push(this.#chip("recursion folded", { foldRecursion: 0 }));
    const cost = selection.periodOf(section.drawn).at(-1) ?? 0;
    const [ofRange, ofAll] = [selection.totals[section.drawn], section.parts[section.drawn].total];
    const bound =
      state.focus.length + state.ignore.length + state.rootAt.length > 0 ? this.session.bound : "";
    const whole = profile.isDiff ? section.parts[section.drawn].name : "all";
    const line = commandLine(selection, state, this.session.limits);
    const extent =
      `${bound}${percent(shareOf(cost, ofAll))} of ${whole}.` +
      (ofRange === ofAll
        ? ""
        : ` Shares are of this ${selection.isRelative ? "selection" : "range of time"}.`) +
      (section.prefiltered ? " The filters that made this report apply as well." : "");
    const command = element("code", "command", line);
    const copy = () => {
      getSelection()?.selectAllChildren(command);
      document.execCommand("copy");
      getSelection()?.removeAllRanges();
    };
    fill(
      this.element,
      ...chips,
      chips.length > 1 && button("plain", () => this.session.change(NO_FILTERS), "Clear all"),
      element("p", "extent quiet", extent),
      element("p", "command-line", command, button("plain", copy, "Copy")),
    );
  }

  /**
   * @param {string} text
   * @param {Partial<State>} without
   */
  #chip(text, without) {
    const chip = button("chip", () => this.session.change(without), text);
    return attributed(chip, { title: "Lift this filter" });
  }
}
