// The lines of a table: the command line's own or, for a selection, added up from the rows.

import { COST, COSTS } from "./codes.js";
import { cellAbove } from "./profile.js";
import { Tally } from "./tally.js";

/** @import { Selection } from "./selection.js" */

/**
 * @typedef {object} Entry
 * @property {number} id its position in `Entries.all`, and for the command line's in its table
 * @property {number} level
 * @property {number} context
 * @property {number} place
 * @property {Entry | null} group
 * @property {Entry[] | null} members null unless it is a group
 */

export class Entries {
  /** @type {Entry[]} */
  all = [];
  /** @type {Entry[]} */
  top = [];
  /** @type {ArrayLike<number>} for each entry and part, each `COST` */
  costs = [];

  /** @param {Selection} selection */
  constructor(selection) {
    this.profile = selection.profile;
    this.parts = selection.totals.length;
    this.isRecomputed = !selection.isWhole && this.profile.section.recomputable;
    const { parts } = this.profile.section;
    this.totals = this.isRecomputed ? selection.totals : parts.map((part) => part.tableTotal);
    if (this.isRecomputed) this.#addUp(selection);
    else this.#read();
  }

  /**
   * @param {Entry} entry
   * @param {number} part
   * @param {number} kind a `COST`
   */
  cost(entry, part, kind) {
    return this.costs[(entry.id * this.parts + part) * COSTS + kind];
  }

  /**
   * What a cost of an entry is a share of.
   * @param {Entry} entry
   * @param {number} part
   * @param {number} kind a `COST`
   */
  whole(entry, part, kind) {
    const { sharesOfGroup } = this.profile.section.table;
    return entry.group && sharesOfGroup ? this.cost(entry.group, part, kind) : this.totals[part];
  }

  /**
   * @param {number} level
   * @param {number} context
   * @param {number} place
   * @param {Entry | null} group
   */
  #add(level, context, place, group) {
    const members = level + 1 < this.profile.section.table.levels.length ? [] : null;
    const entry = { id: this.all.length, level, context, place, group, members };
    this.all.push(entry);
    (group?.members ?? this.top).push(entry);
    return entry;
  }

  #read() {
    const { level, context, place, costs } = this.profile.section.table;
    /** @type {Entry[]} */
    const path = [];
    level.forEach((depth, line) => {
      path[depth] = this.#add(depth, context[line], place[line], path[depth - 1] ?? null);
    });
    this.costs = costs;
  }

  /** @param {Selection} selection */
  #addUp(selection) {
    const { table, roots, contexts, places } = this.profile.section;
    const finest = table.levels[table.levels.length - 1];
    /** @type {number[]} */
    const costs = [];
    /** @type {Map<number, Entry>[]} for each level */
    const known = table.levels.map(() => new Map());
    /** @type {(level: number, context: number, place: number) => Entry} */
    const entryAt = (level, context, place) => {
      const key = context * places.parent.length + place;
      let entry = known[level].get(key);
      if (entry) return entry;
      const [own, above] = [table.levels[level], table.levels[level - 1]];
      const group = above
        ? entryAt(
            level - 1,
            cellAbove(contexts, context, own.contextKeys - above.contextKeys),
            cellAbove(places, place, own.placeKeys - above.placeKeys),
          )
        : null;
      entry = this.#add(level, context, place, group);
      known[level].set(key, entry);
      for (let left = this.parts * COSTS; left > 0; left--) costs.push(0);
      return entry;
    };
    // A sample is in the Children of many entries of a group, and in the group's once.
    table.levels.forEach(({ contextKeys }, level) => {
      const tally = new Tally(selection, level);
      roots.forEach((root, at) => {
        const context = cellAbove(contexts, root.context, finest.contextKeys - contextKeys);
        tally.addUp(at, (place, found) => {
          const first = (entryAt(level, context, place).id * this.parts + root.part) * COSTS;
          for (let kind = 0; kind < COSTS; kind++) costs[first + kind] += found[kind][place];
        });
      });
    });
    this.costs = costs;
    const [stride, first] = [this.parts * COSTS, this.profile.section.drawn * COSTS];
    /** @type {(one: Entry, other: Entry) => number} */
    const costlierFirst = (one, other) => {
      const ones = one.id * stride + first;
      const others = other.id * stride + first;
      const more =
        costs[others + COST.children] - costs[ones + COST.children] ||
        costs[others + COST.self] - costs[ones + COST.self];
      return more > 0 ? 1 : more < 0 ? -1 : 0;
    };
    this.top.sort(costlierFirst);
    for (const entry of this.all) entry.members?.sort(costlierFirst);
  }
}
