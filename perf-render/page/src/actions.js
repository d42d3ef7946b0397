// What can be done with a function, from any view: by a button, or by a key.

import { rowFor } from "./data/rows_of_bars.js";
import { functionOf } from "./data/subject.js";

/** @import { Choice } from "./data/subject.js" */
/** @import { Session } from "./session.js" */

/**
 * @typedef {object} Action
 * @property {string} key
 * @property {string} label
 * @property {string} help
 * @property {string} [view] the view that it leads to
 * @property {() => void} run
 */

/**
 * Those that make sense for `chosen`.
 * @param {Session} session
 * @param {Choice} chosen
 * @returns {Action[]}
 */
export function actionsFor(session, chosen) {
  const { profile, section, report, state } = session;
  const func = functionOf(profile, chosen);
  const name = section.recomputable ? profile.filterName(func) : "";
  const isReport = report.picture === null;
  const hasGraph = isReport && section.rows.pops.length > 0;
  const hasCode = func !== 0 && profile.listingsOf(func).length > 0;
  /** @type {(key: string, label: string, help: string, view: string) => Action} */
  const go = (key, label, help, view) => ({
    key,
    label,
    help,
    view,
    run: () =>
      session.change({ view, chosen: narrowed(session, chosen, view), line: [] }, { reveal: true }),
  });
  /** @type {(key: string, label: string, help: string, change: object) => Action} */
  const filter = (key, label, help, change) => ({
    key,
    label,
    help,
    run: () => session.change(change),
  });
  const lists = [state.focus, state.ignore, state.hide];
  const [focus, ignore, hide] = lists.map((list) => [...new Set([...list, name])]);
  return [
    isReport && go("t", "Row and calls", "Its row, with its callers and callees", "table"),
    hasGraph && go("g", "Flame graph", "Its bars in the flame graph", "flame"),
    hasCode && go("s", "Source", "Its source and instructions", "source"),
    name && filter("f", "Focus", `Keep only the stacks that have ${name}`, { focus }),
    name && filter("i", "Ignore", `Drop the stacks that have ${name}`, { ignore, chosen: [] }),
    name && filter("h", "Hide", `Give the cost of ${name} to its callers`, { hide, chosen: [] }),
    name && filter("r", "Root here", `Start the stacks at ${name}`, { rootAt: [name], flame: [] }),
  ].filter((action) => typeof action === "object");
}

/**
 * A function has a row for each thread or other context. This gives the one that the reader is at.
 * @param {Session} session
 * @param {Choice} choice
 * @param {string} to the view that the reader goes to
 */
function narrowed({ entries, state, view, chosenFunction }, choice, to) {
  if (choice.length === 2) return choice;
  // A row narrows the source to its state, and a bar has all states.
  if (to === "source") return chosenFunction === choice[0] ? state.chosen : choice;
  return rowFor(entries, choice[0], state.chosen, view?.contextsOf?.(choice[0]) ?? null);
}

/**
 * Lets the keys of actions work on `element` while it has the focus.
 * @param {HTMLElement} element
 * @param {Choice} choice
 */
export function standFor(element, choice) {
  element.dataset.choice = choice.join();
  return element;
}

/**
 * What the element that has the focus stands for, if anything.
 * @returns {Choice | undefined}
 */
export function focusedChoice() {
  return document.activeElement?.getAttribute("data-choice")?.split(",").map(Number);
}
