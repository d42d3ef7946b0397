// The parts of the page for one section, and which view is in front.

import { ChartView } from "./chart.js";
import { DataTypesView } from "./data_types.js";
import { afterPaint, attributed, element } from "./dom.js";
import { FilterBar } from "./filter_bar.js";
import { FlameView } from "./flame.js";
import { Heading } from "./heading.js";
import { HeatMapView } from "./heat_map.js";
import { Panel } from "./panel.js";
import { RecordingView } from "./recording.js";
import { SourceView } from "./source.js";
import { TableView } from "./table.js";
import { Timeline } from "./timeline.js";
import { Toolbar } from "./toolbar.js";

/** @import { Session, View } from "../session.js" */

/** @type {Record<string, [string, (session: Session) => View]>} */
const VIEWS = {
  table: ["Table", (session) => new TableView(session)],
  flame: ["Flame graph", (session) => new FlameView(session, "flame")],
  inverted: ["Inverted", (session) => new FlameView(session, "inverted")],
  chart: ["Flame chart", (session) => new ChartView(session)],
  source: ["Source", (session) => new SourceView(session)],
  types: ["Data types", (session) => new DataTypesView(session)],
  heat: ["Heat map", (session) => new HeatMapView(session)],
  recording: ["Recording", (session) => new RecordingView(session.report)],
};

export class Workspace {
  /** @type {Map<string, View>} those that were opened. Each keeps its place while it is behind */
  #views = new Map();
  #stage = element("div", "stage");
  /** A passing message, which stays until the reader does something else. */
  #notice = attributed(element("p", "notice"), { role: "status" });
  /** @type {Session["selection"] | null} that of the last drawing */
  #selection = null;

  /** @param {Session} session */
  constructor(session) {
    const { report, section } = session;
    const hasTime = section.recomputable && section.time;
    const hasThreads = section.recomputable && section.threads.length > 1;
    const lacking = [
      !hasTime && "heat",
      !hasTime && "chart",
      report.listings.length === 0 && "source",
      !section.dataTypes && "types",
    ];
    this.session = session;
    this.viewNames = report.picture
      ? [report.picture]
      : Object.keys(VIEWS).filter((name) => !lacking.includes(name));
    this.heading = new Heading(session);
    this.timeline = hasTime || hasThreads ? new Timeline(session) : null;
    this.filterBar = new FilterBar(session);
    this.toolbar = new Toolbar(
      session,
      this.viewNames.map((name) => ({ name, title: VIEWS[name][0] })),
    );
    this.panel = new Panel(session);
    this.element = element(
      "div",
      "workspace",
      this.heading.element,
      this.timeline?.element,
      this.filterBar.element,
      this.toolbar.element,
      element("main", "", this.#stage, this.panel.element),
      this.#notice,
    );
    session.tell = (text) => {
      this.#notice.textContent = text;
    };
    for (const input of ["keydown", "pointerdown", "popstate"]) {
      addEventListener(input, () => session.tell(""), true);
    }
  }

  get viewName() {
    const { view } = this.session.state;
    return this.viewNames.includes(view) ? view : this.viewNames[0];
  }

  get view() {
    let view = this.#views.get(this.viewName);
    if (!view) {
      view = VIEWS[this.viewName][1](this.session);
      this.#views.set(this.viewName, view);
      this.#stage.append(view.element);
    }
    return view;
  }

  /** Draws the view in front. What stands around it follows at once, or after it is painted. */
  async draw() {
    const { view, viewName } = this;
    const { selection, state } = this.session;
    // New filters change everything, and the reader is waiting for the view.
    const isLong = this.#selection !== null && selection !== this.#selection;
    this.#selection = selection;
    this.session.view = view;
    for (const other of this.#views.values()) other.element.inert = other !== view;
    this.heading.draw();
    this.timeline?.drawRange();
    this.filterBar.draw();
    if (!isLong) this.#drawSurroundings();
    view.draw();
    this.toolbar.draw(viewName, view.matches?.() ?? null);
    attributed(this.element, { "aria-busy": isLong });
    if (!isLong) return;
    await afterPaint();
    if (this.session.state !== state) return;
    this.#drawSurroundings();
    attributed(this.element, { "aria-busy": false });
  }

  #drawSurroundings() {
    this.timeline?.drawTracks();
    this.panel.draw(this.viewName);
  }

  /**
   * Gives the focus a new home if drawing took away the element that had it.
   * @param {Element | null} focused
   */
  recoverFocus(focused) {
    const isGone = (/** @type {Element | null} */ one) =>
      !one || !this.element.contains(one) || one.closest("[inert], [hidden], :disabled");
    if (!focused || focused === document.body || focused === document.documentElement) return;
    if (!isGone(document.activeElement)) return;
    const isEvents = focused.matches("header select");
    const home = this.element.querySelector(
      isEvents ? "header select" : ".stage > :not([inert]) [tabindex='0']",
    );
    (home instanceof HTMLElement ? home : this.toolbar.search).focus({ preventScroll: true });
  }
}
