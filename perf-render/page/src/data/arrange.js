// Orders and limits the entries of a selection, as hists-core's engine/arrange.rs and order.rs do.

import { certainlyMoved } from "./change.js";
import { COST } from "./codes.js";
import { chainDepths } from "./depths.js";
import { cellAbove } from "./profile.js";

/** @import { Entries, Entry } from "./entries.js" */
/** @import { Figures } from "./figures.js" */
/** @import { Content, Limits } from "./report.js" */

/** @typedef {(one: Entry, other: Entry) => number} Order below zero if `one` comes first */

/**
 * @param {Entries} entries
 * @param {Figures} figures
 * @param {Limits} limits
 */
export function arrange(entries, figures, limits) {
  const { section, isDiff } = entries.profile;
  const { top, topEach, percentLimit } = limits;
  // Chains only break ties, and take a pass over all stacks. That is worth it where rank decides.
  const order = orderOf(entries, figures, section.hasChildren && (top ?? topEach) !== null);
  const deciding = isDiff ? section.parts.map((_, part) => part) : [section.table.leader];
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
    const kept = (percentLimit === null ? siblings : siblings.filter(isLarge)).toSorted(order);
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
 * @returns {Order}
 */
function orderOf(entries, figures, byChains) {
  const { orderBy, method, keys } = entries.profile.section.table;
  const depths = byChains ? chainDepths(entries) : null;
  const steps = [
    ...orderBy.map(({ content, descending }) => byContent(entries, figures, content, descending)),
    method && byComparison(entries, figures, method.name),
    byCost(entries, COST.children, true),
    depths && /** @type {Order} */ ((one, other) => depths[other.id] - depths[one.id]),
    byCost(entries, COST.self, true),
    ...keys.map((key) => byContent(entries, figures, key, false)),
  ].filter((step) => step !== null);
  return (one, other) => {
    for (let at = 0; at < steps.length; at++) {
      const difference = steps[at](one, other);
      if (difference !== 0) return difference;
    }
    return 0;
  };
}

/**
 * Compares the leader's costs first, and then those of the other parts.
 * @param {Entries} entries
 * @param {number} kind a `COST`
 * @param {boolean} descending
 * @returns {Order}
 */
function byCost(entries, kind, descending) {
  const { parts, table } = entries.profile.section;
  const order = parts.map((_, part) => (part === table.leader ? 0 : part));
  order[0] = table.leader;
  return (one, other) => {
    for (let at = 0; at < order.length; at++) {
      const more = entries.cost(one, order[at], kind) - entries.cost(other, order[at], kind);
      if (more !== 0) return more > 0 === descending ? -1 : 1;
    }
    return 0;
  };
}

/**
 * @param {Entries} entries
 * @param {Figures} figures
 * @param {Content} content
 * @param {boolean} descending
 * @returns {Order | null} null for a figure that only the command line has
 */
function byContent(entries, figures, content, descending) {
  const { section } = entries.profile;
  const sign = descending ? -1 : 1;
  if ("cost" in content) return byCost(entries, COST[content.cost], descending);
  if ("depth" in content) {
    const { kind, depth } = content;
    const cells = kind === "context" ? section.contexts : section.places;
    const above = section.table.levels.map((level) => level[`${kind}Keys`] - depth);
    /** A group lacks the later keys. @param {Entry} entry */
    const rank = (entry) =>
      above[entry.level] < 0 ? 0 : cells.rank[cellAbove(cells, entry[kind], above[entry.level])];
    return (one, other) => sign * (rank(one) - rank(other));
  }
  const { formula } = content;
  if (formula?.kind !== "measure" && formula?.kind !== "ratio") return null;
  return (one, other) => {
    const [ones, others] = [figures.number(one, formula), figures.number(other, formula)];
    // An entry that lacks the number comes last in either direction.
    if (ones === null || others === null) return Number(ones === null) - Number(others === null);
    return sign * (ones - others);
  };
}

/**
 * @param {Entries} entries
 * @param {Figures} figures
 * @param {string} method
 * @returns {Order}
 */
function byComparison(entries, figures, method) {
  /** @type {number[][]} by an entry's id: its class, and its size within that */
  const ranks = [];
  for (const entry of entries.all) {
    const comparison = figures.comparison(entry, 1);
    const { value } = comparison;
    const [old, later] = [0, 1].map((part) => entries.cost(entry, part, COST.children));
    if (method === "change") ranks[entry.id] = certainlyMoved(old, later, comparison);
    else if (value === null) ranks[entry.id] = [Number(entries.isIn(entry, 1)), 0];
    else ranks[entry.id] = [2, ["delta-abs", "cycles"].includes(method) ? Math.abs(value) : value];
  }
  return ({ id: one }, { id: other }) =>
    ranks[other][0] - ranks[one][0] || ranks[other][1] - ranks[one][1];
}
