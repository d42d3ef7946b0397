// A function's source lines and instructions side by side, with their cost in the selection.

import { costsAskedFor, instructionCosts, listingCosts, sourceLines } from "../data/code.js";
import { KIND } from "../data/codes.js";
import { Memo } from "../data/memo.js";
import { dropdown, element, fill } from "./dom.js";
import { percent, shareOf } from "./format.js";
import { changeOfLine, lineSentence, OLD_LINE } from "./judged.js";
import { ListingPanes } from "./listing.js";
import { fittedName } from "./names.js";

/** @import { CodeCost, SourceLine } from "../data/code.js" */
/** @import { Listing } from "../data/report.js" */
/** @import { Session } from "../session.js" */

/** @typedef {CodeCost & { listing: Listing, position: number }} Weighed */

export class SourceView {
  #tools = element("div", "source-tools");
  #change = element("p", "notes line-change");
  #body = element("div", "panes");
  #notes = element("p", "notes");
  element = element("section", "view", this.#tools, this.#change, this.#body, this.#notes);
  /** @type {Memo<Weighed[]>} */
  #weighed = new Memo();
  /** @type {Memo<ListingPanes | null>} */
  #panes = new Memo();
  /** @type {ListingPanes | null} */
  #shown = null;

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
  }

  get part() {
    const { state, section } = this.session;
    return state.part > 0 ? state.part - 1 : section.drawn;
  }

  /**
   * The listings with their costs, the costliest first. A wait's Self is in the kernel, so waits
   * count for the program's function that asked for them.
   */
  get weighed() {
    const { selection, report, section } = this.session;
    return this.#weighed.get([selection, this.part], () => {
      const costs = listingCosts(selection, this.part);
      const asked = section.hasIntervals && costsAskedFor(selection, this.part);
      const rank = (/** @type {Weighed} */ { position, self }) => (asked ? asked[position] : self);
      return costs
        .map((cost, position) => ({ ...cost, position, listing: report.listings[position] }))
        .sort((one, other) => rank(other) - rank(one) || other.children - one.children);
    });
  }

  draw() {
    const { profile, chosenFunction, state, section, report } = this.session;
    const { weighed } = this;
    const own = chosenFunction ? profile.listingsOf(chosenFunction) : null;
    const found = weighed.find(({ listing }) => !own || own.includes(listing));
    const inputs = [weighed, found, state.chosen.join()];
    this.#shown = this.#panes.get(inputs, () => this.#show(found));
    const name = report.strings[section.lines?.text[state.changedLine] ?? 0];
    const marked = this.#shown?.lines.find((line) =>
      name ? this.#isCalled(line, name) : `${line.file},${line.number}` === state.line.join(),
    );
    this.#shown?.mark(marked);
    const sentence = lineSentence(this.session, this.#choice(found), (other) =>
      marked ? this.#isCalled(marked, other) : other === name,
    );
    fill(this.#change, sentence);
    this.#change.hidden = sentence === "";
  }

  reveal() {
    this.#shown?.focus();
  }

  /**
   * What is chosen or, if that is no function, the function that is shown in its place.
   * @param {Weighed | undefined} shown
   */
  #choice(shown) {
    const { profile, chosenFunction, state } = this.session;
    return chosenFunction || !shown ? state.chosen : [profile.functionOfListing(shown.position)];
  }

  /**
   * Whether a line has this name in a diff, whose lines are numbered as on its last side.
   * @param {SourceLine} line
   * @param {string} name
   */
  #isCalled({ file, number }, name, listing = this.#shown?.listing) {
    const path = `/${listing?.files[file].path}:${number}${this.part === 0 ? OLD_LINE : ""}`;
    return path.endsWith(`/${name.split("/").at(-1)}`);
  }

  /** The state that all of the chosen row is in, or null. A row of sleeps is about the calls that sleep. */
  get #chosenState() {
    const { section, state, chosenFunction } = this.session;
    if (state.chosen.length < 2 || !chosenFunction || this.part !== section.drawn) return null;
    const roots = section.roots.filter(({ context }) => context === state.chosen[0]);
    const [first] = roots;
    const isSoleState = roots.every((root) => root.state === first.state);
    const hasOthers = section.roots.some((root) => root.state !== first?.state);
    return isSoleState && hasOthers ? (first?.state ?? null) : null;
  }

  /** @param {Weighed | undefined} shown none if the chosen function has no listing */
  #show(shown) {
    const { session } = this;
    const { profile, section, selection, chosenFunction } = session;
    this.#drawTools(shown);
    if (!shown) {
      const name = profile.name(chosenFunction);
      const text = `This file has the code of the costliest functions only, and not of ${name}.`;
      fill(this.#body, element("p", "empty", text));
      fill(this.#notes);
      return null;
    }
    const { listing, position } = shown;
    const inlined = section.functions.kind[chosenFunction] === KIND.inlined ? chosenFunction : 0;
    const state = this.#chosenState;
    const sums = state === null ? selection.periodOf(this.part) : selection.periodIn(state);
    const costs = instructionCosts(profile, sums, position, inlined);
    const changes = changeOfLine(session, this.#choice(shown), (line, name) =>
      this.#isCalled(line, name, listing),
    );
    const lines = sourceLines(listing, costs);
    const panes = new ListingPanes(session, position, costs, lines, changes);
    fill(this.#body, ...panes.elements);
    panes.showHottest();
    const lacksText = listing.files.length > 0 && !listing.files.some(({ lines }) => lines.length);
    const notes = [
      lacksText && "This file has no source text; to add it, make the report with --source.",
      // Whether it has samples depends on the selection, and the panes say so themselves.
      ...listing.notes
        .filter((note) => !note.startsWith("it has no samples"))
        .map((note) => `${note.replace(/\.$/, "")}.`),
      inlined > 0 && `${profile.name(inlined)} lies within this function. Only its cost is shown.`,
      state !== null &&
        `As in the chosen row, only the time in the state ${session.report.palette.states[state].name} counts.`,
      panes.explanation,
      !selection.isWhole && typeof listing.ipc === "number" && "IPC is of the whole recording.",
    ];
    fill(this.#notes, notes.filter(Boolean).join(" "));
    return panes;
  }

  /** @param {Weighed | undefined} shown */
  #drawTools(shown) {
    const { session } = this;
    const { profile, section } = session;
    // A diff has a listing for each build, of which only one has this side's cost.
    const offered = this.weighed.filter((one) => one.children > 0 || one === shown);
    const functions = dropdown(
      "Function",
      offered.map((one) => this.#label(one, offered)),
      (at) =>
        session.change({ chosen: [profile.functionOfListing(offered[at].position)], line: [] }),
    );
    functions.selectedIndex = shown ? offered.indexOf(shown) : -1;
    const parts = dropdown(
      profile.isDiff ? "Side" : "Event",
      section.parts.map(({ name }) => name),
      (part) => session.change({ part: part + 1, line: [] }),
    );
    parts.selectedIndex = this.part;
    const { ipc, ipc_coverage: coverage } = shown?.listing ?? {};
    const rate =
      typeof ipc === "number" &&
      `IPC ${ipc.toFixed(2)}, from ${(coverage ?? 0).toFixed(1)}% of its instructions`;
    const focused = [...this.#tools.children].findIndex((one) => one.matches(":focus"));
    fill(
      this.#tools,
      functions,
      section.parts.length > 1 && parts,
      rate && element("span", "ipc", rate),
    );
    [functions, parts][focused]?.focus();
  }

  /**
   * Overloads and other namesakes are told apart by where they are defined.
   * @param {Weighed} weighed
   * @param {Weighed[]} all
   */
  #label({ listing, position, self, children }, all) {
    const { profile, section, selection } = this.session;
    const [ofSelf, ofChildren] = [self, children].map((cost) =>
      percent(shareOf(cost, selection.totals[this.part])),
    );
    const name = fittedName(
      profile.name(profile.functionOfListing(position)) || listing.symbol,
      80,
    );
    const isShared = all.some(
      (it) => it.listing !== listing && it.listing.symbol === listing.symbol,
    );
    const whole = profile.isDiff ? ` of ${section.parts[this.part].name}` : "";
    const shares = section.hasCalls ? `Children ${ofChildren}, Self ${ofSelf}` : ofSelf;
    return `${name}${isShared ? ` at ${definitionOf(listing)}` : ""} · ${shares}${whole}`;
  }
}

/**
 * A function's first line or, without debug data, its object and address.
 * @param {Listing} listing
 */
function definitionOf({ files, instructions, dso, start }) {
  const lines = instructions.flatMap(({ file, line, inlined_at: calls }) => {
    const [inFile, number] = calls?.at(-1) ?? [file, line];
    return inFile === 0 && number ? number : [];
  });
  if (lines.length === 0) return `${dso} ${start}`;
  return `${files[0].path.split("/").at(-1)}:${lines.reduce((one, other) => Math.min(one, other))}`;
}
