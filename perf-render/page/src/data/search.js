// What a search matches. The table and the graphs both ask here, so they agree.

import { flagsWhere } from "./numbers.js";
import { patternOf, regexOrNull } from "./patterns.js";

/** @import { Profile } from "./profile.js" */
/** @import { Cells } from "./report.js" */

/** Names are full of brackets, dots and stars, so only these make a regular expression. */
const REGEX_SIGNS = /^\^|\$$|[|\\]|\.[*+]/;

/** A search that starts with this is for the code of one object, and for nothing else of that name. */
export const OBJECT_SEARCH = "dso:";

/** @type {WeakMap<string[], string[]>} */
const lowerCase = new WeakMap();

export class Search {
  /**
   * @param {Profile} profile
   * @param {string} text it ignores case unless it has a capital
   */
  constructor(profile, text) {
    const { contexts, places, frames, roots, functions } = profile.section;
    const { strings } = profile.report;
    if (text.startsWith(OBJECT_SEARCH)) {
      const name = text.slice(OBJECT_SEARCH.length);
      this.isPattern = false;
      this.regex = `^${patternOf(name)}$`;
      this.frames = Uint8Array.from(frames.object, (object, frame) =>
        Number(profile.isCode(frames.function[frame]) && (strings[object] || "[unknown]") === name),
      );
      this.functions = new Uint8Array(functions.name.length);
      this.contexts = new Uint8Array(contexts.parent.length);
      this.places = new Uint8Array(places.parent.length);
      frames.place.forEach((place, frame) => {
        this.functions[frames.function[frame]] |= this.frames[frame];
        if (place > 1) this.places[place - 1] |= this.frames[frame];
      });
      return;
    }
    const isExact = text !== text.toLowerCase();
    if (!isExact && !lowerCase.has(strings)) {
      lowerCase.set(
        strings,
        strings.map((string) => string.toLowerCase()),
      );
    }
    const names = (!isExact && lowerCase.get(strings)) || strings;
    let found = names.map((name) => name.includes(text));
    const mayBePattern = !found.includes(true) && REGEX_SIGNS.test(text);
    const pattern = mayBePattern ? regexOrNull(text, isExact ? "" : "i") : null;
    if (pattern) found = strings.map((string) => string !== "" && pattern.test(string));
    this.isPattern = pattern !== null;
    /** What `--only` takes to keep the functions and objects that match. */
    this.regex = (isExact ? "" : "(?i)") + (pattern ? text : patternOf(text));

    /** @type {(cells: Cells, cell: number) => boolean} */
    const matchesCell = (cells, cell) => {
      if (found[cells.text[cell]] || found[cells.fullText[cell]]) return true;
      if (found[cells.marker[cell]]) return true;
      // The text may begin in the marker, as `[.] main` does.
      const marker = names[cells.marker[cell]];
      for (let at = marker.indexOf(text[0]); at >= 0; at = marker.indexOf(text[0], at + 1)) {
        if ((marker.slice(at) + names[cells.text[cell]]).startsWith(text)) return true;
      }
      return false;
    };
    /** These have a 1 for each that matches. */
    this.functions = flagsWhere(
      functions.name.length,
      (at) =>
        found[functions.name[at]] || found[functions.fullName[at]] || found[functions.object[at]],
    );
    this.contexts = matchingCells(contexts, (cell) => matchesCell(contexts, cell));
    this.places = matchingCells(
      places,
      (cell) => matchesCell(places, cell) || this.functions[profile.functionOfPlace[cell]] === 1,
    );
    /** @param {number} frame */
    const matchesRow = (frame) =>
      frame < roots.length
        ? this.contexts[roots[frame].context]
        : frames.place[frame] > 0 && this.places[frames.place[frame] - 1];
    this.frames = flagsWhere(
      frames.function.length,
      (frame) => this.functions[frames.function[frame]] || matchesRow(frame),
    );
    for (let frame = 0; frame < this.frames.length; frame++) {
      this.functions[frames.function[frame]] |= this.frames[frame];
    }
  }
}

/**
 * A cell also matches if the one before it in its line does.
 * @param {Cells} cells
 * @param {(cell: number) => boolean} matches
 */
function matchingCells(cells, matches) {
  const found = new Uint8Array(cells.parent.length);
  for (let cell = 1; cell < found.length; cell++) {
    found[cell] = found[cells.parent[cell]] || Number(matches(cell));
  }
  return found;
}
