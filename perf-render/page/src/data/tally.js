// Adding up the rows of a selection by place.
//
// A row counts once for the Children of each place on its stack, at the outermost frame there.
// Which frames those are does not depend on the selection, so they are listed once. Adding up is
// then one subtraction for each. The long loops are functions of their own, and have no branch.

import { COST, COSTS } from "./codes.js";
import { cellAbove } from "./profile.js";

/** @import { Profile } from "./profile.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Stacks, Sums } from "./stacks.js" */

/** A *charge* is three numbers: a place, and the rows from one to before another. */
const CHARGE = 3;

/** @type {WeakMap<Profile, Int32Array[][]>} by level, and then by root */
const chargeLists = new WeakMap();

export class Tally {
  /**
   * @param {Selection} selection
   * @param {number} level of the table
   */
  constructor(selection, level) {
    const { profile } = selection;
    const { frames, places, table, hasChildren } = profile.section;
    const up = table.levels[table.levels.length - 1].placeKeys - table.levels[level].placeKeys;
    this.selection = selection;
    /** One more place, which gets the cost that no entry does. */
    this.nowhere = places.parent.length;
    /** By frame. */
    this.placeOf = new Int32Array(frames.place.length);
    for (let frame = 0; frame < frames.place.length; frame++) {
      const place = frames.place[frame] - 1;
      this.placeOf[frame] = place < 0 ? this.nowhere : cellAbove(places, place, up);
    }
    /** For each `COST` and place. */
    this.costs = Array.from({ length: COSTS }, () => new Float64Array(this.nowhere + 1));
    /** Few tables need them, and they would slow the rest. */
    this.countsChildren = table.columns.some(
      (one) => "cost" in one && one.cost === "childrenSamples",
    );
    this.charges = hasChildren ? this.#charges(level) : null;
  }

  /** @param {number} level */
  #charges(level) {
    const { profile } = this.selection;
    const byLevel = chargeLists.get(profile) ?? [];
    chargeLists.set(profile, byLevel);
    byLevel[level] ??= listCharges(profile.stacks, this.placeOf, this.nowhere);
    return byLevel[level];
  }

  /**
   * Calls `visit` for each place that has some cost under a root.
   * @param {number} root
   * @param {(place: number, costs: Float64Array[]) => void} visit
   */
  addUp(root, visit) {
    const { selection, costs, placeOf, nowhere } = this;
    const { frame, firstRow, end, roots, leafFrame } = selection.profile.stacks;
    const { rows } = selection.profile.section;
    const [self, samples] = [costs[COST.self], costs[COST.samples]];
    const [children, childrenSamples] = [costs[COST.children], costs[COST.childrenSamples]];
    const [top, stop] = [roots[root], end[roots[root]]];
    const [kept, own, period, count] = [
      selection.kept,
      leafFrame,
      rows.period,
      selection.rowSamples,
    ].map((column) => column.subarray(firstRow[top], firstRow[stop]));
    addRows(kept, own, placeOf, period, self, count, samples);
    const charges = this.charges?.[root];
    if (charges) addCharges(charges, selection.period, children);
    if (charges && this.countsChildren) addCharges(charges, selection.samples, childrenSamples);
    /** @param {number} place */
    const collect = (place) => {
      if (place === nowhere || self[place] + samples[place] + children[place] === 0) return;
      if (!charges) [children[place], childrenSamples[place]] = [self[place], samples[place]];
      visit(place, costs);
      self[place] = samples[place] = children[place] = childrenSamples[place] = 0;
    };
    // There may be thousands of small roots, each of which has few of the places.
    if (stop - top < nowhere)
      for (let node = top; node < stop; node++) collect(placeOf[frame[node]]);
    else for (let place = 0; place < nowhere; place++) collect(place);
  }
}

/**
 * The charges under each root.
 * @param {Stacks} stacks
 * @param {Int32Array} placeOf
 * @param {number} nowhere
 */
function listCharges({ frame, end, firstRow, roots }, placeOf, nowhere) {
  const chargedUntil = new Uint32Array(nowhere + 1).fill(frame.length, nowhere);
  const charges = new Int32Array(CHARGE * frame.length);
  const byRoot = [];
  for (let root = 0, length = 0; root < roots.length; root++) {
    const start = length;
    for (let node = roots[root] + 1, stop = end[roots[root]]; node < stop; node++) {
      const place = placeOf[frame[node]];
      if (node < chargedUntil[place]) continue;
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
 * @param {Int32Array} charges
 * @param {Sums} sums
 * @param {Float64Array} costs by place
 */
function addCharges(charges, sums, costs) {
  for (let at = 0; at < charges.length; at += CHARGE) {
    costs[charges[at]] += sums[charges[at + 2]] - sums[charges[at + 1]];
  }
}

/**
 * Adds each row that is kept to the Self of its place.
 * @param {ArrayLike<number>} kept
 * @param {ArrayLike<number>} ownFrame
 * @param {Int32Array} placeOf
 * @param {ArrayLike<number>} period
 * @param {Float64Array} periodOfPlace
 * @param {ArrayLike<number>} samples
 * @param {Float64Array} samplesOfPlace
 */
function addRows(kept, ownFrame, placeOf, period, periodOfPlace, samples, samplesOfPlace) {
  for (let row = 0; row < kept.length; row++) {
    const place = placeOf[ownFrame[row]];
    periodOfPlace[place] += kept[row] * period[row];
    samplesOfPlace[place] += kept[row] * samples[row];
  }
}
