// Takes frames out of stacks: root at, own code, only and hide.
//
// The rules are the command line's, which hists-core's engine/prune.rs explains. Self goes to the
// innermost frame that is left or, if that is inlined, to its *holder* at that frame's line.
//
// The tree keeps its shape, which with millions of nodes is several times faster than building
// another. A frame that is taken out everywhere becomes blank: it has no function and no place, and
// every view passes through it. A single node that is taken out gets the blank frame `removed`.

import { KIND } from "./codes.js";
import { flagsWhere, grown } from "./numbers.js";

/** @import { Profile } from "./profile.js" */
/** @import { ReshapedFrames } from "./reshaped_frames.js" */
/** @import { Filters } from "./selection.js" */

/** What became of a row. A row that is *alone* keeps its sampled frame, and no other. */
export const FATE = { dropped: 0, kept: 1, alone: 2 };

export class Pruned {
  /** Whether some row's Self went to a frame that has no node in its stack. */
  needsNodes = false;
  /** The last node whose payer was looked for, and that payer. */
  #lastAsked = -1;
  #lastPayer = -1;

  /**
   * @param {Profile} profile
   * @param {Filters} filters
   * @param {ReshapedFrames} frames
   */
  constructor(profile, filters, frames) {
    const { stacks, section } = profile;
    this.stacks = stacks;
    this.frames = frames;
    this.rules = frameRules(profile, filters);
    this.offStack = section.frames.offStack;
    /** For each frame, 1 if it was taken out everywhere. Null if that depends on its stack. */
    this.isRemoved = this.rules.root ? null : this.rules.passes.map((passes) => 1 - passes);
    /** For each frame, and for `removed`, 1 if it is not taken out. */
    this.isLeft = grown(this.rules.passes, frames.removed + 1);
    /** For each node, its frame or `removed`. It is the recorded array until a node is removed. */
    this.frame = stacks.frame;
    if (this.rules.root) this.#removeAbove(this.rules.root);
    /** These have an item for each row: its `FATE`, and the frame that gets its Self. */
    this.fate = new Uint8Array(stacks.rowCount).fill(FATE.kept);
    this.selfFrame = frames.hasLines ? new Uint32Array(stacks.leafFrame) : stacks.leafFrame.slice();
    this.#chargeRows(filters.ownCode === 1);
  }

  /** @param {number} node */
  #remove(node) {
    if (this.frame === this.stacks.frame) this.frame = this.frame.slice();
    this.frame[node] = this.frames.removed;
  }

  /** @param {Uint8Array} isRoot by frame */
  #removeAbove(isRoot) {
    const { frame, parent, end } = this.stacks;
    for (let node = 0; node < frame.length; node++) {
      if (parent[node] < 0) continue;
      if (isRoot[frame[node]]) node = end[node] - 1;
      else this.#remove(node);
    }
  }

  /** @param {boolean} keepsAllCost */
  #chargeRows(keepsAllCost) {
    const { stacks, fate, selfFrame, rules } = this;
    const { node, leafFrame, rowCount } = stacks;
    const rooted = keepsAllCost && rules.root ? stacks.rowsWith(rules.root) : null;
    // Most rows are sampled in a plain frame that is left, and their stacks need not be read.
    const keepsSelf = flagsWhere(
      rules.passes.length,
      (frame) =>
        rules.passes[frame] && !rules.root && !rules.inlined[frame] && !this.offStack[frame],
    );
    for (let row = 0, self = -1; row < rowCount; row++) {
      if (keepsSelf[leafFrame[row]]) continue;
      if (row === 0 || node[row] !== node[row - 1]) self = this.#selfOf(node[row], leafFrame[row]);
      if (self >= 0) {
        selfFrame[row] = self;
      } else if (keepsAllCost && rules.allowed[leafFrame[row]] && (!rooted || rooted[row])) {
        // The cost that none of the program's code asked for stays where it was sampled.
        fate[row] = FATE.alone;
        this.needsNodes = true;
      } else {
        fate[row] = FATE.dropped;
      }
    }
  }

  /**
   * The frame that gets the Self of a node's own rows, or -1 if none is left.
   * @param {number} leaf
   * @param {number} sampled its frame
   */
  #selfOf(leaf, sampled) {
    const { frame, parent } = this.stacks;
    const { frames } = this;
    const top = this.offStack[sampled] ? parent[leaf] : leaf;
    const isLeft = this.isLeft[this.frame[leaf]];
    if (isLeft && !this.#hasLostInlined(top)) return sampled;
    const payer = this.#payerOf(top);
    const holder = payer < 0 ? -1 : frame[this.#holderOf(payer)];
    if (top !== leaf && isLeft) this.#remove(leaf);
    if (isLeft && (holder < 0 || !frames.areAlike(holder, sampled))) this.isRemoved = null;
    if (holder < 0) return -1;
    const joined = frames.joined(holder, frame[payer]);
    if (joined !== holder) this.needsNodes = true;
    return joined;
  }

  /**
   * Whether a node is inlined, and it or a frame out to its holder was taken out.
   * @param {number} start
   */
  #hasLostInlined(start) {
    const { frame, parent } = this.stacks;
    const { inlined } = this.rules;
    if (!inlined[frame[start]]) return false;
    for (let node = start; this.isLeft[this.frame[node]]; node = parent[node]) {
      if (!inlined[frame[node]]) return false;
    }
    return true;
  }

  /**
   * The innermost node from `start` outwards that is left and has a holder, or -1.
   * @param {number} start
   */
  #payerOf(start) {
    const { parent, end } = this.stacks;
    let node = start;
    for (; parent[node] >= 0; node = parent[node]) {
      if (this.isLeft[this.frame[node]] && this.#holderOf(node) >= 0) break;
      // Rows are in the order of their stacks, so this walk soon joins the last one.
      if (node > this.#lastPayer && node <= this.#lastAsked && this.#lastAsked < end[node]) {
        this.#lastAsked = start;
        return this.#lastPayer;
      }
    }
    this.#lastAsked = start;
    this.#lastPayer = parent[node] < 0 ? -1 : node;
    return this.#lastPayer;
  }

  /**
   * The node that holds the code of a node that is left, or -1 if its real function is hidden.
   * @param {number} start
   */
  #holderOf(start) {
    const { frame, parent } = this.stacks;
    const { inlined, hidden } = this.rules;
    let holder = start;
    for (let node = start; parent[node] >= 0; node = parent[node]) {
      if (this.isLeft[this.frame[node]]) holder = node;
      if (!inlined[frame[node]]) return hidden[frame[node]] ? -1 : holder;
    }
    return holder;
  }
}

/**
 * What the filters say of each frame, as 1 or 0. A frame is `allowed` by its name, and `passes` if
 * it is also the program's own, where that is asked for.
 * @param {Profile} profile
 * @param {Filters} filters
 */
function frameRules(profile, { rootAt, ownCode, only, hide }) {
  const { functions, frames } = profile.section;
  /** @param {(func: number, frame: number) => boolean} test */
  const where = (test) => flagsWhere(frames.function.length, (at) => test(frames.function[at], at));
  const hidden = profile.framesNamed(hide);
  const wanted = only ? profile.framesMatching(only) : null;
  // A gap stays, so that no cost is given to a caller that may not be the nearest.
  const allowed = where(
    (func, frame) => !profile.isCode(func) || (!hidden[frame] && wanted?.[frame] !== 0),
  );
  /** @type {(func: number, frame: number) => boolean} */
  const isOwn = (func, frame) => !ownCode || frames.isOwn[frame] === 1 || !profile.isCode(func);
  return {
    hidden,
    allowed,
    passes: where((func, frame) => allowed[frame] === 1 && isOwn(func, frame)),
    inlined: where((func) => functions.kind[func] === KIND.inlined),
    root: rootAt.length > 0 ? profile.framesNamed(rootAt) : null,
  };
}
