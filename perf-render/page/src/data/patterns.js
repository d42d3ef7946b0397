// Regular expressions that the page and the command line read alike.
//
// JavaScript's and Rust's differ in many corners. Only JavaScript looks ahead or refers back. Only
// Rust has `[[:alpha:]]`, takes `\<` for the start of a word, and lets `\w` match `é`. So a printed
// command holds the reader's own pattern only if that is made of parts on which the two agree, and
// otherwise lists the names that it matched on the page.

/** @import { Profile } from "./profile.js" */

/** Text, escaped punctuation, anchors, groups and alternatives. */
const EXACT_PART = /[^\\.*+?()[\]{}]|\\[\\.*+?()[\]{}|^$]|\((?!\?)|\(\?:|\)/;
/** What the two agree on for names in ASCII: any character, classes, and repetitions. */
const ASCII_PART =
  /[.*+?]|\{\d\d?(?:,\d?\d?)?\}|\\[bdsw]|\[\^?(?:[a-z]-[a-z]|[A-Z]-[A-Z]|\d-\d|[\w :<>,.*])+\]/;
const [EXACT_PARTS, ASCII_PARTS] = [
  EXACT_PART.source,
  `${EXACT_PART.source}|${ASCII_PART.source}`,
].map((part) => new RegExp(part, "g"));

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

/**
 * Null if `source` is no regular expression, or not yet.
 * @param {string} source
 * @param {string} flags
 */
export function regexOrNull(source, flags) {
  // Unicode mode folds case as Rust does, but refuses harmless escapes such as `\:`.
  for (const mode of ["u", ""]) {
    try {
      return new RegExp(source, flags + mode);
    } catch {}
  }
  return null;
}

/**
 * The strings that are the names of functions and objects, and those of them that match.
 * @param {Profile} profile
 * @param {string} pattern a regular expression, which may start with `(?i)` and may hold `…`
 */
export function namesMatching({ report, section: { functions, frames } }, pattern) {
  const source = pattern.replace(/^\(\?i\)/, "");
  const expanded = source.replaceAll("…", () => report.elidedArguments);
  const regex = regexOrNull(expanded, source === pattern ? "" : "i");
  const names = [...new Set([...functions.symbol, ...frames.object])].filter(Boolean);
  const matches = regex ? names.filter((name) => regex.test(report.strings[name])) : [];
  return { source, isValid: regex !== null, names, matches };
}

/**
 * A pattern with which the command line finds the names that `pattern` finds on the page.
 * @param {Profile} profile
 * @param {string} pattern
 */
export function portablePattern(profile, pattern) {
  const { strings } = profile.report;
  const { source, isValid, names, matches } = namesMatching(profile, pattern);
  // A backslash may stand for a control character, which the command line sees as it is.
  const areAscii = names.every((name) => /^[ -[\]-~]*$/.test(strings[name]));
  const meetsEscape = matches.some((name) => strings[name].includes("\\"));
  const rest = source.replace(areAscii ? ASCII_PARTS : EXACT_PARTS, "");
  if (isValid && rest === "" && !meetsEscape) return pattern;
  return `^(?:${matches.map((name) => patternOf(strings[name])).join("|")})$`;
}
