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

/** Where a choice stands in the stacks. That holds for all selections of one profile. */
export class Occurrences {
  /**
   * @param {Profile} profile
   * @param {Choice} choice
   */
  constructor(profile, choice) {
    const { frames } = profile.section;
    const [isEntry, func] = [choice.length === 2, functionOf(profile, choice)];
    this.choice = choice;
    /** For each frame, 1 if it is the subject's. */
    this.frames = isEntry
      ? new Uint8Array(frames.place.length).map((_, at) =>
          Number(frames.place[at] === choice[1] + 1),
        )
      : profile.framesOf(func);
    this.nodes = profile.stacks.every(
      this.frames,
      profile.rootsWhere((root) => !isEntry || root.context === choice[0]),
    );
    this.outermost = profile.stacks.outermost(this.nodes);
  }
}

export class Subject {
  /**
   * @param {Selection} selection
   * @param {Occurrences} occurrences
   */
  constructor(selection, { choice, frames, nodes, outermost }) {
    const { profile } = selection;
    const { roots } = profile.section;
    const isEntry = choice.length === 2;
    this.selection = selection;
    this.func = functionOf(profile, choice);
    this.frames = frames;
    this.allNodes = nodes;
    /** Its outermost nodes, so that recursion counts once. */
    this.nodes = outermost;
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
    const { firstRow, end, leafFrame } = this.walk.stacks;
    const { frames, selection } = this;
    const sums = selection.periodOf(part);
    let sum = 0;
    for (const top of this.nodes) {
      for (let row = firstRow[top], stop = firstRow[end[top]]; row < stop; row++) {
        if (frames[leafFrame[row]]) sum += sums[row + 1] - sums[row];
      }
    }
    return sum;
  }

  /** They explain the cost that the table ranks by, from the innermost frame of a recursion. */
  callers() {
    const { stacks, sums } = this.walk;
    const { frame, parent, end, firstRow, leafFrame } = stacks;
    const { profile } = this.selection;
    const { frames, allNodes, callersAreOfSelf, func } = this;
    const { offStack } = profile.section.frames;
    /** @type {number[]} */
    const runs = [];
    /** Gives rows to a node. @type {(node: number, from: number, stop: number) => number} */
    const addRuns = (node, from, stop) => {
      for (let row = from; row < stop; row++) {
        const first = row;
        if (!callersAreOfSelf) row = stop;
        else while (row < stop && frames[leafFrame[row]]) row++;
        if (sums[row] > sums[first]) runs.push(first, row, func === 0 ? node : parent[node]);
      }
      return stop;
    };
    /** @type {number[]} */
    const enclosing = [];
    for (let at = 0, row = 0; at <= allNodes.length; at++) {
      const node = at < allNodes.length ? allNodes[at] : frame.length;
      while (enclosing.length > 0 && node >= end[enclosing[enclosing.length - 1]]) {
        const left = enclosing.pop() ?? 0;
        row = addRuns(left, row, firstRow[end[left]]);
      }
      if (enclosing.length === 0) row = firstRow[node];
      else if (offStack[frame[node]]) continue;
      else row = addRuns(enclosing[enclosing.length - 1], row, firstRow[node]);
      enclosing.push(node);
    }
    return new Callers(this.walk, func, new Int32Array(runs));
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
