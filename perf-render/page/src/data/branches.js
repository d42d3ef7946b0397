// Stacks merged by function, one level at a time. Flame graphs and call trees are both made of
// branches, and only those that are looked at are ever worked out.

/** @import { Numbers } from "./numbers.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Sums } from "./stacks.js" */

/** What all the branches of one tree share. */
export class Walk {
  /**
   * @param {Profile} profile
   * @param {Numbers} labelOf for each frame its function, or 0 to pass through it
   * @param {Sums} sums the stacks that it has
   * @param {Sums} weights what makes a branch wide. In a diff, that is only one side of `sums`
   */
  constructor({ stacks, section }, labelOf, sums, weights = sums) {
    this.stacks = stacks;
    this.functionCount = section.functions.name.length;
    this.labelOf = labelOf;
    this.sums = sums;
    this.weights = weights;
  }
}

/** @typedef {Callees | Callers} Branch */

/**
 * The branch from which a flame graph starts.
 * @param {Selection} selection
 * @param {"flame" | "inverted"} kind
 * @returns {Branch}
 */
export function flameRoot(selection, kind) {
  const { profile } = selection;
  const weights = selection.periodOf(profile.section.drawn);
  const walk = new Walk(
    profile,
    profile.barOf,
    profile.isDiff ? selection.period : weights,
    weights,
  );
  return kind === "flame" ? new Callees(walk, 0, [...profile.stacks.roots]) : Callers.ofAll(walk);
}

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

/**
 * For each function, the number of the runs that go on to it, and their weight. They are all zero
 * between uses. A map would be too slow for a million stacks.
 */
const byNext = { counts: new Uint32Array(0), weights: new Float64Array(0) };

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
   * @param {number} [weight] that of `runs`, if it is known
   */
  constructor(walk, func, runs, weight = costOfRuns(runs, walk.weights)) {
    this.walk = walk;
    this.func = func;
    this.runs = runs;
    this.weight = weight;
  }

  /**
   * Those of some runs that have any cost.
   * @param {Walk} walk
   * @param {number} func
   * @param {Int32Array} all
   */
  static ofRuns(walk, func, all) {
    const runs = new Int32Array(all.length);
    const length = copyCostlyRuns(all, walk.sums, runs);
    return new Callers(walk, func, runs.subarray(0, length));
  }

  /**
   * All stacks, from where they were sampled.
   * @param {Walk} walk
   */
  static ofAll(walk) {
    const { node, rowCount } = walk.stacks;
    const runs = new Int32Array(RUN * rowCount);
    const length = listCostlyRuns(node, walk.sums, runs);
    return new Callers(walk, 0, runs.subarray(0, length), walk.weights[rowCount]);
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
    return sums === this.walk.weights ? this.weight : costOfRuns(this.runs, sums);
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
    for (let at = 0; at < this.runs.length; at += RUN) {
      if (labelledNode(this.walk, this.runs[at + 2]) >= 0) return true;
    }
    return false;
  }

  /** A counting sort of its runs by their next function. */
  #split() {
    const { runs, walk } = this;
    const { functionCount } = walk;
    if (byNext.counts.length < functionCount) {
      byNext.counts = new Uint32Array(functionCount);
      byNext.weights = new Float64Array(functionCount);
    }
    const { counts, weights } = byNext;
    /** For each run, its next function and the node beyond that. */
    const steps = new Int32Array((2 * runs.length) / RUN);
    const functions = countNext(walk, runs, steps, counts, weights);
    // From here on, the counts are where each function's next run goes.
    const starts = [0];
    for (const func of functions) {
      const start = starts[starts.length - 1];
      starts.push(start + RUN * counts[func]);
      counts[func] = start;
    }
    const sorted = new Int32Array(starts[functions.length]);
    placeRuns(runs, steps, counts, sorted);
    return functions.map((func, at) => {
      const weight = weights[func];
      counts[func] = weights[func] = 0;
      return new Callers(walk, func, sorted.subarray(starts[at], starts[at + 1]), weight);
    });
  }
}

/**
 * Fills `runs` with a run for each node whose own rows have any cost, and returns their length.
 * @param {Uint32Array} node by row
 * @param {Sums} sums
 * @param {Int32Array} runs
 */
function listCostlyRuns(node, sums, runs) {
  let length = 0;
  for (let first = 0, end = 0; first < node.length; first = end) {
    while (end < node.length && node[end] === node[first]) end++;
    runs[length] = first;
    runs[length + 1] = end;
    runs[length + 2] = node[first];
    length += sums[end] > sums[first] ? RUN : 0;
  }
  return length;
}

/**
 * Fills `runs` with those of `all` that have any cost, and returns their length.
 * @param {Int32Array} all
 * @param {Sums} sums
 * @param {Int32Array} runs
 */
function copyCostlyRuns(all, sums, runs) {
  let length = 0;
  for (let at = 0; at < all.length; at += RUN) {
    runs[length] = all[at];
    runs[length + 1] = all[at + 1];
    runs[length + 2] = all[at + 2];
    length += sums[all[at + 1]] > sums[all[at]] ? RUN : 0;
  }
  return length;
}

/**
 * Fills `steps`, adds each run to its next function's count and weight, and returns those functions.
 * @param {Walk} walk
 * @param {Int32Array} runs
 * @param {Int32Array} steps
 * @param {Uint32Array} counts
 * @param {Float64Array} weights
 */
function countNext(walk, runs, steps, counts, weights) {
  const { labelOf, weights: sums } = walk;
  const { frame, parent } = walk.stacks;
  const functions = [];
  for (let at = 0, step = 0; at < runs.length; at += RUN, step += 2) {
    const node = labelledNode(walk, runs[at + 2]);
    if (node < 0) continue;
    const func = labelOf[frame[node]];
    steps[step] = func;
    steps[step + 1] = parent[node];
    weights[func] += sums[runs[at + 1]] - sums[runs[at]];
    if (counts[func]++ === 0) functions.push(func);
  }
  return functions;
}

/**
 * @param {Int32Array} runs
 * @param {Int32Array} steps
 * @param {Uint32Array} places for each function, where its next run goes in `sorted`
 * @param {Int32Array} sorted
 */
function placeRuns(runs, steps, places, sorted) {
  for (let at = 0, step = 0; at < runs.length; at += RUN, step += 2) {
    if (steps[step] === 0) continue;
    const to = places[steps[step]];
    places[steps[step]] += RUN;
    sorted[to] = runs[at];
    sorted[to + 1] = runs[at + 1];
    sorted[to + 2] = steps[step + 1];
  }
}

/**
 * @param {Int32Array} runs
 * @param {Sums} sums
 */
function costOfRuns(runs, sums) {
  let sum = 0;
  for (let at = 0; at < runs.length; at += RUN) sum += sums[runs[at + 1]] - sums[runs[at]];
  return sum;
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
