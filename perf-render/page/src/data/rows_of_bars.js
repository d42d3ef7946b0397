// From a bar to its row of the table, and back.
//
// A bar is a function on one path. A row is a function in one context, such as a thread. So a
// function may have several of each, and the ones that belong together are those that share cost.

import { KIND } from "./codes.js";
import { functionOf } from "./subject.js";

/** @import { Branch } from "./branches.js" */
/** @import { Entries } from "./entries.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Root } from "./report.js" */
/** @import { Choice } from "./subject.js" */

/**
 * Visits each range of a branch's rows, with the root that it lies under.
 * @param {Profile} profile
 * @param {Branch} branch
 * @param {(root: Root, first: number, stop: number) => void} visit
 */
export function forEachRangeByRoot({ stacks, section }, branch, visit) {
  const { roots, firstRow } = stacks;
  let root = 0;
  // Ranges come in the order of their rows, and none has rows of two roots.
  branch.forEachRange((first, stop) => {
    while (root + 1 < roots.length && firstRow[roots[root + 1]] <= first) root++;
    visit(section.roots[root], first, stop);
  });
}

/**
 * A branch's cost in each context.
 * @param {Profile} profile
 * @param {Branch} branch
 */
export function costByContext(profile, branch) {
  const { weights } = branch.walk;
  /** @type {Map<number, number>} */
  const costs = new Map();
  forEachRangeByRoot(profile, branch, ({ context }, first, stop) => {
    costs.set(context, (costs.get(context) ?? 0) + weights[stop] - weights[first]);
  });
  return costs;
}

/**
 * What to choose in the table for a function that the reader has come to.
 * @param {Entries} entries
 * @param {number} func
 * @param {Choice} chosen what was chosen before. The reader returns to it if it fits
 * @param {Map<number, number> | null} costs those of the function's bar by context, if it has one
 * @returns {Choice}
 */
export function rowFor({ profile, all }, func, chosen, costs) {
  const weights = costs ?? new Map(chosen.length === 2 ? [[chosen[0], 1]] : []);
  const weight = (/** @type {number} */ context) => weights.get(context) ?? 0;
  if (chosen.length === 2 && functionOf(profile, chosen) === func && weight(chosen[0]) > 0) {
    return chosen;
  }
  // A thread's bar has a row only in a table without functions.
  const isThread = profile.section.functions.kind[func] === KIND.command;
  const rows = all.filter(
    ({ place, members }) =>
      !members && (isThread ? place === 0 : profile.functionOfPlace[place] === func),
  );
  const best = rows.reduce(
    (most, row) => (weight(row.context) > weight(most.context) ? row : most),
    rows[0],
  );
  const isNarrower = isThread || rows.some(({ context }) => context !== best.context);
  return best && isNarrower && weight(best.context) > 0 ? [best.context, best.place] : [func];
}
