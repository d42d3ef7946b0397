// The command line that gives the numbers in view.

import { KIND } from "./codes.js";
import { rangesOf } from "./ranges.js";
import { NAME_FILTERS } from "./selection.js";

/** @import { Filters, Selection } from "./selection.js" */

const SINGLE_OPTIONS = ["time", "focus", "root-at", "only"];

/**
 * The line, and the report's own options that the reader's have pushed out of it though they
 * still apply: a command has room for only one of each of `SINGLE_OPTIONS`.
 * @param {Selection} selection
 * @param {Filters} filters
 */
export function commandLine({ profile, isRelative }, filters) {
  const { report, section } = profile;
  let words = report.command;
  /** @type {string[]} */
  const displaced = [];
  /** Removes an option, and returns its last value. @type {(option: string) => string[]} */
  const take = (option) => {
    const given = words.filter(([text]) => text.startsWith(`--${option}=`));
    words = words.filter((word) => !given.includes(word));
    return given.slice(-1).map(([text]) => text.slice(option.length + 3));
  };
  /** @type {(option: string, value: string) => void} */
  const set = (option, value) => {
    const earlier = take(option).filter(() => SINGLE_OPTIONS.includes(option));
    displaced.push(...earlier.map((own) => `--${option} ${shellWord(own)}`));
    // A value that starts with a dash would be taken for an option.
    const typed = value.startsWith("-") ? [`--${option}=${value}`] : [`--${option}`, value];
    for (const word of typed) words = [...words, [word, shellWord(word)]];
  };
  if (section.time && filters.time.length > 0) {
    const { start, quantum } = section.time;
    const ranges = rangesOf(filters.time).map((range) => {
      const [from, to] = range.map((slice) => BigInt(start) + BigInt(slice) * BigInt(quantum));
      // `--time` includes both of its ends.
      return `${exactSeconds(from)},${exactSeconds(to - 1n)}`;
    });
    set("time", ranges.join(" "));
  }
  if (isRelative) set("percentage", "relative");
  if (filters.threads.length > 0) set("tid", filters.threads.join(","));
  for (const [filter, option] of NAME_FILTERS) {
    if (filters[filter].length === 0) continue;
    const names = filters[filter].map((name) => `^${patternOf(name)}$`);
    const earlier = SINGLE_OPTIONS.includes(option) ? [] : take(option);
    set(option, [...earlier.map((pattern) => `(?:${pattern})`), ...names].join("|"));
  }
  if (filters.only) set("only", filters.only);
  // For a table of lines, `--own-code` would look up the inlined frames that this page lacks.
  const lacksInlined =
    section.places.isOfLine.includes(true) && !section.functions.kind.includes(KIND.inlined);
  const flags = [
    filters.ownCode && "--own-code",
    filters.ownCode && lacksInlined && "--no-inline",
    filters.foldRecursion && "--fold-recursion",
    // A page of wall-clock time has this section without being asked.
    section.name === "critical-path" && "--critical-path",
  ];
  for (const flag of flags) {
    if (flag && words.every(([text]) => text !== flag)) words = [...words, [flag, flag]];
  }
  return { line: words.map(([, typed]) => typed).join(" "), displaced };
}

/**
 * A regular expression for a name. The page has each control character of a name as an escape such
 * as `\n`, which a name may also hold literally, so both readings match.
 * @param {string} name
 */
export function patternOf(name) {
  /** @param {string} text */
  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const parts = name.split(/(\\[tnr]|\\u\{[0-9a-f]{1,4}\})/);
  return parts
    .map((part, at) => (at % 2 ? `(?:${part}|${literal(part)})` : literal(part)))
    .join("");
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
