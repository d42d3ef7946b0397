// The filters that change stacks. Frames are taken out first, in prune.js, and that is often all.
//
// Three things need another tree: folded recursion, a Self whose frame is not in its stack, and
// keys that depend on the stack. One pass then gives each node its place in a *draft* of the new
// tree. Equal paths are not merged there, as every view merges by function anyway.
//
// Rows always keep their order and their number.

import { numbersUpTo } from "./numbers.js";
import { Profile } from "./profile.js";
import { FATE, Pruned } from "./prune.js";
import { ReshapedFrames } from "./reshaped_frames.js";
import { hasStackKeys, rerooted } from "./stack_keys.js";
import { Stacks } from "./stacks.js";

/** @import { Filters } from "./selection.js" */

/**
 * The filters that change stacks, as a key. It is empty if none is set.
 * @param {Filters} filters
 */
export function reshapingKey({ rootAt, ownCode, only, hide, foldRecursion }) {
  const isSet = rootAt.length + hide.length > 0 || ownCode || only || foldRecursion;
  return isSet ? JSON.stringify([rootAt, ownCode, only, hide, foldRecursion]) : "";
}

/**
 * @param {Profile} original
 * @param {Filters} filters
 */
export function reshaped(original, filters) {
  const frames = new ReshapedFrames(original.section);
  const pruned = new Pruned(original, filters, frames);
  const keepsShape = !pruned.needsNodes && !filters.foldRecursion && !hasStackKeys(original);
  const { section, stacks } = keepsShape
    ? { section: frames.toSection(), stacks: original.stacks.relabelled(pruned) }
    : rebuilt(original, pruned, filters.foldRecursion === 1);
  const instruction = movedInstructions(original, pruned);
  return new Profile(
    original.report,
    { ...section, rows: { ...section.rows, instruction } },
    { stacks, original, fate: pruned.fate, isRemoved: keepsShape ? pruned.isRemoved : null },
  );
}

/**
 * @param {Profile} original
 * @param {Pruned} pruned
 * @param {boolean} foldsRecursion
 */
function rebuilt(original, pruned, foldsRecursion) {
  const draft = new Draft(original, pruned, foldsRecursion);
  const recorded = original.stacks;
  const { node, rowCount } = recorded;
  const leaves = new Int32Array(rowCount);
  for (let row = 0; row < rowCount; row++) {
    leaves[row] = row > 0 && node[row] === node[row - 1] ? leaves[row - 1] : draft.leafOf(row);
  }
  const plain = { section: pruned.frames.toSection(), rootOf: recorded.rootOfRows(), shift: 0 };
  const { section, rootOf, shift } = hasStackKeys(original)
    ? rerooted(original, plain.section, draft, leaves, plain.rootOf)
    : plain;
  const frameCount = section.frames.function.length;
  return {
    section,
    stacks: Stacks.ofDraft(recorded, draft, leaves, { rootOf, shift, frameCount }),
  };
}

/**
 * Each row's instruction. Self that moves to a caller is at the instruction that made the call.
 * @param {Profile} original
 * @param {Pruned} pruned
 */
function movedInstructions({ section, stacks, report }, { selfFrame, frames }) {
  const { call, function: func } = frames.columns;
  const all = report.listings.reduce((sum, { instructions }) => sum + instructions.length, 0);
  const instruction = numbersUpTo(all, stacks.rowCount);
  instruction.set(section.rows.instruction);
  const { leafFrame } = stacks;
  for (let row = 0; row < selfFrame.length; row++) {
    const self = selfFrame[row];
    // A holder that only loses its inlined frames has made no call, and keeps its instruction.
    const hasMoved = self !== leafFrame[row] && (call[self] || func[self] !== func[leafFrame[row]]);
    if (hasMoved) instruction[row] = call[self];
  }
  return instruction;
}

class Draft {
  #count = 0;

  /**
   * @param {Profile} profile
   * @param {Pruned} pruned
   * @param {boolean} foldsRecursion
   */
  constructor(profile, pruned, foldsRecursion) {
    const { parent, end, rowCount } = profile.stacks;
    const { offStack } = profile.section.frames;
    this.profile = profile;
    this.pruned = pruned;
    /** These have an item for each node of the draft. A root's parent is -1. */
    this.frame = new Uint32Array(parent.length + rowCount);
    this.parent = new Int32Array(this.frame.length);
    /** For each recorded node, its node in the draft. */
    this.top = new Int32Array(parent.length);
    this.names = foldsRecursion ? foldableNames(profile) : new Uint32Array(offStack.length);
    // For each name, the end of the subtree in which a frame of that name would be a recursion.
    const recursUntil = new Uint32Array(offStack.length + 1);
    const { top, names } = this;
    for (let node = 0; node < parent.length; node++) {
      const frame = pruned.frame[node];
      const caller = parent[node] < 0 ? -1 : top[parent[node]];
      if (frame === pruned.frames.removed || offStack[frame]) {
        top[node] = caller;
      } else if (names[frame] !== 0 && node < recursUntil[names[frame]]) {
        top[node] = this.#fold(caller, frame);
      } else {
        recursUntil[names[frame]] = end[node];
        top[node] = this.#add(caller, frame);
      }
    }
  }

  /**
   * @param {number} parent
   * @param {number} frame
   */
  #add(parent, frame) {
    this.parent[this.#count] = parent;
    this.frame[this.#count] = frame;
    return this.#count++;
  }

  /**
   * The node for a recursive call of `frame`. It returns to the earlier call, unless folding has
   * already cut that one off.
   * @param {number} caller
   * @param {number} frame
   */
  #fold(caller, frame) {
    const { names, parent } = this;
    let earlier = caller;
    while (earlier >= 0 && names[this.frame[earlier]] !== names[frame]) earlier = parent[earlier];
    if (earlier < 0) return this.#add(caller, frame);
    const { inlined } = this.pruned.rules;
    const stays = this.frame[earlier] === frame || inlined[this.frame[earlier]] !== inlined[frame];
    return stays ? earlier : this.#add(parent[earlier], frame);
  }

  /**
   * The node that ends a row's stack, and whose frame gets its Self. -1 if the row was dropped.
   * @param {number} row
   */
  leafOf(row) {
    const { fate, selfFrame, frames } = this.pruned;
    if (fate[row] === FATE.dropped) return -1;
    let top = this.top[this.profile.stacks.node[row]];
    while (fate[row] === FATE.alone && this.parent[top] >= 0) top = this.parent[top];
    if (frames.areAlike(this.frame[top], selfFrame[row])) return top;
    return this.#add(top, frames.variant(selfFrame[row], Number(this.parent[top] >= 0)));
  }
}

/**
 * For each frame, a number that it shares with the frames of the same function and object, inlined
 * or not. It is 0 for unresolved code, which cannot be told to be of one function.
 * @param {Profile} profile
 */
function foldableNames({ section: { functions, frames } }) {
  /** @type {Map<string, number>} */
  const known = new Map();
  return Uint32Array.from(frames.function, (func, frame) => {
    if (functions.symbol[func] === 0) return 0;
    const name = `${functions.symbol[func]} ${frames.object[frame]}`;
    if (!known.has(name)) known.set(name, known.size + 1);
    return known.get(name) ?? 0;
  });
}
