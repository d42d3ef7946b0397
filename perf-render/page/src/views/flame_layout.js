// Where the bars of a flame graph go. Only those that are wide enough to see are worked out.

/** @import { Branch } from "../data/branches.js" */
/** @import { Profile } from "../data/profile.js" */
/** @import { Sums } from "../data/stacks.js" */

/** In pixels. */
const NARROWEST_BAR = 1.5;
/** Rows beyond the one that is zoomed to. */
export const DEEPEST_BAR = 1000;

/**
 * @typedef {Pick<FlameLayout, "bars" | "zoomed" | "scale" | "rows" | "isDone" | "extend" | "barAt">} BarLayout
 * what drawing needs of a flame graph's layout, or of a flame chart's
 */

export class Bar {
  /** @type {Bar[]} from left to right */
  children = [];
  /** @type {Branch[]} for a bar that stands for narrower frames, those */
  narrower = [];
  /** The name of a bar that has no parent. */
  label = "all";
  depth = 0;
  /** In pixels. */
  x = 0;
  width = 0;

  /**
   * @param {Branch | null} branch null for the frames that are too narrow for a bar of their own
   * @param {Bar | null} parent
   * @param {number} cost
   */
  constructor(branch, parent, cost) {
    this.branch = branch;
    this.parent = parent;
    this.cost = cost;
    this.depth = parent ? parent.depth + 1 : 0;
    parent?.children.push(this);
  }

  get func() {
    return this.branch?.func ?? 0;
  }

  /** @returns {Branch[]} those that come after it */
  branches() {
    return this.branch?.children() ?? this.narrower;
  }

  /** @param {Sums} sums */
  sum(sums) {
    return this.branch?.sum(sums) ?? this.narrower.reduce((sum, one) => sum + one.sum(sums), 0);
  }

  /**
   * Like `sum`, for what has no running sums.
   * @param {(first: number, stop: number, weights: Sums) => number} ofRows the sum for some rows.
   * Those that have no weight must count nothing
   */
  sumOver(ofRows) {
    let sum = 0;
    for (const branch of this.branch ? [this.branch] : this.narrower) {
      const { weights, stacks } = branch.walk;
      // The root has every row that weighs anything, and one range is quicker than many.
      if (!this.parent) return ofRows(0, stacks.rowCount, weights);
      branch.forEachRange((first, stop) => {
        sum += ofRows(first, stop, weights);
      });
    }
    return sum;
  }

  /**
   * The bar at a point, among this one and those that come after it.
   * @param {number} x
   * @param {number} depth
   */
  descendantAt(x, depth) {
    /** @type {Bar | undefined} */
    let bar = this;
    while (bar && bar.depth < depth) {
      bar = bar.children.find((child) => x >= child.x && x < child.x + child.width);
    }
    return bar;
  }

  /** The functions from the root to it, with 0 for narrower frames. */
  path() {
    const path = [];
    for (let bar = /** @type {Bar} */ (this); bar.parent; bar = bar.parent) path.push(bar.func);
    return path.reverse();
  }
}

export class FlameLayout {
  /** The first bar whose children are still to be placed. */
  #next = 0;
  /** The cost in view that ends in frames without a bar. */
  unseen = 0;

  /**
   * @param {Profile} profile
   * @param {Branch} root
   * @param {number[]} zoom as much of it is followed as there is
   * @param {number} width in pixels
   */
  constructor(profile, root, zoom, width) {
    this.profile = profile;
    /** Row by row, and from left to right. */
    this.bars = [new Bar(root, null, root.weight)];
    for (const func of zoom) {
      const parent = this.bars[this.bars.length - 1];
      const branches = parent.branches();
      const branch = branches.find((child) => child.func === func) ?? null;
      const isNarrow = (/** @type {Branch} */ { weight }) =>
        (weight * width) / parent.cost < NARROWEST_BAR;
      const narrower = func === 0 ? branches.filter(isNarrow) : [];
      const cost = branch?.weight ?? totalWeight(narrower);
      if (cost === 0) break;
      this.bars.push(Object.assign(new Bar(branch, parent, cost), { narrower }));
    }
    for (const bar of this.bars) bar.width = width;
    this.#next = this.bars.length - 1;
    this.zoomed = this.bars[this.#next];
    this.scale = width / (this.zoomed.cost || 1);
  }

  get isDone() {
    return this.#next === this.bars.length;
  }

  get rows() {
    return this.bars[this.bars.length - 1].depth + 1;
  }

  /**
   * Places more bars, until `rows` rows are complete or the time is up.
   * @param {number} milliseconds
   * @param {number} rows
   */
  extend(milliseconds, rows) {
    const deadline = performance.now() + milliseconds;
    while (!this.isDone && this.bars[this.#next].depth + 1 < rows) {
      this.#placeChildren(this.bars[this.#next++]);
      if (performance.now() >= deadline) break;
    }
  }

  /**
   * Siblings stand in the order of their names, so that two graphs of one program look alike.
   * @param {Bar} parent
   */
  #placeChildren(parent) {
    const isTooDeep = parent.depth - this.zoomed.depth >= DEEPEST_BAR;
    const isWide = (/** @type {Branch} */ { weight }) =>
      !isTooDeep && weight * this.scale >= NARROWEST_BAR;
    const branches = parent.branch || parent === this.zoomed ? parent.branches() : [];
    const [wide, narrower] = [branches.filter(isWide), branches.filter((one) => !isWide(one))];
    const name = (/** @type {Branch} */ { func }) => this.profile.name(func);
    wide.sort((one, other) => Number(name(one) > name(other)) - Number(name(one) < name(other)));
    let { x } = parent;
    /** @type {(branch: Branch | null, cost: number) => Bar} */
    const place = (branch, cost) => {
      const bar = Object.assign(new Bar(branch, parent, cost), { x, width: cost * this.scale });
      x += bar.width;
      this.bars.push(bar);
      return bar;
    };
    for (const branch of wide) place(branch, branch.weight);
    // Without a bar, what they cost would pass for the parent's own.
    const rest = totalWeight(narrower);
    this.unseen += rest;
    if (rest > 0) place(null, rest).narrower = narrower;
  }

  /**
   * @param {number} x
   * @param {number} depth
   */
  barAt(x, depth) {
    return this.bars[0].descendantAt(x, depth);
  }
}

/** @param {Branch[]} branches */
function totalWeight(branches) {
  return branches.reduce((sum, { weight }) => sum + weight, 0);
}
