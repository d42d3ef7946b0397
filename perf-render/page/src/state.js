// All that the reader has chosen, and its spelling in the address. Nothing else decides what the
// page shows, which is why Back, reloading and a pasted link work.

import { areRanges } from "./data/ranges.js";
import { NAME_FILTERS, NO_FILTERS } from "./data/selection.js";

/** @import { Section } from "./data/report.js" */
/** @import { Filters } from "./data/selection.js" */
/** @import { Choice } from "./data/subject.js" */

/**
 * @typedef {object} Outlook
 * @property {number} event a position among the report's sections
 * @property {string} view
 * @property {string} search
 * @property {number} order the table's column, from 1 and negative if falling; 0 is as printed
 * @property {number[]} toggled the groups that were folded or unfolded, as contexts and places
 * @property {number[]} refolded those that were folded or unfolded during this search
 * @property {Choice} chosen
 * @property {number[]} callers the unfolded callers of what is chosen, as depths and functions
 * @property {number[]} callees
 * @property {number[]} flame the functions from the root to the bar that is zoomed to
 * @property {number[]} inverted
 * @property {number} part one more than the event or side of the source view, or 0 for the usual
 * @property {number} dataType one more than the layout that is shown, or 0 for the costliest
 * @property {number[]} line the file and the number of the source line that is marked
 * @property {number} changedLine in its place, a cell of a diff's lines
 * @property {number} unlimited 1 if the report's limits are lifted
 */

/** @typedef {Filters & Outlook} State */

/** @type {State} */
export const START = {
  event: 0,
  view: "",
  ...NO_FILTERS,
  search: "",
  order: 0,
  toggled: [],
  refolded: [],
  chosen: [],
  callers: [],
  callees: [],
  flame: [],
  inverted: [],
  part: 0,
  dataType: 0,
  line: [],
  changedLine: 0,
  unlimited: 0,
};

/** @type {string[]} */
const LISTS_OF_NAMES = NAME_FILTERS.map(([filter]) => filter);

/**
 * `state` after a change. A new search or choice starts with its groups or calls folded as usual.
 * @param {State} state
 * @param {Partial<State>} change
 * @returns {State}
 */
export function changed(state, change) {
  const next = { ...state, ...change };
  return {
    ...next,
    ...(change.line && !change.changedLine && { changedLine: 0 }),
    ...(next.search !== state.search && { refolded: [] }),
    ...(next.chosen.join() !== state.chosen.join() && { callers: [], callees: [] }),
  };
}

/** @param {State} state */
export function toFragment(state) {
  const parameters = new URLSearchParams();
  for (const [key, value] of Object.entries(state)) {
    if (!Array.isArray(value)) {
      if (value) parameters.set(key, String(value));
    } else if (LISTS_OF_NAMES.includes(key)) {
      for (const name of value) parameters.append(key, String(name));
    } else if (value.length > 0) {
      parameters.set(key, value.join("."));
    }
  }
  return `#${parameters}`;
}

/**
 * @param {string} fragment
 * @returns {State}
 */
export function fromFragment(fragment) {
  const parameters = new URLSearchParams(fragment.slice(1));
  const state = { ...START };
  for (const [key, initial] of Object.entries(START)) {
    const text = parameters.get(key);
    if (!text) continue;
    const numbers = text.split(".").map(Number).filter(Number.isSafeInteger);
    if (LISTS_OF_NAMES.includes(key))
      Reflect.set(state, key, parameters.getAll(key).filter(Boolean));
    else if (Array.isArray(initial)) Reflect.set(state, key, numbers);
    else Reflect.set(state, key, typeof initial === "number" ? (numbers[0] ?? 0) : text);
  }
  return state;
}

/**
 * `state` without what a section lacks, as in a link that was cut or is of another report.
 * @param {State} state
 * @param {Section} section
 * @returns {State}
 */
export function fitted(state, section) {
  /** @type {(list: number[], limits: number[]) => boolean} */
  const isWithin = (list, limits) =>
    list.length === limits.length && list.every((number, at) => number >= 0 && number < limits[at]);
  const isKnown =
    isWithin(state.chosen, [section.functions.name.length]) ||
    isWithin(state.chosen, [section.contexts.parent.length, section.places.parent.length]);
  return {
    ...state,
    time: areRanges(state.time, section.time?.slices ?? 0) ? state.time : [],
    ...(section.recomputable ? {} : NO_FILTERS),
    chosen: isKnown ? state.chosen : [],
    order: Math.abs(state.order) <= section.table.columns.length ? state.order : 0,
    part: isWithin([state.part], [section.parts.length + 1]) ? state.part : 0,
  };
}
