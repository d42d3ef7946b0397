// The source lines of a diff's entries, each with its own change. They are the entries that the
// diff would have with `srcline` for one more key.

import { certainlyMoved, changesOf, observed } from "./change.js";
import { COST } from "./codes.js";
import { chargesOf, Tally } from "./tally.js";

/** @import { Comparison } from "./change.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Choice } from "./subject.js" */
/** @import { Grouping } from "./tally.js" */

/**
 * @typedef {object} LineCost
 * @property {number} context
 * @property {number} place
 * @property {number} func
 * @property {number} line a cell of `Section.lines`
 * @property {number[]} numbers for each part its cost, then for each its samples, then each run's cost
 */

/**
 * @typedef {object} LineChange
 * @property {string} name such as `app.c:7`, or `app.c:7 (old)` if the last side lacks the line
 * @property {number} line its cell
 * @property {number} func a function that has it
 * @property {number[]} costs for each part
 * @property {Comparison} comparison
 */

/** @type {WeakMap<Profile, { grouping: Grouping, frames: number[] }[]>} without Children, and with */
const lineGroupings = new WeakMap();

export class LineChanges {
  /** @type {LineCost[]} */
  #lines = [];
  #pooled = 0;

  /**
   * @param {Selection} selection
   * @param {boolean} hasChildren whether a line's cost includes that of its calls
   */
  constructor(selection, hasChildren) {
    const { section } = selection.profile;
    const { grouping, frames: models } = byLine(selection.profile, hasChildren);
    const [tally, parts] = [new Tally(selection, grouping), section.parts.length];
    const { place, function: func, line } = section.frames;
    this.section = section;
    this.strings = selection.profile.report.strings;
    /** @type {Map<number, LineCost>} */
    const known = new Map();
    section.roots.forEach(({ context, part, run }, root) => {
      tally.addUp(root, (group, found) => {
        const [key, frame] = [context * grouping.count + group, models[group]];
        const own = known.get(key) ?? {
          ...{ context, place: place[frame] - 1, func: func[frame], line: line[frame] },
          numbers: new Array(2 * parts + section.runs.length).fill(0),
        };
        known.set(key, own);
        const cost = found[COST.children][group];
        own.numbers[part] += cost;
        own.numbers[parts + part] += found[COST.childrenSamples][group];
        if (run !== null) own.numbers[2 * parts + run] += cost;
        this.#pooled += cost;
      });
    });
    this.#lines = [...known.values()].filter(({ line }) => line !== 0);
  }

  /**
   * The lines of an entry or a function, ordered by what moved.
   * @param {Choice} choice
   * @returns {LineChange[]}
   */
  of(choice) {
    /** @type {Map<number, { func: number, numbers: number[] }>} */
    const byName = new Map();
    for (const { context, place, func, line, numbers } of this.#lines) {
      const isOwn =
        choice.length === 2 ? `${context},${place}` === choice.join() : func === choice[0];
      if (!isOwn) continue;
      const sums = numbers.map((number, at) => number + (byName.get(line)?.numbers[at] ?? 0));
      byName.set(line, { func, numbers: sums });
    }
    const changes = Array.from(byName, ([line, { func, numbers }]) => ({
      line,
      func,
      name: this.strings[this.section.lines?.text[line] ?? 0],
      ...this.#judge(numbers),
    }));
    /** @param {LineChange} change */
    const rank = ({ costs, comparison }) => certainlyMoved(costs[0], costs[1], comparison);
    return changes.sort((one, other) => {
      const [ones, others] = [rank(one), rank(other)];
      return others[0] - ones[0] || others[1] - ones[1] || other.costs[0] - one.costs[0];
    });
  }

  /** @param {number[]} numbers */
  #judge(numbers) {
    const parts = this.section.parts.length;
    const [costs, ofRuns] = [numbers.slice(0, parts), numbers.slice(2 * parts)];
    const sides = costs.map((cost, part) =>
      observed(this.section, part, numbers[parts + part], cost, ofRuns),
    );
    const weight = costs.reduce((sum, cost) => sum + cost) / Math.max(1, this.#pooled);
    return { costs, comparison: changesOf(sides, weight)[0] };
  }
}

/**
 * Groups frames by their place, function and line, and gives a frame of each group.
 * @param {Profile} profile
 * @param {boolean} hasChildren
 */
function byLine(profile, hasChildren) {
  const cached = lineGroupings.get(profile) ?? [];
  lineGroupings.set(profile, cached);
  if (cached[Number(hasChildren)]) return cached[Number(hasChildren)];
  const { place, function: func, line } = profile.section.frames;
  /** @type {Map<string, number>} */
  const groups = new Map();
  /** @type {number[]} */
  const frames = [];
  const found = Int32Array.from(place, (placePlusOne, frame) => {
    if (placePlusOne === 0) return -1;
    const key = `${placePlusOne} ${func[frame]} ${line[frame]}`;
    if (!groups.has(key)) groups.set(key, frames.push(frame) - 1);
    return groups.get(key) ?? 0;
  });
  const count = frames.length;
  const groupOf = found.map((group) => (group < 0 ? count : group));
  const grouping = {
    groupOf,
    count,
    charges: hasChildren ? chargesOf(profile, groupOf, count) : null,
  };
  cached[Number(hasChildren)] = { grouping, frames };
  return { grouping, frames };
}
