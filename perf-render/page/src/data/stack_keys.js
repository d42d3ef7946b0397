// The keys `caller` and `parent`, whose values come from a row's stack, and so change with it.
//
// A root stands for one context. Where neighbouring rows of a root get different contexts, each
// run of them gets a root of its own. The frames of roots come first, so all other frames move up.

import { KIND } from "./codes.js";
import { GrowingCells } from "./reshaped_frames.js";

/** @import { Profile } from "./profile.js" */
/** @import { Draft } from "./rebuild.js" */
/** @import { Section } from "./report.js" */
/** @import { ReshapedFrames } from "./reshaped_frames.js" */

/** In place of a frame: the key has no value, or keeps its value, as when a gap hides the frame. */
const NO_FRAME = -1;
const UNCHANGED = -2;

/** @param {Profile} profile */
export function hasStackKeys({ section }) {
  return section.contexts.stackKeys.some(Boolean);
}

/** The roots for the contexts that rows have once their stacks are reshaped. */
export class StackRoots {
  /** @type {Section["roots"]} */
  roots = [];
  /** @type {number[]} for each of them, the recorded one */
  #models = [];

  /**
   * @param {Profile} profile
   * @param {ReshapedFrames} frames
   * @param {Draft} draft
   */
  constructor(profile, frames, draft) {
    this.recorded = profile.section.roots;
    this.contexts = new StackContexts(profile, frames, draft);
  }

  /**
   * The position of the root for the next row.
   * @param {number} model the position of the row's recorded root
   * @param {number} leaf its slot in the draft, or -1 if it was dropped
   */
  rootFor(model, leaf) {
    const [last, root] = [this.roots.length - 1, this.recorded[model]];
    const context = leaf < 0 ? root.context : this.contexts.of(root.context, leaf);
    const isLast =
      this.#models[last] === model && (leaf < 0 || context === this.roots[last].context);
    if (isLast) return last;
    this.#models.push(model);
    return this.roots.push({ ...root, context }) - 1;
  }

  /**
   * `section` with these roots, whose frames stand before all that it had.
   * @param {Section} section
   * @returns {Section}
   */
  addTo(section) {
    const models = this.#models;
    const columns = Object.entries(section.frames).map(([name, recorded]) => {
      const column = new Uint32Array(models.length + recorded.length);
      column.set(models.map((model) => recorded[model]));
      column.set(recorded, models.length);
      return [name, column];
    });
    const frames = { ...section.frames, ...Object.fromEntries(columns) };
    return { ...section, roots: this.roots, frames, contexts: this.contexts.cells.toCells() };
  }
}

class StackContexts {
  /** @type {Map<string, number>} */
  #known = new Map();

  /**
   * @param {Profile} profile
   * @param {ReshapedFrames} frames
   * @param {Draft} draft
   */
  constructor({ report: { strings }, section }, frames, draft) {
    this.section = { ...section, frames: frames.columns };
    this.draft = draft;
    this.cells = new GrowingCells(section.contexts);
    // Values that no recorded row had need ranks too, so the keys are ranked anew, by name.
    const { parent, fullText, rank } = this.cells.table.columns;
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
