// Orders and limits the entries of a selection, as hists-core's engine/arrange.rs and order.rs do.

import { certainlyMoved } from "./change.js";
import { COST } from "./codes.js";
import { chainDepths } from "./depths.js";
import { canWorkOut } from "./limits.js";
import { sortedBy } from "./numbers.js";
import { cellAbove } from "./profile.js";

/** @import { Entries, Entry } from "./entries.js" */
/** @import { Figures } from "./figures.js" */
/** @import { Content, Limits } from "./report.js" */

/** @typedef {(entry: Entry) => number} SortKey the entry with the least value comes first */

const FEW_NODES = 500_000;

/**
 * @param {Entries} entries
 * @param {Figures} figures
 * @param {Limits} limits
 */
export function arrange(entries, figures, limits) {
  const { section, stacks, isDiff } = entries.profile;
  const { top, topEach, percentLimit } = limits;
  // Chains only break ties, and take a pass over all stacks. In a large profile, that is worth it
  // only where rank decides.
  const byChains = stacks.frame.length <= FEW_NODES || (top ?? topEach) !== null;
  const keys = sortKeys(entries, figures, section.hasChildren && byChains);
  const deciding = isDiff ? section.parts.map((_, part) => part) : [leaderOf(entries)];
  /** @param {Entry} entry */
  const isLarge = (entry) =>
    deciding.some((part) => {
      const whole = entries.whole(entry, part, COST.children);
      const share = whole === 0 ? 0 : (100 * entries.cost(entry, part, COST.children)) / whole;
      return share >= (percentLimit ?? 0);
    });
  /** @type {Entry[]} */
  const shown = [];
  /** @type {(siblings: Entry[], most: number | null) => Entry[]} */
  const limit = (siblings, most) => {
    const kept = sortedBy(percentLimit === null ? siblings : siblings.filter(isLarge), keys);
    kept.length = Math.min(kept.length, top ?? Infinity, most ?? Infinity);
    for (const entry of kept) {
      shown.push(entry);
      entry.members &&= limit(entry.members, topEach);
    }
    return kept;
  };
  entries.top = limit(entries.top, section.table.levels.length === 1 ? topEach : null);
  entries.all = shown;
}

/**
 * @param {Entries} entries
 * @param {Figures} figures
 * @param {boolean} byChains
 * @returns {SortKey[]}
 */
function sortKeys(entries, figures, byChains) {
  const { orderBy, method, keys } = entries.profile.section.table;
  const depths = byChains ? chainDepths(entries) : null;
  return [
    ...orderBy.flatMap(({ content, descending }) =>
      byContent(entries, figures, content, descending ? -1 : 1),
    ),
    ...(method ? byComparison(entries, figures, method.name) : []),
    ...byCost(entries, COST.children, -1),
    ...(depths ? [(/** @type {Entry} */ { id }) => -depths[id]] : []),
    ...byCost(entries, COST.self, -1),
    ...keys.flatMap((key) => byContent(entries, figures, key, 1)),
  ];
}

/**
 * The part that orders the table. `--group-sort-idx` counts only the events that have columns.
 * @param {Entries} entries
 */
function leaderOf({ selection: { parts }, profile }) {
  return parts[profile.section.table.leader] ?? parts[0] ?? 0;
}

/**
 * The leader trades places with the first part.
 * @param {Entries} entries
 */
function partsInOrder(entries) {
  const [{ parts }, leader] = [entries.selection, leaderOf(entries)];
  return parts.map((part, at) => (at === 0 ? leader : part === leader ? parts[0] : part));
}

/**
 * @param {Entries} entries
 * @param {number} kind a `COST`
 * @param {number} sign -1 for a falling order
 * @returns {SortKey[]}
 */
function byCost(entries, kind, sign) {
  return partsInOrder(entries).map((part) => (entry) => sign * entries.cost(entry, part, kind));
}

/**
 * @param {Entries} entries
 * @param {Figures} figures
 * @param {Content} content
 * @param {number} sign
 * @returns {SortKey[]} none for a figure that only the command line has
 */
function byContent(entries, figures, content, sign) {
  const { section } = entries.profile;
  if ("cost" in content) return byCost(entries, COST[content.cost], sign);
  if ("depth" in content) {
    const { kind, depth } = content;
    const cells = kind === "context" ? section.contexts : section.places;
    const above = section.table.levels.map((level) => level[`${kind}Keys`] - depth);
    /** A group lacks the later keys. @param {Entry} entry */
    const rank = (entry) =>
      above[entry.level] < 0 ? 0 : cells.rank[cellAbove(cells, entry[kind], above[entry.level])];
    return [(entry) => sign * rank(entry)];
  }
  const { formula } = content;
  const isKnown = canWorkOut(section, content, entries.selection.hasRange);
  if (!formula || "side" in formula || !isKnown) return [];
  const parts = formula.kind === "privilege" ? partsInOrder(entries) : [leaderOf(entries)];
  return parts.map((part) => {
    const ofPart =
      formula.kind === "ratio"
        ? { ...formula, operands: formula.operands.map((operand) => ({ ...operand, part })) }
        : { ...formula, part };
    // An entry that lacks the number comes last in either direction.
    return (entry) => sign * (figures.number(entry, ofPart) ?? sign * Infinity);
  });
}

/**
 * @param {Entries} entries
 * @param {Figures} figures
 * @param {string} method
 * @returns {SortKey[]}
 */
function byComparison(entries, figures, method) {
  /** An entry's class, and its size within that. @param {Entry} entry */
  const rank = (entry) => {
    const comparison = figures.comparison(entry, 1);
    const { value } = comparison;
    const { parts } = entries.profile.section;
    const [old, later] = [0, 1].map(
      (part) => entries.cost(entry, part, COST.children) / parts[part].runs,
    );
    if (method === "change") return certainlyMoved(old, later, comparison);
    if (value === null) return [Number(entries.isIn(entry, 1)), 0];
    return [2, ["delta-abs", "cycles"].includes(method) ? Math.abs(value) : value];
  };
  return [(entry) => -rank(entry)[0], (entry) => -rank(entry)[1]];
}
