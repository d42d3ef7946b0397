// The command line that gives the numbers in view.

/** @import { Filters, Selection } from "./selection.js" */

/**
 * @param {Selection} selection
 * @param {Filters} filters
 */
export function commandLine({ profile, isRelative }, filters) {
  const { report, section } = profile;
  const words = [...report.command];
  if (section.time && filters.time.length > 0) {
    const { start, quantum } = section.time;
    const [from, to] = filters.time.map((slice) => BigInt(start) + BigInt(slice) * BigInt(quantum));
    // `--time` includes both of its ends.
    words.push("--time", `${exactSeconds(from)},${exactSeconds(to - 1n)}`);
  }
  if (isRelative) words.push("--percentage", "relative");
  if (filters.threads.length > 0) words.push("--tid", filters.threads.join(","));
  for (const option of /** @type {const} */ (["focus", "ignore", "hide"])) {
    const names = filters[option].map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    if (names.length > 0) words.push(`--${option}`, names.map((name) => `^${name}$`).join("|"));
  }
  return words.map(shellWord).join(" ");
}

/** @param {bigint} nanoseconds */
function exactSeconds(nanoseconds) {
  const digits = nanoseconds.toString().padStart(10, "0");
  return `${digits.slice(0, -9)}.${digits.slice(-9)}`.replace(/\.?0+$/, "");
}

/** @param {string} word */
function shellWord(word) {
  return /^[\w.,:=+/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
