// The chosen entry or function: its cost, where to go from it, and beside the table its calls.

import { actionsFor } from "../actions.js";
import { Memo } from "../data/memo.js";
import { isChosenBy } from "../data/subject.js";
import { CallTree } from "./call_tree.js";
import { subjectCosts } from "./costs.js";
import { attributed, button, element, fill } from "./dom.js";
import { judgedLines } from "./judged.js";
import { wakerList } from "./waker_list.js";

/** @import { Subject } from "../data/subject.js" */
/** @import { Session } from "../session.js" */

export class Panel {
  element = attributed(element("aside"), { "aria-label": "The chosen function" });
  #drawn = new Memo();
  /** @type {CallTree[]} */
  #trees = [];

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
  }

  /** @param {string} viewName */
  draw(viewName) {
    const subject = viewName === "recording" ? null : this.session.subject;
    this.element.hidden = subject === null;
    if (subject) this.#drawn.get([subject, viewName], () => this.#fill(subject, viewName));
    if (subject) for (const tree of this.#trees) tree.draw();
  }

  /**
   * @param {Subject} subject
   * @param {string} viewName
   */
  #fill(subject, viewName) {
    const { session } = this;
    const { profile, section, state } = session;
    const cells =
      state.chosen.length === 2
        ? [section.contexts, section.places].flatMap((half, at) =>
            profile.cellTexts(half, state.chosen[at]),
          )
        : [profile.object(subject.func), profile.name(subject.func)];
    const name =
      subject.func && profile.symbol(subject.func) ? profile.name(subject.func) : cells.at(-1);
    const isShortened = profile.fullName(subject.func) !== profile.name(subject.func);
    const about = cells.filter((cell) => cell && !cell.endsWith(name ?? ""));
    const actions = actionsFor(session, state.chosen)
      .filter(({ view }) => view !== viewName)
      .map(({ label, help, key, run }) =>
        attributed(button("action", run, label), { title: `${help} (${key})` }),
      );
    const close = button("close", () => session.change({ chosen: [] }), "×");
    this.#trees = [];
    const details = viewName === "table" ? this.#details(subject) : [];
    this.element.classList.toggle("beside", details.length > 0);
    fill(
      this.element,
      element(
        "div",
        "subject",
        element("h2", "", name),
        element("p", "quiet", [...about, ...subjectCosts(session, subject)].join(" · ")),
        isShortened && fullName(profile.fullName(subject.func)),
        element("div", "actions", ...actions),
        attributed(close, { "aria-label": "Close", title: "Close (Esc)" }),
      ),
      viewName !== "source" && !session.report.picture && wakerList(session, subject),
      ...details,
    );
  }

  /** @param {Subject} subject */
  #details(subject) {
    const { session } = this;
    const { section, state, selection, profile } = session;
    const { explanations } = section.table;
    // Where stacks have gaps, there are only the command line's verdicts, on the whole profile.
    const hasGaps = profile.isDiff && section.thinned > 0;
    const judged =
      hasGaps && selection.isWhole
        ? explanations.find((entry) => isChosenBy(state.chosen, profile, entry))
        : undefined;
    const lines = judgedLines(session);
    if (hasGaps && section.hasCalls && !judged) {
      const note = `In this file, calls have verdicts in the first ${explanations.length} rows, and only without filters.`;
      lines.push(element("p", "notes", note));
    }
    if (!section.hasCalls) return lines;
    const callers = subject.occurrences.callersAreOfSelf ? "Callers of its own samples" : "Callers";
    this.#trees = [
      new CallTree(session, "callers", callers, subject.callers, judged?.callers),
      new CallTree(session, "callees", "Callees", subject.callees, judged?.callees),
    ];
    return [...this.#trees.map((tree) => tree.element), ...lines];
  }
}

/**
 * A full name may run to a thousand characters, so it shows only on request.
 * @param {string} name
 */
function fullName(name) {
  const text = element("p", "full-name", name);
  return element("details", "quiet", element("summary", "", "Full name"), text);
}
