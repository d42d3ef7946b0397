// The change in cost between two sides of a diff, with its confidence interval.
//
// This repeats interval.rs and change.rs of hists-core's engine/comparison, which give the reasons,
// under the same names. The test of agreement holds the two together.

import { TREND } from "./codes.js";
import { normalQuantile, studentQuantile } from "./quantiles.js";

/** @import { Section } from "./report.js" */

const ENTRIES_RISK = 0.04;
const LEAST_RISK = 1e-9;
const ASSUMED_SPREAD = 0.05;
const WIDE = 1;

/**
 * One side's measurements of an entry or a line.
 * @typedef {object} Observed
 * @property {number} samples
 * @property {number} mean the cost in the average run
 * @property {number} runs
 * @property {number | null} spread the variance of `mean` over its square, if there are several runs
 */

/**
 * @typedef {object} Comparison
 * @property {number | null} value by the report's method; for a change, in percent
 * @property {number[] | null} interval for a change, its two ends. The upper one may be infinite
 */

/**
 * @param {Section} section
 * @param {number} part
 * @param {number} samples
 * @param {number} cost
 * @param {ArrayLike<number>} ofRuns the cost in each of `section.runs`
 * @returns {Observed}
 */
export function observed(section, part, samples, cost, ofRuns) {
  const { runs } = section.parts[part];
  let [sum, squares] = [0, 0];
  section.runs.forEach((own, run) => {
    if (own === part) [sum, squares] = [sum + ofRuns[run], squares + ofRuns[run] ** 2];
  });
  const { costOfSample } = section;
  return {
    samples: costOfSample ? Math.max(samples, Math.ceil(cost / costOfSample)) : samples,
    mean: cost / runs,
    runs,
    spread: runs > 1 && sum > 0 ? Math.max(0, (runs * squares) / sum ** 2 - 1) / (runs - 1) : null,
  };
}

/**
 * The change from the first side to each later one.
 * @param {Observed[]} sides
 * @param {number} weight the part that this cost is of all those that are judged together
 * @returns {Comparison[]}
 */
export function changesOf([old, ...later], weight) {
  const risk = Math.max((ENTRIES_RISK * weight) / later.length, LEAST_RISK);
  const z = normalQuantile(risk);
  return later.map((side) => {
    if (isEmptySide(old) && isEmptySide(side)) return { value: null, interval: null };
    const [value, low, high] = [
      side.mean / old.mean,
      leastRatio(old, side, risk, z),
      1 / leastRatio(side, old, risk, z),
    ].map((ratio) => 100 * (ratio - 1));
    return {
      value: Number.isFinite(value) ? value : null,
      interval: Number.isFinite(low) ? [low, high] : null,
    };
  });
}

/**
 * The `TREND` of a comparison's verdict.
 * @param {Comparison} comparison
 */
export function trendOf({ interval }) {
  if (!interval) return TREND.none;
  return interval[0] > 0 ? TREND.slower : interval[1] < 0 ? TREND.faster : TREND.noise;
}

/**
 * What changes are ordered by, the greatest first: whether it is more than noise, and its size.
 * @param {number} old the first side's cost
 * @param {number} later the second side's
 * @param {Comparison} comparison
 */
export function certainlyMoved(old, later, comparison) {
  const { value, interval } = comparison;
  if (!interval || trendOf(comparison) === TREND.noise) {
    return [0, value === null ? later : (old * Math.abs(value)) / 100];
  }
  const [low, high] = interval;
  if (value === null) return [1, (later * low) / (low + 100)];
  return [1, (old * Math.min(Math.abs(low), Math.abs(high))) / 100];
}

/** @param {Observed} side */
function isEmptySide({ samples, mean }) {
  return samples === 0 || mean === 0;
}

/**
 * The lower end of the interval for `later.mean / old.mean`.
 * @param {Observed} old
 * @param {Observed} later
 * @param {number} risk
 * @param {number} z the normal quantile of `risk`
 */
function leastRatio(old, later, risk, z) {
  if (isEmptySide(later)) return 0;
  const counted = leastCountedRatio(old, later, z);
  const centre = isEmptySide(old) ? counted : later.mean / old.mean;
  if (old.spread === null && later.spread === null) {
    const assumed = z * ASSUMED_SPREAD * Math.sqrt(1 / old.runs + 1 / later.runs);
    return counted > 0 ? centre * Math.exp(-Math.hypot(Math.log(centre / counted), assumed)) : 0;
  }
  const margin = spreadMargin(old, later, risk);
  return margin === null ? counted : Math.min(counted, centre * Math.exp(-margin));
}

/**
 * By Wilson's score interval.
 * @param {Observed} old
 * @param {Observed} later
 * @param {number} z
 */
function leastCountedRatio(old, later, z) {
  const [hits, all] = [later.samples - 1, old.samples + later.samples];
  const margin = z * Math.sqrt((hits * (all - hits)) / all + (z * z) / 4);
  const share = (hits + (z * z) / 2 - margin) / (all + z * z);
  const scale = isEmptySide(old)
    ? old.runs / later.runs
    : later.mean / later.samples / (old.mean / old.samples);
  return (Math.max(0, share) / (1 - share)) * scale;
}

/**
 * @param {Observed} old
 * @param {Observed} later
 * @param {number} risk
 */
function spreadMargin(old, later, risk) {
  if (old.runs !== later.runs) return pooledMargin(old, later, risk);
  const welch = welchMargin([old, later], risk);
  if (welch === null || welch <= WIDE) return welch;
  return Math.min(Math.max(pooledMargin(old, later, risk), WIDE), welch);
}

/**
 * @param {Observed[]} sides
 * @param {number} risk
 */
function welchMargin(sides, risk) {
  let [variance, uncertainty] = [0, 0];
  for (const { spread, samples, runs } of sides.filter((side) => !isEmptySide(side))) {
    variance += spread ?? 1 / samples;
    uncertainty += spread === null ? 0 : spread ** 2 / (runs - 1);
  }
  if (uncertainty <= 0) return null;
  return studentQuantile(Math.min(variance ** 2 / uncertainty, 1000), risk) * Math.sqrt(variance);
}

/**
 * At least one of the sides has a spread.
 * @param {Observed} old
 * @param {Observed} later
 * @param {number} risk
 */
function pooledMargin(old, later, risk) {
  const sides = [old, later];
  const freedoms = sides.map(({ spread, runs }) => (spread === null ? 0 : runs - 1));
  const freedom = freedoms[0] + freedoms[1];
  const t = studentQuantile(Math.min(freedom, 1000), risk);
  const weight = (1 / old.runs + 1 / later.runs) / freedom;
  const own = sides.map(({ spread }) => spread ?? 0);
  const pooled = sides.map(({ runs }, at) => own[at] * runs * freedoms[at] * weight);
  /** @param {number[]} variances */
  const margin = (variances) => {
    const [above, below] = variances.map((variance) => t * Math.sqrt(variance));
    return Math.hypot(above > WIDE ? WIDE + Math.log(above / WIDE) : above, below);
  };
  return Math.max(margin(pooled), margin(own));
}
