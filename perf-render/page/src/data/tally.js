// Adding up the rows of a selection by *group* of frames, which for a table is a place.
//
// A row counts once for the Children of each group on its stack, at the outermost frame there.
// Which frames those are does not depend on the selection, so they are listed once. Adding up is
// then one subtraction for each. The long loops are functions of their own, and have no branch.

import { COST, COSTS } from "./codes.js";
import { cellAbove } from "./profile.js";

/** @import { Profile } from "./profile.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Sums } from "./stacks.js" */

/**
 * @typedef {object} Grouping
 * @property {number} count of groups
 * @property {Int32Array} groupOf by frame. One that is in no group has `count`
 * @property {Int32Array[] | null} charges by root, or null if Children equal Self
 * @property {Uint8Array} [isGone] by group, 1 if its charges are of frames that were taken out
 */

/** A *charge* is three numbers: a group, and the rows from one to before another. */
const CHARGE = 3;

/** @type {WeakMap<Profile, Grouping[]>} by level */
const placeGroupings = new WeakMap();

/**
 * Groups frames in any way.
 * @param {Profile} profile
 * @param {number} count of groups
 * @param {boolean} hasChildren
 * @param {(frame: number) => number} group -1 for none
 * @returns {Grouping}
 */
export function groupedBy(profile, count, hasChildren, group) {
  const groupOf = groupsOfFrames(profile, count, group);
  return { count, groupOf, charges: hasChildren ? chargesOf(profile, groupOf, count) : null };
}

/**
 * @param {Profile} profile
 * @param {number} count
 * @param {(frame: number) => number} group
 */
function groupsOfFrames({ section }, count, group) {
  const groupOf = new Int32Array(section.frames.place.length);
  for (let frame = 0; frame < groupOf.length; frame++) {
    const own = group(frame);
    groupOf[frame] = own < 0 ? count : own;
  }
  return groupOf;
}

/**
 * Groups frames by the place that they have at a level of the table.
 * @param {Profile} profile
 * @param {number} level
 * @returns {Grouping}
 */
export function placesAt(profile, level) {
  const byLevel = placeGroupings.get(profile) ?? [];
  placeGroupings.set(profile, byLevel);
  if (byLevel[level]) return byLevel[level];
  const { frames, places, table, hasChildren } = profile.section;
  const up = table.levels[table.levels.length - 1].placeKeys - table.levels[level].placeKeys;
  const count = places.parent.length;
  const groupOf = groupsOfFrames(profile, count, (frame) =>
    frames.place[frame] === 0 ? -1 : cellAbove(places, frames.place[frame] - 1, up),
  );
  const isGone = hasChildren && goneGroups(profile, level);
  byLevel[level] = isGone
    ? { count, groupOf, isGone, charges: placesAt(profile.original, level).charges }
    : { count, groupOf, charges: hasChildren ? chargesOf(profile, groupOf, count) : null };
  return byLevel[level];
}

/**
 * If reshaping has only taken out whole groups, the recorded stacks' charges still hold for the
 * others. Returns a 1 for each such group, or else null.
 * @param {Profile} profile
 * @param {number} level
 */
function goneGroups({ isRemoved, original }, level) {
  if (!isRemoved) return null;
  const { groupOf, count } = placesAt(original, level);
  const isGone = new Uint8Array(count + 1);
  for (let frame = 0; frame < isRemoved.length; frame++) isGone[groupOf[frame]] |= isRemoved[frame];
  const isWhole = (/** @type {number} */ removed, /** @type {number} */ frame) =>
    groupOf[frame] === count || isGone[groupOf[frame]] === removed;
  return isRemoved.every(isWhole) ? isGone : null;
}

export class Tally {
  /**
   * @param {Selection} selection
   * @param {Grouping} grouping
   */
  constructor(selection, grouping) {
    const { section, isDiff } = selection.profile;
    this.selection = selection;
    this.grouping = grouping;
    /** For each `COST` and group. */
    this.costs = Array.from({ length: COSTS }, () => new Float64Array(grouping.count + 1));
    /** Few tables need them, and they would slow the rest. */
    this.countsChildren =
      isDiff || section.table.columns.some((it) => "cost" in it && it.cost === "childrenSamples");
  }

  /**
   * Calls `visit` for each group that has some cost under a root.
   * @param {number} root
   * @param {(group: number, costs: Float64Array[]) => void} visit
   */
  addUp(root, visit) {
    const { selection, costs } = this;
    const { groupOf, count, isGone } = this.grouping;
    const { frame, firstRow, end, roots, leafFrame } = selection.profile.stacks;
    const { rows } = selection.profile.section;
    const [self, samples] = [costs[COST.self], costs[COST.samples]];
    const [children, childrenSamples] = [costs[COST.children], costs[COST.childrenSamples]];
    const [top, stop] = [roots[root], end[roots[root]]];
    const [kept, own, period, rowSamples] = [
      selection.kept,
      leafFrame,
      rows.period,
      selection.rowSamples,
    ].map((column) => column.subarray(firstRow[top], firstRow[stop]));
    addRows(kept, own, groupOf, period, self, rowSamples, samples);
    const charges = this.grouping.charges?.[root];
    if (charges) addCharges(charges, selection.period, children);
    if (charges && this.countsChildren) addCharges(charges, selection.samples, childrenSamples);
    /** @param {number} group */
    const collect = (group) => {
      if (group === count || isGone?.[group]) return;
      if (self[group] + samples[group] + children[group] === 0) return;
      if (!charges) [children[group], childrenSamples[group]] = [self[group], samples[group]];
      visit(group, costs);
      self[group] = samples[group] = children[group] = childrenSamples[group] = 0;
    };
    // There may be thousands of small roots, each of which has few of the groups.
    if (stop - top < count) for (let node = top; node < stop; node++) collect(groupOf[frame[node]]);
    else for (let group = 0; group < count; group++) collect(group);
  }
}

/**
 * Each group's Children, under all roots together.
 * @param {Grouping} grouping
 * @param {Sums} sums
 */
export function childrenOfGroups({ count, charges }, sums) {
  const costs = new Float64Array(count + 1);
  for (const ofRoot of charges ?? []) addCharges(ofRoot, sums, costs);
  return costs;
}

/**
 * Visits the ranges of rows under a root that make up the Children of each group.
 * @param {Profile} profile
 * @param {Grouping} grouping
 * @param {number} root
 * @param {(group: number, first: number, stop: number) => void} visit
 */
export function forEachChildrenRange({ stacks }, { groupOf, count, charges, isGone }, root, visit) {
  const own = charges?.[root];
  for (let at = 0; own && at < own.length; at += CHARGE) {
    if (!isGone?.[own[at]]) visit(own[at], own[at + 1], own[at + 2]);
  }
  if (own) return;
  const { firstRow, end, roots, leafFrame } = stacks;
  const last = firstRow[end[roots[root]]];
  for (let first = firstRow[roots[root]], stop = first; first < last; first = stop) {
    const group = groupOf[leafFrame[first]];
    while (stop < last && groupOf[leafFrame[stop]] === group) stop++;
    if (group !== count) visit(group, first, stop);
  }
}

/**
 * The charges under each root.
 * @param {Profile} profile
 * @param {Int32Array} groupOf
 * @param {number} count
 */
function chargesOf({ stacks: { frame, end, firstRow, roots } }, groupOf, count) {
  const chargedUntil = new Uint32Array(count + 1).fill(frame.length, count);
  const charges = new Int32Array(CHARGE * frame.length);
  const byRoot = [];
  for (let root = 0, length = 0; root < roots.length; root++) {
    const start = length;
    for (let node = roots[root] + 1, stop = end[roots[root]]; node < stop; node++) {
      const group = groupOf[frame[node]];
      if (node < chargedUntil[group]) continue;
      chargedUntil[group] = end[node];
      charges[length++] = group;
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
 * @param {Float64Array} costs by group
 */
function addCharges(charges, sums, costs) {
  for (let at = 0; at < charges.length; at += CHARGE) {
    costs[charges[at]] += sums[charges[at + 2]] - sums[charges[at + 1]];
  }
}

/**
 * Adds each row that is kept to the Self of its group.
 * @param {ArrayLike<number>} kept
 * @param {ArrayLike<number>} ownFrame
 * @param {Int32Array} groupOf
 * @param {ArrayLike<number>} period
 * @param {Float64Array} periodOfGroup
 * @param {ArrayLike<number>} samples
 * @param {Float64Array} samplesOfGroup
 */
function addRows(kept, ownFrame, groupOf, period, periodOfGroup, samples, samplesOfGroup) {
  for (let row = 0; row < kept.length; row++) {
    const group = groupOf[ownFrame[row]];
    periodOfGroup[group] += kept[row] * period[row];
    samplesOfGroup[group] += kept[row] * samples[row];
  }
}
