// The source lines of a diff's entries, each with its own change. They are the entries that the
// diff would have with `srcline` for one more key.

import { groupedBy } from "./tally.js";
import { byWhatMoved, GroupChanges } from "./verdicts.js";

/** @import { Profile } from "./profile.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Choice } from "./subject.js" */
/** @import { Grouping } from "./tally.js" */
/** @import { Change } from "./verdicts.js" */

/**
 * @typedef {object} Line
 * @property {string} name such as `app.c:7`, or `app.c:7 (old)` if the last side lacks the line
 * @property {number} line its cell
 * @property {number} func a function that has it
 */

/** @typedef {Line & Change} LineChange */

/** @type {WeakMap<Profile, { grouping: Grouping, frames: number[] }[]>} without Children, and with */
const lineGroupings = new WeakMap();

export class LineChanges {
  /**
   * @param {Selection} selection
   * @param {boolean} hasChildren whether a line's cost includes that of its calls
   */
  constructor(selection, hasChildren) {
    const { grouping, frames } = byLine(selection.profile, hasChildren);
    this.profile = selection.profile;
    /** A frame of each group. */
    this.models = frames;
    this.changes = new GroupChanges(selection, grouping, true);
  }

  /**
   * The lines of an entry or a function, ordered by what moved.
   * @param {Choice} choice
   * @returns {LineChange[]}
   */
  of(choice) {
    const { section, report } = this.profile;
    const { place, function: func, line } = section.frames;
    /** @type {Map<number, { func: number, numbers: number[] }>} */
    const byName = new Map();
    for (const { context, group, numbers } of this.changes.entries) {
      const frame = this.models[group];
      const isOwn =
        choice.length === 2
          ? context === choice[0] && place[frame] - 1 === choice[1]
          : func[frame] === choice[0];
      if (!isOwn || line[frame] === 0) continue;
      const before = byName.get(line[frame])?.numbers;
      const sums = numbers.map((number, at) => number + (before?.[at] ?? 0));
      byName.set(line[frame], { func: func[frame], numbers: sums });
    }
    const changes = Array.from(byName, ([line, { func, numbers }]) => ({
      line,
      func,
      name: report.strings[section.lines?.text[line] ?? 0],
      ...this.changes.judge(numbers),
    }));
    return byWhatMoved(changes, (change) => change);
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
  const grouping = groupedBy(profile, frames.length, hasChildren, (frame) => found[frame]);
  cached[Number(hasChildren)] = { grouping, frames };
  return { grouping, frames };
}
