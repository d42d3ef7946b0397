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

    /** For each row, 1 if it was sampled in a match, or lies under a root that matches. */
    this.isOwn = stacks.rowsWithin(stacks.roots.filter((_, root) => frames[root]));
    addSampledIn(this.isOwn, stacks.leafFrame, frames);
  }
}

/**
 * @param {Uint8Array} rows it gets a 1 for each row whose Self is in one of `frames`
 * @param {ArrayLike<number>} leafFrame
 * @param {Uint8Array} frames
 */
function addSampledIn(rows, leafFrame, frames) {
  for (let row = 0; row < rows.length; row++) rows[row] |= frames[leafFrame[row]];
}
