// The filters that change stacks: root at, own code, only, hide, and then fold recursion.
//
// The rules are the command line's, which hists-core's engine/prune.rs explains. Self goes to the
// innermost frame that is left or, if that is inlined, to its *holder* at that frame's line.
//
// One pass over the tree of stacks gives each node its place in a *draft* of the new tree. Equal
// paths are not merged there, as every view merges by function anyway. Rows keep their order.

import { KIND } from "./codes.js";
import { Profile } from "./profile.js";
import { ReshapedFrames } from "./reshaped_frames.js";
import { Stacks } from "./stacks.js";

/** @import { Filters } from "./selection.js" */

/** In place of a holder's frame: it was taken out, and an inlined frame may stand in or may not. */
const VACANT = -1;
const HIDDEN = -2;

/**
 * The filters that change stacks, as a key. It is empty if none is set.
 * @param {Filters} filters
 */
export function reshapingKey({ rootAt, ownCode, only, hide, foldRecursion }) {
  const isSet = rootAt.length + hide.length > 0 || ownCode || only || foldRecursion;
  return isSet ? JSON.stringify([rootAt, ownCode, only, hide, foldRecursion]) : "";
}

/**
 * @param {Profile} profile
 * @param {Filters} filters
 */
export function reshaped(profile, filters) {
  const draft = new Draft(profile, filters);
  const { node, rowCount } = profile.stacks;
  const leaves = new Int32Array(rowCount);
  for (let row = 0; row < rowCount; row++) {
    leaves[row] = row > 0 && node[row] === node[row - 1] ? leaves[row - 1] : draft.leaf(node[row]);
  }
  const section = draft.frames.toSection();
  const stacks = Stacks.ofDraft(profile.stacks, draft, leaves);
  const survivors = Uint8Array.from(leaves, (leaf) => Number(leaf >= 0));
  return new Profile(profile.report, section, { stacks, original: profile, survivors });
}

/**
 * What the filters say of each frame, as 1 or 0.
 * @param {Profile} profile
 * @param {Filters} filters
 */
function frameRules(profile, { rootAt, ownCode, only, hide }) {
  const { functions, frames } = profile.section;
  /** @param {(func: number) => boolean} test */
  const where = (test) => Uint8Array.from(frames.function, (func) => Number(test(func)));
  const isGap = where((func) => functions.kind[func] === KIND.gap);
  const hidden = profile.framesNamed(hide);
  const wanted = only ? profile.framesMatching(only) : where(() => true);
  return {
    hidden,
    inlined: where((func) => functions.kind[func] === KIND.inlined),
    root: rootAt.length > 0 ? profile.framesNamed(rootAt) : where(() => true),
    // A gap stays, so that no cost is given to a caller that may not be the nearest.
    allowed: wanted.map((isWanted, frame) => (isWanted & ~hidden[frame]) | isGap[frame]),
    own: where((func) => !ownCode || functions.isOwn[func] === 1 || !profile.isCode(func)),
  };
}

class Draft {
  /** @type {number[]} These have an item for each node of the draft. The roots come first. */
  frame = [];
  /** @type {number[]} */
  parent = [];

  /**
   * @param {Profile} profile
   * @param {Filters} filters
   */
  constructor(profile, filters) {
    const count = profile.stacks.frame.length;
    this.profile = profile;
    this.filters = filters;
    this.frames = new ReshapedFrames(profile.section);
    this.rules = frameRules(profile, filters);
    /** These have an item for each recorded node. `top` is its node in the draft. */
    this.top = new Int32Array(count);
    this.hasRoot = new Uint8Array(count);
    this.holder = new Int32Array(count).fill(VACANT);
    /** Whether any frame from this one out to its holder was taken out. */
    this.hasLostAny = new Uint8Array(count);
    /** The recorded node of the frame whose line gets Self, or -1. */
    this.payer = new Int32Array(count).fill(-1);
    profile.stacks.roots.forEach((node, root) => {
      this.top[node] = this.#add(-1, root);
    });
    const { frame, parent } = profile.stacks;
    const { offStack } = profile.section.frames;
    for (let node = 0; node < count; node++) {
      if (parent[node] >= 0 && !offStack[frame[node]])
        this.#follow(node, parent[node], frame[node]);
    }
  }

  /**
   * @param {number} parent
   * @param {number} frame
   */
  #add(parent, frame) {
    this.parent.push(parent);
    return this.frame.push(frame) - 1;
  }

  /**
   * @param {number} node
   * @param {number} outer its parent
   * @param {number} frame
   */
  #follow(node, outer, frame) {
    const { root, allowed, own, inlined, hidden } = this.rules;
    this.hasRoot[node] = this.hasRoot[outer] | root[frame];
    const isKept = this.hasRoot[node] & allowed[frame] & own[frame];
    let holder = inlined[frame] ? this.holder[outer] : VACANT;
    if (holder === VACANT && isKept) holder = frame;
    else if (!inlined[frame] && hidden[frame]) holder = HIDDEN;
    this.holder[node] = holder;
    this.hasLostAny[node] = (1 - isKept) | (inlined[frame] & this.hasLostAny[outer]);
    this.payer[node] = isKept && holder >= 0 ? node : this.payer[outer];
    this.top[node] = isKept ? this.#call(this.top[outer], frame) : this.top[outer];
  }

  /**
   * The draft's node for a call of `frame`. A recursive call may return to the earlier one.
   * @param {number} caller
   * @param {number} frame
   */
  #call(caller, frame) {
    const { functions, frames } = this.profile.section;
    const { symbol, object } = functions;
    const func = frames.function[frame];
    if (!this.filters.foldRecursion || symbol[func] === 0) return this.#add(caller, frame);
    for (let earlier = caller; earlier >= 0; earlier = this.parent[earlier]) {
      const other = frames.function[this.frame[earlier]];
      if (symbol[other] !== symbol[func] || object[other] !== object[func]) continue;
      const { inlined } = this.rules;
      const stays =
        this.frame[earlier] === frame || inlined[this.frame[earlier]] !== inlined[frame];
      return stays ? earlier : this.#add(this.parent[earlier], frame);
    }
    return this.#add(caller, frame);
  }

  /**
   * The draft's node for the rows of a recorded node, or -1 if no frame is left to get their Self.
   * @param {number} leaf
   */
  leaf(leaf) {
    const { frame, parent } = this.profile.stacks;
    const { root, allowed, own, inlined } = this.rules;
    const sampled = frame[leaf];
    const node = this.profile.section.frames.offStack[sampled] ? parent[leaf] : leaf;
    const isAllowed = (this.hasRoot[node] | root[sampled]) & allowed[sampled];
    const hasLostInlined = inlined[frame[node]] & this.hasLostAny[node];
    if (isAllowed && own[sampled] && !hasLostInlined) return this.#charge(this.top[node], sampled);
    const payer = this.payer[node];
    if (payer >= 0) {
      return this.#charge(this.top[node], this.frames.joined(this.holder[payer], frame[payer]));
    }
    if (!isAllowed || !this.filters.ownCode) return -1;
    // The cost that none of the program's code asked for stays where it was sampled.
    let top = this.top[node];
    while (this.parent[top] >= 0) top = this.parent[top];
    return this.#charge(top, sampled);
  }

  /**
   * The node that ends the stack `top`, and gives Self to `frame`.
   * @param {number} top
   * @param {number} frame
   */
  #charge(top, frame) {
    if (this.frames.areAlike(this.frame[top], frame)) return top;
    return this.#add(top, this.frames.variant(frame, Number(this.parent[top] >= 0)));
  }
}
