// The table of entries.

import { standFor } from "../actions.js";
import { COST } from "../data/codes.js";
import { optionsBeyond } from "../data/limits.js";
import { Memo } from "../data/memo.js";
import { sortedBy } from "../data/numbers.js";
import { filtersOf } from "../data/selection.js";
import { isChosenBy } from "../data/subject.js";
import { isLeftOut, tableColumns } from "./columns.js";
import { attributed, button, element, fill } from "./dom.js";
import { counted, listed, percent, shareOf, thousands } from "./format.js";
import { List } from "./list.js";

/** @import { Entry } from "../data/entries.js" */
/** @import { Search } from "../data/search.js" */
/** @import { Session } from "../session.js" */
/** @import { TableColumn } from "./columns.js" */

/** Widths are measured on this many entries, and a key gets at most this many characters. */
const MEASURED_ENTRIES = 200;
const WIDEST_KEY = 24;

export class TableView {
  #list = new List("entries", "treegrid", "Entries");
  #notes = element("p", "notes");
  element = element("section", "view", this.#list.element, this.#notes);
  /** @type {Memo<TableColumn[]>} */
  #columns = new Memo();
  /** @type {Memo<(entries: Entry[]) => Entry[]>} */
  #sorter = new Memo();
  /** @type {Memo<Entry[]>} */
  #lines = new Memo();
  #headed = new Memo();
  #drawn = new Memo();
  /** What was asked for when it was last drawn. A new question is answered from the top. */
  #question = "";
  /** The position of the key column that gets the spare room. */
  #widest = 0;

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
  }

  get columns() {
    const { entries } = this.session;
    return this.#columns.get([entries], () => tableColumns(this.session, entries));
  }

  /** The entries in view, in order. */
  get lines() {
    const { entries, search, state } = this.session;
    const inputs = [entries, search, state.order, state.toggled.join(), state.refolded.join()];
    return this.#lines.get(inputs, () => this.#visible(entries.top, search));
  }

  draw() {
    const { state, entries } = this.session;
    const { lines, columns } = this;
    this.#headed.get([columns, state.order], () => this.#drawHead());
    this.#drawn.get([lines], () => {
      const question = JSON.stringify([state.search, state.order, filtersOf(state)]);
      const isFirst = this.#question === "";
      this.#list.show(
        {
          count: lines.length,
          draw: (index) => this.#row(lines[index]),
          open: (index) => this.#open(lines[index]),
          fold: (index, unfold) =>
            unfold !== this.#isOpen(lines[index]) && this.#open(lines[index]),
        },
        { fromTop: question !== this.#question },
      );
      this.#question = question;
      if (isFirst && state.chosen.length > 0) this.#showChosen(false);
    });
    this.#list.markSelected((index) => this.#isChosen(lines[index]));
    this.#notes.textContent = this.#footnote(entries.all.length);
  }

  reveal() {
    const { entries, search, state } = this.session;
    const chosen = entries.all.find((entry) => this.#isChosen(entry));
    if (chosen && !this.lines.some((entry) => this.#isChosen(entry))) {
      const toggled = [...state.toggled];
      for (let { group } = chosen; group; group = group.group) {
        if (!this.#isUsuallyOpen(group))
          toggled.splice(0, toggled.length, ...toggle(toggled, group));
      }
      if (search || toggled.join() !== state.toggled.join()) {
        this.session.change({ search: "", toggled }, { replace: true, reveal: true });
        return;
      }
    }
    if (chosen || state.chosen.length === 0) return this.#showChosen(true);
    const name = this.session.profile.name(this.session.chosenFunction) || "What is chosen";
    this.session.tell(`${name} has no row in this table.`);
    this.#list.element.focus();
  }

  findMatches() {
    const { search } = this.session;
    const found = this.lines.flatMap((entry, index) => (isMatch(entry, search) ? index : []));
    const goTo = (/** @type {number} */ at) => this.#list.moveTo(found[at], { centre: true });
    return { count: found.length, isAll: true, goTo };
  }

  matches() {
    const { entries, search, section, profile } = this.session;
    if (!search) return "";
    let [all, found, self] = [0, 0, 0];
    for (const entry of entries.all) {
      if (entry.members) continue;
      all++;
      if (!isMatch(entry, search)) continue;
      found++;
      self += entries.cost(entry, section.drawn, COST.self);
    }
    const side = profile.isDiff ? ` of ${section.parts[section.drawn].name}` : "";
    const share = percent(shareOf(self, entries.totals[section.drawn]));
    return `${thousands(found)} of ${counted(all, "entry", "entries")}, Self ${share}${side}`;
  }

  /** @param {boolean} focus */
  #showChosen(focus) {
    const index = this.lines.findIndex((entry) => this.#isChosen(entry));
    this.#list.moveTo(index < 0 ? this.#list.active : index, { focus, centre: true });
  }

  /**
   * A group shows if it or one of its members matches, and opens to show that member.
   * @param {Entry[]} entries
   * @param {Search | null} search null if all of them match
   * @param {Entry[]} lines
   */
  #visible(entries, search, lines = []) {
    for (const entry of this.#sorted(entries)) {
      const matches = isMatch(entry, search);
      if (!matches && !entry.members) continue;
      const length = lines.push(entry);
      const isOpen = entry.members !== null && this.#isOpen(entry);
      if (entry.members && (!matches || isOpen))
        this.#visible(entry.members, matches ? null : search, lines);
      // A folded group that does not match itself still shows if a member does.
      if (!matches && lines.length === length) lines.pop();
      else if (entry.members && !isOpen) lines.length = length;
    }
    return lines;
  }

  /** @param {Entry[]} entries */
  #sorted(entries) {
    const { order } = this.session.state;
    const column = this.columns.find(({ number }) => number === Math.abs(order));
    if (!column) return entries;
    return this.#sorter.get([column, order], () => sorterBy(column, Math.sign(order)))(entries);
  }

  /**
   * Whether a group is open when there is no search.
   * @param {Entry} group
   */
  #isUsuallyOpen(group) {
    const { state, section } = this.session;
    return section.table.groupsOpen !== positionIn(state.toggled, group) >= 0;
  }

  /** @param {Entry} entry */
  #isOpen(entry) {
    const { state, search } = this.session;
    if (!entry.members) return this.#isChosen(entry);
    if (!search) return this.#isUsuallyOpen(entry);
    const isAtFirst = !isMatch(entry, search) || this.#isUsuallyOpen(entry);
    return isAtFirst !== positionIn(state.refolded, entry) >= 0;
  }

  /** @param {Entry} entry */
  #isChosen(entry) {
    return isChosenBy(this.session.state.chosen, this.session.profile, entry);
  }

  /** @param {Entry} entry */
  #open(entry) {
    const { state, search } = this.session;
    const folds = search ? "refolded" : "toggled";
    const chosen = [entry.context, entry.place];
    if (entry.members) this.session.change({ [folds]: toggle(state[folds], entry) });
    else this.session.change({ chosen: chosen.join() === state.chosen.join() ? [] : chosen });
  }

  #drawHead() {
    const { order } = this.session.state;
    const { head, element: list } = this.#list;
    const focused = [...head.querySelectorAll("button")].findIndex((one) => one.matches(":focus"));
    const measured = this.session.entries.all.slice(0, MEASURED_ENTRIES);
    const widths = this.columns.map(({ title, text }) =>
      Math.max(title.length + 2, ...measured.map((entry) => text(entry).length)),
    );
    // The last key gets the spare room, unless an earlier one has more need of it.
    const needs = this.columns.map(({ isKey }, at) =>
      isKey ? Math.max(widths[at], WIDEST_KEY) : 0,
    );
    this.#widest = needs.lastIndexOf(Math.max(...needs));
    const headings = this.columns.map(({ title, number, isKey }, at) => {
      const width = widths[at];
      list.style.setProperty(`--width-${at}`, `${isKey ? Math.min(width, WIDEST_KEY) : width}ch`);
      // A third click brings back the command line's order.
      const first = isKey ? number : -number;
      const next = order === first ? -first : order === -first ? 0 : first;
      const sort = button("", () => this.session.change({ order: next }), title);
      const direction = order > 0 ? "ascending" : "descending";
      return attributed(element("span", isKey ? "key" : "number", sort), {
        role: "columnheader",
        "aria-sort": Math.abs(order) === number ? direction : "none",
      });
    });
    fill(head, line("headings", headings, this.#widest));
    head.querySelectorAll("button")[focused]?.focus();
  }

  /** @param {Entry} entry */
  #row(entry) {
    const cells = this.columns.map(({ cell }) => attributed(cell(entry), { role: "gridcell" }));
    const row = line(entry.members ? "entry group" : "entry", cells, this.#widest);
    row.style.setProperty("--depth", String(entry.level));
    attributed(row, { "aria-level": entry.level + 1, "aria-selected": this.#isChosen(entry) });
    row.dataset.name = row.querySelector(".main")?.getAttribute("title") ?? "";
    if (entry.members) return attributed(row, { "aria-expanded": this.#isOpen(entry) });
    return standFor(row, [entry.context, entry.place]);
  }

  /** @param {number} count */
  #footnote(count) {
    const { entries, section, selection, state } = this.session;
    const { table } = section;
    const isCut = !entries.isRecomputed && count < table.lines;
    const lacking = table.columns.filter((column) => isLeftOut(this.session, column));
    const emptied = section.parts.filter((_, part) => !selection.parts.includes(part));
    const lifted = optionsBeyond(section, this.session.limits).map((option) => `--${option}`);
    const notes = [
      this.lines.length === 0 && (state.search ? "No entry matches." : "There are no entries."),
      section.hasChildren &&
        "Self is the cost in a function itself. Children adds all that it calls.",
      table.sharesOfGroup &&
        "A group shows its share of the event, and an entry its share of the group.",
      isCut && `These are the ${thousands(count)} costliest of ${thousands(table.lines)} lines.`,
      lifted.length > 0 && `This table goes past the report’s ${lifted.join(" and ")}.`,
      lacking.length > 0 &&
        `The page cannot work out ${listed(lacking.map(({ title }) => title))} for a selection; the command above does.`,
      emptied.length > 0 &&
        count > 0 &&
        `This selection has no samples of ${listed(emptied.map(({ name }) => name))}.`,
      section.hasCalls && state.chosen.length === 0 && "Choose a row for its callers and callees.",
    ];
    return notes.filter(Boolean).join(" ");
  }
}

/**
 * @param {Entry} entry
 * @param {Search | null} search
 */
function isMatch({ context, place }, search) {
  return !search || search.contexts[context] === 1 || search.places[place] === 1;
}

/**
 * A line of cells. Its main cell, which names it, is the widest key or else the last that has text.
 * @param {string} className
 * @param {HTMLElement[]} cells
 * @param {number} widest
 */
function line(className, cells, widest) {
  cells.forEach((cell, at) => {
    cell.style.setProperty("--width", `var(--width-${at})`);
  });
  cells[widest]?.classList.add("widest");
  const names = (/** @type {HTMLElement | undefined} */ cell) =>
    cell?.matches(".key") && cell.textContent;
  [...cells, cells[widest]].findLast(names)?.classList.add("main");
  return attributed(element("div", className, element("span", "mark"), ...cells), { role: "row" });
}

/**
 * It remembers its results, so that typing a search sorts nothing.
 * @param {TableColumn} column
 * @param {number} sign
 */
function sorterBy(column, sign) {
  /** @type {Map<Entry[], Entry[]>} */
  const sorted = new Map();
  return (/** @type {Entry[]} */ entries) => {
    const known = sorted.get(entries);
    if (known) return known;
    /** @param {Entry} entry */
    const key = (entry) => {
      const value = sign * column.value(entry);
      return Number.isNaN(value) ? Infinity : value;
    };
    const result = sortedBy(entries, [key]);
    sorted.set(entries, result);
    return result;
  };
}

/**
 * @param {number[]} groups the context and the place of each
 * @param {Entry} group
 */
function positionIn(groups, { context, place }) {
  return groups.findIndex((own, at) => at % 2 === 0 && own === context && groups[at + 1] === place);
}

/**
 * @param {number[]} groups
 * @param {Entry} group
 */
function toggle(groups, group) {
  const at = positionIn(groups, group);
  return at < 0 ? [...groups, group.context, group.place] : groups.toSpliced(at, 2);
}
