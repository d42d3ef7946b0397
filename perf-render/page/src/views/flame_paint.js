// What a bar looks like, and what is said of it: by object, by state or, in a diff, by verdict.
// The rules are those of src/html/paint.rs, which colours the picture that needs no script.

import { trendOf } from "../data/change.js";
import { TREND } from "../data/codes.js";
import { sumOfCostly } from "../data/stacks.js";
import { intervalText, resultText, verdictText } from "./figure_texts.js";
import { changeText, counted, percent, readable, shareOf } from "./format.js";

/** @import { Session } from "../session.js" */
/** @import { Bar } from "./flame_layout.js" */

/**
 * @param {Session} session
 * @param {Bar} bar
 */
export function barName({ profile }, bar) {
  if (!bar.parent) return bar.label;
  return bar.branch ? profile.name(bar.func) : "(narrower frames)";
}

/**
 * @param {Session} session
 * @param {Bar} bar
 */
export function barColour(session, bar) {
  const { profile, section, report } = session;
  const { neutral, slower, faster, states, standardErrors } = report.palette;
  if (profile.isDiff) {
    // The table's verdict decides the hue, so the two never disagree.
    const { trend } = verdictOn(session, bar.func);
    if (trend !== TREND.slower && trend !== TREND.faster) return neutral;
    const moved = errorsMoved(session, bar) * (trend === TREND.slower ? 1 : -1);
    return (trend === TREND.slower ? slower : faster)[Number(moved > standardErrors)];
  }
  if (profile.hasStates) return states[mainState(timesByState(session, bar))]?.colour ?? neutral;
  return report.strings[section.functions.colour[bar.func]] || neutral;
}

/**
 * A diff's verdict on a function, as a `TREND` and in words.
 * @param {Session} session
 * @param {number} func
 */
function verdictOn(session, func) {
  const { section, report, selection } = session;
  const { trend, verdict } = section.functions;
  if (selection.isWhole) return { trend: trend[func], words: report.strings[verdict[func]] };
  const change = session.functionChanges?.of(func);
  if (!change) return { trend: TREND.none, words: "" };
  const { comparison, costs } = change;
  const result = `${resultText("change", comparison, costs[1] > 0)} (${intervalText(comparison)})`;
  const cost = section.hasChildren ? "Children" : "Self";
  const words = `the function's ${cost}: ${verdictText(comparison)}, ${result}`;
  return { trend: trendOf(comparison), words };
}

/**
 * Where colours tell states or verdicts, they cannot set the program's own code apart. Bold type does.
 * @param {Session} session
 * @param {Bar} bar
 */
export function isSetInBold({ profile }, { func }) {
  return (profile.hasStates || profile.isDiff) && profile.section.functions.isOwn[func] === 1;
}

/**
 * @param {Session} session
 * @param {Bar} bar
 */
function timesByState({ report, selection }, bar) {
  return report.palette.states.map((_, state) => bar.sum(selection.periodIn(state)));
}

/**
 * The state whose colour a bar gets, or -1. A wait for a lock is a sleep and then a wait for a
 * processor, so the waits are held against running together, and the longest of them stands for all.
 * @param {number[]} times by state
 */
export function mainState([running, ...waits]) {
  if (waits.reduce((sum, time) => sum + time, 0) <= running) return running > 0 ? 0 : -1;
  return 1 + waits.lastIndexOf(Math.max(...waits));
}

/**
 * By how many standard errors a bar's cost for each run rose.
 * @param {Session} session
 * @param {Bar} bar
 */
function errorsMoved({ section, selection }, bar) {
  const [old, drawn] = [0, section.drawn].map((part) => {
    const cost = bar.sum(selection.periodOf(part)) / section.parts[part].runs;
    return { cost, variance: cost ** 2 / Math.max(1, bar.sum(selection.samplesOf(part))) };
  });
  return (drawn.cost - old.cost) / Math.sqrt(old.variance + drawn.variance);
}

/**
 * The facts about a bar, after its name.
 * @param {Session} session
 * @param {Bar} bar
 * @param {Bar} zoomed
 */
export function barFacts(session, bar, zoomed) {
  const { profile, section, report, selection } = session;
  const { drawn, parts } = section;
  const bound = bar.parent ? session.bound : "";
  const whole = profile.isDiff ? ` of ${parts[drawn].name}` : "";
  /** @type {Parameters<Bar["sumOver"]>[0]} */
  const samplesIn = (first, stop, sums) => sumOfCostly(selection.rowSamples, sums, first, stop);
  const amount = readable(bar.cost, section.unit) ?? counted(bar.sumOver(samplesIn), "sample");
  const fullName = profile.fullName(bar.func);
  const facts = [
    profile.object(bar.func),
    `${bound}${percent(shareOf(bar.cost, selection.totals[drawn]))}${whole}, ${amount}`,
  ];
  if (zoomed.parent && bar.depth > zoomed.depth) {
    facts.push(`${bound}${percent(shareOf(bar.cost, zoomed.cost))} of the zoomed bar`);
  }
  if (profile.hasStates) {
    const times = timesByState(session, bar).map(
      (time, state) =>
        time > 0 && `${report.palette.states[state].name} ${readable(time, section.unit) ?? time}`,
    );
    facts.push(times.filter(Boolean).join(", "));
  }
  if (profile.isDiff && bar.branch) {
    const old = bar.sum(selection.periodOf(0));
    const change = changeText(old / parts[0].runs, bar.cost / parts[drawn].runs);
    facts.push(`was ${percent(shareOf(old, selection.totals[0]))} of ${parts[0].name}`);
    const hasRuns = parts[0].runs + parts[drawn].runs > 2;
    facts.push(`this path: ${change}${hasRuns && old > 0 ? " for each run" : ""}`);
    facts.push(verdictOn(session, bar.func).words);
  }
  if (fullName !== profile.name(bar.func)) facts.push(fullName);
  return facts.filter(Boolean);
}
