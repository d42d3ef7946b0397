// The top of the page: what the profile is, how far to trust it, and the keys.

import { narrowingOptions } from "../data/command.js";
import { limitsInForce, optionsBeyond } from "../data/limits.js";
import { filtersOf, NO_FILTERS } from "../data/selection.js";
import { START } from "../state.js";
import { attributed, button, dropdown, element } from "./dom.js";
import { percent } from "./format.js";

/** @import { Session } from "../session.js" */

const KEY_HELP = [
  ["Tab, arrows", "move between the parts of the page, and within one"],
  ["Enter", "choose a row, zoom to a bar, unfold a call, follow a jump"],
  ["Esc", "reset the zoom, or close what is chosen"],
  ["/", "search for text or, with | ^ $ or .* in it, a regular expression"],
  ["n, N", "go to the next match, or the one before. Enter in the search box goes to the first"],
  ["1 to 9", "switch the view"],
  ["t, g, s", "go to a function's row and calls, its bars, or its source"],
  ["f, i, h", "focus on it, ignore its stacks, or hide it"],
  ["r", "keep the stacks that have it, and start them there"],
  ["Ctrl+C", "copy its full name"],
  ["Back", "undo any of this. The address links to what you see"],
];

export class Heading {
  /** @param {Session} session */
  constructor(session) {
    const { report, section } = session;
    this.session = session;
    this.events = dropdown(
      "Event",
      report.sections.map(({ name }) => name),
      (event) => {
        // The other choices are positions within one section.
        const { view, search, unlimited } = session.state;
        session.change({ ...START, ...filtersOf(session.state), event, view, search, unlimited });
      },
    );
    const keys = KEY_HELP.flatMap(([key, use]) => [element("dt", "", key), element("dd", "", use)]);
    this.help = attributed(element("dl", "help", ...keys), { popover: "", id: "help" });
    const hasSource = report.listings.some(({ files }) => files.some(({ lines }) => lines.length));
    const flip = () => session.change({ unlimited: session.state.unlimited ? 0 : 1 });
    this.lift = button("plain", flip);
    this.element = element(
      "header",
      "",
      element(
        "div",
        "title",
        element("h1", "", report.title),
        report.sections.length > 1 && this.events,
        element("p", "summary quiet", section.summary),
        hasSource && element("p", "badge", "This file holds source code"),
        attributed(element("button", "plain", "Keys"), { popovertarget: "help" }),
      ),
      madeWith(session, this.lift),
      trustSummary(session),
      this.help,
    );
  }

  draw() {
    this.events.selectedIndex = this.session.state.event;
    this.lift.textContent = this.session.state.unlimited ? "Apply the limits" : "Show all entries";
  }
}

/**
 * Names the filters and the limits with which the report was made.
 * @param {Session} session
 * @param {HTMLElement} lift the button that lifts the limits
 */
function madeWith({ report, section, profile }, lift) {
  const options = narrowingOptions(report);
  if (options.length === 0) return null;
  const lifted = optionsBeyond(section, limitsInForce(profile, NO_FILTERS, true));
  const typed = element("code", "", options.join(" "));
  return element(
    "p",
    "made-with",
    "Made with ",
    typed,
    " ",
    lifted.length > 0 && !report.picture && lift,
  );
}

/** @param {Session} session */
function trustSummary({ report, section }) {
  const notes = [...report.notes];
  if (section.thinned > 0) {
    const text =
      `To keep this file small, the stacks of ${percent(section.thinned)} of the cost have a ` +
      "gap, shown as (frames left out). A share that this may lower is marked ≥.";
    notes.unshift({ text, severe: true });
  }
  if (notes.length === 0) return null;
  const lines = notes.map(({ text, severe }) => element("p", severe ? "severe" : "", text));
  const title = element("summary", "", `Before you trust these numbers (${notes.length})`);
  const details = element("details", "trust", title, ...lines);
  // A diff's warnings tell what its verdicts are worth.
  details.open = notes.length < 2 || report.sides.length > 0 || notes.some((note) => note.severe);
  return details;
}
