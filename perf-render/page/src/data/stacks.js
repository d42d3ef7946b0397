// The tree of call stacks, in preorder, with the rows in the same order. A subtree is then a range
// of nodes and a range of rows, and its cost is a difference of two running sums.

import { numbersUpTo } from "./numbers.js";

/** @import { Numbers } from "./numbers.js" */
/** @import { Section } from "./report.js" */

/**
 * Running sums over the rows: item `n` is the cost of the rows before row `n`. A selection, a side
 * of a diff and the matches of a search are each one of these, in which other rows count nothing.
 * @typedef {Float64Array} Sums
 */

/** @typedef {"frame" | "parent" | "end" | "firstRow" | "roots" | "node" | "leafFrame" | "slice"} StackColumn */

/** Of the values 0 and 1, wants only 1. */
export const ONES = Uint8Array.of(0, 1);

export class Stacks {
  /** @param {Pick<Stacks, StackColumn>} columns */
  constructor({ frame, parent, end, firstRow, roots, node, leafFrame, slice }) {
    /** @type {number} */
    this.rowCount = slice.length;
    /** @type {Numbers} this and the next three have an item for each node */
    this.frame = frame;
    /** @type {Int32Array} -1 for a root */
    this.parent = parent;
    /** @type {Uint32Array} the first node after its subtree */
    this.end = end;
    /** @type {Uint32Array} its own rows, then its subtree's, start here. One more item ends the last */
    this.firstRow = firstRow;
    /** @type {Uint32Array} the node of each of the section's roots */
    this.roots = roots;
    /** @type {Uint32Array} this and the next two have an item for each row */
    this.node = node;
    /** @type {Numbers} the frame that gets its Self */
    this.leafFrame = leafFrame;
    /** @type {Uint32Array} its slice of time */
    this.slice = slice;
  }

  /**
   * Each row's stack is the last one's, less some frames and plus some. A frame is given as its
   * position among those that its caller has called so far, counted from 1, or as 0 if it is new.
   * @param {Section} section
   */
  static ofSection(section) {
    const { pops, pushes, callees, newCallees, sliceStep } = section.rows;
    const frameCount = section.frames.function.length;
    const { frame, parent, end, firstRow } = roomForNodes(callees.length, frameCount);
    const [node, leafFrame] = [new Uint32Array(pops.length), numbersUpTo(frameCount, pops.length)];
    const roots = new Uint32Array(section.roots.length);
    const calledBy = Array.from({ length: frameCount + 1 }, () => [0]);
    let top = -1;
    let next = 0;
    for (let row = 0, nextNew = 0; row < pops.length; row++) {
      for (let left = pops[row]; left > 0; left--) {
        end[top] = next;
        top = parent[top];
      }
      for (let left = pushes[row]; left > 0; left--) {
        const called = calledBy[top < 0 ? frameCount : frame[top]];
        frame[next] = called[callees[next] || called.push(newCallees[nextNew++]) - 1];
        parent[next] = top;
        firstRow[next] = row;
        if (top < 0) roots[frame[next]] = next;
        top = next++;
      }
      node[row] = top;
      leafFrame[row] = frame[top];
    }
    for (; top >= 0; top = parent[top]) end[top] = next;
    firstRow[next] = pops.length;
    const slice = slicesOf(sliceStep);
    return new Stacks({ frame, parent, end, firstRow, roots, node, leafFrame, slice });
  }

  /**
   * The cost of a node's subtree.
   * @param {Sums} sums
   * @param {number} node
   */
  beneath(sums, node) {
    return sums[this.firstRow[this.end[node]]] - sums[this.firstRow[node]];
  }

  /**
   * @param {Sums} sums
   * @param {number[]} nodes none of which is beneath another
   */
  beneathAll(sums, nodes) {
    let sum = 0;
    for (let at = 0; at < nodes.length; at++) sum += this.beneath(sums, nodes[at]);
    return sum;
  }

  /**
   * For each row, 1 if its stack has one of `frames`.
   * @param {Uint8Array} frames 1 for each frame that is wanted
   */
  rowsWith(frames) {
    const { frame, end, firstRow } = this;
    const within = new Uint8Array(this.rowCount);
    const count = frame.length;
    for (let node = nextWith(frame, frames, 0, count); node < count; ) {
      // Most runs are a row or two, for which `fill` is slow.
      for (let row = firstRow[node], stop = firstRow[end[node]]; row < stop; row++) within[row] = 1;
      node = nextWith(frame, frames, end[node], count);
    }
    return within;
  }

  /**
   * Those of `nodes` that have no other above them.
   * @param {number[]} nodes in order
   */
  outermost(nodes) {
    const { end } = this;
    const found = [];
    for (let at = 0, stop = 0; at < nodes.length; at++) {
      if (nodes[at] < stop) continue;
      found.push(nodes[at]);
      stop = end[nodes[at]];
    }
    return found;
  }

  /**
   * All the nodes within `subtrees` that have one of `frames`.
   * @param {Uint8Array} frames
   * @param {Iterable<number>} subtrees
   */
  every(frames, subtrees) {
    const { frame, end } = this;
    const found = [];
    for (const top of subtrees) {
      const stop = end[top];
      for (let node = nextWith(frame, frames, top, stop); node < stop; ) {
        found.push(node);
        node = nextWith(frame, frames, node + 1, stop);
      }
    }
    return found;
  }

  /**
   * For each row, 1 if it lies in one of `subtrees`.
   * @param {Iterable<number>} subtrees
   */
  rowsWithin(subtrees) {
    const within = new Uint8Array(this.rowCount);
    for (const node of subtrees) within.fill(1, this.firstRow[node], this.firstRow[this.end[node]]);
    return within;
  }
}

/**
 * The first node from `first` on that has one of `frames`, or `stop`. This loop reads millions of
 * nodes, and is twice as fast when it stands alone.
 * @param {Numbers} frame by node
 * @param {Uint8Array} frames
 * @param {number} first
 * @param {number} stop
 */
function nextWith(frame, frames, first, stop) {
  let node = first;
  while (node < stop && frames[frame[node]] === 0) node++;
  return node;
}

/**
 * The columns of a tree's nodes, all zero.
 * @param {number} count
 * @param {number} frameCount
 */
export function roomForNodes(count, frameCount) {
  return {
    frame: numbersUpTo(frameCount, count),
    parent: new Int32Array(count),
    end: new Uint32Array(count),
    firstRow: new Uint32Array(count + 1),
  };
}

/** @param {Numbers} steps */
function slicesOf(steps) {
  const slices = new Uint32Array(steps.length);
  for (let row = 0, slice = 0; row < steps.length; row++) {
    slice += (steps[row] >>> 1) ^ -(steps[row] & 1);
    slices[row] = slice;
  }
  return slices;
}

/**
 * `sums`, counting only the rows that have a 1 in `kept`.
 * @param {Sums} sums
 * @param {Uint8Array} kept
 * @returns {Sums}
 */
export function restrict(sums, kept) {
  const restricted = new Float64Array(sums.length);
  for (let row = 0, sum = 0; row < kept.length; row++) {
    sum += kept[row] * (sums[row + 1] - sums[row]);
    restricted[row + 1] = sum;
  }
  return restricted;
}

/**
 * The running sums of a column, counting only the rows that have a 1 in `kept`.
 * @param {Numbers} values
 * @param {Uint8Array} kept
 * @returns {Sums}
 */
export function runningSums(values, kept) {
  const sums = new Float64Array(kept.length + 1);
  for (let row = 0, sum = 0; row < kept.length; row++) {
    sum += kept[row] * values[row];
    sums[row + 1] = sum;
  }
  return sums;
}

/**
 * The cost of the rows that have each value of a column.
 * @param {ArrayLike<number>} values for each row
 * @param {number} count how many values there are
 * @param {Sums} sums
 */
export function costsBy(values, count, sums) {
  const costs = new Float64Array(count);
  for (let row = 0; row < values.length; row++) costs[values[row]] += sums[row + 1] - sums[row];
  return costs;
}

/**
 * The sum of a column over those rows from `first` to before `stop` that have any cost.
 * @param {Numbers} values
 * @param {Sums} sums
 * @param {number} first
 * @param {number} stop
 */
export function sumOfCostly(values, sums, first, stop) {
  let sum = 0;
  for (let row = first; row < stop; row++) sum += values[row] * Number(sums[row + 1] > sums[row]);
  return sum;
}

/**
 * The cost of those rows from `first` to before `stop` whose value in a column is wanted.
 * @param {ArrayLike<number>} values for each row
 * @param {Uint8Array} wanted for each value, 1 or 0
 * @param {Sums} sums
 * @param {number} first
 * @param {number} stop
 */
export function costOfWanted(values, wanted, sums, first, stop) {
  let sum = 0;
  for (let row = first; row < stop; row++) sum += wanted[values[row]] * (sums[row + 1] - sums[row]);
  return sum;
}
