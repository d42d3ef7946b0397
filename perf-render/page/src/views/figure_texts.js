// Measures, ratios, statistics and a diff's results in the command line's words.

import { trendOf } from "../data/change.js";
import { COST } from "../data/codes.js";
import { fixed, percent, readable, shareOf, TREND_CLASSES } from "./format.js";

/** @import { Comparison } from "../data/change.js" */
/** @import { Entry } from "../data/entries.js" */
/** @import { Figures } from "../data/figures.js" */
/** @import { Formula } from "../data/report.js" */

/** An interval whose upper end is beyond this many percent is shown without it. */
const THOUSANDFOLD = 100_000;

/**
 * @param {Figures} figures
 * @param {Entry} entry
 * @param {Formula} formula
 */
export function figureText(figures, entry, formula) {
  const { entries, section } = figures;
  if ("side" in formula) {
    const comparison = figures.comparison(entry, formula.side);
    if (formula.kind === "interval") return intervalText(comparison);
    if (formula.kind === "verdict") return verdictText(comparison);
    const method = section.table.method?.name ?? "";
    return resultText(method, comparison, entries.isIn(entry, formula.side));
  }
  const number = figures.number(entry, formula);
  if (formula.kind === "privilege" || (formula.kind === "measure" && formula.form === "share")) {
    return percent(shareOf(number ?? 0, entries.whole(entry, formula.part, COST.self)));
  }
  if (number === null) return "-";
  if (formula.kind === "ratio") {
    // A small ratio, such as a miss rate, gets as many decimals as it takes to show two digits.
    return fixed(number, number === 0 ? 2 : Math.max(2, 1 - Math.floor(Math.log10(number))));
  }
  if (formula.kind === "statistic") return readable(number, "nanoseconds") ?? "";
  if (formula.form === "sum") return readable(number, formula.unit) ?? String(number);
  return fixed(number / Math.max(1, entries.cost(entry, formula.part, COST.samples)), 1);
}

/**
 * @param {string} method
 * @param {Comparison} comparison
 * @param {boolean} isThere whether the later side has any cost
 */
export function resultText(method, { value }, isThere) {
  if (value === null) return !isThere ? "" : method === "change" ? "new" : "N/A";
  if (method === "ratio") return fixed(value, 6);
  if (method === "wdiff") return String(value);
  if (method === "cycles") return signed(value, 1);
  return `${signed(value, method === "change" ? 1 : 2)}%`;
}

/** @param {Comparison} comparison */
export function verdictText(comparison) {
  return TREND_CLASSES[trendOf(comparison)];
}

/** @param {Comparison} comparison */
export function intervalText({ interval }) {
  if (!interval) return "";
  const [low, high] = interval;
  return `${signed(low, 1)}% ${high < THOUSANDFOLD ? `to ${signed(high, 1)}%` : "or more"}`;
}

/**
 * @param {number} number
 * @param {number} decimals
 */
function signed(number, decimals) {
  return (number < 0 ? "-" : "+") + fixed(Math.abs(number), decimals);
}
