// The tabs, the switches that reshape stacks, and the search box with its way to each match.

import { Memo } from "../data/memo.js";
import { attributed, button, element } from "./dom.js";

/** @import { Session } from "../session.js" */
/** @import { State } from "../state.js" */

/** Each switch's filter, label and help. */
const SWITCHES = /** @type {const} */ ([
  ["ownCode", "Own code", "Charge libraries and the kernel to the code that called them"],
  ["foldRecursion", "Fold recursion", "Let each function occur only once in a stack"],
]);

export class Toolbar {
  /** The position of the match that the reader was last taken to, or -1. */
  #match = -1;
  #matchPlace = element("span", "match-place quiet");
  #matchesOf = new Memo();

  /**
   * @param {Session} session
   * @param {{ name: string, title: string }[]} views
   */
  constructor(session, views) {
    this.session = session;
    this.tabs = views.map(({ name, title }) => ({
      name,
      tab: button("tab", () => session.change({ view: name }), title),
    }));
    this.matches = attributed(element("p", "matches"), { role: "status" });
    this.search = attributed(element("input"), {
      type: "search",
      placeholder: "Search  ( / )",
      "aria-label": "Search",
      spellcheck: false,
    });
    this.search.addEventListener("input", () => {
      // Back undoes a whole search, and not each letter of it.
      const replace = session.state.search !== "" && this.search.value !== "";
      session.change({ search: this.search.value }, { replace });
    });
    this.search.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && this.search.value) session.change({ search: "" });
      else if (!["Escape", "Enter", "ArrowDown"].includes(event.key)) return;
      else if (session.search) this.goToMatch(event.shiftKey ? -1 : 0);
      else session.view?.reveal?.();
      event.preventDefault();
    });
    /** @type {(sign: string, steps: number, title: string) => HTMLElement} */
    const step = (sign, steps, title) =>
      attributed(
        button("action", () => this.goToMatch(steps), sign),
        { title, "aria-label": title },
      );
    const tabs = views.length > 1 && element("div", "tabs", ...this.tabs.map(({ tab }) => tab));
    /** @param {Partial<State>} change a zoom is a path of the old stacks, so it ends */
    const reshape = (change) => session.change({ ...change, flame: [], inverted: [] });
    this.switches = SWITCHES.map(([filter, label, title]) => {
      const flip = () => reshape({ [filter]: session.state[filter] ? 0 : 1 });
      return attributed(button("action switch", flip, label), { title });
    });
    const keepMatches = () => reshape({ only: session.search?.regex ?? "", search: "" });
    this.only = attributed(button("action switch", keepMatches, "Only these"), {
      title: "Keep just the frames that the search matches",
    });
    const { recomputable, hasCalls } = session.section;
    const reshapes = recomputable && hasCalls;
    this.found = element(
      "div",
      "found",
      this.matches,
      this.#matchPlace,
      step("‹", -1, "The match before (N)"),
      step("›", 1, "The next match (n)"),
      reshapes && this.only,
    );
    const switches = reshapes && element("div", "actions", ...this.switches);
    this.element = element("nav", "", tabs, this.search, switches, this.found);
  }

  /** What is typed next takes the place of the old search. */
  startSearch() {
    this.search.focus();
    this.search.select();
  }

  /** @param {number} steps 1 goes to the next match, -1 to the one before, and 0 to the first */
  goToMatch(steps) {
    const { search, view, tell } = this.session;
    if (!search || !view?.findMatches) return;
    const wanted = steps === 0 ? 0 : this.#match + steps;
    const { count, isAll, goTo } = view.findMatches(wanted + 1);
    if (count === 0) return tell("Nothing in this view matches.");
    this.#match = wanted >= 0 ? wanted % count : isAll ? count - 1 : 0;
    this.#matchPlace.textContent = `${this.#match + 1} of ${count}${isAll ? "" : " or more"}`;
    goTo(this.#match);
  }

  /**
   * @param {string} viewName
   * @param {string | null} matches null if the view has no search
   */
  draw(viewName, matches) {
    const { state, search, selection } = this.session;
    this.#matchesOf.get([search, selection, viewName, state.order], () => {
      [this.#match, this.#matchPlace.textContent] = [-1, ""];
    });
    for (const { name, tab } of this.tabs) attributed(tab, { "aria-pressed": name === viewName });
    SWITCHES.forEach(([filter], at) => {
      attributed(this.switches[at], { "aria-pressed": state[filter] !== 0 });
    });
    this.found.hidden = search === null || matches === null;
    if (this.search.value !== state.search) this.search.value = state.search;
    this.search.hidden = matches === null;
    const how = matches && search?.isPattern ? " (regular expression)" : "";
    this.matches.textContent = (matches ?? "") + how;
  }
}
