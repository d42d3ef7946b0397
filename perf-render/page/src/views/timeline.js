// Activity over time: in all, on the critical path, and for each process and thread. Dragging
// selects a range, and a click a thread or a process.

import { lanesOf } from "../data/lanes.js";
import { Memo } from "../data/memo.js";
import { extentOf, rangesOf } from "../data/ranges.js";
import { attributed, button, element, fill, swatch } from "./dom.js";
import { duration, percent, seconds, shareOf } from "./format.js";
import { List } from "./list.js";
import { dragRanges, ticks } from "./range.js";
import { PathMarks, trackGraph } from "./tracks.js";

/** @import { Activity } from "../data/activity.js" */
/** @import { Lane } from "../data/lanes.js" */
/** @import { Time } from "../data/report.js" */
/** @import { Session } from "../session.js" */

/** With more lanes than this, a button makes room for them. */
const FEW_LANES = 5;

export class Timeline {
  #lanes = new List("lanes", "listbox", "Threads");
  #overview = element("div", "track");
  #overviewDrawn = new Memo();
  #lanesDrawn = new Memo();
  /** @type {Memo<Lane[]>} */
  #listed = new Memo();
  #rangeShown = new Memo();
  /** @type {HTMLInputElement[]} where the range starts and ends, in seconds */
  #ends = [];

  /** @param {Session} session */
  constructor(session) {
    const { section, report, profile } = session;
    this.session = session;
    this.path = section.time && session.criticalPath && new PathMarks(session.criticalPath);
    const hints = [
      section.time && "drag to select a range",
      section.threads.length > 1 && "click to select a thread",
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
    const onPath = this.path && element("span", "", element("i", "swatch line"), "critical path");
    const tools = element("div", "timeline-tools", ...states, onPath);
    if (section.threads.length > FEW_LANES) tools.append(this.#heightSwitch());
    if (section.time) tools.append(this.#prepareRanges(section.time));
    attributed(this.#lanes.element, { "aria-multiselectable": true });
    this.element = element("details", "timeline", title, tools, this.#lanes.element);
    this.element.open = Boolean(section.time);
    this.element.classList.toggle("with-states", profile.hasStates);
    const hasCommandLines = section.threads.some(({ commandLine }) => commandLine);
    this.element.classList.toggle("with-commands", hasCommandLines);
  }

  #heightSwitch() {
    const flip = () => {
      made.textContent = this.element.classList.toggle("tall") ? "Fewer lanes" : "More lanes";
    };
    const made = button("plain", flip, "More lanes");
    return made;
  }

  /**
   * Returns the boxes in which a range can be typed.
   * @param {Time} time
   */
  #prepareRanges({ slices, quantum }) {
    const label = element("span", "lane-name", "All threads");
    const axis = element("div", "axis", ...ticks(0, slices * quantum));
    fill(
      this.#lanes.head,
      element("div", "lane", element("span", "lane-name"), axis),
      element("div", "lane overview", label, this.#overview),
      this.path &&
        element(
          "div",
          "lane path",
          element("span", "lane-name", "Critical path"),
          element("div", "track", ...this.path.track()),
        ),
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
        const range = this.#typedRange(slices, quantum);
        if (range) choose(range);
      });
      return input;
    });
    const ends = element("span", "ends", "from ", this.#ends[0], " to ", this.#ends[1], " s");
    return attributed(ends, { title: `In steps of ${duration(quantum)}` });
  }

  /**
   * The slices between the two boxes. If there are none, the reader is told, and the boxes keep
   * what was typed, so that either end can be mended.
   * @param {number} slices
   * @param {number} quantum
   */
  #typedRange(slices, quantum) {
    const typed = this.#ends.map(({ valueAsNumber }) => (valueAsNumber * 1e9) / quantum);
    const [from, to] = typed.map((end, at) => (Number.isNaN(end) ? [0, slices][at] : end));
    const fault =
      (from >= slices && `The recording ends at ${seconds(slices * quantum)} s.`) ||
      (to <= Math.max(0, from) && "The range must end after it starts.");
    for (const end of this.#ends) attributed(end, { "aria-invalid": Boolean(fault) });
    if (fault) this.session.tell(`${fault} The selection has not changed.`);
    const first = Math.max(0, Math.min(slices - 1, Math.round(from)));
    return fault ? null : [first, Math.max(first + 1, Math.round(to))];
  }

  drawTracks() {
    const { activity, state } = this.session;
    this.#overviewDrawn.get([activity], () => {
      fill(this.#overview, trackGraph(activity, activity.all, activity.peak(activity.all)));
    });
    this.#lanesDrawn.get([activity, state.threads.join()], () => this.#drawLanes(activity));
  }

  drawRange() {
    const { section, state } = this.session;
    // A range that was typed in vain gives way at the reader's next step.
    const typed = this.#ends.some((end) => end.matches("[aria-invalid=true]")) && state;
    if (section.time)
      this.#rangeShown.get([state.time.join(), typed], () => this.#showRange(state.time));
  }

  /** @param {number[]} time */
  #showRange(time) {
    const { slices = 1, quantum = 0 } = this.session.section.time ?? {};
    const [first, last] = extentOf(time, slices);
    [first, last].forEach((slice, at) => {
      this.#ends[at].value = seconds(slice * quantum);
      attributed(this.#ends[at], { "aria-invalid": false });
      this.element.style.setProperty(["--from", "--to"][at], `${(100 * slice) / slices}%`);
    });
    // The veil is drawn around all the ranges, and this lays it over the gaps between them.
    const place = (/** @type {number} */ slice) => `${(100 * (slice - first)) / (last - first)}%`;
    const stops = rangesOf(time).map(
      ([from, to]) => `var(--veil) 0 ${place(from)}, transparent 0 ${place(to)}`,
    );
    this.element.style.setProperty("--gaps", `linear-gradient(to right, ${stops.join(", ")})`);
    this.element.classList.toggle("ranged", time.length > 0);
  }

  /** @param {Activity} activity */
  #drawLanes(activity) {
    const { section, state, profile } = this.session;
    const lanes = this.#listed.get([activity], () =>
      section.threads.length > 1 ? lanesOf(activity) : [],
    );
    // All threads have one scale, so that an idle thread looks idle.
    const tallest = lanes.reduce(
      (most, { kind, track }) => (kind === "process" ? most : Math.max(most, activity.peak(track))),
      0,
    );
    // A sample has the running time since the one before, which may overfill its column.
    const column = activity.slicesInColumn * (section.time?.quantum ?? 0);
    const peak = profile.hasStates ? Math.min(tallest, column) : tallest;
    const isSelected = (/** @type {Lane} */ { threads }) =>
      threads.every((id) => state.threads.includes(id));
    this.#lanes.show({
      count: lanes.length,
      draw: (index) => {
        const lane = this.#lane(lanes[index], activity, peak);
        const isChosen = isSelected(lanes[index]);
        lane.classList.toggle("passed-over", state.threads.length > 0 && !isChosen);
        return attributed(lane, { role: "option", "aria-selected": isChosen });
      },
      open: (index) => {
        const { threads } = lanes[index];
        const others = state.threads.filter((id) => !threads.includes(id));
        this.session.change({
          threads: isSelected(lanes[index]) ? others : [...others, ...threads],
        });
      },
    });
    // A step from elsewhere, as to a waker, may have selected a lane that is out of view.
    if (!this.#lanes.element.contains(document.activeElement) && state.threads.length > 0) {
      this.#lanes.moveTo(lanes.findIndex(isSelected), { focus: false });
    }
  }

  /**
   * @param {Lane} lane
   * @param {Activity} activity
   * @param {number} peak that of a thread
   */
  #lane({ kind, name, id, threads, cost, track }, activity, peak) {
    const { section } = this.session;
    const share = percent(shareOf(cost, section.parts[section.drawn].total));
    // The folder of a command line's program would leave no room for its arguments.
    const shortName = name.replace(/^\/\S*\//, "");
    const label = element(
      "span",
      "lane-name",
      attributed(element("span", "name", shortName), { title: name }),
      element("span", "quiet", ` ${id}`),
      element("span", "quiet lane-share", ` ${share}`),
    );
    const height = kind === "process" ? Math.max(peak, activity.peak(track)) : peak;
    const graph = section.time && trackGraph(activity, track, height);
    const marks = this.path?.linesOf(threads) ?? [];
    return element("div", `lane ${kind}`, label, element("div", "track", graph, ...marks));
  }
}
