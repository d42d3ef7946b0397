// A choice of times is a list of ranges of slices, in order and apart. The list is flat, so that it
// fits in the address: `[2, 5, 9, 10]` stands for the slices 2, 3, 4 and 9. An empty list is all time.

/**
 * Each range's first slice, and the slice after its last.
 * @param {number[]} time
 */
export function rangesOf(time) {
  return time.flatMap((from, at) => (at % 2 === 0 ? [[from, time[at + 1]]] : []));
}

/**
 * The one range that covers all of `time`.
 * @param {number[]} time
 * @param {number} slices how many the recording has
 */
export function extentOf(time, slices) {
  return [time[0] ?? 0, time.at(-1) ?? slices];
}

/**
 * For each slice, 1 if it is chosen.
 * @param {number[]} time
 * @param {number} slices
 */
export function slicesIn(time, slices) {
  const chosen = new Uint8Array(slices).fill(Number(time.length === 0));
  for (const [from, to] of rangesOf(time)) chosen.fill(1, from, to);
  return chosen;
}

/**
 * Whether `time` is such a list.
 * @param {number[]} time
 * @param {number} slices
 */
export function areRanges(time, slices) {
  const isInOrder = time.every((end, at) => end > (time[at - 1] ?? -1) && end <= slices);
  return isInOrder && time.length % 2 === 0;
}
