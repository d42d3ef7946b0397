// The mean and the percentiles of the durations in an entry, as hists-core's engine/statistics.rs
// works them out. With Children, an entry's durations include those of its callees.

import { cellAbove } from "./profile.js";
import { forEachChildrenRange, placesAt } from "./tally.js";

/** @import { Entries, Entry } from "./entries.js" */
/** @import { Durations } from "./report.js" */

/**
 * @typedef {object} Histogram
 * @property {{ count: number, sum: number }[]} buckets those that are not empty, the shortest first
 * @property {number | null} longest
 */

/** @type {WeakMap<Durations, Uint32Array>} */
const firstBinsOfRows = new WeakMap();

export class Statistics {
  /** @type {Map<Entry, number[]>[]} by part, each entry's rows, as the ends of some ranges */
  #ranges;
  /** @type {Map<Entry, Histogram>[]} by part */
  #histograms;

  /**
   * @param {Entries} entries
   * @param {Durations} durations
   */
  constructor(entries, durations) {
    const { profile, selection } = entries;
    const { parts, roots, contexts, table } = profile.section;
    this.selection = selection;
    this.durations = durations;
    this.#ranges = parts.map(() => new Map());
    this.#histograms = parts.map(() => new Map());
    table.levels.forEach(({ contextKeys }, level) => {
      const up = table.levels[table.levels.length - 1].contextKeys - contextKeys;
      roots.forEach(({ part, context }, root) => {
        const [ranges, own] = [this.#ranges[part], cellAbove(contexts, context, up)];
        forEachChildrenRange(profile, placesAt(profile, level), root, (place, first, stop) => {
          const entry = entries.find(own, place, level);
          if (entry && !ranges.get(entry)?.push(first, stop)) ranges.set(entry, [first, stop]);
        });
      });
    });
  }

  /**
   * In nanoseconds, or null if the entry has no durations.
   * @param {Entry} entry
   * @param {number} part
   * @param {number | null} percentile null for the mean
   */
  of(entry, part, percentile) {
    const histogram = this.#histograms[part].get(entry) ?? this.#histogramOf(entry, part);
    this.#histograms[part].set(entry, histogram);
    const { buckets, longest } = histogram;
    if (buckets.length === 0) return null;
    const all = buckets.reduce((a, b) => ({ count: a.count + b.count, sum: a.sum + b.sum }));
    // In millionths, as 99.9 times 1000 is not whole in floating point.
    const rank = Math.ceil((all.count * Math.round((percentile ?? 0) * 1e4)) / 1e6);
    if (rank === all.count && longest !== null) return longest;
    let at = 0;
    for (let passed = buckets[0].count; passed < rank; passed += buckets[at].count) at++;
    const { count, sum } = percentile === null ? all : buckets[at];
    return Math.min(Math.floor((sum + Math.floor(count / 2)) / count), longest ?? Infinity);
  }

  /**
   * @param {Entry} entry
   * @param {number} part
   * @returns {Histogram}
   */
  #histogramOf(entry, part) {
    const { durations } = this;
    const { least, most, bucket, count, ongoing, sum, longest } = durations;
    const { kept, rowSamples, profile } = this.selection;
    const { samples } = profile.section.rows;
    const firstBin = firstBins(durations, kept.length);
    const [counts, sums] = [new Float64Array(least.length), new Float64Array(least.length)];
    let longestPlusOne = 0;
    const ranges = this.#ranges[part].get(entry) ?? [];
    for (let at = 0; at < ranges.length; at += 2) {
      for (let row = ranges[at]; row < ranges[at + 1]; row++) {
        if (!kept[row]) continue;
        const countsOngoing = rowSamples[row] > samples[row];
        for (let bin = firstBin[row]; bin < firstBin[row + 1]; bin++) {
          const calls = count[bin] + (countsOngoing ? ongoing[bin] : 0);
          counts[bucket[bin]] += calls;
          sums[bucket[bin]] += sum[bin];
          if (calls > 0) longestPlusOne = Math.max(longestPlusOne, longest[bin]);
        }
      }
    }
    const buckets = [];
    for (let at = 0; at < counts.length; at++) {
      // A range of time may have cut a call, so a sum is raised to what its bucket allows.
      const allowed = Math.min(Math.max(sums[at], counts[at] * least[at]), counts[at] * most[at]);
      if (counts[at] > 0) buckets.push({ count: counts[at], sum: allowed });
    }
    return { buckets, longest: longestPlusOne === 0 ? null : longestPlusOne - 1 };
  }
}

/**
 * Where each row's bins start. One more item ends the last.
 * @param {Durations} durations
 * @param {number} rowCount
 */
function firstBins(durations, rowCount) {
  const known = firstBinsOfRows.get(durations);
  if (known) return known;
  const { rowStep } = durations;
  const firsts = new Uint32Array(rowCount + 1);
  for (let bin = 0, row = 0; bin < rowStep.length; bin++) {
    row += rowStep[bin];
    firsts[row + 1]++;
  }
  for (let row = 0; row < rowCount; row++) firsts[row + 1] += firsts[row];
  firstBinsOfRows.set(durations, firsts);
  return firsts;
}
