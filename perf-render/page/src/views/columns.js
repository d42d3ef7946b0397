// The columns of the table: what each shows for an entry, and how it sorts.

import { trendOf } from "../data/change.js";
import { COST, TREND } from "../data/codes.js";
import { canWorkOut } from "../data/limits.js";
import { cellAbove } from "../data/profile.js";
import { filtersFrames } from "../data/selection.js";
import { element, shareCell } from "./dom.js";
import { figureText } from "./figure_texts.js";
import { numberIn, percent, readable, shareOf, TREND_CLASSES } from "./format.js";
import { nameElement } from "./names.js";

/** @import { Entries, Entry } from "../data/entries.js" */
/** @import { Column } from "../data/report.js" */
/** @import { Session } from "../session.js" */

/**
 * @typedef {object} TableColumn
 * @property {string} title
 * @property {number} number its position in the command line's table, from 1
 * @property {boolean} isKey
 * @property {(entry: Entry) => string} text
 * @property {(entry: Entry) => HTMLElement} cell
 * @property {(entry: Entry) => number} value to sort by; NaN comes last
 */

/**
 * @param {Session} session
 * @param {Entries} entries
 * @returns {TableColumn[]}
 */
export function tableColumns(session, entries) {
  return session.section.table.columns.flatMap((column, at) => {
    if (isLeftOut(session, column) || !hasCostLeft(session, column)) return [];
    return { title: column.title, number: at + 1, ...behaviour(session, entries, column) };
  });
}

/**
 * Whether only the command line can work out a column for the entries in view.
 * @param {Session} session
 * @param {Column} column
 */
export function isLeftOut({ entries, figures, section, selection }, column) {
  if (column.kind !== "figure" || !entries.isRecomputed) return false;
  return !figures || !canWorkOut(section, column, selection.hasRange);
}

/**
 * False for a column of an event that the selection has emptied.
 * @param {Session} session
 * @param {Column} column
 */
function hasCostLeft({ selection: { parts } }, column) {
  const formula = column.kind === "figure" && column.formula;
  const terms = !formula ? [column] : formula.kind === "ratio" ? formula.operands : [formula];
  return (
    parts.length === 0 || terms.every((term) => !("part" in term) || parts.includes(term.part))
  );
}

/**
 * @param {Session} session
 * @param {Entries} entries
 * @param {Column} column
 * @returns {Omit<TableColumn, "title" | "number">}
 */
function behaviour(session, entries, column) {
  const { section } = session;
  switch (column.kind) {
    case "context":
    case "place":
      return keyColumn(session, column.kind, column.depth);
    case "share":
      return shareColumn(session, entries, COST[column.cost], column.part);
    case "amount": {
      const unit = column.cost === "self" || column.cost === "children" ? section.unit : null;
      const mark = boundMark(session, entries, column.cost.startsWith("children"));
      const value = (/** @type {Entry} */ entry) =>
        entries.cost(entry, column.part, COST[column.cost]);
      const text = (/** @type {Entry} */ entry) =>
        mark + (readable(value(entry), unit) ?? value(entry));
      return { isKey: false, text, cell: (entry) => element("span", "number", text(entry)), value };
    }
    default:
      return figureColumn(session, column);
  }
}

/**
 * @param {Session} session
 * @param {Column & { kind: "figure" }} column
 */
function figureColumn({ section, report, figures }, { formula, texts }) {
  /** @param {Entry} entry */
  const text = (entry) =>
    figures && formula ? figureText(figures, entry, formula) : report.strings[texts[entry.id]];
  /** @param {Entry} entry */
  const trend = (entry) => {
    if (!formula || !("side" in formula)) return TREND.none;
    return figures ? trendOf(figures.comparison(entry, 1)) : section.table.trend[entry.id];
  };
  /** @param {Entry} entry */
  const cell = (entry) => element("span", `number ${TREND_CLASSES[trend(entry)]}`, text(entry));
  /** @param {Entry} entry */
  const value = (entry) => (formula?.kind === "verdict" ? trend(entry) : numberIn(text(entry)));
  return { isKey: false, text, cell, value };
}

/**
 * What goes before a figure that gaps in the stacks may have lowered.
 * @param {Session} session
 * @param {Entries} entries
 * @param {boolean} isChildren
 */
function boundMark({ state, section, bound }, entries, isChildren) {
  const restsOnStacks = filtersFrames(state) || (isChildren && section.hasChildren);
  return entries.isRecomputed && restsOnStacks ? bound : "";
}

/**
 * @param {Session} session
 * @param {Entries} entries
 * @param {number} kind a `COST`
 * @param {number} part
 */
function shareColumn(session, entries, kind, part) {
  const mark = boundMark(session, entries, kind === COST.children);
  const isBlankIfAbsent = session.profile.isDiff && kind === COST.children;
  const value = (/** @type {Entry} */ entry) => entries.cost(entry, part, kind);
  const share = (/** @type {Entry} */ entry) =>
    shareOf(value(entry), entries.whole(entry, part, kind));
  const text = (/** @type {Entry} */ entry) =>
    isBlankIfAbsent && !entries.isIn(entry, part) ? "" : mark + percent(share(entry));
  const cell = (/** @type {Entry} */ entry) => shareCell(text(entry), share(entry));
  return { isKey: false, text, cell, value };
}

/**
 * @param {Session} session
 * @param {"context" | "place"} half
 * @param {number} depth which of that half's keys it is, from 1
 */
function keyColumn({ section, profile }, half, depth) {
  const cells = half === "context" ? section.contexts : section.places;
  const keysAt = section.table.levels.map((level) => level[`${half}Keys`]);
  /** A group lacks the later keys, and its members do not repeat its own. */
  const cellOf = (/** @type {Entry} */ entry) => {
    const isOwn = depth <= keysAt[entry.level] && depth > (keysAt[entry.level - 1] ?? 0);
    return isOwn ? cellAbove(cells, entry[half], keysAt[entry.level] - depth) : 0;
  };
  const text = (/** @type {Entry} */ entry) => profile.cellText(cells, cellOf(entry));
  const cell = (/** @type {Entry} */ entry) =>
    Object.assign(nameElement("key", text(entry)), {
      title: profile.report.strings[cells.fullText[cellOf(entry)]],
    });
  return {
    isKey: true,
    text,
    cell,
    value: (/** @type {Entry} */ entry) => cells.rank[cellOf(entry)],
  };
}
