// The cost of listings, of their instructions and of their source lines, within a selection.
//
// An instruction has Self where samples fell on it, and *Children* where it is a call: the cost of
// all that was called. In a recursion a sample counts for the innermost frame alone, so the
// Children of a function's instructions add up to the function's own.

/** @import { Profile } from "./profile.js" */
/** @import { Listing } from "./report.js" */
/** @import { Selection } from "./selection.js" */

/**
 * @typedef {object} CodeCost
 * @property {number} self
 * @property {number} children
 */

/**
 * A line, or with the number 0 the heading of a file.
 * @typedef {CodeCost & { file: number, number: number, text: string, instructions: number[] }} SourceLine
 */

/**
 * The cost of each listing. `asked` is the cost for which it is the innermost of the program's own
 * functions: what it would have as Self under `--own-code`.
 * @param {Selection} selection
 * @param {number} part
 */
export function listingCosts(selection, part) {
  const { stacks, section, report } = selection.profile;
  const { listing, function: func } = section.frames;
  const sums = selection.periodOf(part);
  const costs = report.listings.map(() => ({ self: 0, children: 0, asked: 0 }));
  for (let row = 0; row < stacks.rowCount; row++) {
    const own = listing[stacks.leafFrame[row]];
    if (own > 0) costs[own - 1].self += sums[row + 1] - sums[row];
  }
  const chargedUntil = new Uint32Array(costs.length);
  /** @type {number[]} the nodes of the program's own functions around the current one */
  const around = [];
  const { frame, end } = stacks;
  for (let node = 0; node < frame.length; node++) {
    const own = listing[frame[node]] - 1;
    if (own < 0) continue;
    const cost = stacks.beneath(sums, node);
    if (node >= chargedUntil[own]) {
      costs[own].children += cost;
      chargedUntil[own] = end[node];
    }
    if (!section.functions.isOwn[func[frame[node]]]) continue;
    while (around.length > 0 && end[around[around.length - 1]] <= node) around.pop();
    if (around.length > 0) costs[listing[frame[around[around.length - 1]]] - 1].asked -= cost;
    costs[own].asked += cost;
    around.push(node);
  }
  return costs;
}

/**
 * The cost of each instruction of a listing.
 * @param {Selection} selection
 * @param {number} part
 * @param {number} listing its position
 * @param {number} inlined a function that it holds, if only that one's stacks count, or else 0
 * @returns {CodeCost[]}
 */
export function instructionCosts(selection, part, listing, inlined) {
  const { profile } = selection;
  const { stacks, section, report } = profile;
  const { frames, rows } = section;
  const first = firstInstruction(profile, listing);
  const costs = report.listings[listing].instructions.map(() => ({ self: 0, children: 0 }));
  const isListed = Uint8Array.from(frames.listing, (own) => Number(own === listing + 1));
  const calls = new Uint32Array(stacks.rowCount);
  for (const node of stacks.every(isListed, stacks.roots)) {
    const call = frames.call[stacks.frame[node]];
    if (call > 0) calls.fill(call, stacks.firstRow[node], stacks.firstRow[stacks.end[node]]);
  }
  const within = inlined > 0 ? stacks.rowsWith(profile.framesOf(inlined)) : null;
  const sums = selection.periodOf(part);
  for (let row = 0; row < calls.length; row++) {
    const isSelf = isListed[stacks.leafFrame[row]] === 1;
    const at = (isSelf ? rows.instruction[row] : calls[row]) - first;
    if (at < 0 || at >= costs.length || within?.[row] === 0) continue;
    costs[at].children += sums[row + 1] - sums[row];
    if (isSelf) costs[at].self += sums[row + 1] - sums[row];
  }
  return costs;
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
