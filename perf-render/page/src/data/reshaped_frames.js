// The frames and cells that reshaped stacks need, and that no recorded stack has.

import { grown } from "./numbers.js";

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
    this.table = new GrowingTable(section.frames);
    this.columns = this.table.columns;
    this.places = new GrowingCells(section.places);
    this.hasLines = section.places.isOfLine.includes(true) || section.lines !== null;
    /** What stands where a frame was taken out. It has no function and no place. */
    this.removed = this.table.add(() => 0);
    /** For each recorded frame, the same one off the stack or on it, or 0 until that is needed. */
    this.flipped = new Uint32Array(this.removed);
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
    const { parent } = this.places.table.columns;
    const above = this.#joinedPlace(parent[ofHolder], parent[ofInner], depth - 1);
    return this.places.under(above, this.section.places.isOfLine[depth] ? ofInner : ofHolder);
  }

  /**
   * @param {number} frame
   * @param {Partial<Record<keyof Frames, number>>} change
   */
  #changed(frame, change) {
    const key = `${frame} ${JSON.stringify(change)}`;
    const found = this.#added.get(key) ?? this.table.addCopy(frame, change);
    this.#added.set(key, found);
    return found;
  }

  /**
   * The section with all frames and places so far.
   * @param {Uint8Array} [passes] for each recorded frame, 0 if it is to be as blank as `removed`
   * @returns {Section}
   */
  toSection(passes) {
    const columns = this.table.toColumns();
    for (let at = passes?.indexOf(0) ?? -1; at >= 0; at = passes?.indexOf(0, at + 1) ?? -1) {
      for (const name in columns) columns[name][at] = 0;
    }
    const { section } = this;
    return { ...section, frames: { ...section.frames, ...columns }, places: this.places.toCells() };
  }
}

/**
 * Contexts or places, with room for more.
 * @template {Cells} Table
 */
export class GrowingCells {
  /** @type {Map<string, number> | null} by its parent and its rank, which stands for its value */
  #known = null;
  /** @type {GrowingTable<Cells> | null} */
  #table = null;

  /** @param {Table} cells */
  constructor(cells) {
    this.cells = cells;
  }

  get table() {
    this.#table ??= new GrowingTable(/** @type {Cells} */ (this.cells));
    return this.#table;
  }

  /**
   * The cell under `parent` that has the value of `model`, but for `change`.
   * @param {number} parent
   * @param {number} model
   * @param {{ text?: number, fullText?: number, rank?: number }} change
   */
  under(parent, model, change = {}) {
    const { table } = this;
    const { rank, parent: parents } = table.columns;
    this.#known ??= new Map(
      Array.from({ length: table.count }, (_, at) => [`${parents[at]} ${rank[at]}`, at]),
    );
    const key = `${parent} ${change.rank ?? rank[model]}`;
    const found = this.#known.get(key) ?? table.addCopy(model, { ...change, parent });
    this.#known.set(key, found);
    return found;
  }

  /** @returns {Table} */
  toCells() {
    return { ...this.cells, ...this.#table?.toColumns() };
  }
}

/**
 * The columns of numbers in a table.
 * @template Table
 * @typedef {{ [Name in keyof Table as Table[Name] extends Numbers ? Name : never]: Uint32Array }} Columns
 */

/**
 * A copy of those columns, to which items can be added. Adding may replace each column's array.
 * @template {object} Table
 */
class GrowingTable {
  /** @type {Record<string, Uint32Array>} */
  #columns = {};
  count = 0;

  /** @param {Table} table */
  constructor(table) {
    for (const [name, column] of Object.entries(table)) {
      if (!ArrayBuffer.isView(column)) continue;
      this.#columns[name] = new Uint32Array(/** @type {Numbers} */ (column));
      this.count = this.#columns[name].length;
    }
    this.columns = /** @type {Columns<Table>} */ (this.#columns);
  }

  /**
   * Adds an item, and returns its position.
   * @param {(name: string) => number} valueIn
   */
  add(valueIn) {
    const columns = this.#columns;
    for (const name in columns) {
      if (this.count === columns[name].length)
        columns[name] = grown(columns[name], 2 * this.count + 1);
      columns[name][this.count] = valueIn(name);
    }
    return this.count++;
  }

  /**
   * Adds an item like the one at `model`, but for `change`.
   * @param {number} model
   * @param {Record<string, number | undefined>} change
   */
  addCopy(model, change) {
    return this.add((name) => change[name] ?? this.#columns[name][model]);
  }

  /** Copies of the columns, without their spare room. */
  toColumns() {
    const copies = Object.entries(this.#columns).map(([name, it]) => [
      name,
      it.slice(0, this.count),
    ]);
    return /** @type {Record<string, Uint32Array>} */ (Object.fromEntries(copies));
  }
}
