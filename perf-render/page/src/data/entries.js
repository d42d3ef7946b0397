// The lines of a table: the command line's own or, for a selection, added up from the rows.

import { COST, COSTS } from "./codes.js";
import { cellAbove } from "./profile.js";
import { placesAt, Tally } from "./tally.js";

/** @import { Limits } from "./report.js" */
/** @import { Selection } from "./selection.js" */

/**
 * @typedef {object} Entry
 * @property {number} id for the command line's, its position in that table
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
  /** @type {number[]} in a diff of repeated runs, for each entry, its Children in each run */
  ofRuns = [];
  /** @type {Map<number, Entry>[]} for each level, those that were added up */
  #known = [];

  /**
   * @param {Selection} selection
   * @param {Limits | null} limits with null, it has the command line's entries. Otherwise it has
   * those that pass the filters among these limits, in no order
   */
  constructor(selection, limits) {
    this.selection = selection;
    this.profile = selection.profile;
    this.parts = selection.totals.length;
    this.isRecomputed = limits !== null;
    const { parts } = this.profile.section;
    this.totals = limits ? selection.totals : parts.map((part) => part.tableTotal);
    if (limits) this.#addUp(limits);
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
   * Whether an entry has any cost in a part.
   * @param {Entry} entry
   * @param {number} part
   */
  isIn(entry, part) {
    return this.cost(entry, part, COST.children) + this.cost(entry, part, COST.childrenSamples) > 0;
  }

  /**
   * The entry that was added up for a context and a place, if any. By default it is no group.
   * @param {number} context
   * @param {number} place
   */
  find(context, place, level = this.#known.length - 1) {
    return this.#known[level].get(this.#key(context, place));
  }

  /**
   * @param {number} context
   * @param {number} place
   */
  #key(context, place) {
    return context * this.profile.section.places.parent.length + place;
  }

  /**
   * @param {number} level
   * @param {number} context
   * @param {number} place
   * @returns {Entry}
   */
  #add(level, context, place) {
    const members = level + 1 < this.profile.section.table.levels.length ? [] : null;
    const entry = { id: this.all.length, level, context, place, group: null, members };
    this.all.push(entry);
    return entry;
  }

  #read() {
    const { level, context, place, costs } = this.profile.section.table;
    /** @type {Entry[]} */
    const path = [];
    level.forEach((depth, line) => {
      path[depth] = this.#add(depth, context[line], place[line]);
      path[depth].group = path[depth - 1] ?? null;
      (path[depth - 1]?.members ?? this.top).push(path[depth]);
    });
    this.costs = costs;
  }

  /** @param {Limits} limits */
  #addUp(limits) {
    const { levels } = this.profile.section.table;
    /** @type {number[]} */
    const costs = [];
    this.costs = costs;
    for (let level = 0; level < levels.length; level++) this.#tally(level, costs);
    let entries = [...this.#known[levels.length - 1].values()];
    if (limits.name !== null) entries = entries.filter(({ place }) => this.profile.hasName(place));
    if (limits.baselineOnly) {
      const later = this.totals.map((_, part) => part).slice(1);
      entries = entries.filter((it) => this.isIn(it, 0) && later.some((to) => this.isIn(it, to)));
    }
    this.all = entries;
    for (let level = levels.length - 2; level >= 0; level--) {
      entries = this.#group(entries, level, costs);
      this.all = entries.concat(this.all);
    }
    this.top = entries;
  }

  /**
   * @param {number} level
   * @param {number[]} costs
   */
  #tally(level, costs) {
    const { table, roots, contexts, runs } = this.profile.section;
    const up = table.levels[table.levels.length - 1].contextKeys - table.levels[level].contextKeys;
    const tally = new Tally(this.selection, placesAt(this.profile, level));
    this.#known[level] = new Map();
    roots.forEach((root, at) => {
      const context = cellAbove(contexts, root.context, up);
      tally.addUp(at, (place, found) => {
        let entry = this.find(context, place, level);
        if (!entry) {
          entry = this.#add(level, context, place);
          this.#known[level].set(this.#key(context, place), entry);
          for (let left = this.parts * COSTS; left > 0; left--) costs.push(0);
          for (let left = runs.length; left > 0; left--) this.ofRuns.push(0);
        }
        const first = (entry.id * this.parts + root.part) * COSTS;
        for (let kind = 0; kind < COSTS; kind++) costs[first + kind] += found[kind][place];
        if (root.run !== null) {
          this.ofRuns[entry.id * runs.length + root.run] += found[COST.children][place];
        }
      });
    });
  }

  /**
   * The groups of `members`. A group's Self is that of its members. Its Children stay as they were
   * added up, because a sample is in the Children of many members, and in the group's once.
   * @param {Entry[]} members
   * @param {number} level that of the groups
   * @param {number[]} costs
   */
  #group(members, level, costs) {
    const { table, contexts, places, hasChildren } = this.profile.section;
    const [own, below] = [table.levels[level], table.levels[level + 1]];
    const kinds = hasChildren ? [COST.self, COST.samples] : Object.values(COST);
    const groups = [];
    for (const member of members) {
      const context = cellAbove(contexts, member.context, below.contextKeys - own.contextKeys);
      const place = cellAbove(places, member.place, below.placeKeys - own.placeKeys);
      const group = this.find(context, place, level);
      if (!group) continue;
      member.group = group;
      const isFirst = group.members?.push(member) === 1;
      if (isFirst) groups.push(group);
      for (let part = 0; part < this.parts; part++) {
        for (const kind of kinds) {
          const at = (group.id * this.parts + part) * COSTS + kind;
          costs[at] = (isFirst ? 0 : costs[at]) + this.cost(member, part, kind);
        }
      }
    }
    return groups;
  }
}
