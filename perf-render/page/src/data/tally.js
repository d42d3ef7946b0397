// Adding up the rows of a selection by place.
//
// A row counts once for the Children of each place on its stack, at the outermost frame there.
// Which frames those are does not depend on the selection, so they are listed once. Adding up is
// then one subtraction for each.

import { COST, COSTS } from "./codes.js";
import { Memo } from "./memo.js";
import { cellAbove } from "./profile.js";

/** @import { Profile } from "./profile.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Sums } from "./stacks.js" */

/** A *charge* is three numbers: a place, and the rows from one to before another. */
const CHARGE = 3;

/** @type {WeakMap<Profile, Memo<Tally>[]>} by level */
const tallies = new WeakMap();

export class Tally {
  /**
   * That for a level of the table. It serves all selections that hide the same.
   * @param {Selection} selection
   * @param {number} level
   */
  static of(selection, level) {
    const { profile } = selection;
    const memos = tallies.get(profile) ?? profile.section.table.levels.map(() => new Memo());
    tallies.set(profile, memos);
    return memos[level].get([JSON.stringify(selection.hides)], () => new Tally(selection, level));
  }

  /**
   * @param {Selection} selection
   * @param {number} level
   */
  constructor({ profile, hidden }, level) {
    const { frames, places, table, hasChildren } = profile.section;
    const up = table.levels[table.levels.length - 1].placeKeys - table.levels[level].placeKeys;
    this.profile = profile;
    /** By frame, with -1 for none. */
    this.placeOf = new Int32Array(frames.place).map((placePlusOne, frame) =>
      placePlusOne === 0 || hidden[frame] ? -1 : cellAbove(places, placePlusOne - 1, up),
    );
    /** For each place and `COST`. All are zero between uses. */
    this.costs = new Float64Array(places.parent.length * COSTS);
    /** Few tables need them, and they would slow the rest. */
    this.countsChildren = table.columns.some(
      (one) => "cost" in one && one.cost === "childrenSamples",
    );
    /** By root. */
    this.charges = hasChildren ? this.#listCharges() : null;
  }

  #listCharges() {
    const { frame, end, firstRow, roots } = this.profile.stacks;
    const { placeOf } = this;
    const chargedUntil = new Uint32Array(this.costs.length / COSTS);
    const charges = new Uint32Array(CHARGE * frame.length);
    const byRoot = [];
    let length = 0;
    for (const root of roots) {
      const start = length;
      for (let node = root + 1, stop = end[root]; node < stop; node++) {
        const place = placeOf[frame[node]];
        if (place < 0 || node < chargedUntil[place]) continue;
        chargedUntil[place] = end[node];
        charges[length++] = place;
        charges[length++] = firstRow[node];
        charges[length++] = firstRow[end[node]];
      }
      byRoot.push(charges.subarray(start, length));
    }
    return byRoot;
  }

  /**
   * Calls `visit` for each place that has some cost under a root.
   * @param {Selection} selection
   * @param {number} root
   * @param {(place: number, costs: Float64Array) => void} visit
   */
  addUp(selection, root, visit) {
    const { costs, placeOf } = this;
    const { firstRow, end, roots } = this.profile.stacks;
    const { period, samples } = this.profile.section.rows;
    const { kept, ownFrame } = selection;
    /** @type {number[]} */
    const places = [];
    if (this.charges) this.#charge(this.charges[root], selection.period, COST.children, places);
    if (this.charges && this.countsChildren) {
      this.#charge(this.charges[root], selection.samples(), COST.childrenSamples, []);
    }
    for (let row = firstRow[roots[root]], stop = firstRow[end[roots[root]]]; row < stop; row++) {
      const first = placeOf[ownFrame[row]] * COSTS;
      if (first < 0 || kept[row] === 0) continue;
      const isNew =
        costs[first + COST.children] + costs[first + COST.self] + costs[first + COST.samples] === 0;
      if (isNew) places.push(first / COSTS);
      costs[first + COST.self] += period[row];
      costs[first + COST.samples] += samples[row];
    }
    for (const place of places) {
      const first = place * COSTS;
      if (!this.charges) {
        costs[first + COST.children] = costs[first + COST.self];
        costs[first + COST.childrenSamples] = costs[first + COST.samples];
      }
      visit(place, costs);
      costs.fill(0, first, first + COSTS);
    }
  }

  /**
   * @param {Uint32Array} charges
   * @param {Sums} sums
   * @param {number} kind a `COST`
   * @param {number[]} places it gains those that get their first cost
   */
  #charge(charges, sums, kind, places) {
    const { costs } = this;
    for (let at = 0; at < charges.length; at += CHARGE) {
      const cost = sums[charges[at + 2]] - sums[charges[at + 1]];
      const to = charges[at] * COSTS + kind;
      if (costs[to] === 0 && cost > 0) places.push(charges[at]);
      costs[to] += cost;
    }
  }
}
