// One section of the report, and what its numbers stand for.

import { KIND } from "./codes.js";
import { regexOrNull } from "./search.js";
import { Stacks } from "./stacks.js";

/** @import { Cells, Report, Section } from "./report.js" */

export class Profile {
  /**
   * @param {Report} report
   * @param {Section} section
   * @param {{ stacks: Stacks, original: Profile, survivors: Uint8Array }} [reshaping]
   */
  constructor(report, section, reshaping) {
    this.report = report;
    this.section = section;
    this.stacks = reshaping?.stacks ?? Stacks.ofSection(section);
    /** @type {Profile} the profile before the reader's filters changed its stacks */
    this.original = reshaping?.original ?? this;
    /** For each row, 0 if those filters left nothing of its stack. */
    this.survivors = reshaping?.survivors;
    this.isDiff = report.sides.length > 0;
    this.hasStates = section.roots.some((root) => root.state !== null);
    /** For each place, the function that all its frames have, or else 0. */
    this.functionOfPlace = soleFunctions(section);
  }

  /** @param {number} func */
  name(func) {
    return this.report.strings[this.section.functions.name[func]];
  }

  /** @param {number} func */
  fullName(func) {
    return this.report.strings[this.section.functions.fullName[func]];
  }

  /** @param {number} func */
  object(func) {
    return this.report.strings[this.section.functions.object[func]];
  }

  /** @param {number} func */
  symbol(func) {
    return this.report.strings[this.section.functions.symbol[func]];
  }

  /** @param {number} func */
  isCode(func) {
    const kind = this.section.functions.kind[func];
    return kind === KIND.code || kind === KIND.inlined;
  }

  /**
   * What `--focus` and its like call a function. Unresolved code goes by its object.
   * @param {number} func
   */
  filterName(func) {
    return this.isCode(func) ? this.symbol(func) || this.object(func) : "";
  }

  /**
   * For each frame, 1 if its function or its object has one of `names`.
   * @param {string[]} names
   */
  framesNamed(names) {
    const { functions, frames } = this.section;
    const wanted = new Set(names.map((name) => this.report.strings.indexOf(name)));
    return new Uint8Array(
      frames.function.map((func) =>
        Number(wanted.has(functions.symbol[func]) || wanted.has(functions.object[func])),
      ),
    );
  }

  /**
   * For each frame, 1 if its function or its object matches.
   * @param {string} pattern a regular expression as the command line takes it
   */
  framesMatching(pattern) {
    const { functions, frames } = this.section;
    const source = pattern.replace(/^\(\?i\)/, "");
    const expanded = source.replaceAll("…", () => this.report.elidedArguments);
    const regex = regexOrNull(expanded, source === pattern ? "" : "i");
    const found = this.report.strings.map((text) => text !== "" && regex?.test(text));
    return Uint8Array.from(frames.function, (func) =>
      Number(Boolean(found[functions.symbol[func]] || found[functions.object[func]])),
    );
  }

  /**
   * @param {Cells} cells
   * @param {number} cell
   */
  cellText(cells, cell) {
    return this.report.strings[cells.marker[cell]] + this.report.strings[cells.text[cell]];
  }

  /**
   * The texts of a context or a place, in the order of their keys.
   * @param {Cells} cells
   * @param {number} cell
   */
  cellTexts(cells, cell) {
    const texts = [];
    for (let at = cell; at > 0; at = cells.parent[at]) texts.unshift(this.cellText(cells, at));
    return texts;
  }

  /**
   * The listings of a function: one for each build.
   * @param {number} func
   */
  listingsOf(func) {
    const [symbol, object] = [this.symbol(func), this.object(func)];
    return this.report.listings.filter(
      (listing) => listing.symbol === symbol && (object === "" || listing.dso === object),
    );
  }

  /**
   * The function that has a symbol, in `object` if there is such a one. 0 if there is none.
   * @param {string} symbol
   * @param {string} object
   */
  functionNamed(symbol, object) {
    const { functions } = this.section;
    const wanted = this.report.strings.indexOf(symbol);
    let found = 0;
    functions.symbol.forEach((own, func) => {
      if (own !== wanted || functions.kind[func] !== KIND.code) return;
      if (found === 0 || this.object(func) === object) found = func;
    });
    return found;
  }

  /**
   * The nodes of the roots that pass `test`.
   * @param {(root: Section["roots"][number]) => boolean} test
   */
  rootsWhere(test) {
    return this.stacks.roots.filter((_, root) => test(this.section.roots[root]));
  }
}

/** @param {Section} section */
function soleFunctions({ frames, places }) {
  const SEVERAL = -1;
  const sole = new Int32Array(places.parent.length);
  frames.place.forEach((placePlusOne, frame) => {
    const [place, func] = [placePlusOne - 1, frames.function[frame]];
    if (place > 0) sole[place] = sole[place] === 0 || sole[place] === func ? func : SEVERAL;
  });
  return sole.map((func) => Math.max(func, 0));
}

/**
 * The cell `levels` above `cell`.
 * @param {Cells} cells
 * @param {number} cell
 * @param {number} levels
 */
export function cellAbove(cells, cell, levels) {
  let above = cell;
  for (let left = levels; left > 0; left--) above = cells.parent[above];
  return above;
}
