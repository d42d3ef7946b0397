// The part of the panel that names who ended the waits of what is chosen. A click on a waker selects
// that thread and the times of those waits, so that every view shows what it was doing meanwhile.

import { timesOfWaits, wakersOf } from "../data/wakers.js";
import { attributed, element, shareCell } from "./dom.js";
import { duration, percent, readable, shareOf } from "./format.js";
import { List } from "./list.js";

/** @import { Subject } from "../data/subject.js" */
/** @import { Session } from "../session.js" */

/** @typedef {ReturnType<typeof wakersOf>[number]} Waker */

/**
 * Null if the subject has no sleeps, or the page no wakers.
 * @param {Session} session
 * @param {Subject} subject
 */
export function wakerList(session, subject) {
  const wakers = wakersOf(subject);
  if (wakers.length === 0) return null;
  const asleep = wakers.reduce((sum, { time }) => sum + time, 0);
  const inWords = (/** @type {number} */ time) => readable(time, session.section.unit) ?? `${time}`;
  const list = new List("calls", "list", "Wakers");
  list.show({
    count: wakers.length,
    draw: (index) => {
      const waker = wakers[index];
      const share = shareOf(waker.time, asleep);
      const leadsOn = obstacle(session, waker) === "";
      const id = waker.id !== null && element("span", "quiet", ` ${waker.id}`);
      const row = element(
        "div",
        "call",
        shareCell(percent(share), share),
        element("span", "number", inWords(waker.time)),
        element("span", "mark"),
        element("span", "name", waker.name || "(not recorded)", id),
        leadsOn && element("span", "leads", "What it did →"),
      );
      return attributed(row, { role: "listitem" });
    },
    open: (index) => goToWaker(session, subject, wakers[index]),
  });
  list.element.style.setProperty("--count", String(wakers.length));
  const title = element(
    "h3",
    "",
    "Woken by",
    element("span", "quiet", ` of ${inWords(asleep)} asleep`),
  );
  return element("section", "wakers", title, list.element);
}

/**
 * Why the page cannot show what a waker did, or an empty text if it can.
 * @param {Session} session
 * @param {Waker} waker
 */
function obstacle({ section }, { name, id }) {
  if (!name)
    return "No wake-up was recorded. That is usual for timers, devices and other programs, and unless you record as root.";
  if (/^\[\w+irq\]$/.test(name))
    return "An interrupt ended these waits, as for a timer or a device.";
  if (!section.time || id === null) {
    return "To follow a waker, a page must be of one recording, and keep its times (--keep time).";
  }
  const isHere = section.threads.some((thread) => thread.id === id);
  return isHere
    ? ""
    : `The page has nothing of ${name} ${id}: it was not recorded, or was filtered out.`;
}

/**
 * @param {Session} session
 * @param {Subject} subject
 * @param {Waker} waker
 */
function goToWaker(session, subject, waker) {
  const reason = obstacle(session, waker);
  if (reason || waker.id === null) return session.tell(reason);
  const { time, filled } = timesOfWaits(subject, waker.position);
  // These filters chose the stacks of the waits, and would hide those of the waker.
  const lifted = { focus: [], ignore: [], rootAt: [], only: "", search: "" };
  const outlook = { view: "flame", flame: [], inverted: [], chosen: [] };
  session.change({ ...lifted, ...outlook, time, threads: [waker.id] }, { reveal: true });
  const slice = duration(session.section.time?.quantum ?? 0);
  const caution = ` The page keeps time in slices of ${slice}, and the waits fill only ${Math.round(100 * filled)}% of those chosen.`;
  session.tell(
    `This is what ${waker.name} ${waker.id} did during those waits.${filled < 0.8 ? caution : ""}`,
  );
}
