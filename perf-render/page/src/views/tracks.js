// Drawing the tracks of the timeline: cost over time, and the critical path.

import { stepsOf } from "../data/lanes.js";
import { element, shape } from "./dom.js";

/** @import { Activity } from "../data/activity.js" */

/** The height of a track in its own units. */
const TRACK_HEIGHT = 100;

/**
 * How many columns wide a track is. The last column may be a part of one.
 * @param {Activity} activity
 */
function trackWidth({ profile, slicesInColumn }) {
  return (profile.section.time?.slices ?? 1) / slicesInColumn;
}

/**
 * The layers of a track, stacked.
 * @param {Activity} activity
 * @param {Float64Array} track
 * @param {number} peak the cost that fills a column
 */
export function trackGraph(activity, track, peak) {
  const { columns, layers, profile } = activity;
  const viewBox = `0 0 ${trackWidth(activity)} ${TRACK_HEIGHT}`;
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
    path.style.fill = profile.hasStates
      ? profile.report.palette.states[layer].colour
      : "var(--heat)";
    graph.prepend(path);
  }
  return graph;
}

/** The critical path, as a track of its own and as a line along the tracks of its threads. */
export class PathMarks {
  /** @param {Activity} path */
  constructor(path) {
    const { threads } = path.profile.section;
    this.path = path;
    this.steps = stepsOf(path).map((step) => ({ ...step, ...threads[step.thread] }));
  }

  /** The path's states, and over them the name of each step's thread. */
  track() {
    const { path } = this;
    const names = this.steps.map(({ id, name, commandLine, ...step }) => {
      const mark = this.#mark("step", step);
      mark.title = `${commandLine ?? name} (${id})`;
      // A few letters of a name would only be noise.
      if (step.to - step.from > trackWidth(path) / 40) mark.textContent = name;
      return mark;
    });
    return [trackGraph(path, path.all, path.peak(path.all)), ...names];
  }

  /**
   * The lines that show when the path is in one of some threads.
   * @param {number[]} threads their ids
   */
  linesOf(threads) {
    const own = this.steps.filter(({ id }) => threads.includes(id));
    return own.map((step) => this.#mark("on-path", step));
  }

  /**
   * @param {string} className
   * @param {{ from: number, to: number }} step
   */
  #mark(className, { from, to }) {
    const width = trackWidth(this.path);
    const mark = element("span", className);
    mark.style.left = `${(100 * from) / width}%`;
    mark.style.width = `${(100 * (Math.min(to, width) - from)) / width}%`;
    return mark;
  }
}
