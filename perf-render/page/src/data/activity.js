// Cost over time, for the timeline and the heat map.

import { flagsWhere } from "./numbers.js";
import { keepWanted } from "./selection.js";
import { ONES } from "./stacks.js";

/** @import { Numbers } from "./numbers.js" */
/** @import { Selection } from "./selection.js" */

/** The most columns that a track has. */
const TRACK_COLUMNS = 500;

export class Activity {
  /** @param {Selection} selection */
  constructor({ profile, kept }) {
    this.profile = profile;
    this.kept = kept;
    const { stacks, section, report } = profile;
    const slices = section.time?.slices ?? 1;
    this.slicesInColumn = Math.ceil(slices / TRACK_COLUMNS);
    this.columns = Math.ceil(slices / this.slicesInColumn);
    /** A track has a layer for each state, or else just one. */
    this.layers = profile.hasStates ? report.palette.states.length : 1;
    /** For each column and layer, the cost. */
    this.all = new Float64Array(this.columns * this.layers);
    /** @type {(Float64Array | undefined)[]} the same for each thread that has any */
    this.tracks = section.threads.map(() => undefined);
    this.ofThread = new Float64Array(section.threads.length);

    const columnOf = new Uint32Array(slices);
    for (let at = 0; at < slices; at++) columnOf[at] = at / this.slicesInColumn;
    const { firstRow, end, roots, slice } = stacks;
    const { thread, period } = section.rows;
    const { tracks, layers, all } = this;
    section.roots.forEach(({ part, state }, root) => {
      if (part !== section.drawn) return;
      const [first, stop] = [firstRow[roots[root]], firstRow[end[roots[root]]]];
      const rows = { first, stop, kept, thread, slice, period };
      addToTracks(rows, tracks, all.length, columnOf, layers, state ?? 0);
    });
    tracks.forEach((track, own) => {
      for (let at = 0; track && at < track.length; at++) {
        all[at] += track[at];
        this.ofThread[own] += track[at];
      }
    });
  }

  /**
   * The cost of each slice. Where there are states, it is the time spent running.
   * @param {number[]} threads the ids of those that count, or nothing for all
   */
  bySlice(threads) {
    const { stacks, section } = this.profile;
    const { thread, period } = section.rows;
    const isWanted = (/** @type {number} */ at) => threads.includes(section.threads[at].id);
    const roots = this.profile.rootsWhere(({ part, state }) => part === section.drawn && !state);
    const costs = new Float64Array(section.time?.slices ?? 1);
    const counts = stacks.rowsWithin(roots);
    keepWanted(counts, this.kept, ONES);
    if (threads.length > 0)
      keepWanted(counts, thread, flagsWhere(section.threads.length, isWanted));
    const { slice } = stacks;
    for (let row = 0; row < counts.length; row++) costs[slice[row]] += counts[row] * period[row];
    return costs;
  }

  /**
   * The cost of a track's tallest column.
   * @param {Float64Array} track
   */
  peak(track) {
    let peak = 0;
    for (let first = 0; first < track.length; first += this.layers) {
      let sum = 0;
      for (let layer = 0; layer < this.layers; layer++) sum += track[first + layer];
      peak = Math.max(peak, sum);
    }
    return peak;
  }
}

/**
 * Adds the kept ones of some rows to one layer of their threads' tracks.
 * @param {{ first: number, stop: number, kept: Uint8Array, thread: Numbers, slice: Uint32Array, period: Numbers }} rows
 * @param {Activity["tracks"]} tracks
 * @param {number} length that of a track
 * @param {Uint32Array} columnOf by slice
 * @param {number} layers
 * @param {number} layer
 */
function addToTracks(
  { first, stop, kept, thread, slice, period },
  tracks,
  length,
  columnOf,
  layers,
  layer,
) {
  for (let row = first; row < stop; row++) {
    if (kept[row] === 0) continue;
    const own = thread[row];
    tracks[own] ??= new Float64Array(length);
    tracks[own][columnOf[slice[row]] * layers + layer] += period[row];
  }
}
