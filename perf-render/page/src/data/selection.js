// The rows that the reader's filters leave. As on the command line, a range of time shrinks the
// totals, and the other filters leave them alone.

import { KIND } from "./codes.js";
import { restrict, runningSums } from "./stacks.js";

/** @import { Profile } from "./profile.js" */
/** @import { Sums } from "./stacks.js" */

/**
 * @typedef {object} Filters
 * @property {number[]} time the first slice and the one after the last, or nothing
 * @property {number[]} threads their ids
 * @property {string[]} focus names of functions or objects
 * @property {string[]} ignore
 * @property {string[]} hide
 */

/** @type {Filters} */
export const NO_FILTERS = { time: [], threads: [], focus: [], ignore: [], hide: [] };

/** @param {Filters} filters */
export function filtersAnything({ time, threads, focus, ignore, hide }) {
  return [time, threads, focus, ignore, hide].some((list) => list.length > 0);
}

export class Selection {
  /** @type {Map<string, Sums>} */
  #sums = new Map();

  /**
   * @param {Profile} profile
   * @param {Filters} filters
   */
  constructor(profile, filters) {
    const { frames, parts } = profile.section;
    this.profile = profile;
    this.isWhole = !filtersAnything(filters);
    /** For each frame, 1 if it is taken out of the stacks. */
    this.hidden = profile.framesNamed(filters.hide);
    /** @param {number} label @param {number} frame */
    const unlessHidden = (label, frame) =>
      this.hidden[frame] || frames.offStack[frame] ? 0 : label;
    /** For each frame, what flame graphs and call trees show it as, or 0. */
    this.barOf = frames.function.map(unlessHidden);
    this.callOf = frames.site.map(unlessHidden);
    this.hides = filters.hide;
    /** For each row, the frame that gets its Self. If all its frames are hidden, that is its root's. */
    this.ownFrame = filters.hide.length > 0 ? this.#ownFrames() : profile.stacks.leafFrame;
    /** For each row, 1 if it counts. */
    this.kept = this.#passingFrames(filters);
    const inTime = this.#applyTimeAndThreads(filters);
    this.period = runningSums(profile.section.rows.period, this.kept);
    const hasRange = filters.time.length > 0;
    /** What earlier filters took from a range of time is not known, so it cannot be counted. */
    this.isRelative = profile.section.relative || (profile.section.prefiltered && hasRange);
    /** For each part, the cost of which shares are given. */
    this.totals = parts.map(({ total }, part) => {
      if (this.isRelative && !this.isWhole) return this.periodOf(part).at(-1) ?? 0;
      return hasRange ? inTime[part] : total;
    });
  }

  /** @param {Filters} filters */
  #passingFrames({ focus, ignore, hide }) {
    const { stacks, section } = this.profile;
    /** @param {Uint8Array} frames */
    const rowsWith = (frames) => stacks.rowsWithin(stacks.outermost(frames));
    const kept =
      focus.length > 0
        ? rowsWith(this.profile.framesNamed(focus))
        : new Uint8Array(stacks.rowCount).fill(1);
    if (ignore.length > 0) {
      // A gap may hold what is to be ignored. Without such stacks, every share is a lower bound.
      const unwanted = this.profile.framesNamed(ignore).map((named, frame) => {
        return named || Number(section.functions.kind[section.frames.function[frame]] === KIND.gap);
      });
      const ignored = rowsWith(unwanted);
      for (let row = 0; row < kept.length; row++) kept[row] &= 1 - ignored[row];
    }
    if (hide.length > 0) {
      for (let row = 0; row < kept.length; row++) {
        if (this.ownFrame[row] < section.roots.length) kept[row] = 0;
      }
    }
    return kept;
  }

  /**
   * Returns each part's cost within the range of time.
   * @param {Filters} filters
   */
  #applyTimeAndThreads({ time, threads }) {
    const { stacks, section } = this.profile;
    const totals = section.parts.map(() => 0);
    if (time.length === 0 && threads.length === 0) return totals;
    const { kept } = this;
    const { period, thread } = section.rows;
    const [from, to] = time.length > 0 ? time : [0, 2 ** 30];
    const wanted = Uint8Array.from(section.threads, ({ id }) =>
      Number(threads.length === 0 || threads.includes(id)),
    );
    const { slice, roots, firstRow, end } = stacks;
    for (let root = 0; root < roots.length; root++) {
      let total = 0;
      for (let row = firstRow[roots[root]], stop = firstRow[end[roots[root]]]; row < stop; row++) {
        // Times are in no order here, so a branch would be mispredicted half of the time.
        const isInRange = ((from - 1 - slice[row]) & (slice[row] - to)) >>> 31;
        total += isInRange * period[row];
        kept[row] &= isInRange & wanted[thread[row]];
      }
      totals[section.roots[root].part] += total;
    }
    return totals;
  }

  /** The Self of a hidden frame goes to the nearest caller that is neither hidden nor inlined. */
  #ownFrames() {
    const { frame, parent, leafFrame, node: leaves } = this.profile.stacks;
    const { functions, frames } = this.profile.section;
    const passesOn = this.hidden.map(
      (hidden, at) => hidden || Number(functions.kind[frames.function[at]] === KIND.inlined),
    );
    const own = leafFrame.slice();
    for (let row = 0; row < own.length; row++) {
      if (this.hidden[own[row]] === 0) continue;
      let node = leaves[row];
      while (passesOn[frame[node]]) node = parent[node];
      own[row] = frame[node];
    }
    return own;
  }

  /** @param {number} part */
  periodOf(part) {
    return this.#within(`period ${part}`, this.period, (root) => root.part === part);
  }

  /** @param {number} part */
  samplesOf(part) {
    return this.#within(`samples ${part}`, this.samples(), (root) => root.part === part);
  }

  /** @param {number} state */
  periodIn(state) {
    const drawn = this.periodOf(this.profile.section.drawn);
    return this.#within(`state ${state}`, drawn, (root) => root.state === state);
  }

  samples() {
    const { rows } = this.profile.section;
    return this.#remembered("samples", () => runningSums(rows.samples, this.kept));
  }

  /**
   * @param {string} name
   * @param {Sums} sums
   * @param {Parameters<Profile["rootsWhere"]>[0]} test
   */
  #within(name, sums, test) {
    const { stacks } = this.profile;
    return this.#remembered(name, () => {
      const roots = this.profile.rootsWhere(test);
      return roots.length === stacks.roots.length ? sums : restrict(sums, stacks.rowsWithin(roots));
    });
  }

  /**
   * @param {string} name
   * @param {() => Sums} compute
   */
  #remembered(name, compute) {
    const sums = this.#sums.get(name) ?? compute();
    this.#sums.set(name, sums);
    return sums;
  }
}
