// The tabs and the search box.

import { attributed, button, element } from "./dom.js";

/** @import { Session } from "../session.js" */

export class Toolbar {
  /**
   * @param {Session} session
   * @param {{ name: string, title: string }[]} views
   * @param {() => void} enterView
   */
  constructor(session, views, enterView) {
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
      else if (["Escape", "Enter", "ArrowDown"].includes(event.key)) enterView();
      else return;
      event.preventDefault();
    });
    const tabs = views.length > 1 && element("div", "tabs", ...this.tabs.map(({ tab }) => tab));
    this.element = element("nav", "", tabs, this.matches, this.search);
  }

  /**
   * @param {string} viewName
   * @param {string | null} matches null if the view has no search
   */
  draw(viewName, matches) {
    const { state, search } = this.session;
    for (const { name, tab } of this.tabs) attributed(tab, { "aria-pressed": name === viewName });
    if (this.search.value !== state.search) this.search.value = state.search;
    this.search.hidden = matches === null;
    const how = matches && search?.isPattern ? " (regular expression)" : "";
    this.matches.textContent = (matches ?? "") + how;
  }
}
