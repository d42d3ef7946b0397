// The options of perf-sort that cut a report's table, and which of them the page applies.

import { filtersAnything, filtersFrames } from "./selection.js";

/** @import { Profile } from "./profile.js" */
/** @import { Content, Limits, Section } from "./report.js" */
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
  const { limits, orderBy } = section.table;
  const knowsOrder =
    section.table.knowsOrder &&
    orderBy.every(({ content }) => canWorkOut(section, content, filters.time.length > 0));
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

/**
 * Whether the page has the data to work out a column for a selection. A wait or a call has its
 * measures, and the time of the calls within it, in its first slice only. The command line keeps
 * those when a range of time starts later, but the page cannot tell whose they were.
 * @param {Section} section
 * @param {Content} content
 * @param {boolean} hasRange
 */
export function canWorkOut({ hasIntervals, rows }, content, hasRange) {
  if (content.kind !== "figure") return true;
  const { formula } = content;
  if (!formula || !hasIntervals || !hasRange) return formula !== null;
  if (formula.kind === "statistic") return !rows.durations?.hasNested;
  const terms = formula.kind === "ratio" ? formula.operands : [formula];
  return terms.every(({ kind }) => kind !== "measure");
}
