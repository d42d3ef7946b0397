// A diff's verdicts on what is not a row of its table: groups of frames, functions, and calls.
//
// Each is judged from its *numbers*: for each side its cost, then for each its samples, and then its
// cost in each run. The rules for functions are those of src/html/data/verdicts.rs, and the rules
// for calls those of hists-core's engine/call_graph/paths.rs and lanes.rs.

import { certainlyMoved, changesOf, observed } from "./change.js";
import { COST } from "./codes.js";
import { sortedBy } from "./numbers.js";
import { forEachRangeByRoot } from "./rows_of_bars.js";
import { isChosenBy } from "./subject.js";
import { groupedBy, placesAt, Tally } from "./tally.js";

/** @import { Branch } from "./branches.js" */
/** @import { Comparison } from "./change.js" */
/** @import { Figures } from "./figures.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Root, Section } from "./report.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Choice } from "./subject.js" */
/** @import { Grouping } from "./tally.js" */

/**
 * @typedef {object} Change
 * @property {number[]} costs for each side
 * @property {number[]} means for each side, the cost of one run
 * @property {Comparison} comparison of the second side with the first
 */

/**
 * @typedef {object} CallChange
 * @property {number[]} numbers
 * @property {number} forks how often the stacks have parted between the entry and this call
 * @property {Comparison | null} comparison null where a path starts, unless that has a verdict
 */

/** @param {Section} section */
function noNumbers({ parts, runs }) {
  return /** @type {number[]} */ (new Array(2 * parts.length + runs.length).fill(0));
}

/**
 * @param {number[]} numbers
 * @param {Section} section
 * @param {Root} root that of the cost
 * @param {number} cost
 * @param {number} samples
 */
function addCost(numbers, { parts }, { part, run }, cost, samples) {
  numbers[part] += cost;
  numbers[parts.length + part] += samples;
  if (run !== null) numbers[2 * parts.length + run] += cost;
}

/**
 * @param {Section} section
 * @param {number[]} numbers
 * @param {(cost: number) => number} weightOf the part of the risk that a cost on all sides gets
 * @returns {Change}
 */
function changeOf(section, numbers, weightOf) {
  const parts = section.parts.length;
  const [costs, ofRuns] = [numbers.slice(0, parts), numbers.slice(2 * parts)];
  const sides = costs.map((cost, part) =>
    observed(section, part, numbers[parts + part], cost, ofRuns),
  );
  const [comparison] = changesOf(sides, weightOf(costs.reduce((a, b) => a + b)));
  return { costs, means: sides.map(({ mean }) => mean), comparison };
}

/**
 * In the order of a diff's table: the largest certain change first.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Change} changeOfItem
 */
export function byWhatMoved(items, changeOfItem) {
  /** @param {Item} item */
  const rank = (item) => {
    const { means, comparison } = changeOfItem(item);
    return [...certainlyMoved(means[0], means[1], comparison), means[0]];
  };
  return sortedBy(
    items,
    [0, 1, 2].map((at) => (/** @type {Item} */ item) => -rank(item)[at]),
  );
}

/** The entries that a diff would have if its keys told groups of frames apart. */
export class GroupChanges {
  #pooled = 0;

  /**
   * @param {Selection} selection
   * @param {Grouping} grouping
   * @param {boolean} byContext whether a group has an entry for each context
   * @param {(group: number, numbers: number[]) => boolean} isWanted
   */
  constructor(selection, grouping, byContext, isWanted = () => true) {
    const { section } = selection.profile;
    const tally = new Tally(selection, grouping);
    /** @type {Map<number, { context: number, group: number, numbers: number[] }>} */
    const known = new Map();
    section.roots.forEach((root, at) => {
      const context = byContext ? root.context : 0;
      tally.addUp(at, (group, found) => {
        const key = context * grouping.count + group;
        const own = known.get(key) ?? { context, group, numbers: noNumbers(section) };
        known.set(key, own);
        const [cost, samples] = [found[COST.children][group], found[COST.childrenSamples][group]];
        addCost(own.numbers, section, root, cost, samples);
      });
    });
    this.section = section;
    this.entries = [...known.values()].filter(({ group, numbers }) => isWanted(group, numbers));
    for (const { numbers } of this.entries) {
      for (let part = 0; part < section.parts.length; part++) this.#pooled += numbers[part];
    }
  }

  /** @param {number[]} numbers those of an entry, or their sum for several */
  judge(numbers) {
    return changeOf(this.section, numbers, (cost) => cost / Math.max(1, this.#pooled));
  }
}

/** The change of each function. One that has several rows gets that of the row which moved most. */
export class FunctionChanges {
  /** @type {Map<number, number[][]>} by function, the numbers of each of its rows */
  #rows = new Map();
  /** @type {Map<number, Change | undefined>} */
  #judged = new Map();

  /** @param {Selection} selection */
  constructor(selection) {
    const { profile } = selection;
    const { frames, functions, places, table, hasChildren } = profile.section;
    // Only the cell of a function has a marker, such as `[.]`.
    const hasFunctions = places.marker.some(Boolean);
    const grouping = hasFunctions
      ? placesAt(profile, table.levels.length - 1)
      : groupedBy(profile, functions.name.length, hasChildren, (frame) =>
          frames.place[frame] > 0 && profile.isCode(frames.function[frame])
            ? frames.function[frame]
            : -1,
        );
    const isWanted = hasFunctions ? rowTest(profile) : undefined;
    this.changes = new GroupChanges(selection, grouping, hasFunctions, isWanted);
    for (const { group, numbers } of this.changes.entries) {
      const func = hasFunctions ? profile.functionOfPlace[group] : group;
      if (func !== 0 && !this.#rows.get(func)?.push(numbers)) this.#rows.set(func, [numbers]);
    }
  }

  /** @param {number} func */
  of(func) {
    if (!this.#judged.has(func)) {
      const rows = this.#rows.get(func)?.map((numbers) => this.changes.judge(numbers)) ?? [];
      this.#judged.set(func, byWhatMoved(rows, (change) => change)[0]);
    }
    return this.#judged.get(func);
  }
}

/**
 * Where the table has all the verdicts, bars get just those, and so follow its filters on rows.
 * @param {Profile} profile
 * @returns {((place: number, numbers: number[]) => boolean) | undefined}
 */
function rowTest(profile) {
  const { parts, table } = profile.section;
  const { top, topEach, percentLimit, baselineOnly } = table.limits;
  if (table.method?.name !== "change" || (top ?? topEach ?? percentLimit) !== null)
    return undefined;
  return (place, numbers) => {
    const [isOld, ...areLater] = parts.map((_, at) => numbers[at] + numbers[parts.length + at] > 0);
    return profile.hasName(place) && (!baselineOnly || (isOld && areLater.includes(true)));
  };
}

/** The change of each path that leads from an entry to its callers or callees. */
export class CallChanges {
  /** @param {Figures} figures of entries that are arranged */
  constructor(figures) {
    const { entries, section } = figures;
    const { selection } = entries;
    let [selected, listed] = [0, 0];
    section.parts.forEach((_, part) => {
      selected += selection.selectedCost(part, !section.hasChildren);
      for (const entry of entries.all) {
        if (!entry.members) listed += entries.cost(entry, part, COST.children);
      }
    });
    this.figures = figures;
    this.selection = selection;
    /** The cost among which the risk of a false alarm is divided. */
    this.tested = Math.max(1, selected, listed);
  }

  /**
   * Where the paths of an entry start, or those of a function.
   * @param {Choice} choice
   * @returns {CallChange}
   */
  start(choice) {
    const { entries, section } = this.figures;
    const [entry, another] = entries.all.filter((it) => isChosenBy(choice, entries.profile, it));
    if (!entry || another) return { numbers: [], forks: 0, comparison: null };
    const numbers = [COST.children, COST.childrenSamples].flatMap((kind) =>
      section.parts.map((_, part) => entries.cost(entry, part, kind)),
    );
    return { numbers, forks: 0, comparison: this.figures.comparison(entry, 1) };
  }

  /**
   * @param {Branch} branch
   * @param {CallChange} before the change of the path that `branch` continues
   * @returns {CallChange & Change}
   */
  of(branch, before) {
    const { profile, period, samples } = this.selection;
    const { section } = profile;
    const numbers = noNumbers(section);
    forEachRangeByRoot(profile, branch, (root, first, stop) =>
      addCost(numbers, section, root, period[stop] - period[first], samples[stop] - samples[first]),
    );
    const sides = numbers.slice(0, 2 * section.parts.length);
    const forks = before.forks + Number(sides.some((number, at) => number !== before.numbers[at]));
    // Paths with n forks share no cost, so together they get 1/(n(n+1)) of the risk.
    const share = 1 / Math.max(1, forks * (forks + 1));
    const own = changeOf(section, numbers, (cost) => share * Math.min(1, cost / this.tested));
    // A path with exactly the samples of the one before it must get that one's verdict.
    const inherited = forks === before.forks && before.comparison?.interval && before.comparison;
    return { numbers, forks, ...own, comparison: inherited || own.comparison };
  }
}
