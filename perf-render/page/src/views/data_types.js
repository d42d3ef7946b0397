// The layout of a data type, with the cost of each field in the selection.

import { CACHE_LINE, fieldCosts, layoutLines } from "../data/data_types.js";
import { Memo } from "../data/memo.js";
import { attributed, dropdown, element, fill, shareCell } from "./dom.js";
import { percent, shareOf, shortened } from "./format.js";
import { List } from "./list.js";

/** @import { FieldCost } from "../data/data_types.js" */
/** @import { DataLayout, DataMember } from "../data/report.js" */
/** @import { Session } from "../session.js" */

/** The share of its type from which a field stands out. */
const HOT_FIELD_SHARE = 5;

export class DataTypesView {
  #tools = element("div", "source-tools");
  #fields = new List("code fields", "listbox", "Fields");
  #notes = element("p", "notes");
  #panes = element("div", "panes", this.#fields.element);
  element = element("section", "view", this.#tools, this.#panes, this.#notes);
  /** @type {Memo<FieldCost[][]>} */
  #costs = new Memo();
  #drawn = new Memo();

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    const titles = ["Percent", "Loads", "Stores", "Offset", "Size"];
    const numbers = titles.map((title) => element("span", "number", title));
    const field = element("span", "text", "Field");
    fill(this.#fields.head, element("div", "code-line headings", ...numbers, field));
  }

  draw() {
    const { selection, state, section } = this.session;
    const part = state.part > 0 ? state.part - 1 : section.drawn;
    const costs = this.#costs.get([selection, part], () => fieldCosts(selection, part));
    this.#drawn.get([costs, state.dataType], () => this.#show(costs, part));
  }

  reveal() {
    this.#fields.moveTo(this.#fields.active);
  }

  /**
   * @param {FieldCost[][]} costs
   * @param {number} part
   */
  #show(costs, part) {
    const { section, selection, state } = this.session;
    const layouts = section.dataTypes?.layouts ?? [];
    const ranked = [...layouts.keys()].sort((a, b) => costs[b][0].period - costs[a][0].period);
    const shown = layouts[state.dataType - 1] ? state.dataType - 1 : ranked[0];
    const offered = ranked.filter((at) => costs[at][0].period > 0 || at === shown);
    const label = (/** @type {number} */ at) => {
      const share = shareOf(costs[at][0].period, selection.totals[part]);
      return `${percent(share)}  ${shortened(layouts[at].name, 80)}`;
    };
    const types = dropdown("Data type", offered.map(label), (position) =>
      this.session.change({ dataType: offered[position] + 1 }),
    );
    types.selectedIndex = offered.indexOf(shown);
    this.#drawTools(types, part, layouts[shown].summary);
    this.#drawFields(layouts[shown], costs[shown]);
    // The command line has judged the hot fields of the whole profile.
    const scatter = selection.isWhole && layouts[shown].scatter[part];
    fill(
      this.#notes,
      scatter && element("strong", "scatter", `Note: ${scatter}. `),
      costs[shown][0].period > 0
        ? "Percentages are of the type's own cost."
        : "It has no samples in this selection.",
    );
  }

  /**
   * @param {HTMLElement} types
   * @param {number} part
   * @param {string} summary
   */
  #drawTools(types, part, summary) {
    const { profile, section } = this.session;
    const parts = dropdown(
      profile.isDiff ? "Side" : "Event",
      section.parts.map(({ name }) => name),
      (chosen) => this.session.change({ part: chosen + 1, dataType: 0 }),
    );
    parts.selectedIndex = part;
    const focused = [...this.#tools.children].findIndex((one) => one.matches(":focus"));
    fill(this.#tools, types, section.parts.length > 1 && parts, element("span", "quiet", summary));
    [types, parts][focused]?.focus();
  }

  /**
   * @param {DataLayout} layout
   * @param {FieldCost[]} costs
   */
  #drawFields(layout, costs) {
    const lines = layoutLines(layout, costs);
    const draw = (/** @type {number} */ index) => {
      const { at, isBorder } = lines[index];
      const member = layout.members[at];
      const row = isBorder ? borderRow(member) : fieldRow(member, costs[at], costs[0].period);
      return attributed(row, { role: "option", "aria-selected": false });
    };
    this.#fields.show({ count: lines.length, draw }, { fromTop: true });
  }
}

/** @param {DataMember} member the first that starts in the cache line */
function borderRow({ offset }) {
  return element("div", "code-line file", `Cache line ${Math.floor(offset / CACHE_LINE)}`);
}

/**
 * @param {DataMember} member
 * @param {FieldCost} cost
 * @param {number} total
 */
function fieldRow({ depth, kind, name, type, offset, size }, { period, loads, stores }, total) {
  const share = shareOf(period, total);
  const indent = "  ".repeat(Math.max(0, depth - 1));
  return element(
    "div",
    depth > 0 && share >= HOT_FIELD_SHARE ? "code-line hot" : "code-line",
    shareCell(period > 0 ? percent(share) : "", share),
    ...[loads, stores].map((count) => element("span", "number", count > 0 && String(count))),
    element("span", "number quiet", `0x${offset.toString(16)}`),
    element("span", "number quiet", String(size)),
    element(
      "span",
      kind === "hole" ? "text leads" : "text",
      indent + name,
      element("span", "quiet", `  ${type}`),
    ),
  );
}
