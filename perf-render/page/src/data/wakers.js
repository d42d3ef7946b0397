// From a wait to its cause: who ended the waits of what is chosen, and when those waits were.

/** @import { Subject } from "./subject.js" */

/** The positions of `sleeping` and `blocked` among the palette's states. Only those have wakers. */
const ASLEEP = [2, 3];
/** More ranges than this would make a command too long for a shell. */
const MOST_RANGES = 2000;

/**
 * Visits each row of the subject that is selected, and that is a sleep.
 * @param {Subject} subject
 * @param {(row: number) => void} visit
 */
function forEachSleep({ selection, nodes }, visit) {
  const { profile, kept } = selection;
  const { stacks, section } = profile;
  const isSleep = stacks.rowsWithin(
    profile.rootsWhere(({ part, state }) => part === section.drawn && ASLEEP.includes(state ?? 0)),
  );
  for (const node of nodes) {
    for (let row = stacks.firstRow[node]; row < stacks.firstRow[stacks.end[node]]; row++) {
      if (kept[row] && isSleep[row]) visit(row);
    }
  }
}

/**
 * The wakers of the subject's sleeps, each with the time of those that it ended, the longest first.
 * @param {Subject} subject
 */
export function wakersOf(subject) {
  const { rows, wakers } = subject.selection.profile.section;
  const { waker, period } = rows;
  if (!waker) return [];
  const times = new Float64Array(wakers.length);
  forEachSleep(subject, (row) => {
    times[waker[row]] += period[row];
  });
  return wakers
    .map((one, position) => ({ ...one, position, time: times[position] }))
    .filter(({ time }) => time > 0)
    .sort((one, other) => other.time - one.time);
}

/**
 * The slices of time in which the subject waits for one waker, and the part of them that it waits.
 *
 * A long wait is rounded to the nearest slices: those that it fills by half. Waits that are shorter
 * than a slice may fill none so far. Then the slices count that are half as full as a typical one.
 * @param {Subject} subject
 * @param {number} wanted a position among the section's wakers
 */
export function timesOfWaits(subject, wanted) {
  const { stacks, section } = subject.selection.profile;
  const { slices = 1, quantum = 1 } = section.time ?? {};
  const { waker, period } = section.rows;
  const filled = new Float64Array(slices);
  forEachSleep(subject, (row) => {
    // Several threads may wait at once, and that time counts only once.
    const slice = stacks.slice[row];
    if (waker?.[row] === wanted) filled[slice] = Math.min(1, filled[slice] + period[row] / quantum);
  });
  const least = weightedMedian(filled) / 2;
  /** @type {number[][]} */
  const ranges = [];
  filled.forEach((part, slice) => {
    if (part < least || part === 0) return;
    if (ranges.at(-1)?.[1] === slice) ranges[ranges.length - 1][1]++;
    else ranges.push([slice, slice + 1]);
  });
  const longest = ranges
    .sort((one, other) => other[1] - other[0] - (one[1] - one[0]))
    .slice(0, MOST_RANGES)
    .sort((one, other) => one[0] - other[0]);
  const parts = longest.flatMap(([from, to]) => [...filled.subarray(from, to)]);
  return {
    time: longest.flat(),
    filled: parts.reduce((sum, part) => sum + part, 0) / parts.length,
  };
}

/**
 * The value such that half of the sum is in values that are no larger.
 * @param {Float64Array} values
 */
function weightedMedian(values) {
  let left = values.reduce((sum, value) => sum + value, 0) / 2;
  for (const value of values.toSorted()) {
    left -= value;
    if (left <= 0) return value;
  }
  return 0;
}
