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
    const { thread, period } = section.rows;
    const slices = section.time?.slices ?? 1;
    this.slicesInColumn = Math.ceil(slices / TRACK_COLUMNS);
    this.columns = Math.ceil(slices / this.slicesInColumn);
    /** A track has a layer for each state, or else just one. */
    this.layers = profile.hasStates ? report.palette.states.length : 1;
    /** For each column and layer, the cost. */
    this.all = new Float64Array(this.columns * this.layers);
    /** @type {(Float32Array | undefined)[]} the same for each thread that has any */
    this.tracks = section.threads.map(() => undefined);
    this.ofThread = new Float64Array(section.threads.length);

    section.roots.forEach(({ part, state }, root) => {
      if (part !== section.drawn) return;
      const [node, layer] = [stacks.roots[root], state ?? 0];
      const stop = stacks.firstRow[stacks.end[node]];
      for (let row = stacks.firstRow[node]; row < stop; row++) {
        if (kept[row] === 0) continue;
        const at = Math.floor(stacks.slice[row] / this.slicesInColumn) * this.layers + layer;
        const track = this.tracks[thread[row]] ?? new Float32Array(this.all.length);
        this.tracks[thread[row]] = track;
        track[at] += period[row];
        this.all[at] += period[row];
        this.ofThread[thread[row]] += period[row];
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
   * @param {Float32Array | Float64Array} track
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
