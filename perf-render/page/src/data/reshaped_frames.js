// The frames and cells that reshaped stacks need, and that no recorded stack has.

import { numbersUpTo } from "./numbers.js";

/** @import { Numbers } from "./numbers.js" */
/** @import { Cells, Frames, Section } from "./report.js" */

/** A section's frames and places, with room for more. Those that it had keep their numbers. */
export class ReshapedFrames {
  /** @type {Map<string, number>} */
  #added = new Map();
  /** @type {Map<number, number>} by a holder and an inlined frame */
  #joined = new Map();

  /** @param {Section} section */
  constructor(section) {
    this.section = section;
    this.columns = growable(section.frames);
    this.places = new GrowingCells(section.places);
    this.hasLines = section.places.isOfLine.includes(true) || section.lines !== null;
    /** What stands where a frame was taken out. It has no function and no place. */
    this.removed = this.columns.function.length;
    for (const column of Object.values(this.columns)) column.push(0);
    /** For each recorded frame, the same one off the stack or on it, or 0 until that is needed. */
    this.flipped = new Uint32Array(this.removed);
  }

  get count() {
    return this.columns.function.length;
  }

  /**
   * Whether two frames give Self to the same function, place and line.
   * @param {number} one
   * @param {number} other
   */
  areAlike(one, other) {
    const { site, place, line } = this.columns;
    return site[one] === site[other] && place[one] === place[other] && line[one] === line[other];
  }

  /**
   * A frame like `frame`, but on the stack or off it.
   * @param {number} frame
   * @param {number} offStack
   */
  variant(frame, offStack) {
    const { columns, flipped } = this;
    if (columns.offStack[frame] === offStack) return frame;
    if (frame >= flipped.length) return this.#changed(frame, { offStack });
    flipped[frame] ||= this.#changed(frame, { offStack });
    return flipped[frame];
  }

  /**
   * A frame in the function of `holder`, at the line of the inlined frame `inner`.
   * @param {number} holder
   * @param {number} inner
   */
  joined(holder, inner) {
    if (holder === inner || !this.hasLines) return holder;
    const key = holder * this.removed + inner;
    let found = this.#joined.get(key);
    if (found === undefined) {
      const { place, line } = this.columns;
      const [own, inners] = [place[holder] - 1, place[inner] - 1];
      const joined = own < 0 || inners < 0 ? own : this.#joinedPlace(own, inners);
      found = this.#changed(holder, { offStack: 1, place: joined + 1, line: line[inner] });
      this.#joined.set(key, found);
    }
    return found;
  }

  /**
   * @param {number} ofHolder
   * @param {number} ofInner
   * @returns {number}
   */
  #joinedPlace(ofHolder, ofInner, depth = this.section.places.isOfLine.length - 1) {
    if (depth < 0) return 0;
    const { parent } = this.places.columns;
    const above = this.#joinedPlace(parent[ofHolder], parent[ofInner], depth - 1);
    return this.places.under(above, this.section.places.isOfLine[depth] ? ofInner : ofHolder);
  }

  /**
   * @param {number} frame
   * @param {Partial<Record<keyof Frames, number>>} change
   */
  #changed(frame, change) {
    const key = `${frame} ${JSON.stringify(change)}`;
    const found = this.#added.get(key) ?? addCopy(this.columns, frame, change);
    this.#added.set(key, found);
    return found;
  }

  /** @returns {Section} the section with all frames and places so far */
  toSection() {
    const { section } = this;
    const frames = { ...section.frames, ...fixedColumns(this.columns) };
    return { ...section, frames, places: this.places.toCells() };
  }
}

/**
 * Contexts or places, with room for more.
 * @template {Cells} Table
 */
export class GrowingCells {
  /** @type {Map<string, number> | null} by its parent and its rank, which stands for its value */
  #known = null;
  /** @type {Columns<Cells> | null} */
  #columns = null;

  /** @param {Table} cells */
  constructor(cells) {
    this.cells = cells;
  }

  get columns() {
    this.#columns ??= growable(/** @type {Cells} */ (this.cells));
    return this.#columns;
  }

  /**
   * The cell under `parent` that has the value of `model`, but for `change`.
   * @param {number} parent
   * @param {number} model
   * @param {{ text?: number, fullText?: number, rank?: number }} change
   */
  under(parent, model, change = {}) {
    const { columns } = this;
    const { rank } = columns;
    this.#known ??= new Map(columns.parent.map((up, cell) => [`${up} ${rank[cell]}`, cell]));
    const key = `${parent} ${change.rank ?? rank[model]}`;
    const found = this.#known.get(key) ?? addCopy(columns, model, { ...change, parent });
    this.#known.set(key, found);
    return found;
  }

  /** @returns {Table} */
  toCells() {
    return { ...this.cells, ...fixedColumns(this.#columns ?? {}) };
  }
}

/**
 * The columns of numbers in a table, as arrays that can grow.
 * @template Table
 * @typedef {{ [Name in keyof Table as Table[Name] extends Numbers ? Name : never]: number[] }} Columns
 */

/**
 * @template {object} Table
 * @param {Table} table
 */
function growable(table) {
  const typed = Object.entries(table).filter(([, column]) => ArrayBuffer.isView(column));
  const columns = Object.fromEntries(typed.map(([name, column]) => [name, plainArray(column)]));
  return /** @type {Columns<Table>} */ (columns);
}

/**
 * `Array.from` takes ten times as long.
 * @param {Numbers} column
 */
function plainArray(column) {
  const list = [];
  for (let at = 0; at < column.length; at++) list.push(column[at]);
  return list;
}

/**
 * Adds an item like the one at `model`, but for `change`, and returns its position.
 * @param {Record<string, number[]>} columns
 * @param {number} model
 * @param {Record<string, number | undefined>} change
 */
function addCopy(columns, model, change) {
  let length = 0;
  for (const [name, column] of Object.entries(columns)) {
    length = column.push(change[name] ?? column[model]);
  }
  return length - 1;
}

/** @param {Record<string, number[]>} table */
function fixedColumns(table) {
  const columns = Object.entries(table).map(([name, list]) => {
    const largest = list.reduce((most, number) => Math.max(most, number), 0);
    const column = numbersUpTo(largest, list.length);
    column.set(list);
    return [name, column];
  });
  return Object.fromEntries(columns);
}
