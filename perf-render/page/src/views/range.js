// Choosing a range of time by dragging, on the timeline or the heat map, and their axes.

import { element } from "./dom.js";
import { seconds } from "./format.js";

/** How far the pointer must move, in pixels, for a click to become a drag. */
const DRAG_DISTANCE = 4;

/**
 * @typedef {object} Dragging
 * @property {(event: PointerEvent) => number[]} slicesAt the range under the pointer
 * @property {(range: number[] | null) => void} preview null if the drag was broken off
 * @property {(range: number[]) => void} choose
 * @property {boolean} [choosesOnClick] whether a click chooses the range under the pointer
 */

/**
 * @param {HTMLElement} area
 * @param {string} handle a selector for the parts of `area` in which a drag may start
 * @param {Dragging} dragging
 */
export function dragRanges(area, handle, { slicesAt, preview, choose, choosesOnClick }) {
  /** @type {{ event: PointerEvent, slices: number[] } | null} */
  let start = null;
  /** @type {number[] | null} */
  let range = null;
  area.addEventListener("pointerdown", (event) => {
    const isHandle = event.target instanceof Element && event.target.closest(handle);
    start = isHandle && event.button === 0 ? { event, slices: slicesAt(event) } : null;
    range = null;
  });
  area.addEventListener("pointermove", (event) => {
    if (!start || event.buttons === 0) return;
    const moved = Math.hypot(event.x - start.event.x, event.y - start.event.y);
    if (!range && moved < DRAG_DISTANCE) return;
    // The click that ends the drag then goes to the area, and not to what is under the pointer.
    area.setPointerCapture(event.pointerId);
    const ends = [...start.slices, ...slicesAt(event)];
    range = [Math.min(...ends), Math.max(...ends)];
    preview(range);
  });
  area.addEventListener("pointerup", () => {
    if (start && (range || choosesOnClick)) choose(range ?? start.slices);
    start = null;
  });
  area.addEventListener("pointercancel", () => {
    start = null;
    preview(null);
  });
}

/**
 * The labels of an axis, at round times.
 * @param {number} from in nanoseconds
 * @param {number} to
 */
export function ticks(from, to) {
  const length = to - from;
  const power = 10 ** Math.floor(Math.log10(length / 8));
  const sizes = [1, 2, 5, 10].map((factor) => factor * power);
  const step = sizes.find((size) => length / size <= 10) ?? length;
  const labels = [];
  for (let time = Math.ceil(from / step) * step; time < from + length * 0.95; time += step) {
    const label = element("span", "", `${seconds(time)} s`);
    label.style.left = `${(100 * (time - from)) / length}%`;
    labels.push(label);
  }
  return labels;
}
