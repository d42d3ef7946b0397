// The cost of listings, of their instructions and of their source lines, within a selection.
//
// An instruction has Self where samples fell on it, and *Children* where it is a call: the cost of
// all that was called. In a recursion a sample counts for the innermost frame alone, so the
// Children of a function's instructions add up to the function's own.

import { flagsWhere } from "./numbers.js";
import { costsBy, restrict } from "./stacks.js";
import { childrenOfGroups, groupedBy } from "./tally.js";

/** @import { Numbers } from "./numbers.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Listing } from "./report.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Stacks, Sums } from "./stacks.js" */
/** @import { Grouping } from "./tally.js" */

/**
 * @typedef {object} CodeCost
 * @property {number} self
 * @property {number} children
 */

/**
 * A line, or with the number 0 the heading of a file.
 * @typedef {CodeCost & { file: number, number: number, text: string, instructions: number[] }} SourceLine
 */

/** @type {WeakMap<Profile, Grouping>} */
const listingGroupings = new WeakMap();

/**
 * Groups frames by their listing.
 * @param {Profile} profile
 */
function byListing(profile) {
  const [{ listing }, { length }] = [profile.section.frames, profile.report.listings];
  const grouping =
    listingGroupings.get(profile) ?? groupedBy(profile, length, true, (at) => listing[at] - 1);
  listingGroupings.set(profile, grouping);
  return grouping;
}

/**
 * The cost of each listing.
 * @param {Selection} selection
 * @param {number} part
 * @returns {CodeCost[]}
 */
export function listingCosts(selection, part) {
  const { profile } = selection;
  const [sums, grouping] = [selection.periodOf(part), byListing(profile)];
  const children = childrenOfGroups(grouping, sums);
  const self = new Float64Array(children.length);
  costsBy(profile.stacks.leafFrame, grouping.groupOf.length, sums).forEach((cost, frame) => {
    self[grouping.groupOf[frame]] += cost;
  });
  return profile.report.listings.map((_, at) => ({ self: self[at], children: children[at] }));
}

/**
 * For each listing, the cost for which it is the innermost of the program's own functions. That is
 * what it would have as Self under `--own-code`.
 * @param {Selection} selection
 * @param {number} part
 */
export function costsAskedFor(selection, part) {
  const { stacks, section, report } = selection.profile;
  const { listing, isOwn } = section.frames;
  const { frame, end } = stacks;
  const sums = selection.periodOf(part);
  const costs = report.listings.map(() => 0);
  const asks = flagsWhere(listing.length, (at) => listing[at] && isOwn[at]);
  /** @type {number[]} the nodes of the program's own functions around the current one */
  const around = [];
  for (const node of stacks.every(asks, stacks.roots)) {
    const cost = stacks.beneath(sums, node);
    while (around.length > 0 && end[around[around.length - 1]] <= node) around.pop();
    if (around.length > 0) costs[listing[frame[around[around.length - 1]]] - 1] -= cost;
    costs[listing[frame[node]] - 1] += cost;
    around.push(node);
  }
  return costs;
}

/**
 * The cost of each instruction of a listing.
 * @param {Profile} profile
 * @param {Sums} sums the cost that counts
 * @param {number} listing its position
 * @param {number} inlined a function that it holds, if only that one's stacks count, or else 0
 * @returns {CodeCost[]}
 */
export function instructionCosts(profile, sums, listing, inlined) {
  const { stacks, section, report } = profile;
  const [{ frames }, { instructions }] = [section, profile];
  const first = firstInstruction(profile, listing);
  const isListed = flagsWhere(frames.listing.length, (at) => frames.listing[at] === listing + 1);
  const counted = inlined > 0 ? restrict(sums, stacks.rowsWith(profile.framesOf(inlined))) : sums;
  const { length } = report.listings[listing].instructions;
  // These are indexed as rows and frames number instructions, with 0 for none.
  const [self, called] = [new Float64Array(first + length), new Float64Array(first + length)];
  const calls = innermostCalls(stacks, stacks.every(isListed, stacks.roots), frames.call);
  const { leafFrame } = stacks;
  for (let row = 0; row < calls.length; row++) {
    if (isListed[leafFrame[row]]) self[instructions[row]] += counted[row + 1] - counted[row];
    else if (calls[row] > 0) called[calls[row]] += counted[row + 1] - counted[row];
  }
  return Array.from({ length }, (_, at) => ({
    self: self[first + at],
    children: self[first + at] + called[first + at],
  }));
}

/**
 * For each row, the call that the innermost of `nodes` on its stack makes, or 0.
 * @param {Stacks} stacks
 * @param {number[]} nodes in order
 * @param {Numbers} callOf by frame
 */
function innermostCalls({ frame, firstRow, end, rowCount }, nodes, callOf) {
  const calls = new Uint32Array(rowCount);
  for (let at = 0; at < nodes.length; at++) {
    const call = callOf[frame[nodes[at]]];
    const stop = call > 0 ? firstRow[end[nodes[at]]] : 0;
    for (let row = firstRow[nodes[at]]; row < stop; row++) calls[row] = call;
  }
  return calls;
}

/**
 * The function that an instruction calls, or 0 if the profile lacks it. Overloads share a name, so
 * the stacks that go through the call decide.
 * @param {Profile} profile
 * @param {number} listing its position
 * @param {number} instruction its position there
 */
export function calledFunction({ original: profile }, listing, instruction) {
  const { stacks, section, report } = profile;
  const { callee } = report.listings[listing].instructions[instruction];
  const namesakes = callee ? profile.functionsNamed(callee) : [];
  if (namesakes.length < 2) return namesakes[0] ?? 0;
  const number = firstInstruction(profile, listing) + instruction;
  const isCall = Uint8Array.from(section.frames.call, (call) => Number(call === number));
  for (const top of stacks.every(isCall, stacks.roots)) {
    for (let node = top + 1; node < stacks.end[top]; node++) {
      const func = section.frames.function[stacks.frame[node]];
      if (namesakes.includes(func)) return func;
    }
  }
  const local = namesakes.filter((func) => profile.object(func) === report.listings[listing].dso);
  return local.length === 1 ? local[0] : 0;
}

/**
 * The number that rows and frames have for the first instruction of a listing.
 * @param {Profile} profile
 * @param {number} listing
 */
function firstInstruction({ report }, listing) {
  const before = report.listings.slice(0, listing);
  return before.reduce((sum, { instructions }) => sum + instructions.length, 1);
}

/**
 * The lines of a listing, file by file. One that has code is there even if its text is not. The
 * Children of a line include the code that it inlines.
 * @param {Listing} listing
 * @param {CodeCost[]} costs for each instruction
 * @returns {SourceLine[]}
 */
export function sourceLines(listing, costs) {
  /** @type {(file: number, number: number, text: string) => SourceLine} */
  const blank = (file, number, text) => {
    return { file, number, text, instructions: [], self: 0, children: 0 };
  };
  const files = listing.files.map(
    ({ lines }, file) =>
      new Map(lines.map(([number, text]) => [number, blank(file, number, text)])),
  );
  listing.instructions.forEach(({ file, line, inlined_at: calls = [] }, at) => {
    if (typeof file !== "number" || !line) return;
    [[file, line], ...calls].forEach(([inFile, number], depth) => {
      if (!number || !files[inFile]) return;
      const own = files[inFile].get(number) ?? blank(inFile, number, "");
      files[inFile].set(number, own);
      if (own.instructions.at(-1) === at) return;
      own.instructions.push(at);
      own.children += costs[at].children;
      if (depth === 0) own.self += costs[at].self;
    });
  });
  return files.flatMap((lines, file) => [
    blank(file, 0, listing.files[file].path),
    ...[...lines.values()].sort((one, other) => one.number - other.number),
  ]);
}
