// A diff's figures for a call path or a source line: the old cost, the new, the change, the verdict.

import { attributed, element, fill } from "./dom.js";
import { TREND_CLASSES } from "./format.js";
import { List } from "./list.js";

/** @import { Judged, JudgedLine } from "../data/report.js" */
/** @import { Session } from "../session.js" */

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
 * @param {JudgedLine[]} lines
 */
export function judgedLines(session, lines) {
  const list = new List("calls", "list", "Lines");
  fill(list.head, judgedHeadings(session));
  list.show({
    count: lines.length,
    draw: (index) => {
      const name = element("span", "name", lines[index].name);
      const row = element(
        "div",
        "call",
        ...judgedCells(lines[index]),
        element("span", "mark"),
        name,
      );
      return attributed(row, { role: "listitem" });
    },
  });
  return element("section", "lines", element("h3", "", "Lines"), list.element);
}
