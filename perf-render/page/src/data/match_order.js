// The bars of a flame graph that a search matches, the largest first.
//
// Most such bars were never worked out, as they are too narrow to draw, and a large profile has
// too many to list. So this is a best-first search of the graph, which goes on only when the reader
// asks for more. A branch is opened only if it has further matches. To know that, each stack's cost
// is multiplied by its number of matches: if the two bars that match on a branch's own path explain
// all of that sum, as twice its cost, then nothing beyond it matches.

import { flagsWhere } from "./numbers.js";

/** @import { Branch } from "./branches.js" */
/** @import { Search } from "./search.js" */
/** @import { Stacks, Sums } from "./stacks.js" */

/**
 * @typedef {object} Lead a branch that matches, or one beyond which something does
 * @property {Branch[]} path from the root to it
 * @property {number} matches how many branches of `path` match
 * @property {number} most the largest cost that such a match can have
 * @property {boolean} isMatch
 */

/** After the match that was asked for, this many more leads are followed, to tell their number. */
const LEADS_AHEAD = 200;

export class MatchOrder {
  /** @type {Branch[][]} the path from the root to each match that was found so far */
  paths = [];
  /** @type {Lead[]} the best is last */
  #leads;

  /**
   * @param {Branch} root
   * @param {Search} search
   */
  constructor(root, search) {
    this.isMatch = (/** @type {number} */ func) => func !== 0 && search.functions[func] === 1;
    const { stacks, weights, labelOf } = root.walk;
    const matches = flagsWhere(labelOf.length, (frame) => this.isMatch(labelOf[frame]));
    /** Running sums of each row's cost times its number of matches. */
    this.multiplied = multipliedSums(stacks, weights, matches);
    this.#leads = [{ path: [root], matches: 0, most: root.weight, isMatch: false }];
  }

  get isAll() {
    return this.#leads.length === 0;
  }

  /**
   * Goes on until `paths` has at least `count` matches, or all.
   * @param {number} count
   */
  find(count) {
    if (this.paths.length > count) return;
    while (this.paths.length < count && !this.isAll) this.#followBest();
    for (let left = LEADS_AHEAD; left > 0 && !this.isAll; left--) this.#followBest();
  }

  #followBest() {
    const { path, matches: above, isMatch } = /** @type {Lead} */ (this.#leads.pop());
    if (isMatch) {
      this.paths.push(path);
      return;
    }
    for (const branch of path[path.length - 1].children()) {
      const matches = above + Number(this.isMatch(branch.func));
      const beyond = branch.sum(this.multiplied) - matches * branch.weight;
      /** @type {(most: number, isMatch: boolean) => void} */
      const add = (most, isMatch) => this.#add({ path: [...path, branch], matches, most, isMatch });
      if (beyond > 0) add(Math.min(beyond, branch.weight), false);
      if (matches > above && branch.weight > 0) add(branch.weight, true);
    }
  }

  /** @param {Lead} lead it is followed before the earlier ones that are as good */
  #add(lead) {
    let [low, high] = [0, this.#leads.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#leads[middle].most <= lead.most) low = middle + 1;
      else high = middle;
    }
    this.#leads.splice(low, 0, lead);
  }
}

/**
 * @param {Stacks} stacks
 * @param {Sums} sums
 * @param {Uint8Array} matches for each frame, 1 or 0
 * @returns {Sums}
 */
function multipliedSums({ frame, parent, node: nodeOfRow }, sums, matches) {
  // A node's count is one place further on, so that a root finds a 0 for its parent.
  const counts = new Uint16Array(frame.length + 1);
  for (let node = 0; node < frame.length; node++) {
    counts[node + 1] = counts[parent[node] + 1] + matches[frame[node]];
  }
  const multiplied = new Float64Array(sums.length);
  for (let row = 0, sum = 0; row < nodeOfRow.length; row++) {
    sum += counts[nodeOfRow[row] + 1] * (sums[row + 1] - sums[row]);
    multiplied[row + 1] = sum;
  }
  return multiplied;
}
