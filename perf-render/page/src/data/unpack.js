// Makes a section ready for use. Its columns of numbers travel as LEB128, deflated, in base64.

import { numbersUpTo } from "./numbers.js";

/** @import { Report, Section } from "./report.js" */

/** @typedef {{ packed: string, length: number, largest: number }} Packed */

/**
 * @param {Report} report
 * @param {number} position that of the section
 */
export async function unpackSection(report, position) {
  /** @type {Section} */
  const section = await unpack(report.sections[position]);
  const { frames, functions } = section;
  // Reshaping adds frames, and code that has met one kind of array is slow at first on another.
  for (const [name, column] of Object.entries(frames))
    Reflect.set(frames, name, new Uint32Array(column));
  frames.isOwn ??= frames.function.map((func) => functions.isOwn[func]);
  if (report.sides.length > 0) joinNamesakes(section);
  return section;
}

/**
 * A diff without the key `dso` goes by names alone, so a function of the program and one of a library
 * may be one entry. This makes them one function too.
 * @param {Section} section
 */
function joinNamesakes({ frames, functions: { fullName, object, kind } }) {
  /** @type {Map<string, number>} */
  const firsts = new Map();
  const firstOf = Array.from(fullName, (name, func) => {
    const key = `${name} ${object[func]} ${kind[func]}`;
    if (!firsts.has(key)) firsts.set(key, func);
    return firsts.get(key) ?? func;
  });
  for (const column of [frames.function, frames.site])
    column.set(column.map((func) => firstOf[func]));
}

/**
 * Replaces each packed column within `value` by a typed array.
 * @param {any} value
 * @returns {Promise<any>}
 */
async function unpack(value) {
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
