// Activity over time, in all and for each thread. Dragging selects a range, and a click a thread.

import { Memo } from "../data/memo.js";
import { attributed, element, fill, shape, swatch } from "./dom.js";
import { duration, percent, seconds, shareOf } from "./format.js";
import { List } from "./list.js";
import { dragRanges } from "./range.js";

/** @import { Activity } from "../data/activity.js" */
/** @import { Time } from "../data/report.js" */
/** @import { Session } from "../session.js" */

/** The height of a track in its own units. */
const TRACK_HEIGHT = 100;

export class Timeline {
  #lanes = new List("lanes", "listbox", "Threads");
  #overview = element("div", "track");
  #overviewDrawn = new Memo();
  #lanesDrawn = new Memo();
  /** @type {HTMLInputElement[]} where the range starts and ends, in seconds */
  #ends = [];

  /** @param {Session} session */
  constructor(session) {
    const { section, report, profile } = session;
    this.session = session;
    const hints = [
      section.time && `drag to select a range in steps of ${duration(section.time.quantum)}`,
      section.threads.length > 1 && "click threads to select them",
    ];
    const title = element(
      "summary",
      "",
      section.time ? "Timeline" : "Threads",
      element("span", "quiet hint", hints.filter(Boolean).join(", ")),
    );
    const states = report.palette.states
      .filter((_, state) => profile.hasStates && section.roots.some((root) => root.state === state))
      .map(({ name, colour }) => element("span", "", swatch(colour), name));
    const tools = element("div", "timeline-tools", ...states);
    if (section.time) tools.append(this.#prepareRanges(section.time));
    attributed(this.#lanes.element, { "aria-multiselectable": true });
    this.element = element("details", "timeline", title, tools, this.#lanes.element);
    this.element.open = Boolean(section.time);
  }

  /**
   * Returns the boxes in which a range can be typed.
   * @param {Time} time
   */
  #prepareRanges({ slices, quantum }) {
    const label = element("span", "lane-name", "All threads");
    const axis = element("div", "axis", ...ticks(slices * quantum));
    fill(
      this.#lanes.head,
      element("div", "lane", element("span", "lane-name"), axis),
      element("div", "lane overview", label, this.#overview),
    );
    /** @param {number[]} range */
    const choose = (range) => {
      const [from, to] = range.map((slice) => Math.max(0, Math.min(slices, slice)));
      const isPart = from < to && to - from < slices;
      this.session.change({ time: isPart ? [from, to] : [] });
    };
    dragRanges(this.#lanes.element, ".track, .axis", {
      slicesAt: (event) => {
        const { x, width } = this.#overview.getBoundingClientRect();
        const slice = Math.max(
          0,
          Math.min(slices - 1, Math.floor(((event.x - x) / width) * slices)),
        );
        return [slice, slice + 1];
      },
      preview: (range) => this.#showRange(range ?? this.session.state.time),
      choose,
    });
    this.#ends = ["From", "To"].map((name) => {
      const limits = { min: 0, max: seconds(slices * quantum), step: seconds(quantum) };
      const input = attributed(element("input"), { type: "number", "aria-label": name, ...limits });
      input.addEventListener("change", () => {
        const [from, to] = this.#ends.map((end) => Math.round((end.valueAsNumber * 1e9) / quantum));
        // A start that is typed past the end takes the end with it.
        choose([from || 0, to > (from || 0) ? to : slices]);
      });
      return input;
    });
    return element("span", "ends", "from ", this.#ends[0], " to ", this.#ends[1], " s");
  }

  drawTracks() {
    const { activity, state } = this.session;
    this.#overviewDrawn.get([activity], () => {
      fill(this.#overview, this.#graph(activity, activity.all, activity.peak(activity.all)));
    });
    this.#lanesDrawn.get([activity, state.threads.join()], () => this.#drawLanes(activity));
  }

  drawRange() {
    if (this.session.section.time) this.#showRange(this.session.state.time);
  }

  /** @param {number[]} range */
  #showRange(range) {
    const { slices = 1, quantum = 0 } = this.session.section.time ?? {};
    (range.length > 0 ? range : [0, slices]).forEach((slice, at) => {
      this.#ends[at].value = seconds(slice * quantum);
      this.element.style.setProperty(["--from", "--to"][at], `${(100 * slice) / slices}%`);
    });
    this.element.classList.toggle("ranged", range.length > 0);
  }

  /** @param {Activity} activity */
  #drawLanes(activity) {
    const { section, state, profile } = this.session;
    const threads = section.threads
      .map((thread, at) => ({ ...thread, cost: activity.ofThread[at], track: activity.tracks[at] }))
      .filter(({ cost }) => cost > 0 && section.threads.length > 1)
      .sort((one, other) => other.cost - one.cost || one.id - other.id);
    // All lanes have one scale, so that an idle thread looks idle.
    const tallest = threads.reduce(
      (most, { track }) => Math.max(most, track ? activity.peak(track) : 0),
      0,
    );
    // A sample has the running time since the one before, which may overfill its column.
    const column = activity.slicesInColumn * (section.time?.quantum ?? 0);
    const peak = profile.hasStates ? Math.min(tallest, column) : tallest;
    this.#lanes.show({
      count: threads.length,
      draw: (index) => {
        const { id, name, cost, track } = threads[index];
        const share = percent(shareOf(cost, section.parts[section.drawn].total));
        const label = element(
          "span",
          "lane-name",
          element("span", "name", `${name} `, element("span", "quiet", String(id))),
          element("span", "quiet lane-share", share),
        );
        const graph = section.time && track && this.#graph(activity, track, peak);
        const isSelected = state.threads.includes(id);
        const className = state.threads.length > 0 && !isSelected ? "lane passed-over" : "lane";
        const lane = element("div", className, label, element("div", "track", graph));
        return attributed(lane, { role: "option", "aria-selected": isSelected });
      },
      open: (index) => {
        const { id } = threads[index];
        const others = state.threads.filter((other) => other !== id);
        this.session.change({ threads: state.threads.includes(id) ? others : [...others, id] });
      },
    });
  }

  /**
   * The layers of a track, stacked.
   * @param {Activity} activity
   * @param {Float64Array} track
   * @param {number} peak
   */
  #graph({ columns, layers, slicesInColumn }, track, peak) {
    const { section, profile, report } = this.session;
    const viewBox = `0 0 ${(section.time?.slices ?? 1) / slicesInColumn} ${TRACK_HEIGHT}`;
    const graph = shape("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": "true" });
    const stacked = new Float64Array(columns);
    for (let layer = 0; layer < layers; layer++) {
      let outline = `M0 ${TRACK_HEIGHT}`;
      for (let column = 0; column < columns; column++) {
        stacked[column] += track[column * layers + layer];
        // Whatever ran at all can be seen.
        const height = stacked[column] && Math.max(6, (TRACK_HEIGHT * stacked[column]) / peak);
        outline += `V${Math.round(TRACK_HEIGHT - height)}h1`;
      }
      const path = shape("path", { d: `${outline}V${TRACK_HEIGHT}z` });
      path.style.fill = profile.hasStates ? report.palette.states[layer].colour : "var(--heat)";
      graph.prepend(path);
    }
    return graph;
  }
}

/**
 * Labels at round times.
 * @param {number} length in nanoseconds
 */
export function ticks(length) {
  const power = 10 ** Math.floor(Math.log10(length / 8));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => length / size <= 10);
  const labels = [];
  for (let time = 0; time < length * 0.95; time += step ?? length) {
    const label = element("span", "", `${seconds(time)} s`);
    label.style.left = `${(100 * time) / length}%`;
    labels.push(label);
  }
  return labels;
}
