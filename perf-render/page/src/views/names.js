// Fitting a function's name into little room.
//
// The methods of one class differ only at their ends, so a qualified name loses its scope first:
// `std::vector<int, …>::push_back` becomes `…push_back`, and not `std::vector<i…`. The still picture
// of an SVG file does the same, in src/html/label.rs.

import { element } from "./dom.js";
import { shortened } from "./format.js";

/**
 * Where the parts of a qualified name start, other than the first. In `a::b<c::d>::e`, those are
 * `b<c::d>` and `e`.
 * @param {string} name
 */
function partStarts(name) {
  const starts = [];
  for (let at = 0, depth = 0; at < name.length; at++) {
    if (depth === 0 && name.endsWith("::", at)) {
      starts.push(at);
      // The brackets of `operator<` and its like do not pair.
      if (name.startsWith("operator", at) && !name.startsWith("operator()", at)) break;
    }
    if ("<([{".includes(name[at])) depth++;
    else if (">)]}".includes(name[at]) && !name.endsWith("->", at + 1) && depth > 0) depth--;
  }
  return starts;
}

/**
 * @param {string} whole
 * @param {number} room in characters
 */
export function fittedName(whole, room) {
  const name = whole.length > room ? whole.replace(/ \(inlined\)$/, "") : whole;
  if (name.length <= room) return name;
  const starts = partStarts(name);
  const start = starts.find((at) => name.length - at < room);
  return start ? `…${name.slice(start)}` : shortened(name.slice(starts.at(-1)), room);
}

/**
 * An element with the whole of `name`, for a font of fixed width. If it is too narrow, the browser
 * cuts off the start of the scope, and only then the end of the name.
 * @param {string} className
 * @param {string} name
 */
export function nameElement(className, name) {
  const start = partStarts(name).at(-1);
  if (start === undefined) return element("span", className, name);
  const scope = element("span", "scope", element("span", "", name.slice(0, start)));
  scope.style.setProperty("--rest", `${name.length - start}ch`);
  return element("span", className, scope, name.slice(start));
}
