// Seconds against their fractions. Work that repeats shows as stripes.

import { Memo } from "../data/memo.js";
import { slicesIn } from "../data/ranges.js";
import { attributed, element, fill, hasModifier } from "./dom.js";
import { duration, percent, readable, seconds, shareOf } from "./format.js";
import { dragRanges, ticks } from "./range.js";

/** @import { Session } from "../session.js" */

const SECOND = 1e9;
/** The most cells in a second. */
const HEAT_ROWS = 50;
/** Red, green and blue. */
const CHOSEN_COLOUR = [232, 89, 12];
const OTHER_COLOUR = [133, 133, 143];

export class HeatMapView {
  #canvas = element("canvas");
  #cursor = element("div", "heat-cursor");
  #details = attributed(element("p", "details"), { role: "status" });
  #painted = new Memo();
  /** @type {Memo<Float64Array>} */
  #summed = new Memo();
  /** The cell that the keys move, and the one from which Shift extends a range. */
  #cell = 0;
  #anchor = 0;

  /** @param {Session} session */
  constructor(session) {
    const { slices = 1, quantum = SECOND } = session.section.time ?? {};
    this.session = session;
    this.slices = slices;
    this.quantum = quantum;
    // Slices that do not divide a second, or hardly do, get columns of ten.
    const inColumn = SECOND % quantum === 0 && quantum <= SECOND / 5 ? SECOND / quantum : 10;
    this.rows = Math.min(HEAT_ROWS, inColumn);
    while (inColumn % this.rows !== 0) this.rows--;
    this.slicesInCell = inColumn / this.rows;
    this.cells = Math.ceil(slices / this.slicesInCell);
    this.columns = Math.ceil(this.cells / this.rows);

    const label = "Heat map. The arrows move, with Shift they extend, and Enter selects";
    this.map = element("div", "heat-cells", this.#canvas, this.#cursor);
    attributed(this.map, { tabindex: 0, role: "application", "aria-label": label });
    this.map.addEventListener("keydown", (event) => this.#press(event));
    this.map.addEventListener("pointermove", (event) => this.#describe(this.#cellAt(event)));
    dragRanges(this.map, "*", {
      slicesAt: (event) => this.#slicesOf(this.#cellAt(event), this.#cellAt(event)),
      preview: (range) => this.#paint(range ?? session.state.time),
      choose: (time) => session.change({ time }),
      choosesOnClick: true,
    });
    const column = inColumn * quantum;
    const fractions = [column, column / 2, 0].map((time) =>
      element("span", "", time ? `+${duration(time)}` : "+0"),
    );
    const what = session.profile.hasStates ? "time spent running" : "cost";
    const note =
      `Each column is ${duration(column)}, from the bottom up, and each cell ` +
      `${duration(this.slicesInCell * quantum)}. The stronger the colour, the more ${what}. ` +
      "Click a cell to select its time. Drag, or use Shift with the arrows and Enter, to select a range.";
    const chart = element(
      "div",
      "heat-chart",
      element("div", "heat-fractions", ...fractions),
      this.map,
      element("div", "axis", ...ticks(0, this.columns * column)),
    );
    chart.style.setProperty("--columns", String(this.columns));
    this.element = element("section", "view", this.#details, chart, element("p", "notes", note));
    this.#moveCursor(0);
    fill(this.#details);
  }

  draw() {
    const { time } = this.session.state;
    this.#painted.get([this.#costs(), time.join()], () => this.#paint(time));
  }

  reveal() {
    this.map.focus();
  }

  /** The cost of each cell, at all times. */
  #costs() {
    const { activity, state } = this.session;
    return this.#summed.get([activity, state.threads.join()], () => {
      const costs = new Float64Array(this.cells);
      activity.bySlice(state.threads).forEach((cost, slice) => {
        costs[Math.floor(slice / this.slicesInCell)] += cost;
      });
      return costs;
    });
  }

  /** @param {number[]} time */
  #paint(time) {
    const chosen = slicesIn(time, this.slices);
    const costs = this.#costs();
    const peak = costs.reduce((most, cost) => Math.max(most, cost), 1);
    const context = attributed(this.#canvas, { width: this.columns, height: this.rows }).getContext(
      "2d",
    );
    if (!context) return;
    const image = context.createImageData(this.columns, this.rows);
    for (let cell = 0; cell < costs.length; cell++) {
      if (costs[cell] === 0) continue;
      const first = cell * this.slicesInCell;
      const isChosen = chosen.subarray(first, first + this.slicesInCell).includes(1);
      const [x, y] = [Math.floor(cell / this.rows), this.rows - 1 - (cell % this.rows)];
      const pixel = 4 * (y * this.columns + x);
      image.data.set(isChosen ? CHOSEN_COLOUR : OTHER_COLOUR, pixel);
      image.data[pixel + 3] = 255 * (0.12 + (0.88 * costs[cell]) / peak);
    }
    context.putImageData(image, 0, 0);
  }

  /** @param {PointerEvent} event */
  #cellAt(event) {
    const { x, bottom, width, height } = this.map.getBoundingClientRect();
    /** @type {(part: number, count: number) => number} */
    const step = (part, count) => Math.max(0, Math.min(count - 1, Math.floor(part * count)));
    const column = step((event.x - x) / width, this.columns);
    return Math.min(
      this.cells - 1,
      column * this.rows + step((bottom - event.y) / height, this.rows),
    );
  }

  /**
   * @param {number} one
   * @param {number} other
   */
  #slicesOf(one, other) {
    const [first, last] = [Math.min(one, other), Math.max(one, other)];
    return [first * this.slicesInCell, Math.min(this.slices, (last + 1) * this.slicesInCell)];
  }

  /** @param {number} cell */
  #describe(cell) {
    const { parts, drawn, unit } = this.session.section;
    const [from, to] = this.#slicesOf(cell, cell).map((slice) => seconds(slice * this.quantum));
    const cost = this.#costs()[cell];
    const amount = readable(cost, unit) ?? `${percent(shareOf(cost, parts[drawn].total))} of all`;
    this.#details.textContent = `${from} s to ${to} s · ${amount}`;
  }

  /** @param {number} cell */
  #moveCursor(cell) {
    this.#cell = Math.max(0, Math.min(this.cells - 1, cell));
    Object.assign(this.#cursor.style, {
      left: `${(100 * Math.floor(this.#cell / this.rows)) / this.columns}%`,
      bottom: `${(100 * (this.#cell % this.rows)) / this.rows}%`,
      width: `${100 / this.columns}%`,
      height: `${100 / this.rows}%`,
    });
    this.#describe(this.#cell);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowUp: 1, ArrowDown: -1, ArrowRight: this.rows, ArrowLeft: -this.rows };
    const step = steps[event.key];
    if (hasModifier(event) || (step === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    this.#moveCursor(this.#cell + (step ?? 0));
    if (step !== undefined && !event.shiftKey) this.#anchor = this.#cell;
    const time = this.#slicesOf(this.#anchor, this.#cell);
    if (step === undefined) this.session.change({ time });
    else this.#paint(event.shiftKey ? time : this.session.state.time);
  }
}
