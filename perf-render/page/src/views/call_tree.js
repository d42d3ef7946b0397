// The callers or the callees of what is chosen. Every call is there, however small.

import { actionsFor, standFor } from "../actions.js";
import { byWhatMoved } from "../data/verdicts.js";
import { scaleOfShares } from "./costs.js";
import { attributed, button, element, fill, shareCell } from "./dom.js";
import { changeText, percent, shareOf } from "./format.js";
import { judgedCells, judgedChange, judgedHeadings } from "./judged.js";
import { List } from "./list.js";
import { nameElement } from "./names.js";

/** @import { Branch } from "../data/branches.js" */
/** @import { JudgedCall } from "../data/report.js" */
/** @import { CallChange, Change } from "../data/verdicts.js" */
/** @import { Session } from "../session.js" */

/**
 * @typedef {object} Call
 * @property {Branch} branch
 * @property {number} depth
 * @property {boolean} open
 * @property {number[]} costs the drawn one or, in a diff, each side's for each run
 * @property {number | null} judged its position among the judged calls: null at the top, else -1
 * @property {(CallChange & Change) | null} change in a diff that the page can judge
 */

/** A sole call opens with its parent, as there is no choice to make, up to this many at once. */
const SOLE_CALLS = 12;

/** @typedef {Map<number, Unfolded>} Unfolded for each function that is unfolded, what is beneath it */

export class CallTree {
  /** @type {Call[]} */
  calls = [];
  /** @type {string | null} the unfolded calls that are shown, as the state spells them */
  #shown = null;

  /**
   * @param {Session} session
   * @param {"callers" | "callees"} kind
   * @param {string} title
   * @param {Branch} top
   * @param {JudgedCall[]} [judged] the command line's verdicts on the paths that weigh most, for
   * a diff that the page cannot judge
   */
  constructor(session, kind, title, top, judged = []) {
    this.session = session;
    this.kind = kind;
    this.top = top;
    this.judged = judged;
    this.list = new List("calls", "tree", title);
    this.draw();
    const { profile } = session;
    if (profile.isDiff && this.calls.length > 0) fill(this.list.head, judgedHeadings(session));
    const unit = ` ${scaleOfShares(session)}`.trimEnd();
    this.element = element(
      "section",
      kind,
      element("h3", "", title, element("span", "quiet", unit)),
      this.calls.length > 0 ? this.list.element : element("p", "quiet none", "None"),
    );
  }

  /** Unfolds the calls that the state names, as after Back or a reload. */
  draw() {
    const spelled = this.session.state[this.kind];
    if (spelled.join() === this.#shown) return;
    this.#shown = spelled.join();
    /** @type {Unfolded[]} by depth */
    const path = [new Map()];
    for (let at = 0; at < spelled.length && spelled[at] in path; at += 2) {
      const beneath = new Map();
      path[spelled[at]].set(spelled[at + 1], beneath);
      path[spelled[at] + 1] = beneath;
    }
    /** @type {(caller: Call, unfolded: Unfolded) => Call[]} */
    const list = (caller, unfolded) =>
      this.#beneath(caller).flatMap((call) => {
        const beneath = unfolded.get(call.branch.func);
        return beneath ? [Object.assign(call, { open: true }), ...list(call, beneath)] : call;
      });
    const top = { branch: this.top, depth: -1, open: true, costs: [], judged: null, change: null };
    this.calls = list(top, path[0]);
    this.#show();
  }

  /**
   * The calls after `call`: the costliest first or, in a diff, those that moved most.
   * @param {Call} call
   * @returns {Call[]}
   */
  #beneath({ branch, depth, judged, change }) {
    const { section, selection, profile, callChanges, state } = this.session;
    const before = change ?? callChanges?.start(state.chosen);
    const parts = profile.isDiff ? [0, section.drawn] : [section.drawn];
    const calls = branch.children().map((child) => ({
      branch: child,
      depth: depth + 1,
      open: false,
      costs: parts.map((part) => child.sum(selection.periodOf(part)) / section.parts[part].runs),
      judged: this.judged.findIndex(({ parent, site }) => parent === judged && site === child.func),
      change: before && callChanges ? callChanges.of(child, before) : null,
    }));
    const weight = (/** @type {Call} */ { costs }) => Math.abs(costs[0] - (costs[1] ?? 0));
    const rank = (/** @type {Call} */ call) => ((call.judged ?? -1) < 0 ? 1e9 : (call.judged ?? 0));
    const costly = calls.filter(({ costs }) => costs.some(Boolean));
    if (!callChanges) {
      return costly.sort((one, other) => rank(one) - rank(other) || weight(other) - weight(one));
    }
    return byWhatMoved(costly, ({ costs, change }) => ({
      .../** @type {Change} */ (change),
      means: costs,
    }));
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
    const spelled = this.calls.flatMap(({ open, depth, branch }) =>
      open ? [depth, branch.func] : [],
    );
    this.#shown = spelled.join();
    this.session.change({ [this.kind]: spelled }, { replace: true });
  }

  /** @param {Call} call */
  #row(call) {
    const { profile } = this.session;
    const { func } = call.branch;
    const toRow = () =>
      actionsFor(this.session, [func])
        .find(({ key }) => key === "t")
        ?.run();
    const go = button("go", toRow, "→");
    const row = element(
      "div",
      "call",
      ...this.#figures(call),
      element("span", "mark"),
      nameElement("name", profile.name(func)),
      element("span", "object quiet", ` ${profile.object(func)}`),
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
  #figures({ costs, judged, change }) {
    if (change) return judgedCells(judgedChange(this.session, change));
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
