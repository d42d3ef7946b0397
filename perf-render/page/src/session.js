// A section as the reader now sees it. Views read from here, and change the state through here.

import { Activity } from "./data/activity.js";
import { arrange } from "./data/arrange.js";
import { Entries } from "./data/entries.js";
import { Figures } from "./data/figures.js";
import { hasExactFigures, limitsInForce, optionsBeyond } from "./data/limits.js";
import { LineChanges } from "./data/lines.js";
import { Memo } from "./data/memo.js";
import { reshaped, reshapingKey } from "./data/reshape.js";
import { Search } from "./data/search.js";
import { filtersAnything, filtersOf, NO_FILTERS, Selection } from "./data/selection.js";
import { functionOf, Occurrences, Subject } from "./data/subject.js";
import { CallChanges, FunctionChanges } from "./data/verdicts.js";
import { START } from "./state.js";

/** @import { Profile } from "./data/profile.js" */
/** @import { State } from "./state.js" */

/**
 * @typedef {object} Manner
 * @property {boolean} [replace] whether Back skips the state before
 * @property {boolean} [reveal] whether the view shows what is chosen, and takes the focus
 */

/**
 * @typedef {object} FoundMatches the matches of the search in one view, the largest first
 * @property {number} count
 * @property {boolean} isAll whether there are no more
 * @property {(index: number) => void} goTo
 */

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => void} draw brings it up to date, and costs little if it is
 * @property {() => void} [reveal]
 * @property {() => string} [matches] what the search found in it
 * @property {(least: number) => FoundMatches} [findMatches] at least so many, if there are
 * @property {(func: number) => Map<number, number> | null} [contextsOf] for the bar of `func` that
 * the reader is at, the cost of each context
 */

export class Session {
  state = START;
  /** @type {Activity | null} the critical path over time, if the report has one for this section */
  criticalPath = null;
  /** @type {View | null} the view in front */
  view = null;
  /** @type {(text: string) => void} shows the reader a passing message */
  tell = () => {};
  /** @type {Memo<Profile>} */
  #reshaped = new Memo();
  /** @type {Memo<Selection>} */
  #whole = new Memo();
  /** @type {Memo<Selection>} */
  #filtered = new Memo();
  /** @type {Memo<Selection>} */
  #selection = new Memo();
  /** @type {Map<number, Session>} by section, those of the events that the table's ratios name */
  others = new Map();
  /** @type {Memo<Figures>} */
  #table = new Memo();
  /** @type {Memo<Entries>} the command line's */
  #printed = new Memo();
  /** @type {Memo<LineChanges>[]} without Children, and with them */
  #lineChanges = [new Memo(), new Memo()];
  /** @type {Memo<CallChanges>} */
  #callChanges = new Memo();
  /** @type {Memo<FunctionChanges>} */
  #functionChanges = new Memo();
  /** @type {Memo<Search | null>} */
  #search = new Memo();
  /** @type {Memo<Occurrences>} */
  #occurrences = new Memo();
  /** @type {Memo<Subject>} */
  #subject = new Memo();
  /** @type {Memo<Activity>} */
  #activity = new Memo();
  /** @type {Memo<Activity>} */
  #wholeActivity = new Memo();

  /**
   * @param {Profile} profile
   * @param {(change: Partial<State>, manner?: Manner) => void} change
   */
  constructor(profile, change) {
    this.original = profile;
    this.report = profile.report;
    this.change = change;
  }

  /** The profile with the stacks that the reader's filters leave. */
  get profile() {
    const { original, state } = this;
    const key = original.section.recomputable && reshapingKey(state);
    return key ? this.#reshaped.get([key], () => reshaped(original, state)) : original;
  }

  get section() {
    return this.profile.section;
  }

  get whole() {
    return this.#whole.get([], () => new Selection(this.original, NO_FILTERS));
  }

  /** What the filters on functions leave, at all times and in all threads. */
  get #ofFunctions() {
    const filters = { ...filtersOf(this.state), time: [], threads: [] };
    if (!filtersAnything(filters)) return this.whole;
    const inputs = [this.profile, JSON.stringify(filters)];
    return this.#filtered.get(inputs, () => new Selection(this.profile, filters));
  }

  get selection() {
    const [wider, { time, threads }] = [this.#ofFunctions, this.state];
    if (time.length + threads.length === 0) return wider;
    const inputs = [wider, time.join(), threads.join()];
    return this.#selection.get(inputs, () => new Selection(this.profile, this.state, wider));
  }

  /** The limits of the table. A search looks past them, so that it misses no function. */
  get limits() {
    const { state } = this;
    return limitsInForce(this.original, state, state.unlimited === 1 || state.search.trim() !== "");
  }

  get entries() {
    return this.#arranged.entries;
  }

  /** Null for the command line's own entries, and where gaps in the stacks would falsify them. */
  get figures() {
    return this.#arranged.figures;
  }

  get #arranged() {
    const { selection, section } = this;
    const isAsPrinted = selection.isWhole && optionsBeyond(section, this.limits).length === 0;
    if (isAsPrinted || !section.recomputable) {
      return { entries: this.#printed.get([], () => new Entries(selection, null)), figures: null };
    }
    const figures = this.#recomputed;
    const isExact = hasExactFigures(section, this.state);
    return { entries: figures.entries, figures: isExact ? figures : null };
  }

  /** The entries that the page adds up itself, in their order, with their figures. */
  get #recomputed() {
    const { selection, limits, section, state } = this;
    return this.#table.get([selection, optionsBeyond(section, limits).join()], () => {
      const entries = new Entries(selection, limits);
      const others = Array.from(this.others, ([event, other]) => {
        other.state = state;
        return /** @type {const} */ ([event, new Entries(other.selection, limits)]);
      });
      const figures = new Figures(entries, new Map(others));
      arrange(entries, figures, limits);
      return figures;
    });
  }

  /** In a diff, the change of each call. Null where gaps in the stacks would falsify it. */
  get callChanges() {
    const { profile, section } = this;
    if (!profile.isDiff || !section.recomputable || section.thinned > 0) return null;
    const figures = this.#recomputed;
    return this.#callChanges.get([figures], () => new CallChanges(figures));
  }

  /** In a diff, the change of each function under a filter. Null where gaps would falsify it. */
  get functionChanges() {
    const { selection, section, state } = this;
    if (!hasExactFigures(section, state)) return null;
    return this.#functionChanges.get([selection], () => new FunctionChanges(selection));
  }

  /**
   * In a diff that has source lines, the change of each.
   * @param {boolean} hasChildren
   */
  lineChanges(hasChildren) {
    const { selection, section, state } = this;
    if (!section.lines || !hasExactFigures({ ...section, hasChildren }, state)) return null;
    const memo = this.#lineChanges[Number(hasChildren)];
    return memo.get([selection], () => new LineChanges(selection, hasChildren));
  }

  get search() {
    const text = this.state.search.trim();
    const { profile } = this;
    return this.#search.get([profile, text], () => (text ? new Search(profile, text) : null));
  }

  get subject() {
    const { chosen } = this.state;
    if (chosen.length === 0) return null;
    const { selection, profile } = this;
    const inputs = [profile, chosen.join()];
    const occurrences = this.#occurrences.get(inputs, () => new Occurrences(profile, chosen));
    return this.#subject.get([selection, occurrences], () => new Subject(selection, occurrences));
  }

  get chosenFunction() {
    return functionOf(this.profile, this.state.chosen);
  }

  /** It follows the filters on functions, but shows all times and threads to choose from. */
  get activity() {
    const selection = this.#ofFunctions;
    const memo = selection.isWhole ? this.#wholeActivity : this.#activity;
    return memo.get([selection], () => new Activity(selection));
  }

  /** What goes before a share that rests on stacks: with gaps in them, it is a lower bound. */
  get bound() {
    return this.section.thinned > 0 ? "≥" : "";
  }
}
