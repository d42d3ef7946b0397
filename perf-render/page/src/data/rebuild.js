// Builds another tree of stacks from a pruned one, in a single pass over the recorded nodes.
//
// The pass keeps a *draft* of just the stack that it is in, with a slot for each recorded depth. A
// slot names the slot of its new caller, so folding only has to point further up:
//
//   slot       0      1      2      3      4
//   recorded   root   a      b      a      c
//   draft      root ← a ← b         ·      c, whose caller is slot 1
//
// When the pass comes to a row, those slots of its stack that the new tree does not have open become
// nodes. A node's rows must come before those of its subtree, so a slot gets another node whenever
// rows come back to it. Such equal paths do no harm, as every view merges by function.

import { flagsWhere, grown, numbersUpTo } from "./numbers.js";
import { FATE } from "./prune.js";
import { hasStackKeys, StackRoots } from "./stack_keys.js";
import { roomForNodes, Stacks } from "./stacks.js";

/** @import { Profile } from "./profile.js" */
/** @import { Pruned } from "./prune.js" */

/** The slots that a draft starts with. */
const USUAL_DEPTH = 256;

/**
 * @param {Profile} original
 * @param {Pruned} pruned
 * @param {boolean} foldsRecursion
 */
export function rebuilt(original, pruned, foldsRecursion) {
  const { stacks } = original;
  const draft = new Draft(original, pruned, foldsRecursion);
  const newRoots = hasStackKeys(original) ? new StackRoots(original, pruned.frames, draft) : null;
  // Each frame may get a variant off the stack, and each row a root.
  const mostFrames = 2 * pruned.frames.table.count + (newRoots ? stacks.rowCount : 0);
  const tree = new TreeBuilder(stacks, mostFrames);
  const { node, rowCount } = stacks;
  for (let row = 0; row < rowCount; row++) {
    if (row === 0 || node[row] !== node[row - 1]) {
      const leaf = draft.leafOf(row);
      const recorded = draft.frame[0];
      tree.startRoot(newRoots ? newRoots.rootFor(recorded, leaf) : recorded, row);
      if (leaf >= 0) tree.open(draft, leaf, row);
    }
    tree.addRow(row);
  }
  const section = pruned.frames.toSection();
  if (!newRoots) return { section, stacks: tree.toStacks(0) };
  return { section: newRoots.addTo(section), stacks: tree.toStacks(newRoots.roots.length) };
}

export class Draft {
  /** These have an item for each slot. The root is in slot 0, and its parent is -1. */
  frame = new Int32Array(USUAL_DEPTH);
  parent = new Int32Array(USUAL_DEPTH);
  /** Its latest node in the new tree, or -1. */
  built = new Int32Array(USUAL_DEPTH);
  /** The slot that ends the new stack at this depth. It is an earlier one if this one is unused. */
  #top = new Int32Array(USUAL_DEPTH);
  /** The end of the recorded node's subtree. */
  #end = new Int32Array(USUAL_DEPTH);
  #depth = -1;
  #nextNode = 0;

  /**
   * @param {Profile} profile
   * @param {Pruned} pruned
   * @param {boolean} foldsRecursion
   */
  constructor(profile, pruned, foldsRecursion) {
    const { frames } = pruned;
    this.stacks = profile.stacks;
    this.pruned = pruned;
    /** For each frame, 1 if it takes no slot. */
    this.isSkipped = flagsWhere(
      pruned.isLeft.length,
      (frame) => !pruned.isLeft[frame] || pruned.offStack[frame],
    );
    this.names = foldsRecursion ? foldableNames(profile) : new Int32Array(frames.removed);
    /** For each name, the end of the subtree in which a frame of that name would be a recursion. */
    this.recursUntil = new Int32Array(frames.removed + 1);
  }

  /**
   * Goes on to a row's stack. Returns the slot that ends it, and whose frame gets its Self, or -1
   * if the row was dropped.
   * @param {number} row
   */
  leafOf(row) {
    const { fate, selfFrame, frames } = this.pruned;
    this.#advanceTo(this.stacks.node[row]);
    if (fate[row] === FATE.dropped) return -1;
    const top = fate[row] === FATE.alone ? 0 : this.#top[this.#depth];
    const self = selfFrame[row];
    if (this.frame[top] === self || frames.areAlike(this.frame[top], self)) return top;
    return this.#fill(this.#depth + 1, top, frames.variant(self, Number(top > 0)));
  }

  /** @param {number} last the nodes since the last row lead straight down to this one */
  #advanceTo(last) {
    const [first, frames, { end }] = [this.#nextNode, this.pruned.frame, this.stacks];
    let depth = this.#depth;
    while (depth >= 0 && this.#end[depth] <= first) depth--;
    if (depth + last - first + 2 >= this.frame.length) this.#grow(2 * (depth + last - first + 2));
    const { names, recursUntil, isSkipped } = this;
    const [tops, ends] = [this.#top, this.#end];
    for (let node = first; node <= last; node++) {
      const frame = frames[node];
      const caller = depth < 0 ? -1 : tops[depth];
      ends[++depth] = end[node];
      if (isSkipped[frame]) {
        tops[depth] = caller;
      } else if (names[frame] !== 0 && node < recursUntil[names[frame]]) {
        tops[depth] = this.#fold(depth, caller, frame);
      } else {
        recursUntil[names[frame]] = end[node];
        tops[depth] = this.#fill(depth, caller, frame);
      }
    }
    this.#depth = depth;
    this.#nextNode = last + 1;
  }

  /** @param {number} slots */
  #grow(slots) {
    this.frame = grown(this.frame, slots);
    this.parent = grown(this.parent, slots);
    this.built = grown(this.built, slots);
    this.#top = grown(this.#top, slots);
    this.#end = grown(this.#end, slots);
  }

  /**
   * @param {number} slot
   * @param {number} parent
   * @param {number} frame
   */
  #fill(slot, parent, frame) {
    this.parent[slot] = parent;
    this.frame[slot] = frame;
    this.built[slot] = -1;
    return slot;
  }

  /**
   * The slot for a recursive call of `frame`. It returns to the earlier call, unless folding has
   * already cut that one off.
   * @param {number} slot the one that is free for it
   * @param {number} caller
   * @param {number} frame
   */
  #fold(slot, caller, frame) {
    const { names, parent } = this;
    let earlier = caller;
    while (earlier >= 0 && names[this.frame[earlier]] !== names[frame]) earlier = parent[earlier];
    if (earlier < 0) return this.#fill(slot, caller, frame);
    const { inlined } = this.pruned.rules;
    const stays = this.frame[earlier] === frame || inlined[this.frame[earlier]] !== inlined[frame];
    return stays ? earlier : this.#fill(slot, parent[earlier], frame);
  }
}

/** The new tree. A node is *open* while rows can still fall beneath it, and then its `end` is 0. */
class TreeBuilder {
  #count = 0;
  /** The innermost open node. */
  #top = -1;
  /** @type {number[]} */
  #roots = [];

  /**
   * @param {Stacks} recorded
   * @param {number} mostFrames
   */
  constructor(recorded, mostFrames) {
    this.slice = recorded.slice;
    this.nodes = roomForNodes(recorded.frame.length + recorded.rowCount, mostFrames);
    this.node = new Uint32Array(recorded.rowCount);
    this.leafFrame = numbersUpTo(mostFrames, recorded.rowCount);
  }

  /**
   * Puts a root in place of the open one, unless it is that one.
   * @param {number} root its position, which is also its frame
   * @param {number} row
   */
  startRoot(root, row) {
    if (root < this.#roots.length) return;
    this.#closeUpTo(-1);
    this.#makeRoom(1);
    const { frame, parent, firstRow } = this.nodes;
    [frame[this.#count], parent[this.#count], firstRow[this.#count]] = [root, -1, row];
    this.#top = this.#count++;
    this.#roots.push(this.#top);
  }

  /**
   * Makes the stack of a slot the open one.
   * @param {Draft} draft
   * @param {number} leaf
   * @param {number} row
   */
  open({ frame: frames, parent: callers, built }, leaf, row) {
    const { end } = this.nodes;
    if (built[leaf] === this.#count - 1) return;
    let [shared, added] = [callers[leaf], 1];
    for (; shared > 0 && (built[shared] < 0 || end[built[shared]] !== 0); added++) {
      shared = callers[shared];
    }
    this.#closeUpTo(shared > 0 ? built[shared] : this.#roots[this.#roots.length - 1]);
    this.#makeRoom(added);
    const { frame, parent, firstRow } = this.nodes;
    const first = this.#count;
    for (let node = first + added - 1, slot = leaf; node >= first; node--, slot = callers[slot]) {
      frame[node] = frames[slot];
      parent[node] = node > first ? node - 1 : this.#top;
      firstRow[node] = row;
      built[slot] = node;
    }
    this.#count += added;
    this.#top = this.#count - 1;
  }

  /** @param {number} row it falls in the innermost open node */
  addRow(row) {
    this.node[row] = this.#top;
    this.leafFrame[row] = this.nodes.frame[this.#top];
  }

  /** @param {number} kept the node that is to be the innermost open one, or -1 */
  #closeUpTo(kept) {
    const { end, parent } = this.nodes;
    for (; this.#top !== kept; this.#top = parent[this.#top]) end[this.#top] = this.#count;
  }

  /** @param {number} added nodes */
  #makeRoom(added) {
    const { frame, parent, end, firstRow } = this.nodes;
    if (this.#count + added <= frame.length) return;
    const room = 2 * (this.#count + added);
    this.nodes = {
      frame: grown(frame, room),
      parent: grown(parent, room),
      end: grown(end, room),
      firstRow: grown(firstRow, room + 1),
    };
  }

  /** @param {number} shift what to add to the frames that are not of roots */
  toStacks(shift) {
    this.#closeUpTo(-1);
    const { nodes, node, leafFrame, slice } = this;
    const [frame, parent] = [
      nodes.frame.subarray(0, this.#count),
      nodes.parent.subarray(0, this.#count),
    ];
    const [end, firstRow] = [
      nodes.end.subarray(0, this.#count),
      nodes.firstRow.subarray(0, this.#count + 1),
    ];
    firstRow[this.#count] = slice.length;
    if (shift > 0) {
      for (let at = 0; at < frame.length; at++) if (parent[at] >= 0) frame[at] += shift;
      for (let row = 0; row < node.length; row++) leafFrame[row] = frame[node[row]];
    }
    const roots = new Uint32Array(this.#roots);
    return new Stacks({ frame, parent, end, firstRow, roots, node, leafFrame, slice });
  }
}

/**
 * For each frame, a number that it shares with the frames of the same function and object, inlined
 * or not. It is 0 for unresolved code, which cannot be told to be of one function.
 * @param {Profile} profile
 */
function foldableNames({ report, section: { functions, frames } }) {
  /** @type {Map<number, number>} */
  const known = new Map();
  return new Int32Array(frames.function).map((func, frame) => {
    if (functions.symbol[func] === 0) return 0;
    const name = functions.symbol[func] * report.strings.length + frames.object[frame];
    if (!known.has(name)) known.set(name, known.size + 1);
    return known.get(name) ?? 0;
  });
}
