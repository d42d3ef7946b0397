// Long lists of whole numbers. Fresh memory is slow, so each is as narrow as it can be.

/** @typedef {Uint16Array | Uint32Array | Float64Array} Numbers */

/**
 * Zeros, with room for numbers up to `largest`.
 * @param {number} largest
 * @param {number} length
 * @returns {Numbers}
 */
export function numbersUpTo(largest, length) {
  if (largest < 2 ** 16) return new Uint16Array(length);
  return largest < 2 ** 32 ? new Uint32Array(length) : new Float64Array(length);
}

/**
 * A copy with more room.
 * @template {Numbers | Int32Array | Uint8Array} List
 * @param {List} array
 * @param {number} length
 * @returns {List}
 */
export function grown(array, length) {
  const larger = Reflect.construct(array.constructor, [length]);
  larger.set(array);
  return larger;
}

/**
 * For each position below `length`, 1 if it passes `test`. The browser's own `from` and `map` take
 * ten times as long on typed arrays.
 * @param {number} length
 * @param {(at: number) => unknown} test
 */
export function flagsWhere(length, test) {
  const flags = new Uint8Array(length);
  for (let at = 0; at < length; at++) flags[at] = test(at) ? 1 : 0;
  return flags;
}

/**
 * A copy of `items` in the order of some keys, each from its least value. The first key in which
 * two items differ decides, and items that differ in none keep their order. NaN counts as 0.
 * @template Item
 * @param {Item[]} items
 * @param {((item: Item) => number)[]} keys
 */
export function sortedBy(items, keys) {
  // The browser sorts plain numbers many times faster than it sorts with a function. So this sorts
  // a key's values, looks up each item's place among them, and goes on to the next key for ties.
  const [sorted, spare] = [items.slice(), items.slice()];
  const [values, ordered] = [new Float64Array(items.length), new Float64Array(items.length)];
  const placed = new Uint32Array(items.length);
  /** @type {(first: number, stop: number, depth: number) => void} */
  const sortRange = (first, stop, depth) => {
    for (let at = first; at < stop; at++) {
      spare[at] = sorted[at];
      values[at] = ordered[at] = keys[depth](sorted[at]) || 0;
      placed[at] = 0;
    }
    ordered.subarray(first, stop).sort();
    for (let at = first; at < stop; at++) {
      const tie = firstAtLeast(ordered, values[at], first, stop);
      sorted[tie + placed[tie]++] = spare[at];
    }
    for (let tie = first, end = first; depth + 1 < keys.length && tie < stop; tie = end) {
      end += placed[tie];
      if (end - tie > 1) sortRange(tie, end, depth + 1);
    }
  };
  sortRange(0, items.length, 0);
  return sorted;
}

/**
 * The first position from `first` to before `stop` whose value is at least `least`.
 * @param {Float64Array} values in order
 * @param {number} least
 * @param {number} first
 * @param {number} stop
 */
function firstAtLeast(values, least, first, stop) {
  let low = first;
  for (let high = stop; low < high; ) {
    const middle = (low + high) >> 1;
    if (values[middle] < least) low = middle + 1;
    else high = middle;
  }
  return low;
}
