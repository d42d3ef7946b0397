// The frames that reshaped stacks need, and that no recorded stack has.

/** @import { Numbers } from "./numbers.js" */
/** @import { Section } from "./report.js" */

const FRAME_COLUMNS = /** @type {const} */ (["function", "site", "place", "offStack"]);
const CELL_COLUMNS = /** @type {const} */ (["parent", "marker", "text", "fullText", "rank"]);

/** A section's frames and places, with room for more. Those that it had keep their numbers. */
export class ReshapedFrames {
  /** @type {Map<string, number>} */
  #addedFrames = new Map();
  /** @type {Map<string, number> | null} by its parent and its rank, which stands for its value */
  #cells = null;

  /** @param {Section} section */
  constructor(section) {
    this.section = section;
    this.frames = growable(section.frames, FRAME_COLUMNS);
    this.places = growable(section.places, CELL_COLUMNS);
  }

  /**
   * Whether two frames differ at most in being off the stack.
   * @param {number} one
   * @param {number} other
   */
  areAlike(one, other) {
    const { function: func, site, place } = this.frames;
    return func[one] === func[other] && site[one] === site[other] && place[one] === place[other];
  }

  /**
   * A frame like `frame`, but for what is given.
   * @param {number} frame
   * @param {number} offStack
   * @param {number} place
   */
  variant(frame, offStack, place = this.frames.place[frame]) {
    const { frames } = this;
    if (frames.offStack[frame] === offStack && frames.place[frame] === place) return frame;
    const key = `${frame} ${offStack} ${place}`;
    let found = this.#addedFrames.get(key);
    if (found === undefined) {
      found = frames.function.push(frames.function[frame]) - 1;
      frames.site.push(frames.site[frame]);
      frames.place.push(place);
      frames.offStack.push(offStack);
      this.#addedFrames.set(key, found);
    }
    return found;
  }

  /**
   * A frame in the function of `holder`, at the line of the inlined frame `line`.
   * @param {number} holder
   * @param {number} line
   */
  joined(holder, line) {
    if (holder === line) return holder;
    const { isOfLine } = this.section.places;
    const [ofHolder, ofLine] = [holder, line].map((frame) => this.frames.place[frame] - 1);
    if (!isOfLine.includes(true) || ofHolder < 0 || ofLine < 0) return holder;
    /** @type {(depth: number, ofHolder: number, ofLine: number) => number} */
    const join = (depth, one, other) => {
      if (depth < 0) return 0;
      const parent = join(depth - 1, this.places.parent[one], this.places.parent[other]);
      return this.#cellUnder(parent, isOfLine[depth] ? other : one);
    };
    return this.variant(holder, 1, join(isOfLine.length - 1, ofHolder, ofLine) + 1);
  }

  /**
   * The cell under `parent` that has the value of `model`.
   * @param {number} parent
   * @param {number} model
   */
  #cellUnder(parent, model) {
    const { places } = this;
    this.#cells ??= new Map(places.parent.map((up, cell) => [`${up} ${places.rank[cell]}`, cell]));
    const key = `${parent} ${places.rank[model]}`;
    let found = this.#cells.get(key);
    if (found === undefined) {
      found = places.parent.length;
      for (const column of CELL_COLUMNS) places[column].push(places[column][model]);
      places.parent[found] = parent;
      this.#cells.set(key, found);
    }
    return found;
  }

  /** @returns {Section} the section with all frames and places so far */
  toSection() {
    const { section } = this;
    const frames = { ...section.frames, ...fixedColumns(this.frames) };
    return { ...section, frames, places: { ...section.places, ...fixedColumns(this.places) } };
  }
}

/**
 * @template {string} Name
 * @param {Record<NoInfer<Name>, Numbers>} table
 * @param {readonly Name[]} names
 */
function growable(table, names) {
  const columns = Object.fromEntries(names.map((name) => [name, Array.from(table[name])]));
  return /** @type {Record<Name, number[]>} */ (columns);
}

/** @param {Record<string, number[]>} table */
function fixedColumns(table) {
  const columns = Object.entries(table).map(([name, list]) => [name, Uint32Array.from(list)]);
  return Object.fromEntries(columns);
}
