// The columns of the table: what each shows for an entry, and how it sorts.

import { COST } from "../data/codes.js";
import { cellAbove } from "../data/profile.js";
import { filtersFrames } from "../data/selection.js";
import { element, shareCell } from "./dom.js";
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
  const { table, parts } = session.section;
  let compared = 0;
  return table.columns.flatMap((given, at) => {
    let column = given;
    if ("texts" in column && entries.isRecomputed) {
      // Only the command line has such figures. A diff shows each side's share in their place.
      if (!session.profile.isDiff || ++compared >= parts.length) return [];
      column = { title: parts[compared].name, kind: "share", cost: "children", part: compared };
    }
    return { title: column.title, number: at + 1, ...behaviour(session, entries, column) };
  });
}

/**
 * @param {Session} session
 * @param {Entries} entries
 * @param {Column} column
 * @returns {Omit<TableColumn, "title" | "number">}
 */
function behaviour(session, entries, column) {
  const { section, report } = session;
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
    default: {
      const text = (/** @type {Entry} */ entry) => report.strings[column.texts[entry.id]];
      const trend = (/** @type {Entry} */ entry) => section.table.trend[entry.id];
      return {
        isKey: false,
        text,
        cell: (entry) => element("span", `number ${TREND_CLASSES[trend(entry)]}`, text(entry)),
        value: column.kind === "verdict" ? trend : (entry) => numberIn(text(entry)),
      };
    }
  }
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
  const value = (/** @type {Entry} */ entry) => entries.cost(entry, part, kind);
  const share = (/** @type {Entry} */ entry) =>
    shareOf(value(entry), entries.whole(entry, part, kind));
  const text = (/** @type {Entry} */ entry) =>
    session.profile.isDiff && value(entry) === 0 ? "" : mark + percent(share(entry));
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
