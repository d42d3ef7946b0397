// The two panes of the source view. A line leads to its instructions, an instruction to its line,
// a jump to its target, and a call to its function.

import { calledFunction } from "../data/code.js";
import { attributed, element, fill, shareCell } from "./dom.js";
import { percent, shareOf } from "./format.js";
import { judgedCells } from "./judged.js";
import { List } from "./list.js";

/** @import { CodeCost, SourceLine } from "../data/code.js" */
/** @import { Session } from "../session.js" */
/** @import { ChangeOfLine } from "./judged.js" */

/** The share of its function from which a line stands out. */
const HOT_SHARE = 5;
const FLOW_SIGNS = { leave: "↗", call: "→", return: "←" };

export class ListingPanes {
  #source = new List("code source", "listbox", "Source");
  #code = new List("code instructions", "listbox", "Instructions");
  /** @type {SourceLine | undefined} */
  #marked;

  /**
   * @param {Session} session
   * @param {number} position that of the listing in the report
   * @param {CodeCost[]} costs for each instruction
   * @param {SourceLine[]} lines
   * @param {ChangeOfLine | null} changeOf
   */
  constructor(session, position, costs, lines, changeOf) {
    const listing = session.report.listings[position];
    this.session = session;
    this.position = position;
    this.listing = listing;
    this.costs = costs;
    this.lines = lines;
    this.changeOf = changeOf;
    const sum = (/** @type {keyof CodeCost} */ kind) =>
      costs.reduce((all, it) => all + it[kind], 0);
    this.total = { self: sum("self"), children: sum("children") };
    /** @type {(keyof CodeCost)[]} the columns of cost */
    this.kinds = this.total.children > this.total.self ? ["children", "self"] : ["self"];
    /** @type {keyof CodeCost} what makes a line hot: Children, if calls are most of the cost */
    this.leading = this.total.children > 2 * this.total.self ? "children" : "self";
    this.targets = new Set(listing.instructions.map(({ target }) => target));
    this.hasIpc = listing.instructions.some(({ ipc, cycles }) => ipc || cycles);
    this.elements = [lines.length > 0 && this.#source.element, this.#code.element];
    const numbers = (/** @type {string[]} */ titles) =>
      titles.map((title) => element("span", "number", title));
    /** @type {(titles: string[], last: string) => HTMLElement} */
    const headings = (titles, last) =>
      element("div", "code-line headings", ...numbers(titles), element("span", "text", last));
    const shares = this.kinds.length > 1 ? ["Children", "Self"] : ["Percent"];
    const changes = changeOf ? ["Change", "Verdict"] : [];
    fill(this.#source.head, headings([...shares, ...changes, "Line"], "Source"));
    fill(
      this.#code.head,
      headings([...shares, ...(this.hasIpc ? ["IPC", "Cycles"] : []), "Offset"], "Instruction"),
    );
    this.#draw();
  }

  /** What the percentages are of. */
  get explanation() {
    if (this.total.children === 0) return "It has no samples in this selection.";
    if (this.kinds.length === 1) return "Percentages are of the function's own cost.";
    return "Self is of the function's Self, and Children of its Children, which add what it calls.";
  }

  showHottest() {
    const { leading } = this;
    // The call that costs may lie in an inlined header, but the reader knows the function's own file.
    const isFar = (/** @type {SourceLine} */ { file }) => leading === "children" && file > 0;
    const line = costliest(this.lines.map((one) => (isFar(one) ? 0 : one[leading])));
    const manner = { focus: false, centre: true };
    this.#source.moveTo(line, manner);
    this.#code.moveTo(costliest(this.costs.map((cost) => cost[leading])), manner);
  }

  focus() {
    const list = this.lines.length > 0 ? this.#source : this.#code;
    list.moveTo(list.active);
  }

  /**
   * Marks a line and its instructions, and brings both into view.
   * @param {SourceLine | undefined} line
   */
  mark(line) {
    if (line === this.#marked) return;
    const at = line ? this.lines.indexOf(line) : -1;
    this.#marked = line;
    this.#draw();
    if (at < 0) return;
    const { instructions } = this.lines[at];
    this.#source.moveTo(at, { focus: false, centre: true });
    if (instructions.length === 0 || instructions.includes(this.#code.active)) return;
    const hottest = instructions[costliest(instructions.map((one) => this.costs[one].children))];
    this.#code.moveTo(hottest, { focus: false, centre: true });
  }

  #draw() {
    const { lines, listing, session } = this;
    this.#source.show({
      count: lines.length,
      draw: (index) => this.#sourceRow(index),
      open: (index) => session.change({ line: [lines[index].file, lines[index].number] }),
    });
    this.#code.show({
      count: listing.instructions.length,
      draw: (index) => this.#codeRow(index),
      open: (index) => this.#follow(index),
    });
  }

  /** @param {number} index that of an instruction */
  #follow(index) {
    const { profile } = this.session;
    const { target, file, line } = this.listing.instructions[index];
    const func = calledFunction(profile, this.position, index);
    if (typeof target === "number") {
      this.#code.moveTo(target, { centre: true });
    } else if (func !== 0) {
      const view = profile.listingsOf(func).length > 0 ? "source" : "table";
      this.session.change({ view, chosen: [func], line: [] }, { reveal: true });
    } else if (typeof file === "number" && line) {
      this.session.change({ line: [file, line] });
    }
  }

  /**
   * @param {CodeCost} cost
   * @param {boolean} isMarked
   * @param {(HTMLElement | false)[]} cells
   */
  #row(cost, isMarked, cells) {
    const share = (/** @type {keyof CodeCost} */ kind) => shareOf(cost[kind], this.total[kind]);
    const shares = this.kinds.map((kind) =>
      shareCell(cost[kind] > 0 ? percent(share(kind)) : "", share(kind)),
    );
    const className = share(this.leading) >= HOT_SHARE ? "code-line hot" : "code-line";
    const row = element("div", className, ...shares, ...cells);
    return attributed(row, { role: "option", "aria-selected": isMarked });
  }

  /** @param {number} index */
  #sourceRow(index) {
    const line = this.lines[index];
    if (line.number === 0) return element("div", "code-line file", line.text);
    const change = this.changeOf?.(line, this.leading === "children");
    const row = this.#row(line, line === this.#marked, [
      ...(this.changeOf
        ? judgedCells(change ?? { cells: ["", "", "", ""], trend: 0 }).slice(2)
        : []),
      element("span", "number quiet", String(line.number)),
      element("span", "text", line.text),
    ]);
    const before = this.lines[index - 1].number;
    row.classList.toggle("after-gap", before > 0 && before + 1 < line.number);
    return row;
  }

  /** @param {number} index */
  #codeRow(index) {
    const { offset, text, flow, target, file, line, inlined, ipc, cycles, data } =
      this.listing.instructions[index];
    const jump = typeof target === "number" && (target <= index ? "↑" : "↓");
    const sign = jump || (flow && flow !== "jump" ? FLOW_SIGNS[flow] : " ");
    const path = typeof file === "number" && this.listing.files[file]?.path;
    const place = [path && line && `${path.split("/").at(-1)}:${line}`, inlined]
      .filter(Boolean)
      .join(" ");
    const isTarget = this.targets.has(index);
    const isMarked = this.#marked?.instructions.includes(index) ?? false;
    const row = this.#row(this.costs[index], isMarked, [
      this.hasIpc && element("span", "number", ipc?.toFixed(2)),
      this.hasIpc && element("span", "number", cycles?.toFixed(0)),
      element(
        "span",
        isTarget ? "number target" : "number quiet",
        offset.toString(16) + (isTarget ? ":" : " "),
      ),
      element(
        "span",
        sign === " " ? "text" : "text leads",
        `${sign} ${text}`,
        data && element("span", "data-type quiet", `  # ${data}`),
      ),
      element("span", "place quiet", place),
    ]);
    row.classList.toggle("after-gap", isTarget);
    return row;
  }
}

/**
 * The position of the greatest.
 * @param {number[]} costs
 */
function costliest(costs) {
  return costs.reduce((best, cost, at) => (cost > costs[best] ? at : best), 0);
}
