// Columns of numbers travel as LEB128, deflated, in base64.

import { numbersUpTo } from "./numbers.js";

/** @typedef {{ packed: string, length: number, largest: number }} Packed */

/**
 * Replaces each packed column within `value` by a typed array.
 * @param {any} value
 * @returns {Promise<any>}
 */
export async function unpack(value) {
  if (value === null || typeof value !== "object" || ArrayBuffer.isView(value)) return value;
  if ("packed" in value) return decodeNumbers(await inflate(value.packed), value);
  const nested = Object.keys(value).filter((key) => typeof value[key] === "object");
  await Promise.all(nested.map(async (key) => Reflect.set(value, key, await unpack(value[key]))));
  return value;
}

/** @param {string} base64 */
async function inflate(base64) {
  const bytes = bytesOf(base64);
  const inflater = new DecompressionStream("deflate");
  const writer = inflater.writable.getWriter();
  const reader = new Response(inflater.readable);
  const [inflated] = await Promise.all([reader.arrayBuffer(), writer.write(bytes), writer.close()]);
  return new Uint8Array(inflated);
}

/** @param {string} base64 */
function bytesOf(base64) {
  // Browsers have had this since 2025, and it is many times faster.
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

/**
 * @param {Uint8Array} bytes
 * @param {Packed} column
 */
function decodeNumbers(bytes, { length, largest }) {
  const numbers = numbersUpTo(largest, length);
  if (bytes.length === length) {
    numbers.set(bytes);
    return numbers;
  }
  for (let index = 0, at = 0; index < length; index++) {
    let byte = bytes[at++];
    let number = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = bytes[at++];
      number += (byte & 127) * scale;
    }
    numbers[index] = number;
  }
  return numbers;
}
