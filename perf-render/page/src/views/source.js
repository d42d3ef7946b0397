// A function's source lines and instructions side by side, with their cost in the selection.

import { instructionCosts, sourceLines } from "../data/code.js";
import { Memo } from "../data/memo.js";
import { dropdown, element, fill } from "./dom.js";
import { percent, shareOf, shortened } from "./format.js";
import { ListingPanes } from "./listing.js";

/** @import { Session } from "../session.js" */

export class SourceView {
  #tools = element("div", "source-tools");
  #body = element("div", "panes");
  #notes = element("p", "notes");
  element = element("section", "view", this.#tools, this.#body, this.#notes);
  /** @type {Memo<{ listing: Session["report"]["listings"][number], costs: Float64Array, cost: number }[]>} */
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

  /** The listings with their costs, the costliest first. */
  get weighed() {
    const { selection, report } = this.session;
    return this.#weighed.get([selection, this.part], () =>
      instructionCosts(selection, this.part)
        .map((costs, at) => ({
          listing: report.listings[at],
          costs,
          cost: costs.reduce((sum, cost) => sum + cost, 0),
        }))
        .sort((one, other) => other.cost - one.cost),
    );
  }

  draw() {
    const { profile, chosenFunction } = this.session;
    const { weighed } = this;
    const own = chosenFunction ? profile.listingsOf(chosenFunction) : null;
    const at = weighed.findIndex(({ listing }) => !own || own.includes(listing));
    this.#shown = this.#panes.get([weighed, at, at < 0 && chosenFunction], () => this.#show(at));
    this.#shown?.mark(this.session.state.line);
  }

  reveal() {
    this.#shown?.focus();
  }

  /** @param {number} at a position in `weighed`, or -1 if the chosen function has no listing */
  #show(at) {
    const { session, weighed } = this;
    const { profile, section, selection } = session;
    const total = selection.totals[this.part];
    // A diff has a listing for each build, of which only one has this side's cost.
    const offered = weighed.filter(({ cost }, position) => cost > 0 || position === at);
    const functions = dropdown(
      "Function",
      offered.map(
        ({ listing, cost }) => `${percent(shareOf(cost, total))}  ${shortened(listing.symbol, 80)}`,
      ),
      (position) => {
        const { symbol, dso } = offered[position].listing;
        session.change({ chosen: [profile.functionNamed(symbol, dso)], line: [] });
      },
    );
    functions.selectedIndex = offered.indexOf(weighed[at]);
    const parts = dropdown(
      profile.isDiff ? "Side" : "Event",
      section.parts.map(({ name }) => name),
      (part) => session.change({ part: part + 1, line: [] }),
    );
    parts.selectedIndex = this.part;
    const focused = [...this.#tools.children].findIndex((one) => one.matches(":focus"));
    fill(this.#tools, functions, section.parts.length > 1 && parts);
    [functions, parts][focused]?.focus();
    if (at < 0) {
      const name = profile.name(session.chosenFunction);
      fill(
        this.#body,
        element(
          "p",
          "empty",
          `This file has the code of the hottest functions only, and not of ${name}.`,
        ),
      );
      fill(this.#notes);
      return null;
    }
    const { listing, costs, cost } = weighed[at];
    if (typeof listing.ipc === "number") {
      const coverage = (listing.ipc_coverage ?? 0).toFixed(1);
      this.#tools.append(
        element(
          "span",
          "ipc",
          `IPC ${listing.ipc.toFixed(2)}, from ${coverage}% of its instructions`,
        ),
      );
    }
    const panes = new ListingPanes(session, listing, costs, sourceLines(listing, costs));
    fill(this.#body, ...panes.elements);
    panes.showHottest();
    const lacksText = listing.files.length > 0 && !listing.files.some(({ lines }) => lines.length);
    const notes = [
      lacksText && "This file has no source text; to add it, make the report with --source.",
      ...listing.notes.map((note) => `${note.replace(/\.$/, "")}.`),
      cost > 0
        ? "Percentages are of the function's own cost."
        : "It has no samples in this selection.",
      !selection.isWhole && typeof listing.ipc === "number" && "IPC is of the whole recording.",
    ];
    fill(this.#notes, notes.filter(Boolean).join(" "));
    return panes;
  }
}
