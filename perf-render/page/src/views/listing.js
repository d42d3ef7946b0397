// The two panes of the source view. A line leads to its instructions, an instruction to its line,
// a jump to its target, and a call to its function.

import { attributed, element, fill, shareCell } from "./dom.js";
import { percent, shareOf } from "./format.js";
import { List } from "./list.js";

/** @import { SourceLine } from "../data/code.js" */
/** @import { Instruction, Listing } from "../data/report.js" */
/** @import { Session } from "../session.js" */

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
   * @param {Listing} listing
   * @param {Float64Array} costs for each instruction
   * @param {SourceLine[]} lines
   */
  constructor(session, listing, costs, lines) {
    this.session = session;
    this.listing = listing;
    this.costs = costs;
    this.lines = lines;
    this.total = costs.reduce((sum, cost) => sum + cost, 0);
    this.targets = new Set(listing.instructions.map(({ target }) => target));
    this.hasIpc = listing.instructions.some(({ ipc, cycles }) => ipc || cycles);
    this.elements = [lines.length > 0 && this.#source.element, this.#code.element];
    const numbers = (/** @type {string[]} */ titles) =>
      titles.map((title) => element("span", "number", title));
    /** @type {(titles: string[], last: string) => HTMLElement} */
    const headings = (titles, last) =>
      element("div", "code-line headings", ...numbers(titles), element("span", "text", last));
    fill(this.#source.head, headings(["Percent", "Line"], "Source"));
    fill(
      this.#code.head,
      headings(["Percent", ...(this.hasIpc ? ["IPC", "Cycles"] : []), "Offset"], "Instruction"),
    );
    this.#draw();
  }

  showHottest() {
    this.#source.moveTo(costliest(this.lines.map(({ cost }) => cost)), {
      focus: false,
      centre: true,
    });
    this.#code.moveTo(costliest([...this.costs]), { focus: false, centre: true });
  }

  focus() {
    const list = this.lines.length > 0 ? this.#source : this.#code;
    list.moveTo(list.active);
  }

  /**
   * Marks a line and its instructions, and brings both into view.
   * @param {number[]} line its file and its number
   */
  mark([file, number]) {
    const at = this.lines.findIndex((line) => line.file === file && line.number === number);
    if (this.lines[at] === this.#marked) return;
    this.#marked = this.lines[at];
    this.#draw();
    if (at < 0) return;
    const { instructions } = this.lines[at];
    this.#source.moveTo(at, { focus: false, centre: true });
    if (instructions.length === 0 || instructions.includes(this.#code.active)) return;
    const hottest = instructions[costliest(instructions.map((one) => this.costs[one]))];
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
      open: (index) => this.#follow(listing.instructions[index]),
    });
  }

  /** @param {Instruction} instruction */
  #follow({ target, callee, file, line }) {
    const { profile } = this.session;
    const func = callee ? profile.functionNamed(callee, this.listing.dso) : 0;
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
   * @param {number} cost
   * @param {boolean} isMarked
   * @param {(HTMLElement | false)[]} cells
   */
  #row(cost, isMarked, cells) {
    const share = shareOf(cost, this.total);
    const className = share >= HOT_SHARE ? "code-line hot" : "code-line";
    const row = element(
      "div",
      className,
      shareCell(cost > 0 ? percent(share) : "", share),
      ...cells,
    );
    return attributed(row, { role: "option", "aria-selected": isMarked });
  }

  /** @param {number} index */
  #sourceRow(index) {
    const line = this.lines[index];
    if (line.number === 0) return element("div", "code-line file", line.text);
    const row = this.#row(line.cost, line === this.#marked, [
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
    const isMarked =
      this.#marked !== undefined && this.#marked.file === file && this.#marked.number === line;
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
