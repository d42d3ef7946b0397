// The options of perf-sort that cut a report's table, and which of them the page applies.

import { filtersAnything, filtersFrames } from "./selection.js";

/** @import { Profile } from "./profile.js" */
/** @import { Limits, Section } from "./report.js" */
/** @import { Filters } from "./selection.js" */

/** Each limit, with its option. */
const LIMIT_OPTIONS = /** @type {const} */ ([
  ["top", "top"],
  ["topEach", "top-each"],
  ["percentLimit", "percent-limit"],
  ["name", "symbol-filter"],
  ["baselineOnly", "baseline-only"],
]);

/**
 * The limits that a table has under `filters`. Lifting them changes no entry's numbers, so a name
 * that decides the total stays.
 * @param {Profile} profile
 * @param {Filters} filters
 * @param {boolean} isLifted
 * @returns {Limits}
 */
export function limitsInForce({ section, nameSetsTotal }, filters, isLifted) {
  const { limits, knowsOrder } = section.table;
  const unranked = { ...limits, top: null, topEach: null };
  if (isLifted && section.recomputable) {
    const name = nameSetsTotal ? limits.name : null;
    return { ...unranked, percentLimit: null, name, baselineOnly: null };
  }
  return knowsOrder || !filtersAnything(filters) ? limits : unranked;
}

/**
 * Those of the report's limits that are not among `limits`, by their options.
 * @param {Section} section
 * @param {Limits} limits
 */
export function optionsBeyond({ table }, limits) {
  const lifted = LIMIT_OPTIONS.filter(([limit]) => limits[limit] !== table.limits[limit]);
  return lifted.map(([, option]) => option);
}

/**
 * Whether figures such as ratios and verdicts are exact. Gaps in stacks may hide what filters match.
 * @param {Section} section
 * @param {Filters} filters
 */
export function hasExactFigures(section, filters) {
  return section.thinned === 0 || (!filtersFrames(filters) && !section.hasChildren);
}
