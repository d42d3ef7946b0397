// What the colours of bars mean.

import { OBJECT_SEARCH } from "../data/search.js";
import { button, element, swatch } from "./dom.js";

/** @import { Session } from "../session.js" */

/**
 * Where colours stand for objects, a click on one searches for it.
 * @param {Session} session
 */
export function legend(session) {
  const { section, profile } = session;
  const items = section.legend.map(({ name, colour }) =>
    profile.isDiff || profile.hasStates || name === "other"
      ? element("span", "", swatch(colour), name)
      : button("", () => session.change({ search: OBJECT_SEARCH + name }), swatch(colour), name),
  );
  return element("div", "legend", ...items);
}
