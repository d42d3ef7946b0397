// One section of the report, and what its numbers stand for.

import { KIND } from "./codes.js";
import { Memo } from "./memo.js";
import { flagsWhere } from "./numbers.js";
import { namesMatching } from "./patterns.js";
import { Stacks } from "./stacks.js";

/** @import { Numbers } from "./numbers.js" */
/** @import { Cells, Report, Section } from "./report.js" */

/**
 * @typedef {object} Reshaping
 * @property {Stacks} stacks
 * @property {Profile} original
 * @property {Uint8Array} fate for each row, a `FATE`
 * @property {Uint8Array | null} isRemoved for each frame, if all that happened is that some frames
 * were taken out everywhere
 * @property {() => Numbers} instructions works out what takes the place of `Rows.instruction`
 */

export class Profile {
  /** @type {Map<number, Set<number>> | null} for each inlined function, its holders' listings */
  #holders = null;
  /** @type {Memo<Numbers>} */
  #instructions = new Memo();
  #reshaping;

  /**
   * @param {Report} report
   * @param {Section} section
   * @param {Reshaping} [reshaping]
   */
  constructor(report, section, reshaping) {
    this.#reshaping = reshaping;
    this.report = report;
    this.section = section;
    this.stacks = reshaping?.stacks ?? Stacks.ofSection(section);
    /** @type {Profile} the profile before the reader's filters changed its stacks */
    this.original = reshaping?.original ?? this;
    this.fate = reshaping?.fate;
    this.isRemoved = reshaping?.isRemoved;
    this.isDiff = report.sides.length > 0;
    this.hasStates = section.roots.some((root) => root.state !== null);
    /** For each place, the function that all its frames have, or else 0. */
    this.functionOfPlace = soleFunctions(section);
    /** For each frame, what flame graphs and call trees show it as, or 0. */
    this.barOf = onStack(section.frames.function, section.frames.offStack);
    this.callOf = onStack(section.frames.site, section.frames.offStack);
    /** Whether the report's name filter decides what counts as 100%. */
    this.nameSetsTotal =
      section.relative && !section.hasChildren && section.table.limits.name !== null;
  }

  /** For each row, the instruction that has its Self. */
  get instructions() {
    const find = this.#reshaping?.instructions;
    return find ? this.#instructions.get([], find) : this.section.rows.instruction;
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
    return this.#framesWithNames(names.map((name) => this.report.strings.indexOf(name)));
  }

  /**
   * For each frame, 1 if its function or its object matches.
   * @param {string} pattern a regular expression as the command line takes it
   */
  framesMatching(pattern) {
    return this.#framesWithNames(namesMatching(this, pattern).matches);
  }

  /** @param {number[]} names positions among the report's strings */
  #framesWithNames(names) {
    const { symbol } = this.section.functions;
    const { function: func, object } = this.section.frames;
    const isWanted = new Uint8Array(this.report.strings.length);
    for (const name of names) isWanted[name] = 1;
    return flagsWhere(func.length, (at) => isWanted[symbol[func[at]]] | isWanted[object[at]]);
  }

  /**
   * For each frame, 1 if it is of a function, or of a site in one.
   * @param {number} func
   */
  framesOf(func) {
    const { function: own, site } = this.section.frames;
    return flagsWhere(own.length, (at) => own[at] === func || site[at] === func);
  }

  /**
   * Whether a place passes the report's name filter.
   * @param {number} place
   */
  hasName(place) {
    const { parent, passes } = this.section.places;
    let cell = place;
    while (cell > 0 && passes[cell]) cell = parent[cell];
    return cell === 0;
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
   * The listings of a function, one for each build, or those of the functions that inline it.
   * @param {number} func
   */
  listingsOf(func) {
    const { original, report } = this;
    const { frames, functions } = original.section;
    if (report.listings.length === 0) return [];
    const isOwn = original.framesOf(func);
    const isInlined = functions.kind[func] === KIND.inlined;
    const found = new Set(isInlined ? original.#holdersOf(frames.function[isOwn.indexOf(1)]) : []);
    for (let frame = 0; !isInlined && frame < isOwn.length; frame++) {
      if (isOwn[frame]) found.add(frames.listing[frame]);
    }
    return report.listings.filter((_, at) => found.has(at + 1));
  }

  /** @param {number} func an inlined one */
  #holdersOf(func) {
    if (!this.#holders) {
      this.#holders = new Map();
      const { frames, functions } = this.section;
      const { frame, parent } = this.stacks;
      const listingOf = new Uint32Array(frame.length);
      for (let node = 0; node < frame.length; node++) {
        const own = frames.function[frame[node]];
        const isInlined = functions.kind[own] === KIND.inlined;
        listingOf[node] = isInlined ? listingOf[parent[node]] : frames.listing[frame[node]];
        if (!isInlined || listingOf[node] === 0) continue;
        this.#holders.set(own, (this.#holders.get(own) ?? new Set()).add(listingOf[node]));
      }
    }
    return this.#holders.get(func);
  }

  /**
   * The function of the listing at a position, or 0 if this section lacks it.
   * @param {number} position
   */
  functionOfListing(position) {
    const { listing, function: func } = this.section.frames;
    return func[listing.indexOf(position + 1)] ?? 0;
  }

  /**
   * The functions that have a symbol, and are not inlined.
   * @param {string} symbol
   */
  functionsNamed(symbol) {
    const { functions, frames } = this.section;
    const wanted = this.report.strings.indexOf(symbol);
    const isWanted = (/** @type {number} */ func) =>
      functions.symbol[func] === wanted && functions.kind[func] === KIND.code;
    return [...new Set(frames.function.filter(isWanted))];
  }

  /**
   * The nodes of the roots that pass `test`.
   * @param {(root: Section["roots"][number]) => boolean} test
   */
  rootsWhere(test) {
    return this.stacks.roots.filter((_, root) => test(this.section.roots[root]));
  }
}

/**
 * Each frame's label, or 0 if the frame is off the stack.
 * @param {Numbers} labels
 * @param {Numbers} offStack
 */
function onStack(labels, offStack) {
  const kept = labels.slice();
  for (let frame = 0; frame < kept.length; frame++) if (offStack[frame]) kept[frame] = 0;
  return kept;
}

/** @param {Section} section */
function soleFunctions({ frames, places }) {
  const SEVERAL = -1;
  const sole = new Int32Array(places.parent.length);
  for (let frame = 0; frame < frames.place.length; frame++) {
    const place = frames.place[frame] - 1;
    const func = frames.function[frame];
    if (place > 0) sole[place] = sole[place] === 0 || sole[place] === func ? func : SEVERAL;
  }
  for (let place = 0; place < sole.length; place++) sole[place] = Math.max(sole[place], 0);
  return sole;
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
