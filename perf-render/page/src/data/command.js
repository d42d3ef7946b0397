// The command line that gives the numbers in view.
//
// It is the report's own command with the reader's filters added. Where one command would apply
// them in another order than the page has, it gets a second step: see src/report_options.rs.

import { KIND } from "./codes.js";
import { optionsBeyond } from "./limits.js";
import { patternOf, portablePattern } from "./patterns.js";
import { rangesOf } from "./ranges.js";
import { NAME_FILTERS, takesTwoSteps } from "./selection.js";

/** @import { Profile } from "./profile.js" */
/** @import { Limits, Report, Word } from "./report.js" */
/** @import { Filters, Selection } from "./selection.js" */

/** The options that leave something out of a report, and are flags or have a value. */
const NARROWING_FLAGS = [
  "baseline-only",
  "exclude-other",
  "fold-recursion",
  "hide-unresolved",
  "own-code",
];
const NARROWING_OPTIONS = [
  ...["top", "top-each", "percent-limit", "symbol-filter", "time", "cpu", "where", "parallelism"],
  ...["comms", "dsos", "symbols", "pid", "tid"],
  ...["focus", "ignore", "hide", "only", "root-at", "ignore-callees"],
];

/**
 * @param {Selection} selection
 * @param {Filters} filters
 * @param {Limits} limits those that the table has now
 */
export function commandLine({ profile, isRelative }, filters, limits) {
  const { report, section } = profile;
  const first = new Step(report.command);
  const hasTwoSteps = takesTwoSteps(report, filters);
  const last = hasTwoSteps ? new Step(report.secondStep) : first;
  if (section.name === "critical-path") first.flag("critical-path");
  if (section.time && filters.time.length > 0)
    first.add("time", timeArgument(section.time, filters, section.hasIntervals));
  if (isRelative && !section.relative) last.add("percentage", "relative");
  if (filters.threads.length > 0) {
    // The page has no threads but those that the report's own list let through.
    first.take(["tid"]);
    first.add("tid", filters.threads.join(","));
  }
  addFrameFilters(last, profile, filters);
  // For a table of lines, `--own-code` would look up the inlined frames that this page lacks.
  const lacksInlined =
    section.places.isOfLine.includes(true) && !section.functions.kind.includes(KIND.inlined);
  if (filters.ownCode && lacksInlined && !hasTwoSteps) first.flag("no-inline");
  for (const step of [first, last]) step.take(optionsBeyond(section, limits));
  return hasTwoSteps ? `${first} --json=ids | ${last}` : `${first}`;
}

/**
 * The filters and limits with which a report was made, as they were typed.
 * @param {Report} report
 */
export function narrowingOptions({ command }) {
  return new Step(command).take([...NARROWING_OPTIONS, ...NARROWING_FLAGS]);
}

/**
 * @param {Step} step
 * @param {Profile} profile
 * @param {Filters} filters
 */
function addFrameFilters(step, profile, filters) {
  for (const [filter, option] of NAME_FILTERS) {
    const names = filters[filter].map((name) => `^${patternOf(name)}$`);
    // A stack must have each function that is focused on.
    const patterns = filter === "focus" || names.length === 0 ? names : [names.join("|")];
    for (const pattern of patterns) step.add(option, pattern);
  }
  if (filters.only) step.add("only", portablePattern(profile, filters.only));
  if (filters.ownCode) step.flag("own-code");
  if (filters.foldRecursion) step.flag("fold-recursion");
}

/** One command of a pipeline. */
class Step {
  /** @param {Word[]} words */
  constructor(words) {
    this.words = [...words];
  }

  /**
   * @param {string} option
   * @param {string} value
   */
  add(option, value) {
    // A value that starts with a dash would be taken for an option.
    const typed = value.startsWith("-") ? [`--${option}=${value}`] : [`--${option}`, value];
    for (const word of typed) this.words.push([word, shellWord(word)]);
  }

  /** @param {string} option */
  flag(option) {
    const word = `--${option}`;
    if (this.words.every(([text]) => text !== word)) this.words.push([word, word]);
  }

  /**
   * Removes some options with their values, and returns each as it was typed.
   * @param {readonly string[]} options
   */
  take(options) {
    const taken = [];
    for (let at = 0; at < this.words.length; at++) {
      const [, option = "", equals] = this.words[at][0].match(/^--([\w-]+)(=)?/) ?? [];
      if (!options.includes(option)) continue;
      const words = this.words.splice(at--, equals || NARROWING_FLAGS.includes(option) ? 1 : 2);
      taken.push(words.map(([, typed]) => typed).join(" "));
    }
    return taken;
  }

  toString() {
    return this.words.map(([, typed]) => typed).join(" ");
  }
}

/**
 * @param {{ start: string, quantum: number }} clock
 * @param {Filters} filters
 * @param {boolean} hasIntervals
 */
function timeArgument({ start, quantum }, { time }, hasIntervals) {
  const ranges = rangesOf(time).map((range) => {
    const [from, to] = range.map((slice) => BigInt(start) + BigInt(slice) * BigInt(quantum));
    // `--time` keeps a sample that falls on its end, and cuts a wait or a call just there.
    return `${exactSeconds(from)},${exactSeconds(hasIntervals ? to : to - 1n)}`;
  });
  return ranges.join(" ");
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
