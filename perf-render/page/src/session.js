// A section as the reader now sees it. Views read from here, and change the state through here.

import { Activity } from "./data/activity.js";
import { Entries } from "./data/entries.js";
import { Memo } from "./data/memo.js";
import { Search } from "./data/search.js";
import { filtersAnything, NO_FILTERS, Selection } from "./data/selection.js";
import { functionOf, Subject } from "./data/subject.js";
import { START } from "./state.js";

/** @import { Profile } from "./data/profile.js" */
/** @import { State } from "./state.js" */

/**
 * @typedef {object} Manner
 * @property {boolean} [replace] whether Back skips the state before
 * @property {boolean} [reveal] whether the view shows what is chosen, and takes the focus
 */

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => void} draw brings it up to date, and costs little if it is
 * @property {() => void} [reveal]
 * @property {() => string} [matches] what the search found in it
 */

export class Session {
  state = START;
  /** @type {Memo<Selection>} */
  #whole = new Memo();
  /** @type {Memo<Selection>} */
  #selection = new Memo();
  /** @type {Memo<Entries>} */
  #entries = new Memo();
  /** @type {Memo<Search | null>} */
  #search = new Memo();
  /** @type {Memo<Subject | null>} */
  #subject = new Memo();
  /** @type {Memo<Activity>} */
  #activity = new Memo();

  /**
   * @param {Profile} profile
   * @param {(change: Partial<State>, manner?: Manner) => void} change
   */
  constructor(profile, change) {
    this.profile = profile;
    this.section = profile.section;
    this.report = profile.report;
    this.change = change;
  }

  get whole() {
    return this.#whole.get([], () => new Selection(this.profile, NO_FILTERS));
  }

  get selection() {
    const { time, threads, focus, ignore, hide } = this.state;
    if (!filtersAnything(this.state)) return this.whole;
    const key = JSON.stringify([time, threads, focus, ignore, hide]);
    return this.#selection.get([key], () => new Selection(this.profile, this.state));
  }

  get entries() {
    return this.#entries.get([this.selection], () => new Entries(this.selection));
  }

  get search() {
    const text = this.state.search.trim();
    return this.#search.get([text], () => (text ? new Search(this.profile, text) : null));
  }

  get subject() {
    const { chosen } = this.state;
    return this.#subject.get([this.selection, chosen.join()], () =>
      chosen.length > 0 ? new Subject(this.selection, chosen) : null,
    );
  }

  get chosenFunction() {
    return functionOf(this.profile, this.state.chosen);
  }

  /** It follows the filters on functions, but shows all times and threads to choose from. */
  get activity() {
    const { focus, ignore, hide } = this.state;
    const filters = { ...NO_FILTERS, focus, ignore, hide };
    return this.#activity.get([JSON.stringify(filters)], () => {
      return new Activity(
        filtersAnything(filters) ? new Selection(this.profile, filters) : this.whole,
      );
    });
  }

  /** Does in advance what the first selection would have to wait for. */
  prepare() {
    if (!this.section.recomputable || this.report.picture) return;
    new Entries(new Selection(this.profile, { ...NO_FILTERS, time: [0, 1] }));
  }

  /** What goes before a share that rests on stacks: with gaps in them, it is a lower bound. */
  get bound() {
    return this.section.thinned > 0 ? "≥" : "";
  }
}
