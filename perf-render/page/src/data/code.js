// The cost of each instruction and source line of a listing, within a selection.

/** @import { Listing } from "./report.js" */
/** @import { Selection } from "./selection.js" */

/**
 * @typedef {object} SourceLine a line, or with the number 0 the heading of a file
 * @property {number} file
 * @property {number} number
 * @property {string} text
 * @property {number[]} instructions
 * @property {number} cost
 */

/**
 * For each listing, the cost of each instruction.
 * @param {Selection} selection
 * @param {number} part
 */
export function instructionCosts({ profile, kept }, part) {
  const { instruction, period } = profile.section.rows;
  const { listings } = profile.report;
  const all = new Float64Array(listings.reduce((sum, one) => sum + one.instructions.length, 1));
  const roots = profile.rootsWhere((root) => root.part === part);
  const counts = profile.stacks.rowsWithin(roots);
  for (let row = 0; row < instruction.length; row++) {
    if (instruction[row] && kept[row] && counts[row]) all[instruction[row]] += period[row];
  }
  let next = 1;
  return listings.map(({ instructions }) => {
    next += instructions.length;
    return all.subarray(next - instructions.length, next);
  });
}

/**
 * The lines of a listing, file by file. One that has code is there even if its text is not.
 * @param {Listing} listing
 * @param {Float64Array} costs
 * @returns {SourceLine[]}
 */
export function sourceLines(listing, costs) {
  /** @type {(file: number, number: number, text: string) => SourceLine} */
  const blank = (file, number, text) => ({ file, number, text, instructions: [], cost: 0 });
  const files = listing.files.map(
    ({ lines }, file) =>
      new Map(lines.map(([number, text]) => [number, blank(file, number, text)])),
  );
  listing.instructions.forEach(({ file, line: number }, at) => {
    if (typeof file !== "number" || !number || !files[file]) return;
    const line = files[file].get(number) ?? blank(file, number, "");
    files[file].set(number, line);
    line.instructions.push(at);
    line.cost += costs[at];
  });
  return files.flatMap((lines, file) => [
    blank(file, 0, listing.files[file].path),
    ...[...lines.values()].sort((one, other) => one.number - other.number),
  ]);
}
