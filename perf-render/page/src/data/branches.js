// Stacks merged by function, one level at a time. Flame graphs and call trees are both made of
// branches, and only those that are looked at are ever worked out.

import { grown } from "./numbers.js";

/** @import { Numbers } from "./numbers.js" */
/** @import { Stacks, Sums } from "./stacks.js" */

/**
 * @typedef {object} Walk what all the branches of one tree share
 * @property {Stacks} stacks
 * @property {Sums} sums the stacks that it has
 * @property {Sums} weights what makes a branch wide. In a diff, that is only one side of `sums`
 * @property {Numbers} labelOf for each frame its function, or 0 to pass through it
 */

/** @typedef {Callees | Callers} Branch */

/** A path from a caller towards its callees. */
export class Callees {
  /** @type {Callees[] | null} */
  #children = null;

  /**
   * @param {Walk} walk
   * @param {number} func the last function of the path. With 0, its children are `nodes` themselves
   * @param {number[]} nodes those at which the path ends
   */
  constructor(walk, func, nodes) {
    this.walk = walk;
    this.func = func;
    this.nodes = nodes;
    this.weight = walk.stacks.beneathAll(walk.weights, nodes);
  }

  /**
   * Its cost by another measure.
   * @param {Sums} sums
   */
  sum(sums) {
    return sums === this.walk.weights ? this.weight : this.walk.stacks.beneathAll(sums, this.nodes);
  }

  children() {
    this.#children ??= this.#split();
    return this.#children;
  }

  /** @param {(first: number, stop: number) => void} visit gets each range of its rows */
  forEachRange(visit) {
    const { firstRow, end } = this.walk.stacks;
    for (const node of this.nodes) visit(firstRow[node], firstRow[end[node]]);
  }

  /** Whether it has children, without the cost of finding them all. */
  goesOn() {
    const { stacks, sums, labelOf } = this.walk;
    return this.nodes.some((top) => {
      for (let node = top + 1; node < stacks.end[top]; node++) {
        if (stacks.beneath(sums, node) === 0) node = stacks.end[node] - 1;
        else if (labelOf[stacks.frame[node]] !== 0) return true;
      }
      return false;
    });
  }

  #split() {
    const { stacks, sums, labelOf } = this.walk;
    const { frame, end } = stacks;
    /** @type {Map<number, number[]>} */
    const byFunction = new Map();
    for (const top of this.nodes) {
      let node = this.func === 0 ? top : top + 1;
      while (node < end[top]) {
        const func = labelOf[frame[node]];
        if (func !== 0 && stacks.beneath(sums, node) > 0) {
          const nodes = byFunction.get(func);
          if (nodes) nodes.push(node);
          else byFunction.set(func, [node]);
        }
        node = func === 0 ? node + 1 : end[node];
      }
    }
    return Array.from(byFunction, ([func, nodes]) => new Callees(this.walk, func, nodes));
  }
}

/** By function, and all zero between uses. A map would be too slow for a million stacks. */
let runCounts = new Uint32Array(0);

/**
 * A *run* is some neighbouring rows whose stacks go on alike. It is three numbers: its first row,
 * the row after its last, and the node that comes next, or -1.
 */
const RUN = 3;

/** A path from a callee towards its callers. */
export class Callers {
  /** @type {Callers[] | null} */
  #children = null;

  /**
   * @param {Walk} walk
   * @param {number} func the last function of the path
   * @param {Int32Array} runs those of its stacks
   */
  constructor(walk, func, runs) {
    this.walk = walk;
    this.func = func;
    this.runs = runs;
    this.weight = this.sum(walk.weights);
  }

  /**
   * All stacks, from where they were sampled.
   * @param {Walk} walk
   */
  static ofAll(walk) {
    const { sums } = walk;
    const { node, rowCount } = walk.stacks;
    const runs = new Int32Array(RUN * rowCount);
    let length = 0;
    for (let first = 0, end = 0; first < rowCount; first = end) {
      while (end < rowCount && node[end] === node[first]) end++;
      if (sums[end] === sums[first]) continue;
      runs[length++] = first;
      runs[length++] = end;
      runs[length++] = node[first];
    }
    return new Callers(walk, 0, runs.subarray(0, length));
  }

  /**
   * Any rows, as a branch that goes no further.
   * @param {Walk} walk
   * @param {number} func
   * @param {number[]} rows
   */
  static ofRows(walk, func, rows) {
    const runs = new Int32Array(RUN * rows.length).fill(-1);
    for (let at = 0; at < rows.length; at++) {
      runs[RUN * at] = rows[at];
      runs[RUN * at + 1] = rows[at] + 1;
    }
    return new Callers(walk, func, runs);
  }

  /**
   * Its cost by another measure.
   * @param {Sums} sums
   */
  sum(sums) {
    const { runs } = this;
    let sum = 0;
    for (let at = 0; at < runs.length; at += RUN) sum += sums[runs[at + 1]] - sums[runs[at]];
    return sum;
  }

  children() {
    this.#children ??= this.#split();
    return this.#children;
  }

  /** @param {(first: number, stop: number) => void} visit gets each range of its rows */
  forEachRange(visit) {
    for (let at = 0; at < this.runs.length; at += RUN) visit(this.runs[at], this.runs[at + 1]);
  }

  /** Whether it has children, without the cost of finding them all. */
  goesOn() {
    return this.runs.some((node, at) => at % RUN === 2 && labelledNode(this.walk, node) >= 0);
  }

  /** A counting sort of its runs by their next function. */
  #split() {
    const { runs, walk } = this;
    const { labelOf } = walk;
    const { frame, parent } = walk.stacks;
    const labels = new Uint32Array(runs.length / RUN);
    const beyond = new Int32Array(labels.length);
    const functions = [];
    for (let run = 0; run < labels.length; run++) {
      const node = labelledNode(walk, runs[RUN * run + 2]);
      if (node < 0) continue;
      const func = labelOf[frame[node]];
      labels[run] = func;
      beyond[run] = parent[node];
      if (func >= runCounts.length) runCounts = grown(runCounts, 2 * func);
      if (runCounts[func]++ === 0) functions.push(func);
    }
    // From here on, the counts are where each function's next run goes.
    let length = 0;
    const starts = functions.map((func) => {
      [runCounts[func], length] = [length, length + RUN * runCounts[func]];
      return runCounts[func];
    });
    const sorted = new Int32Array(length);
    for (let run = 0; run < labels.length; run++) {
      if (labels[run] === 0) continue;
      const to = runCounts[labels[run]];
      runCounts[labels[run]] += RUN;
      sorted[to] = runs[RUN * run];
      sorted[to + 1] = runs[RUN * run + 1];
      sorted[to + 2] = beyond[run];
    }
    return functions.map((func, at) => {
      runCounts[func] = 0;
      return new Callers(walk, func, sorted.subarray(starts[at], starts[at + 1]));
    });
  }
}

/**
 * The first node from `start` outwards that has a label, or -1.
 * @param {Walk} walk
 * @param {number} start
 */
function labelledNode({ labelOf, stacks }, start) {
  let node = start;
  while (node >= 0 && labelOf[stacks.frame[node]] === 0) node = stacks.parent[node];
  return node;
}
