// The keys `caller` and `parent`, whose values come from a row's stack, and so change with it.
//
// A root stands for one context. Where neighbouring rows of a root get different contexts, each
// run of them gets a root of its own. The frames of roots come first, so all other frames move up.

import { KIND } from "./codes.js";
import { GrowingCells } from "./reshaped_frames.js";

/** @import { Profile } from "./profile.js" */
/** @import { Section } from "./report.js" */
/** @import { DraftTree } from "./stacks.js" */

/** In place of a frame: the key has no value, or keeps its value, as when a gap hides the frame. */
const NO_FRAME = -1;
const UNCHANGED = -2;

/** @param {Profile} profile */
export function hasStackKeys({ section }) {
  return section.contexts.stackKeys.some(Boolean);
}

/**
 * The section with roots for the contexts that the rows now have, each row's root, and by how much
 * the other frames have moved.
 * @param {Profile} profile
 * @param {Section} section with the frames of the draft
 * @param {DraftTree} draft
 * @param {Int32Array} leaves for each row its node in the draft, or -1
 * @param {Uint32Array} recordedRoots for each row
 */
export function rerooted(profile, section, draft, leaves, recordedRoots) {
  const contexts = new StackContexts(profile, section, draft);
  /** @type {Section["roots"]} */
  const roots = [];
  /** @type {number[]} for each new root, the recorded one */
  const models = [];
  const rootOf = recordedRoots.map((recorded, row) => {
    const [last, root] = [roots.length - 1, section.roots[recorded]];
    const goesOn = models[last] === recorded;
    if (goesOn && (leaves[row] < 0 || leaves[row] === leaves[row - 1])) return last;
    const context = leaves[row] < 0 ? root.context : contexts.of(root.context, leaves[row]);
    if (goesOn && context === roots[last].context) return last;
    models.push(recorded);
    return roots.push({ ...root, context }) - 1;
  });
  const columns = Object.entries(section.frames).map(([name, recorded]) => {
    const column = new Uint32Array(models.length + recorded.length);
    column.set(models.map((model) => recorded[model]));
    column.set(recorded, models.length);
    return [name, column];
  });
  const frames = { ...section.frames, ...Object.fromEntries(columns) };
  return {
    section: { ...section, roots, frames, contexts: contexts.cells.toCells() },
    rootOf,
    shift: roots.length,
  };
}

class StackContexts {
  /** @type {Map<string, number>} */
  #known = new Map();

  /**
   * @param {Profile} profile
   * @param {Section} section with the frames of the draft
   * @param {DraftTree} draft
   */
  constructor({ report: { strings } }, section, draft) {
    this.section = section;
    this.draft = draft;
    this.cells = new GrowingCells(section.contexts);
    // Values that no recorded row had need ranks too, so the keys are ranked anew, by name.
    const { parent, fullText, rank } = this.cells.columns;
    const names = [...new Set([...section.frames.keyFullText, ...fullText])].filter(Boolean);
    names.sort((one, other) => (strings[one] < strings[other] ? -1 : 1));
    this.ranks = new Map([...names, 0].map((name, at) => [name, at + 1]));
    const depths = [-1];
    for (let cell = 1; cell < parent.length; cell++) {
      depths[cell] = depths[parent[cell]] + 1;
      if (section.contexts.stackKeys[depths[cell]])
        rank[cell] = this.ranks.get(fullText[cell]) ?? 0;
    }
  }

  /**
   * The context that is like `recorded`, with the values that the stack of `leaf` gives.
   * @param {number} recorded
   * @param {number} leaf
   */
  of(recorded, leaf) {
    const frames = this.section.contexts.stackKeys.map((key) => {
      if (key === null) return UNCHANGED;
      return key.name === "caller" ? this.#callerOf(leaf) : this.#parentOf(leaf);
    });
    const key = `${recorded} ${frames}`;
    const found = this.#known.get(key) ?? this.#context(recorded, frames, frames.length - 1);
    this.#known.set(key, found);
    return found;
  }

  /**
   * @param {number} recorded
   * @param {number[]} frames for each key, the frame that gives its value
   * @param {number} depth the position of the key of `recorded`
   * @returns {number}
   */
  #context(recorded, frames, depth) {
    if (depth < 0) return 0;
    const { contexts, frames: all } = this.section;
    const above = this.#context(contexts.parent[recorded], frames, depth - 1);
    const frame = frames[depth];
    // Taking frames out gives no value to a row that had none, such as one without a stack.
    if (frame === UNCHANGED || contexts.fullText[recorded] === 0) {
      return this.cells.under(above, recorded);
    }
    const text = frame === NO_FRAME ? contexts.stackKeys[depth]?.none : all.keyText[frame];
    const fullText = frame === NO_FRAME ? 0 : all.keyFullText[frame];
    return this.cells.under(above, recorded, { text, fullText, rank: this.ranks.get(fullText) });
  }

  /**
   * The frames of a stack, from the innermost.
   * @param {number} leaf
   */
  *#stack(leaf) {
    const { frame, parent } = this.draft;
    for (let node = leaf; parent[node] >= 0; node = parent[node]) {
      if (!this.section.frames.offStack[frame[node]]) yield frame[node];
    }
  }

  /**
   * The caller of the function that has Self, as in hists-core's engine/labelling.rs.
   * @param {number} leaf
   */
  #callerOf(leaf) {
    const { functions, frames } = this.section;
    const sampled = frames.function[this.draft.frame[leaf]];
    let own = 0;
    for (const frame of this.#stack(leaf)) {
      const func = frames.function[frame];
      if (functions.kind[func] === KIND.gap) return UNCHANGED;
      const isInlined = functions.kind[func] === KIND.inlined;
      if (own === 0) own = func === sampled || !isInlined ? func : 0;
      else if (!isInlined || functions.symbol[func] !== functions.symbol[own]) return frame;
    }
    return NO_FRAME;
  }

  /**
   * With Children the outermost frame that matches, and without them the innermost.
   * @param {number} leaf
   */
  #parentOf(leaf) {
    const { functions, frames, hasChildren } = this.section;
    let found = NO_FRAME;
    for (const frame of this.#stack(leaf)) {
      if (functions.kind[frames.function[frame]] === KIND.gap) return UNCHANGED;
      if (frames.isParent[frame]) found = frame;
      if (found !== NO_FRAME && !hasChildren) break;
    }
    return found;
  }
}
