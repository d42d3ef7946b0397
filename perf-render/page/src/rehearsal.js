// Uses the time in which the reader takes a first look, so that the first clicks are quick.
//
// A browser interprets a function at first, and compiles it only after several calls, for the cases
// that it has met. Until then, a loop over millions of stacks takes up to five times as long. So
// this builds the indexes, and then asks each kind of question a few times, of a small excerpt of
// the profile. The answers are thrown away.

import { Activity } from "./data/activity.js";
import { arrange } from "./data/arrange.js";
import { flameRoot } from "./data/branches.js";
import { instructionCosts, listingCosts } from "./data/code.js";
import { Entries } from "./data/entries.js";
import { Figures } from "./data/figures.js";
import { MatchOrder } from "./data/match_order.js";
import { Matches } from "./data/matches.js";
import { Profile } from "./data/profile.js";
import { reshaped } from "./data/reshape.js";
import { Search } from "./data/search.js";
import { NO_FILTERS, Selection } from "./data/selection.js";
import { costsBy } from "./data/stacks.js";
import { Occurrences, Subject } from "./data/subject.js";
import { placesAt } from "./data/tally.js";
import { TimeOrder } from "./data/time_order.js";
import { FlameLayout } from "./views/flame_layout.js";

/** @import { Limits } from "./data/report.js" */
/** @import { Session } from "./session.js" */

/** With fewer nodes than this, even the first answer is quick. */
const WORTH_REHEARSING = 100_000;
const MOST_ROUNDS = 12;
/** No round starts after this many milliseconds. With very many functions, each one is long. */
const LONGEST_REHEARSAL = 1500;
/** The most rows in the excerpt. */
const EXCERPT_ROWS = 60_000;

/**
 * Each step is short, so that a click need not wait for the rest.
 * @param {Session} session
 */
export function* rehearse({ original: profile, whole, limits }) {
  const { section, stacks, report } = profile;
  if (!section.recomputable || stacks.frame.length < WORTH_REHEARSING) return;
  const costs = costsBy(stacks.leafFrame, section.frames.function.length, whole.period);
  const hottest = costs.reduce((best, cost, frame) => (cost > costs[best] ? frame : best), 0);
  const func = section.frames.function[hottest];
  yield;
  if (!report.picture) placesAt(profile, 0);
  yield;
  const excerpt = excerptOf(profile);
  const names = [profile.filterName(func)];
  const time = [1, section.time?.slices ?? 1];
  const threads = section.threads.map(({ id }) => id);
  const deadline = performance.now() + LONGEST_REHEARSAL;
  for (let round = 0; round < MOST_ROUNDS && performance.now() < deadline; round++) {
    yield* askAll(new Selection(excerpt, { ...NO_FILTERS, time, threads }), func, limits);
    const reshaping = round % 2 ? { ownCode: 1, foldRecursion: 1 } : { hide: names };
    const filters = { ...NO_FILTERS, ignore: names, ...reshaping };
    yield* askAll(new Selection(reshaped(excerpt, filters), filters), func, limits);
  }
  if (section.time) TimeOrder.of(profile);
  yield;
  if (report.listings.length > 0) listingCosts(whole, section.drawn);
}

/**
 * A profile of the first rows.
 * @param {Profile} profile
 */
function excerptOf({ report, section, stacks }) {
  const count = Math.min(EXCERPT_ROWS, stacks.rowCount);
  const nodes = stacks.node[count - 1] + 1;
  const { callees, newCallees, measures, durations, ...ofRows } = section.rows;
  const cut = Object.entries(ofRows).map(([name, column]) => [name, column?.subarray(0, count)]);
  const rows = { ...section.rows, ...Object.fromEntries(cut), callees: callees.subarray(0, nodes) };
  const roots = section.roots.filter((_, root) => stacks.roots[root] < nodes);
  return new Profile(report, { ...section, rows, roots });
}

/**
 * @param {Selection} selection
 * @param {number} func
 * @param {Limits} limits
 */
function* askAll(selection, func, limits) {
  const { profile } = selection;
  const { section, report } = profile;
  yield;
  if (!report.picture) {
    const entries = new Entries(selection, limits);
    arrange(entries, new Figures(entries, new Map()), limits);
    new Activity(selection);
  }
  const subject = new Subject(selection, new Occurrences(profile, [func]));
  subject.own(section.drawn);
  subject.callees.children();
  for (const caller of subject.callers.children()) caller.goesOn();
  if (report.listings.length > 0) instructionCosts(profile, selection.period, 0, 0);
  yield;
  const search = new Search(profile, "e");
  new Matches(selection, search);
  for (const kind of /** @type {const} */ (["flame", "inverted"])) {
    const root = flameRoot(selection, kind);
    new FlameLayout(profile, root, [], 100).extend(2, Infinity);
    new MatchOrder(root, search);
  }
  yield;
}
