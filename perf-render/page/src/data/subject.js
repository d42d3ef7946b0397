// The entry or function that the reader has chosen: its cost, its callers and its callees.

import { Callees, Callers, Walk } from "./branches.js";
import { flagsWhere } from "./numbers.js";
import { costOfWanted } from "./stacks.js";

/** @import { Entry } from "./entries.js" */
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

/**
 * Whether a row of the table is the chosen one, or one of the chosen function. No group is.
 * @param {Choice} choice
 * @param {Profile} profile
 * @param {Pick<Entry, "context" | "place"> & Partial<Entry>} entry
 */
export function isChosenBy(choice, profile, { context, place, members }) {
  if (members || choice.length === 0) return false;
  if (choice.length === 1) return profile.functionOfPlace[place] === choice[0];
  return context === choice[0] && place === choice[1];
}

/** Where a choice stands in the stacks. That holds for all selections of one profile. */
export class Occurrences {
  /** @type {Int32Array | null} */
  #runs = null;

  /**
   * @param {Profile} profile
   * @param {Choice} choice
   */
  constructor(profile, choice) {
    const { frames } = profile.section;
    const [isEntry, func] = [choice.length === 2, functionOf(profile, choice)];
    this.profile = profile;
    this.func = func;
    /** For each frame, 1 if it is the subject's. */
    this.frames = isEntry
      ? flagsWhere(frames.place.length, (at) => frames.place[at] === choice[1] + 1)
      : profile.framesOf(func);
    /** The nodes of the roots that it may lie under. */
    this.roots = profile.rootsWhere((root) => !isEntry || root.context === choice[0]);
    this.nodes = profile.stacks.every(this.frames, this.roots);
    this.outermost = profile.stacks.outermost(this.nodes);
    // An entry that is no place in the code, such as a thread, has no callers but its samples'.
    this.callersAreOfSelf = !profile.section.hasChildren || (isEntry && choice[1] === 0);
  }

  /** The rows that its callers explain, as runs that go on from the innermost frame of a recursion. */
  get runs() {
    this.#runs ??= this.#findRuns();
    return this.#runs;
  }

  #findRuns() {
    const { frame, parent, end, firstRow, leafFrame } = this.profile.stacks;
    const { offStack } = this.profile.section.frames;
    const { frames, nodes, callersAreOfSelf, func } = this;
    /** @type {number[]} */
    const runs = [];
    /** Gives rows to a node. @type {(node: number, from: number, stop: number) => number} */
    const addRuns = (node, from, stop) => {
      for (let row = from; row < stop; row++) {
        const first = row;
        if (!callersAreOfSelf) row = stop;
        else while (row < stop && frames[leafFrame[row]]) row++;
        if (row > first) runs.push(first, row, func === 0 ? node : parent[node]);
      }
      return stop;
    };
    /** @type {number[]} */
    const enclosing = [];
    for (let at = 0, row = 0; at <= nodes.length; at++) {
      const node = at < nodes.length ? nodes[at] : frame.length;
      while (enclosing.length > 0 && node >= end[enclosing[enclosing.length - 1]]) {
        const left = enclosing.pop() ?? 0;
        row = addRuns(left, row, firstRow[end[left]]);
      }
      if (enclosing.length === 0) row = firstRow[node];
      else if (offStack[frame[node]]) continue;
      else row = addRuns(enclosing[enclosing.length - 1], row, firstRow[node]);
      enclosing.push(node);
    }
    return new Int32Array(runs);
  }
}

export class Subject {
  /** @type {number[]} by part */
  #own = [];
  /** @type {Callers | null} */
  #callers = null;

  /**
   * @param {Selection} selection
   * @param {Occurrences} occurrences
   */
  constructor(selection, occurrences) {
    const { profile, period } = selection;
    this.selection = selection;
    this.occurrences = occurrences;
    this.func = occurrences.func;
    /** Its outermost nodes, so that recursion counts once. */
    this.nodes = occurrences.outermost;
    const labelOf = profile.callOf.slice().fill(0, 0, profile.section.roots.length);
    this.walk = new Walk(profile, labelOf, period);
    this.callees = new Callees(this.walk, this.func, this.nodes);
  }

  /**
   * Its Self.
   * @param {number} part
   */
  own(part) {
    const { firstRow, end, leafFrame } = this.walk.stacks;
    const { frames, roots } = this.occurrences;
    const sums = this.selection.periodOf(part);
    this.#own[part] ??= roots.reduce(
      (sum, top) => sum + costOfWanted(leafFrame, frames, sums, firstRow[top], firstRow[end[top]]),
      0,
    );
    return this.#own[part];
  }

  /** They explain the cost that the table ranks by. */
  get callers() {
    this.#callers ??= Callers.ofRuns(this.walk, this.func, this.occurrences.runs);
    return this.#callers;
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
      path.push(this.selection.profile.barOf[stacks.frame[node]]);
    }
    return path.filter((func) => func !== 0).reverse();
  }
}
