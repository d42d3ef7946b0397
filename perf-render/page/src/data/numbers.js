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
 * @template {Numbers | Int32Array} List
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
 * two items differ decides, and items that differ in none keep their order.
 * @template Item
 * @param {Item[]} items
 * @param {((item: Item) => number)[]} keys
 */
export function sortedBy(items, keys) {
  /** @type {Item[]} */
  const sorted = [];
  // The browser sorts plain numbers many times faster than it sorts with a function. So this sorts
  // a key's distinct values, and asks for the next key only among the items that tie.
  /** @type {(tied: Item[], depth: number) => void} */
  const append = (tied, depth) => {
    if (tied.length === 1 || depth === keys.length) {
      for (const item of tied) sorted.push(item);
      return;
    }
    /** @type {Map<number, Item[]>} */
    const byValue = new Map();
    for (const item of tied) {
      const value = keys[depth](item);
      if (!byValue.get(value)?.push(item)) byValue.set(value, [item]);
    }
    const values = new Float64Array([...byValue.keys()]).sort();
    for (const value of values) append(byValue.get(value) ?? [], depth + 1);
  };
  append(items, 0);
  return sorted;
}
