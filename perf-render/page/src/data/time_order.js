// What a thread was doing at a given moment.
//
// A page has no single samples. Its rows hold the cost of a stack in a thread within one slice of
// time, usually a millisecond. The rows of a slice therefore share out a *span* of time, in
// proportion to their cost. For waits and calls, the span is the slice. A sample stands for the time
// since the sample before, so its span reaches back to that one, unless the thread had paused:
//
//   slices    | a |   |   | a |   |   | b |   |   |   |   |   |   |   |   | b |
//   spans  ...  a |     a     |     b     |        (paused)       |     b     |
//
// All times here are in slices from the timeline's start, and may have fractions.

/** @import { Profile } from "./profile.js" */

/** @typedef {{ row: number, from: number, to: number }} Turn a row's part of its span */

/**
 * In wall-clock time a thread always does something. But its running is placed by samples, which
 * overfills some slices and leaves a hole of up to this many beside them.
 */
const LONGEST_HOLE = 5;

/** @type {WeakMap<Profile, TimeOrder>} */
const timeOrders = new WeakMap();

export class TimeOrder {
  /** The slice that was last looked at. */
  #span = { first: -1, rows: /** @type {number[]} */ ([]), edges: /** @type {number[]} */ ([]) };

  /**
   * Reshaping keeps the rows in their order, so one of these serves for all filters.
   * @param {Profile} profile
   */
  static of({ original }) {
    const order = timeOrders.get(original) ?? new TimeOrder(original);
    timeOrders.set(original, order);
    return order;
  }

  /** @param {Profile} profile */
  constructor(profile) {
    const { section, stacks } = profile;
    this.profile = profile;
    const isDrawn = stacks.rowsWithin(profile.rootsWhere(({ part }) => part === section.drawn));
    const drawn = new Uint32Array(stacks.rowCount);
    let count = 0;
    for (let row = 0; row < isDrawn.length; row++) if (isDrawn[row]) drawn[count++] = row;
    const bySlice = countingSort(drawn.subarray(0, count), stacks.slice, section.time?.slices ?? 1);
    const { sorted, starts } = countingSort(
      bySlice.sorted,
      section.rows.thread,
      section.threads.length,
    );
    /** By thread, and then by time. */
    this.rows = sorted;
    /** Where each thread's rows start. One more item ends the last. */
    this.starts = starts;
    this.usualGap = this.#usualGap();
  }

  /** The slices from one sample of a busy thread to its next: the lower quartile of all gaps. */
  #usualGap() {
    const { slice } = this.profile.stacks;
    const counts = new Uint32Array(this.profile.section.time?.slices ?? 1);
    let left = 0;
    for (let thread = 0; thread + 1 < this.starts.length; thread++) {
      for (let at = this.starts[thread] + 1; at < this.starts[thread + 1]; at++) {
        const gap = slice[this.rows[at]] - slice[this.rows[at - 1]];
        counts[gap]++;
        left += Number(gap > 0) / 4;
      }
    }
    let gap = 1;
    for (; left > counts[gap]; gap++) left -= counts[gap];
    return gap;
  }

  /**
   * The turn that holds a moment, if the thread did anything then.
   * @param {number} thread a position among the section's threads
   * @param {number} moment
   * @returns {Turn | undefined}
   */
  at(thread, moment) {
    const first = this.#firstFrom(thread, Math.floor(moment));
    if (first === this.starts[thread + 1]) return undefined;
    if (first !== this.#span.first) this.#span = this.#spanAt(thread, first);
    const { rows, edges } = this.#span;
    const at = edges.findLastIndex((edge) => edge <= moment);
    return at in rows ? { row: rows[at], from: edges[at], to: edges[at + 1] } : undefined;
  }

  /**
   * Where a thread's rows from a slice on start in `rows`.
   * @param {number} thread
   * @param {number} wanted
   */
  #firstFrom(thread, wanted) {
    const { slice } = this.profile.stacks;
    let [low, high] = [this.starts[thread], this.starts[thread + 1]];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (slice[this.rows[middle]] < wanted) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * The thread's rows in the same slice as the one at a position in `rows`, if that is its own.
   * @param {number} thread
   * @param {number} at
   */
  #rowsBeside(thread, at) {
    if (at < this.starts[thread] || at >= this.starts[thread + 1]) return this.rows.subarray(0, 0);
    const slice = this.profile.stacks.slice[this.rows[at]];
    return this.rows.subarray(this.#firstFrom(thread, slice), this.#firstFrom(thread, slice + 1));
  }

  /**
   * The rows of a slice in their likely order, and the times at which their turns start and end.
   * @param {number} thread
   * @param {number} first where those rows start in `rows`
   */
  #spanAt(thread, first) {
    const { slice, node } = this.profile.stacks;
    const { period } = this.profile.section.rows;
    const own = this.#rowsBeside(thread, first);
    const before = this.#rowsBeside(thread, first - 1);
    const rows = inLikelyOrder(own, before, this.#rowsBeside(thread, first + own.length), node);
    const cost = rows.reduce((sum, row) => sum + period[row], 0);
    const end = slice[rows[0]] + 1;
    const gap = before.length > 0 ? slice[rows[0]] - slice[before[0]] : Number.POSITIVE_INFINITY;
    const length = this.#spanLength(cost, gap);
    const edges = [end - length];
    for (let at = 0, passed = 0; at < rows.length; at++) {
      passed += period[rows[at]];
      edges.push(end - length * (1 - passed / cost));
    }
    return { first, rows, edges };
  }

  /**
   * @param {number} cost that of the slice's rows
   * @param {number} gap the slices since the thread's last row
   */
  #spanLength(cost, gap) {
    const { name, hasIntervals, prefiltered, unit, time } = this.profile.section;
    const filled = cost / (time?.quantum ?? 1);
    if (name === "wall" && !prefiltered && gap <= LONGEST_HOLE) return gap;
    if (hasIntervals) return filled < 0.5 ? filled : 1;
    const usual = unit === "nanoseconds" ? Math.max(1, filled) : this.usualGap;
    return gap <= 2 * usual ? gap : usual;
  }
}

/**
 * The order within a slice is lost. Most likely, a stack that the slice before has too was first,
 * and one that the next slice has was last. The rows of each slice come in the order of their nodes.
 * @param {Uint32Array} rows
 * @param {Uint32Array} before
 * @param {Uint32Array} after
 * @param {Uint32Array} node by row
 */
function inLikelyOrder(rows, before, after, node) {
  /** @type {number[][]} the first rows, the middle ones and the last */
  const ranks = [[], [], []];
  for (let at = 0, earlier = 0, later = 0; at < rows.length; at++) {
    const own = node[rows[at]];
    while (earlier < before.length && node[before[earlier]] < own) earlier++;
    while (later < after.length && node[after[later]] < own) later++;
    const wasBefore = earlier < before.length && node[before[earlier]] === own;
    const isAfter = later < after.length && node[after[later]] === own;
    ranks[1 + Number(isAfter) - Number(wasBefore)].push(rows[at]);
  }
  return ranks[0].concat(ranks[1], ranks[2]);
}

/**
 * Sorts rows by a key, and keeps the order of equal ones.
 * @param {Uint32Array} rows
 * @param {ArrayLike<number>} keyOf by row
 * @param {number} keys how many there are
 */
function countingSort(rows, keyOf, keys) {
  const starts = new Uint32Array(keys + 1);
  for (let at = 0; at < rows.length; at++) starts[keyOf[rows[at]] + 1]++;
  for (let key = 0; key < keys; key++) starts[key + 1] += starts[key];
  const [next, sorted] = [starts.slice(), new Uint32Array(rows.length)];
  for (let at = 0; at < rows.length; at++) sorted[next[keyOf[rows[at]]]++] = rows[at];
  return { sorted, starts };
}
