// The callers or the callees of what is chosen. Every call is there, however small.

import { standFor } from "../actions.js";
import { attributed, button, element, fill, shareCell } from "./dom.js";
import { changeText, percent, shareOf } from "./format.js";
import { judgedCells, judgedHeadings } from "./judged.js";
import { List } from "./list.js";

/** @import { Branch } from "../data/branches.js" */
/** @import { JudgedCall } from "../data/report.js" */
/** @import { Session } from "../session.js" */

/**
 * @typedef {object} Call
 * @property {Branch} branch
 * @property {number} depth
 * @property {boolean} open
 * @property {number[]} costs the drawn one or, in a diff, each side's for each run
 * @property {number | null} judged its position among the judged calls: null at the top, else -1
 */

/** A sole call opens with its parent, as there is no choice to make, up to this many at once. */
const SOLE_CALLS = 12;

export class CallTree {
  /**
   * @param {Session} session
   * @param {string} title
   * @param {Branch} top
   * @param {JudgedCall[]} [judged] the command line's verdicts on the paths that weigh most
   */
  constructor(session, title, top, judged = []) {
    this.session = session;
    this.judged = judged;
    this.list = new List("calls", "tree", title);
    this.calls = this.#beneath({ branch: top, depth: -1, open: true, costs: [], judged: null });
    const { profile, section } = session;
    if (profile.isDiff && this.calls.length > 0) fill(this.list.head, judgedHeadings(session));
    const unit = profile.isDiff && ` for each run, in % of the total of ${section.parts[0].name}`;
    this.element = element(
      "section",
      title.split(" ")[0].toLowerCase(),
      element("h3", "", title, element("span", "quiet", unit)),
      this.calls.length > 0 ? this.list.element : element("p", "quiet none", "None"),
    );
    this.#show();
  }

  /**
   * The calls after `call`: the costliest first or, in a diff, those that moved most.
   * @param {Call} call
   * @returns {Call[]}
   */
  #beneath({ branch, depth, judged }) {
    const { section, selection, profile } = this.session;
    const parts = profile.isDiff ? [0, section.drawn] : [section.drawn];
    const calls = branch.children().map((child) => ({
      branch: child,
      depth: depth + 1,
      open: false,
      costs: parts.map((part) => child.sum(selection.periodOf(part)) / section.parts[part].runs),
      judged: this.judged.findIndex(({ parent, site }) => parent === judged && site === child.func),
    }));
    const weight = (/** @type {Call} */ { costs }) => Math.abs(costs[0] - (costs[1] ?? 0));
    const rank = (/** @type {Call} */ call) => ((call.judged ?? -1) < 0 ? 1e9 : (call.judged ?? 0));
    return calls
      .filter(({ costs }) => costs.some(Boolean))
      .sort((one, other) => rank(one) - rank(other) || weight(other) - weight(one));
  }

  #show() {
    this.list.show({
      count: this.calls.length,
      draw: (index) => this.#row(this.calls[index]),
      open: (index) => this.#fold(index, !this.calls[index].open),
      fold: (index, unfold) => this.#fold(index, unfold),
    });
  }

  /**
   * @param {number} index
   * @param {boolean} unfold
   */
  #fold(index, unfold) {
    const { calls } = this;
    const call = calls[index];
    if (unfold === call.open) {
      const parent = calls.findLastIndex(({ depth }, at) => at < index && depth < call.depth);
      this.list.moveTo(unfold ? index + 1 : parent < 0 ? index : parent);
      return;
    }
    /** @type {Call[]} */
    let below = [];
    for (let last = call; unfold && below.length < SOLE_CALLS; last = below[below.length - 1]) {
      const next = this.#beneath(last);
      last.open = next.length > 0;
      below = below.concat(next);
      if (next.length !== 1) break;
    }
    if (!unfold) call.open = false;
    const after = calls.findIndex(({ depth }, at) => at > index && depth <= call.depth);
    this.calls = calls.slice(0, index + 1).concat(below, after < 0 ? [] : calls.slice(after));
    this.#show();
  }

  /** @param {Call} call */
  #row(call) {
    const { profile } = this.session;
    const { func } = call.branch;
    const go = button("go", () => this.session.change({ chosen: [func] }, { reveal: true }), "→");
    const row = element(
      "div",
      "call",
      ...this.#figures(call),
      element("span", "mark"),
      element(
        "span",
        "name",
        profile.name(func),
        element("span", "quiet", ` ${profile.object(func)}`),
      ),
      attributed(go, { tabindex: -1, title: "Go to its row and calls (t)" }),
    );
    row.style.setProperty("--depth", String(call.depth));
    attributed(row, {
      role: "treeitem",
      "aria-level": call.depth + 1,
      title: profile.fullName(func),
    });
    if (call.branch.goesOn()) attributed(row, { "aria-expanded": call.open });
    row.dataset.name = profile.fullName(func);
    return standFor(row, [func]);
  }

  /** @param {Call} call */
  #figures({ costs, judged }) {
    const { section, selection, profile, bound } = this.session;
    const part = profile.isDiff ? 0 : section.drawn;
    const shares = costs.map((cost) =>
      shareOf(cost, selection.totals[part] / section.parts[part].runs),
    );
    if (!profile.isDiff) return [shareCell(bound + percent(shares[0]), shares[0])];
    const cells = [
      ...shares.map((share) => bound + percent(share)),
      changeText(costs[0], costs[1]),
      "",
    ];
    return judgedCells(this.judged[judged ?? -1] ?? { cells, trend: 0 });
  }
}
