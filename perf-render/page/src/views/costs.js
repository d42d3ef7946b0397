// The cost of what is chosen, in words. Each share says what it is of, wherever there is a choice.

import { COST } from "../data/codes.js";
import { percent, readable, shareOf } from "./format.js";

/** @import { Subject } from "../data/subject.js" */
/** @import { Session } from "../session.js" */

/**
 * A cost as a share of the total. In a diff that is the first side's total, and both are for each
 * run, so that the shares of two sides differ as their costs do.
 * @param {Session} session
 * @param {number} cost
 * @param {number} part
 */
export function shareOfAll({ section: { parts }, selection, profile }, cost, part) {
  const base = profile.isDiff ? 0 : part;
  return shareOf(cost / parts[part].runs, selection.totals[base] / parts[base].runs);
}

/**
 * What such shares are of, unless the table's are of the same.
 * @param {Session} session
 */
export function scaleOfShares({ section, profile }) {
  if (profile.isDiff) return `for each run, in % of the total of ${section.parts[0].name}`;
  return section.table.sharesOfGroup ? "in % of all" : "";
}

/**
 * @param {Session} session
 * @param {Subject} subject
 */
export function subjectCosts(session, subject) {
  const { section, selection, profile, bound, state } = session;
  if (!section.recomputable || subject.nodes.length === 0) return [];
  const member =
    section.table.sharesOfGroup &&
    session.entries.all.find(
      (it) => it.group && `${it.context},${it.place}` === state.chosen.join(),
    );
  /** @type {(cost: number, part: number, kind: number) => string} */
  const worded = (cost, part, kind) => {
    const amount = readable(cost / section.parts[part].runs, section.unit);
    const ofAll = percent(shareOfAll(session, cost, part)) + (amount ? ` (${amount})` : "");
    if (!member || (kind === COST.children && !section.hasChildren)) {
      return section.table.sharesOfGroup ? `${ofAll} of all` : ofAll;
    }
    const ofGroup = percent(shareOf(cost, session.entries.whole(member, part, kind)));
    return `${ofGroup} of its group and ${ofAll} of all`;
  };
  const ofParts = section.parts.flatMap(({ name }, part) => {
    if (!profile.isDiff && part !== section.drawn) return [];
    const children = worded(subject.callees.sum(selection.periodOf(part)), part, COST.children);
    const self = `Self ${worded(subject.own(part), part, COST.self)}`;
    const costs = section.hasCalls ? `Children ${bound}${children}, ${self}` : self;
    return section.parts.length > 1 ? `${name}: ${costs}` : costs;
  });
  return profile.isDiff ? [...ofParts, scaleOfShares(session)] : ofParts;
}
