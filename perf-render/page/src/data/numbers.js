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
 * @param {Uint32Array} array
 * @param {number} length
 */
export function grown(array, length) {
  const larger = new Uint32Array(length);
  larger.set(array);
  return larger;
}
