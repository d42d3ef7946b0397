// What the matches of a search cost, over all stacks and not only those that have a bar.

import { restrict } from "./stacks.js";

/** @import { Search } from "./search.js" */
/** @import { Selection } from "./selection.js" */

export class Matches {
  /**
   * @param {Selection} selection
   * @param {Search} search
   */
  constructor(selection, search) {
    const { stacks, section } = selection.profile;
    const { frames } = search;
    const drawn = selection.periodOf(section.drawn);
    const within = stacks.rowsWith(frames);
    /** The stacks that have a match. One inside another adds nothing. */
    this.through = restrict(drawn, within);

    const own = stacks.rowsWithin(stacks.roots.filter((_, root) => frames[root]));
    for (let row = 0; row < own.length; row++) own[row] |= frames[stacks.leafFrame[row]];
    /** The stacks that were sampled in a match. */
    this.own = restrict(drawn, own);
  }
}
