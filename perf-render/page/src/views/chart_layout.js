// Where the bars of the flame chart go. Each thread has a band of rows, with time running across.
//
// The chart looks at what a thread did at evenly spaced moments, one for every two pixels, and
// joins the neighbours that have the same function at a depth. So its cost depends on the size of
// the window, and not on that of the recording.

import { Callers, Walk } from "../data/branches.js";
import { costsBy } from "../data/stacks.js";
import { TimeOrder } from "../data/time_order.js";
import { Bar, DEEPEST_BAR } from "./flame_layout.js";

/** @import { Selection } from "../data/selection.js" */
/** @import { Turn } from "../data/time_order.js" */

/**
 * @typedef {object} Stretch a time in which a thread is seen in one row
 * @property {Turn} turn
 * @property {number} from in slices
 * @property {number} to
 * @property {number[]} functions its stack, outermost first
 * @property {boolean} isGlimpse whether it is just one of many brief rows around its moment
 */

const PIXELS_PER_MOMENT = 2;
/** Samples come unevenly, so a gap between them is drawn only if it has more moments than this. */
const BRIDGED_MOMENTS = 3;
/** The most threads that are drawn. */
const CHARTED_THREADS = 24;

export class ChartLayout {
  /** @type {Bar[]} thread by thread, and then row by row */
  bars = [];
  /** @type {Bar[]} the bars that name the threads */
  #tops = [];
  /** Whether any frames are too brief for a bar. */
  hasNarrower = false;
  rows = 0;

  /**
   * @param {Selection} selection
   * @param {number[]} range the first slice, and the one after the last
   * @param {number} width in pixels
   */
  constructor(selection, [from, to], width) {
    const { profile } = selection;
    const { section, barOf } = profile;
    const weights = selection.periodOf(section.drawn);
    this.selection = selection;
    this.walk = new Walk(profile, barOf, weights);
    this.order = TimeOrder.of(profile);
    this.from = from;
    this.width = width;
    /** The pixels in a slice. */
    this.scale = width / (to - from);
    const costs = costsBy(section.rows.thread, section.threads.length, weights);
    const busy = section.threads.map((_, at) => at).filter((at) => costs[at] > 0);
    /** How many threads have any cost here. */
    this.threadCount = busy.length;
    /** The costliest of them, by id, which is mostly the order in which they started. */
    this.threads = busy
      .sort((one, other) => costs[other] - costs[one])
      .slice(0, CHARTED_THREADS)
      .sort((one, other) => section.threads[one].id - section.threads[other].id);
    this.zoomed = this.#placeThread();
  }

  get isDone() {
    return this.#tops.length >= this.threads.length;
  }

  /**
   * Places more threads, until `rows` rows are complete or the time is up.
   * @param {number} milliseconds
   * @param {number} rows
   */
  extend(milliseconds, rows) {
    const deadline = performance.now() + milliseconds;
    while (!this.isDone && this.rows < rows && performance.now() < deadline) this.#placeThread();
  }

  /**
   * @param {number} x
   * @param {number} depth
   */
  barAt(x, depth) {
    return this.#tops.findLast((top) => top.depth <= depth)?.descendantAt(x, depth);
  }

  /**
   * The time of a bar, in slices.
   * @param {Bar} bar
   */
  timeOf({ x, width }) {
    return [x, x + width].map((edge) => this.from + edge / this.scale);
  }

  /** Places the next thread, and returns the bar that names it. */
  #placeThread() {
    const at = this.threads[this.#tops.length];
    const thread = this.selection.profile.section.threads[at];
    const stretches = thread ? this.#stretches(at) : [];
    const top = Object.assign(new Bar(null, null, 0), {
      label: thread?.id >= 0 ? `${thread.name} ${thread.id}` : "All threads",
      depth: this.rows + Number(this.rows > 0),
      width: this.width,
    });
    this.#tops.push(top);
    const pending = [{ parent: top, stretches }];
    for (const { parent, stretches } of pending) {
      this.bars.push(parent);
      this.rows = parent.depth + 1;
      const depth = parent.depth - top.depth;
      if (depth >= DEEPEST_BAR) continue;
      for (const { func, run } of runsAt(stretches, depth)) {
        const rows = run.map(({ turn }) => turn.row).sort((one, other) => one - other);
        const branch = func === 0 ? null : Callers.ofRows(this.walk, func, rows);
        const bar = new Bar(branch, parent, branch?.weight ?? 0);
        bar.x = (run[0].from - this.from) * this.scale;
        bar.width = (run[run.length - 1].to - run[0].from) * this.scale;
        this.hasNarrower ||= !branch;
        pending.push({ parent: bar, stretches: branch ? run : [] });
      }
    }
    return top;
  }

  /** @param {number} thread */
  #stretches(thread) {
    const moments = Math.max(1, Math.floor(this.width / PIXELS_PER_MOMENT));
    const step = this.width / this.scale / moments;
    const end = this.from + moments * step;
    /** @type {Stretch[]} */
    const stretches = [];
    const bridged = this.selection.profile.section.hasIntervals ? 0 : BRIDGED_MOMENTS;
    // The stretch that the next one may follow without a gap.
    let last = /** @type {Stretch | null} */ (null);
    for (let at = 0; at < moments; at++) {
      const moment = this.from + (at + 0.5) * step;
      const turn = this.order.at(thread, moment);
      if (!turn) {
        if (last && moment - last.to > bridged * step) last = null;
      } else if (!this.selection.kept[turn.row]) {
        last = null;
      } else if (turn.from !== last?.turn.from) {
        const isGlimpse = turn.to - turn.from < step;
        let from = isGlimpse ? moment - step / 2 : Math.max(turn.from, this.from);
        const to = isGlimpse ? moment + step / 2 : Math.min(turn.to, end);
        // What lies between two moments is not seen, so their stretches meet halfway.
        if (last) from = last.to = (last.to + from) / 2;
        last = { turn, from, to, functions: this.#functionsOf(turn.row), isGlimpse };
        stretches.push(last);
      }
    }
    return evenOut(stretches);
  }

  /** @param {number} row */
  #functionsOf(row) {
    const { stacks, labelOf } = this.walk;
    const functions = [];
    // The root is the thread's name, which the band has already.
    for (let node = stacks.node[row]; stacks.parent[node] >= 0; node = stacks.parent[node]) {
      if (labelOf[stacks.frame[node]] !== 0) functions.push(labelOf[stacks.frame[node]]);
    }
    return functions.reverse();
  }
}

/**
 * A stray stack, such as one that was cut short, would split every bar that it is glimpsed in. So a
 * glimpse gets the frames on which its two neighbours agree, if it lacks any of those.
 * @param {Stretch[]} stretches
 */
function evenOut(stretches) {
  /** @type {(one: Stretch, other: Stretch) => number} */
  const sharedDepth = ({ functions }, other) => {
    const depth = functions.findIndex((func, at) => func !== other.functions[at]);
    return depth < 0 ? functions.length : depth;
  };
  for (let at = 1; at + 1 < stretches.length; at++) {
    const [before, own, after] = stretches.slice(at - 1, at + 2);
    if (!own.isGlimpse || before.to !== own.from || own.to !== after.from) continue;
    const depth = sharedDepth(before, after);
    if (depth > sharedDepth(before, own)) own.functions = before.functions.slice(0, depth);
  }
  return stretches;
}

/**
 * The runs of neighbouring stretches that have one function at a depth. A function that is seen in
 * a single glimpse may be chance, so such ones are joined in runs of function 0.
 * @param {Stretch[]} stretches
 * @param {number} depth
 */
function runsAt(stretches, depth) {
  /** @type {(one: Stretch | undefined, next: Stretch | undefined) => boolean} */
  const goesOn = (one, next) =>
    one?.to === next?.from && one?.functions[depth] === next?.functions[depth];
  /** @type {{ func: number, run: Stretch[] }[]} */
  const runs = [];
  stretches.forEach((stretch, at) => {
    if (depth >= stretch.functions.length) return;
    const isAlone = !goesOn(stretches[at - 1], stretch) && !goesOn(stretch, stretches[at + 1]);
    const func = isAlone && stretch.isGlimpse ? 0 : stretch.functions[depth];
    const last = runs.at(-1);
    if (last?.func === func && last.run.at(-1)?.to === stretch.from) last.run.push(stretch);
    else runs.push({ func, run: [stretch] });
  });
  return runs;
}
