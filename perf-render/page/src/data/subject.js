// The entry or function that the reader has chosen: its cost, its callers and its callees.

import { Callees, Callers } from "./branches.js";

/** @import { Profile } from "./profile.js" */
/** @import { Selection } from "./selection.js" */

/**
 * One number is a function. Two are the context and the place of an entry.
 * @typedef {number[]} Choice
 */

/**
 * The function that a choice comes down to, or 0.
 * @param {Profile} profile
 * @param {Choice} choice
 */
export function functionOf(profile, choice) {
  return (choice.length === 2 ? profile.functionOfPlace[choice[1]] : choice[0]) ?? 0;
}

export class Subject {
  /**
   * @param {Selection} selection
   * @param {Choice} choice
   */
  constructor(selection, choice) {
    const { profile } = selection;
    const { frames, roots } = profile.section;
    const isEntry = choice.length === 2;
    this.selection = selection;
    this.func = functionOf(profile, choice);
    /** For each frame, 1 if it is the subject's. */
    this.frames = new Uint8Array(frames.function.length).map((_, frame) => {
      const isOwn = isEntry
        ? frames.place[frame] === choice[1] + 1
        : frames.function[frame] === this.func || frames.site[frame] === this.func;
      return Number(isOwn && !selection.hidden[frame]);
    });
    /** Its outermost nodes, so that recursion counts once. */
    this.nodes = profile.stacks.outermost(
      this.frames,
      profile.rootsWhere((root) => !isEntry || root.context === choice[0]),
    );
    const labelOf = selection.callOf.slice().fill(0, 0, roots.length);
    this.walk = {
      stacks: profile.stacks,
      sums: selection.period,
      weights: selection.period,
      labelOf,
    };
    this.callees = new Callees(this.walk, this.func, this.nodes);
    // An entry that is no place in the code, such as a thread, has no callers but its samples'.
    this.callersAreOfSelf = !profile.section.hasChildren || (isEntry && choice[1] === 0);
  }

  /**
   * Its Self.
   * @param {number} part
   */
  own(part) {
    const { firstRow, end } = this.walk.stacks;
    const { frames, selection } = this;
    const [sums, { ownFrame }] = [selection.periodOf(part), selection];
    let sum = 0;
    for (const top of this.nodes) {
      for (let row = firstRow[top], stop = firstRow[end[top]]; row < stop; row++) {
        if (frames[ownFrame[row]]) sum += sums[row + 1] - sums[row];
      }
    }
    return sum;
  }

  /** They explain the cost that the table ranks by, from the innermost frame of a recursion. */
  callers() {
    const { stacks, sums } = this.walk;
    const { frame, parent, end, firstRow } = stacks;
    const { ownFrame, profile } = this.selection;
    /** @type {number[]} */
    const runs = [];
    let row = 0;
    /** Gives the rows up to `stop` to a node. @type {(node: number, stop: number) => void} */
    const addRuns = (node, stop) => {
      while (row < stop) {
        const first = row;
        if (!this.callersAreOfSelf) row = stop;
        else while (row < stop && this.frames[ownFrame[row]]) row++;
        if (sums[row] > sums[first]) runs.push(first, row, this.func === 0 ? node : parent[node]);
        if (row === first) row++;
      }
    };
    /** @type {number[]} */
    const enclosing = [];
    for (const node of [...stacks.every(this.frames, this.nodes), frame.length]) {
      while (node >= end[enclosing[enclosing.length - 1]]) {
        const left = enclosing.pop() ?? 0;
        addRuns(left, firstRow[end[left]]);
      }
      if (enclosing.length === 0) row = firstRow[node];
      else if (profile.section.frames.offStack[frame[node]]) continue;
      else addRuns(enclosing[enclosing.length - 1], firstRow[node]);
      enclosing.push(node);
    }
    return new Callers(this.walk, this.func, Int32Array.from(runs));
  }

  /** The functions from the root to its costliest node. */
  costliestPath() {
    const { stacks } = this.walk;
    const sums = this.selection.periodOf(this.selection.profile.section.drawn);
    let [best, weight] = [-1, 0];
    for (const node of this.nodes) {
      if (stacks.beneath(sums, node) > weight) [best, weight] = [node, stacks.beneath(sums, node)];
    }
    const path = [];
    for (let node = best; node >= 0; node = stacks.parent[node]) {
      path.push(this.selection.barOf[stacks.frame[node]]);
    }
    return path.filter((func) => func !== 0).reverse();
  }
}
