// Cost over time, for the timeline and the heat map.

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

    const columnOf = Uint32Array.from({ length: slices }, (_, slice) =>
      Math.floor(slice / this.slicesInColumn),
    );
    section.roots.forEach(({ part, state }, root) => {
      if (part === section.drawn) this.#addRows(stacks.roots[root], state ?? 0, columnOf);
    });
    this.tracks.forEach((track, thread) => {
      track?.forEach((cost, at) => {
        this.all[at] += cost;
        this.ofThread[thread] += cost;
      });
    });
  }

  /**
   * Adds the rows under a root to their threads' tracks.
   * @param {number} top
   * @param {number} layer
   * @param {Uint32Array} columnOf by slice
   */
  #addRows(top, layer, columnOf) {
    const { firstRow, end, slice } = this.profile.stacks;
    const { thread, period } = this.profile.section.rows;
    const { kept, tracks, layers } = this;
    for (let row = firstRow[top], stop = firstRow[end[top]]; row < stop; row++) {
      if (kept[row] === 0) continue;
      const own = thread[row];
      tracks[own] ??= new Float64Array(this.all.length);
      tracks[own][columnOf[slice[row]] * layers + layer] += period[row];
    }
  }

  /**
   * The cost of each slice. Where there are states, it is the time spent running.
   * @param {number[]} threads the ids of those that count, or nothing for all
   */
  bySlice(threads) {
    const { stacks, section } = this.profile;
    const { thread, period } = section.rows;
    const wanted = section.threads.map(({ id }) => threads.length === 0 || threads.includes(id));
    const roots = this.profile.rootsWhere(({ part, state }) => part === section.drawn && !state);
    const costs = new Float64Array(section.time?.slices ?? 1);
    const counts = stacks.rowsWithin(roots);
    for (let row = 0; row < counts.length; row++) {
      if (counts[row] && this.kept[row] && wanted[thread[row]])
        costs[stacks.slice[row]] += period[row];
    }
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
