// The rows that the reader's filters leave. As on the command line, a range of time shrinks the
// totals, and the other filters leave them alone.

import { KIND } from "./codes.js";
import { flagsWhere } from "./numbers.js";
import { slicesIn } from "./ranges.js";
import { reshapingKey } from "./reshape.js";
import { ONES, restrict, runningSums } from "./stacks.js";

/** @import { Numbers } from "./numbers.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Report } from "./report.js" */
/** @import { Sums } from "./stacks.js" */

/**
 * @typedef {object} Filters
 * @property {number[]} time ranges of slices, as ranges.js describes them
 * @property {number[]} threads their ids
 * @property {string[]} focus names of functions or objects, all of which a stack must have
 * @property {string[]} ignore
 * @property {string[]} hide
 * @property {string[]} rootAt
 * @property {string} only a regular expression for the frames to keep
 * @property {number} ownCode these two are 1 or 0
 * @property {number} foldRecursion
 */

/** @type {Filters} */
export const NO_FILTERS = {
  time: [],
  threads: [],
  focus: [],
  ignore: [],
  hide: [],
  rootAt: [],
  only: "",
  ownCode: 0,
  foldRecursion: 0,
};

/** The filters that are lists of names, each with its option. */
export const NAME_FILTERS = /** @type {const} */ ([
  ["focus", "focus"],
  ["ignore", "ignore"],
  ["hide", "hide"],
  ["rootAt", "root-at"],
]);

/**
 * The filters alone, without the rest of a state.
 * @param {Filters} state
 * @returns {Filters}
 */
export function filtersOf({
  time,
  threads,
  focus,
  ignore,
  hide,
  rootAt,
  only,
  ownCode,
  foldRecursion,
}) {
  return { time, threads, focus, ignore, hide, rootAt, only, ownCode, foldRecursion };
}

/** @param {Filters} filters */
export function filtersFrames(filters) {
  return filters.focus.length + filters.ignore.length > 0 || reshapingKey(filters) !== "";
}

/** @param {Filters} filters */
export function filtersAnything(filters) {
  return filters.time.length + filters.threads.length > 0 || filtersFrames(filters);
}

/**
 * Whether one command would apply the report's own filters and the reader's in the wrong order.
 * @param {Report} report
 * @param {Filters} filters
 */
export function takesTwoSteps({ reshapes, selectsByFrames }, filters) {
  return (reshapes && filtersFrames(filters)) || (selectsByFrames && reshapingKey(filters) !== "");
}

/**
 * Whether a row must have certain frames to pass.
 * @param {Filters} filters
 */
function asksForFrames({ focus, rootAt, only }) {
  return focus.length + rootAt.length > 0 || only !== "";
}

/** @type {WeakMap<Numbers, Sums>} by the column of periods */
const sumsOfAllRows = new WeakMap();

export class Selection {
  /** @type {Map<string, Sums>} */
  #sums = new Map();
  /** @type {Uint8Array} for each row, 1 if it counts */
  kept;
  /** @type {Numbers} for each row, how many samples it counts as */
  rowSamples;

  /**
   * @param {Profile} profile with the stacks that `filters` reshape it to
   * @param {Filters} filters
   * @param {Selection} [wider] that for the same filters on functions, at all times and threads
   */
  constructor(profile, filters, wider) {
    const { parts, rows, time } = profile.section;
    this.profile = profile;
    this.isWhole = !filtersAnything(filters);
    this.kept = wider ? wider.kept.slice() : this.#passingFrames(filters);
    const inTime = this.#applyTime(filters.time);
    const beforeThreads = this.#partsWithRows(filters);
    if (filters.threads.length > 0) {
      const { threads } = profile.section;
      const isWanted = (/** @type {number} */ at) => filters.threads.includes(threads[at].id);
      keepWanted(this.kept, rows.thread, flagsWhere(threads.length, isWanted));
    }
    /**
     * The parts that the table has columns for. The command line leaves out an event of a group
     * that has no rows left. The rows of other threads count as left, until a second step asks
     * them for frames that they no longer have.
     */
    this.parts =
      takesTwoSteps(profile.report, filters) && asksForFrames(filters)
        ? this.#partsWithRows(filters)
        : beforeThreads;
    const hasRange = filters.time.length > 0;
    this.hasRange = hasRange;
    this.rowSamples = hasRange ? samplesWithin(profile, filters.time) : rows.samples;
    /** A script may have taken rows away, and what they cost in a range of time is not known. */
    const lacksRows = profile.section.prefiltered && !time?.dropped;
    this.isRelative = profile.section.relative || (lacksRows && hasRange);
    /** For each part, the cost of which shares are given. */
    this.totals = parts.map(({ total }, part) => {
      if (this.isRelative && !this.isWhole) return this.selectedCost(part, profile.nameSetsTotal);
      return hasRange ? inTime[part] : total;
    });
  }

  /**
   * The cost that is in some entry. The report's own filters may have rejected single frames.
   * @param {number} part
   * @param {boolean} byName whether the entry must also pass the report's name filter
   */
  selectedCost(part, byName) {
    const { profile } = this;
    const { stacks, section } = profile;
    const { place } = section.frames;
    const isSelected = flagsWhere(
      place.length,
      (frame) => place[frame] > 0 && (!byName || profile.hasName(place[frame] - 1)),
    );
    const rows = new Uint8Array(stacks.rowCount).fill(1);
    if (section.hasChildren) rows.set(stacks.rowsWith(isSelected));
    else keepWanted(rows, stacks.leafFrame, isSelected);
    return restrict(this.periodOf(part), rows).at(-1) ?? 0;
  }

  /** @param {Filters} filters */
  #partsWithRows(filters) {
    const { profile, kept } = this;
    const { report, section, stacks } = profile;
    const parts = [...section.parts.keys()];
    if (this.isWhole || profile.isDiff || parts.length === 1) return parts;
    // The rows that the report's own `--comms` and its like reject count too.
    const hasRejected =
      !asksForFrames(filters) &&
      (takesTwoSteps(report, filters) || !(report.selectsByFrames || report.reshapes));
    const chosen = slicesIn(filters.time, section.time?.slices ?? 1);
    /** @param {number} top */
    const hasRows = (top) =>
      kept.subarray(stacks.firstRow[top], stacks.firstRow[stacks.end[top]]).includes(1);
    return parts.filter(
      (part) =>
        profile.rootsWhere((root) => root.part === part).some(hasRows) ||
        (hasRejected && section.time?.dropped?.[part].some((cost, at) => cost * chosen[at] > 0)),
    );
  }

  /**
   * Focus and ignore see all frames, also those that other filters take out.
   * @param {Filters} filters
   */
  #passingFrames({ focus, ignore }) {
    const { original, fate } = this.profile;
    const { stacks, section } = original;
    const kept = new Uint8Array(stacks.rowCount).fill(1);
    for (const name of focus) {
      keepWanted(kept, stacks.rowsWith(original.framesNamed([name])), ONES);
    }
    if (ignore.length > 0) {
      // A gap may hold what is to be ignored. Without such stacks, every share is a lower bound.
      const [named, { kind }] = [original.framesNamed(ignore), section.functions];
      const func = section.frames.function;
      const unwanted = flagsWhere(func.length, (at) => named[at] || kind[func[at]] === KIND.gap);
      keepWanted(kept, stacks.rowsWith(unwanted), Uint8Array.of(1, 0));
    }
    if (fate) keepWanted(kept, fate, Uint8Array.of(0, 1, 1));
    return kept;
  }

  /**
   * Returns each part's cost within the range of time.
   * @param {number[]} time
   */
  #applyTime(time) {
    const { stacks, section } = this.profile;
    const totals = section.parts.map(() => 0);
    const { kept } = this;
    const { period } = section.rows;
    if (time.length === 0) return totals;
    const chosen = slicesIn(time, section.time?.slices ?? 1);
    const { slice, roots, firstRow, end } = stacks;
    for (let root = 0; root < roots.length; root++) {
      const [first, stop] = [firstRow[roots[root]], firstRow[end[roots[root]]]];
      totals[section.roots[root].part] += keepSlices(kept, slice, period, first, stop, chosen);
    }
    section.time?.dropped?.forEach((costs, part) => {
      for (let at = 0; at < costs.length; at++) totals[part] += chosen[at] * costs[at];
    });
    return totals;
  }

  get period() {
    const { rows } = this.profile.section;
    return this.#remembered("period", () => {
      // Reshaping often keeps every row, and the sums of all rows need only be made once.
      if (this.kept.includes(0)) return runningSums(rows.period, this.kept);
      const sums = sumsOfAllRows.get(rows.period) ?? runningSums(rows.period, this.kept);
      sumsOfAllRows.set(rows.period, sums);
      return sums;
    });
  }

  /** @param {number} part */
  periodOf(part) {
    return this.#within(`period ${part}`, this.period, (root) => root.part === part);
  }

  /** @param {number} part */
  samplesOf(part) {
    return this.#within(`samples ${part}`, this.samples, (root) => root.part === part);
  }

  /** @param {number} state */
  periodIn(state) {
    const drawn = this.periodOf(this.profile.section.drawn);
    return this.#within(`state ${state}`, drawn, (root) => root.state === state);
  }

  get samples() {
    return this.#remembered("samples", () => runningSums(this.rowSamples, this.kept));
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

/**
 * Each row's samples at the chosen times. A wait or a call is a sample in its first slice only, so
 * one that began at another time is added to the first chosen slice in which it goes on.
 * @param {Profile} profile
 * @param {number[]} time
 */
function samplesWithin({ section, stacks, original }, time) {
  const { samples, ongoing, thread } = section.rows;
  if (!ongoing) return samples;
  const chosen = slicesIn(time, section.time?.slices ?? 1);
  const { node } = original.stacks;
  // The rows of one recorded stack are in time order. For each thread, this is the stack whose
  // latest wait or call has been counted, in this slice and in the slices before it.
  const [counted, countedBefore] = [0, 1].map(() =>
    new Int32Array(section.threads.length).fill(-1),
  );
  const lastSlice = new Int32Array(section.threads.length);
  return Float64Array.from(samples, (own, row) => {
    const [at, slice] = [thread[row], stacks.slice[row]];
    if (lastSlice[at] !== slice) [lastSlice[at], countedBefore[at]] = [slice, counted[at]];
    if (chosen[slice]) counted[at] = node[row];
    else if (own > 0) counted[at] = -1;
    return countedBefore[at] === node[row] ? own : own + ongoing[row];
  });
}

/**
 * Keeps only the rows whose value is wanted.
 * @param {Uint8Array} kept
 * @param {ArrayLike<number>} values for each row
 * @param {Uint8Array} wanted for each value, 1 or 0
 */
export function keepWanted(kept, values, wanted) {
  for (let row = 0; row < kept.length; row++) kept[row] &= wanted[values[row]];
}

/**
 * Of the rows from `first` to before `stop`, keeps only those in the chosen slices. Returns the
 * cost in those slices, kept or not.
 * @param {Uint8Array} kept
 * @param {Uint32Array} slice
 * @param {Numbers} period
 * @param {number} first
 * @param {number} stop
 * @param {Uint8Array} chosen for each slice, 1 or 0
 */
function keepSlices(kept, slice, period, first, stop, chosen) {
  let total = 0;
  for (let row = first; row < stop; row++) {
    // Times are in no order here, so a branch would be mispredicted half of the time.
    total += chosen[slice[row]] * period[row];
    kept[row] &= chosen[slice[row]];
  }
  return total;
}
