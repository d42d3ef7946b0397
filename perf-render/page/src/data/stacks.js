// The tree of call stacks, in preorder, with the rows in the same order. A subtree is then a range
// of nodes and a range of rows, and its cost is a difference of two running sums.

import { grown, numbersUpTo } from "./numbers.js";

/** @import { Numbers } from "./numbers.js" */
/** @import { Section } from "./report.js" */

/**
 * Running sums over the rows: item `n` is the cost of the rows before row `n`. A selection, a side
 * of a diff and the matches of a search are each one of these, in which other rows count nothing.
 * @typedef {Float64Array} Sums
 */

/**
 * A tree in no order, from which one in preorder is made. A root's parent is -1.
 * @typedef {{ frame: Uint32Array, parent: Int32Array }} DraftTree
 */

export class Stacks {
  /**
   * Room for a tree, which `ofSection` and `ofDraft` fill.
   * @param {number} count of nodes
   * @param {number} frameCount
   * @param {number} rootCount
   * @param {Uint32Array} slice each row's slice of time
   */
  constructor(count, frameCount, rootCount, slice) {
    this.rowCount = slice.length;
    /** These have an item for each node. A root's parent is -1. */
    this.frame = numbersUpTo(frameCount, count);
    this.parent = new Int32Array(count);
    /** The first node after its subtree. */
    this.end = new Uint32Array(count);
    /** Its own rows, and then those of its subtree, start here. One more item ends the last. */
    this.firstRow = new Uint32Array(count + 1);
    /** The node of each of the section's roots. */
    this.roots = new Uint32Array(rootCount);
    /** These have an item for each row. The frame of its node gets its Self. */
    this.node = new Uint32Array(this.rowCount);
    this.leafFrame = numbersUpTo(frameCount, this.rowCount);
    this.slice = slice;
  }

  /** @param {Section} section */
  static ofSection({ rows, roots, frames }) {
    const frameCount = frames.function.length;
    const stacks = new Stacks(
      rows.callees.length,
      frameCount,
      roots.length,
      slicesOf(rows.sliceStep),
    );
    stacks.#decodeTree(rows, frameCount);
    return stacks;
  }

  /**
   * The rows of `recorded`, in their order, with other stacks. A node's rows must come before those
   * of its subtree, so a node of the draft is repeated whenever the rows come back to it.
   * @param {Stacks} recorded
   * @param {DraftTree} draft
   * @param {Int32Array} leaves for each row its node in the draft, or -1 if it will never count
   * @param {{ rootOf: Uint32Array, shift: number, frameCount: number }} numbering each row's root,
   * and what to add to the draft's other frames
   */
  static ofDraft(recorded, draft, leaves, { rootOf, shift, frameCount }) {
    const { rowCount } = recorded;
    const [pops, pushes] = [new Uint32Array(rowCount), new Uint32Array(rowCount)];
    const { parent } = draft;
    let frames = new Uint32Array(rowCount);
    let count = 0;
    /** For each node of the draft, its depth while it is on the path, and otherwise 0. */
    const depthOf = new Uint32Array(parent.length);
    /** @type {number[]} the nodes beneath the root */
    const path = [];
    for (let row = 0; row < rowCount; row++) {
      const isNewRoot = row === 0 || rootOf[row] !== rootOf[row - 1];
      if (!isNewRoot && (leaves[row] < 0 || leaves[row] === path[path.length - 1])) continue;
      pops[row] = isNewRoot && row > 0 ? path.length + 1 : 0;
      while (isNewRoot && path.length > 0) depthOf[path.pop() ?? 0] = 0;
      let [shared, added] = [leaves[row], 0];
      for (; shared >= 0 && parent[shared] >= 0 && depthOf[shared] === 0; added++) {
        shared = parent[shared];
      }
      const kept = shared < 0 ? 0 : depthOf[shared];
      // A node that has had a child cannot get rows, so it is pushed again. No root gets any.
      const again = Number(!isNewRoot && added === 0);
      pops[row] += path.length - kept + again;
      while (path.length > kept - again) depthOf[path.pop() ?? 0] = 0;
      pushes[row] = added + again + Number(isNewRoot);
      if (count + pushes[row] > frames.length) frames = grown(frames, 2 * (count + pushes[row]));
      if (isNewRoot) frames[count++] = rootOf[row];
      for (let left = added + again, node = leaves[row]; left > 0; left--, node = parent[node]) {
        frames[count + left - 1] = draft.frame[node] + shift;
        path[kept - again + left - 1] = node;
        depthOf[node] = kept - again + left;
      }
      count += added + again;
    }
    const stacks = new Stacks(count, frameCount, (rootOf.at(-1) ?? -1) + 1, recorded.slice);
    stacks.#link(pops, pushes, (_, node) => frames[node]);
    return stacks;
  }

  /**
   * The same tree, with other frames for its nodes and for the Self of its rows.
   * @param {{ frame: Numbers, selfFrame: Numbers }} frames
   */
  relabelled({ frame, selfFrame }) {
    const empty = new Stacks(0, 0, 0, new Uint32Array());
    return Object.assign(empty, this, { frame, leafFrame: selfFrame });
  }

  /** For each row, the position of its root. */
  rootOfRows() {
    const rootOf = new Uint32Array(this.rowCount);
    this.roots.forEach((top, root) => {
      rootOf.fill(root, this.firstRow[top], this.firstRow[this.end[top]]);
    });
    return rootOf;
  }

  /**
   * A frame is given as its position among those that its caller has called so far, counted from
   * 1, or as 0 if it is new.
   * @param {Section["rows"]} rows
   * @param {number} frameCount
   */
  #decodeTree({ pops, pushes, callees, newCallees }, frameCount) {
    const calledBy = Array.from({ length: frameCount + 1 }, () => [0]);
    let nextNew = 0;
    this.#link(pops, pushes, (caller, node) => {
      const called = calledBy[caller < 0 ? frameCount : this.frame[caller]];
      return called[callees[node] || called.push(newCallees[nextNew++]) - 1];
    });
  }

  /**
   * Each row's stack is the last one's, less some frames and plus some.
   * @param {ArrayLike<number>} pops
   * @param {ArrayLike<number>} pushes
   * @param {(caller: number, node: number) => number} frameOf
   */
  #link(pops, pushes, frameOf) {
    const { frame, parent, end, firstRow, node, leafFrame } = this;
    let top = -1;
    let next = 0;
    for (let row = 0; row < pops.length; row++) {
      for (let left = pops[row]; left > 0; left--) {
        end[top] = next;
        top = parent[top];
      }
      for (let left = pushes[row]; left > 0; left--) {
        frame[next] = frameOf(top, next);
        parent[next] = top;
        firstRow[next] = row;
        if (top < 0) this.roots[frame[next]] = next;
        top = next++;
      }
      node[row] = top;
      leafFrame[row] = frame[top];
    }
    for (; top >= 0; top = parent[top]) end[top] = next;
    firstRow[next] = pops.length;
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
    for (let node = 0; node < frame.length; node++) {
      if (frames[frame[node]] === 0) continue;
      // Most runs are a row or two, for which `fill` is slow.
      for (let row = firstRow[node], stop = firstRow[end[node]]; row < stop; row++) within[row] = 1;
      node = end[node] - 1;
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
      for (let node = top, stop = end[top]; node < stop; node++) {
        if (frames[frame[node]] !== 0) found.push(node);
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
