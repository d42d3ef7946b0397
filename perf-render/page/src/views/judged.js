// A diff's figures for a call path or a source line: the old cost, the new, the change, the verdict.

import { trendOf } from "../data/change.js";
import { scaleOfShares, shareOfAll } from "./costs.js";
import { attributed, element, fill } from "./dom.js";
import { resultText, verdictText } from "./figure_texts.js";
import { percent, TREND_CLASSES } from "./format.js";
import { List } from "./list.js";

/** @import { SourceLine } from "../data/code.js" */
/** @import { LineChange } from "../data/lines.js" */
/** @import { Judged } from "../data/report.js" */
/** @import { Choice } from "../data/subject.js" */
/** @import { Change } from "../data/verdicts.js" */
/** @import { Session } from "../session.js" */

/** @typedef {(line: SourceLine, byChildren: boolean) => Judged | null} ChangeOfLine */

/** What ends the name of a line that the last side lacks. */
export const OLD_LINE = " (old)";

/** @param {Judged} judged */
export function judgedCells({ cells, trend }) {
  return cells.map((text, at) =>
    element("span", `number ${at >= 2 ? TREND_CLASSES[trend] : ""}`, text),
  );
}

/**
 * The headings of those cells, which say of which side each share is.
 * @param {Session} session
 */
export function judgedHeadings({ section }) {
  const [old, drawn] = [section.parts[0].name, section.parts[section.drawn].name];
  const headings = judgedCells({ cells: [old, drawn, "Change", "Verdict"], trend: 0 });
  attributed(headings[0], { title: `The cost for each run of ${old}, as a share of its total` });
  attributed(headings[1], {
    title: `The cost for each run of ${drawn}, as a share of the total of ${old}`,
  });
  return element("div", "call headings", ...headings);
}

/**
 * @param {Session} session
 * @param {Change} change
 * @returns {Judged}
 */
export function judgedChange(session, { costs, comparison }) {
  const { drawn } = session.section;
  const shares = [0, drawn].map((part) => percent(shareOfAll(session, costs[part], part)));
  const words = [resultText("change", comparison, costs[drawn] > 0), verdictText(comparison)];
  return { cells: [...shares, ...words], trend: trendOf(comparison) };
}

/**
 * The list of the chosen entry's lines, if it has any. Each leads to its source.
 * @param {Session} session
 * @returns {HTMLElement[]}
 */
export function judgedLines(session) {
  const { section, state, report } = session;
  // The entries of a table by line are their own lines.
  if (section.places.isOfLine.includes(true)) return [];
  const lines = session.lineChanges(section.hasChildren)?.of(state.chosen) ?? [];
  if (lines.length === 0) return [];
  const list = new List("calls", "listbox", "Lines");
  fill(list.head, judgedHeadings(session));
  list.show({
    count: lines.length,
    draw: (index) => {
      const cells = judgedCells(judgedChange(session, lines[index]));
      const name = element("span", "name", lines[index].name);
      const row = element("div", "call", ...cells, element("span", "mark"), name);
      return attributed(row, { role: "option", title: "Go to this line" });
    },
    open: (index) => {
      const { name, func, line } = lines[index];
      if (report.listings.length === 0) return session.tell("This file holds no code.");
      const chosen = func === session.chosenFunction ? state.chosen : [func];
      const part = name.endsWith(OLD_LINE) ? 1 : 0;
      session.change(
        { view: "source", chosen, part, line: [], changedLine: line },
        { reveal: true },
      );
    },
  });
  return [element("section", "lines", element("h3", "", "Lines"), list.element)];
}

/**
 * In a diff, a function that gives the change of a listing's line, by Self or by Children.
 * @param {Session} session
 * @param {Choice} choice
 * @param {(line: SourceLine, name: string) => boolean} isCalled
 * @returns {ChangeOfLine | null}
 */
export function changeOfLine(session, choice, isCalled) {
  if (!session.section.lines) return null;
  /** @type {LineChange[][]} */
  const known = [];
  return (line, byChildren) => {
    known[Number(byChildren)] ??= session.lineChanges(byChildren)?.of(choice) ?? [];
    const change = known[Number(byChildren)].find(({ name }) => isCalled(line, name));
    return change ? judgedChange(session, change) : null;
  };
}

/**
 * How one line has changed, or nothing outside a diff.
 * @param {Session} session
 * @param {Choice} choice
 * @param {(name: string) => boolean} isWanted
 */
export function lineSentence(session, choice, isWanted) {
  const { section, state } = session;
  if (state.line.length === 0 && state.changedLine === 0) return "";
  const [self, children] = [false, true].map((byChildren) =>
    session
      .lineChanges(byChildren)
      ?.of(choice)
      .find(({ name }) => isWanted(name)),
  );
  /** @type {(title: string, change: LineChange | undefined) => string | undefined} */
  const worded = (title, change) => {
    const [old, later, result, verdict] = change ? judgedChange(session, change).cells : [];
    return change && `${title} ${old} → ${later}, ${result} ${verdict}`;
  };
  const callsOthers = section.hasCalls && children?.costs.join() !== self?.costs.join();
  const costs = [worded("Self", self), callsOthers && worded("Children", children)].filter(Boolean);
  const name = (self ?? children)?.name;
  return name ? [name, ...costs, scaleOfShares(session)].join(" · ") : "";
}
