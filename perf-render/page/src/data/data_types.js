// The cost of each data type and of each of its fields, within a selection.

/** @import { DataLayout } from "./report.js" */
/** @import { Selection } from "./selection.js" */

export const CACHE_LINE = 64;

/**
 * @typedef {object} FieldCost that of the accesses that touch a member
 * @property {number} period
 * @property {number} loads these two count samples
 * @property {number} stores
 */

/**
 * For each layout, the cost of each member. The first member is the type itself.
 * @param {Selection} selection
 * @param {number} part
 * @returns {FieldCost[][]}
 */
export function fieldCosts({ profile, kept, rowSamples }, part) {
  const { dataTypes, rows } = profile.section;
  if (!dataTypes || !rows.access) return [];
  const periods = new Float64Array(dataTypes.accesses.length + 1);
  const samples = new Float64Array(periods.length);
  const counts = profile.stacks.rowsWithin(profile.rootsWhere((root) => root.part === part));
  for (let row = 0; row < rows.access.length; row++) {
    if (!kept[row] || !counts[row]) continue;
    periods[rows.access[row]] += rows.period[row];
    samples[rows.access[row]] += rowSamples[row];
  }
  const costs = dataTypes.layouts.map(({ members }) =>
    members.map(() => ({ period: 0, loads: 0, stores: 0 })),
  );
  dataTypes.accesses.forEach((access, at) => {
    if (!access) return;
    for (const member of access.members) {
      const cost = costs[access.layout][member];
      cost.period += periods[at + 1];
      if (access.loads) cost.loads += samples[at + 1];
      if (access.stores) cost.stores += samples[at + 1];
    }
  });
  return costs;
}

/**
 * The members to show, with a border before each that starts in another cache line. A field without
 * cost keeps its own fields to itself.
 * @param {DataLayout} layout
 * @param {FieldCost[]} costs
 */
export function layoutLines({ members }, costs) {
  /** @type {{ at: number, isBorder: boolean }[]} */
  const lines = [];
  let [foldedDepth, lastLine] = [Infinity, -1];
  members.forEach(({ depth, offset, isNamed }, at) => {
    if (depth > foldedDepth) return;
    const cacheLine = Math.floor(offset / CACHE_LINE);
    if (at > 0 && members[0].size > CACHE_LINE && cacheLine > lastLine) {
      lines.push({ at, isBorder: true });
      lastLine = cacheLine;
    }
    lines.push({ at, isBorder: false });
    foldedDepth = isNamed && costs[at].period === 0 ? depth : Infinity;
  });
  return lines;
}
