// Keeps the page, its state and the address in step.

import { Profile } from "./data/profile.js";
import { unpackSection } from "./data/unpack.js";
import { handleKeys } from "./keys.js";
import { rehearse } from "./rehearsal.js";
import { Session } from "./session.js";
import { changed, fitted, fromFragment, START, toFragment } from "./state.js";
import { element } from "./views/dom.js";
import { RecordingView } from "./views/recording.js";
import { Workspace } from "./views/workspace.js";

/** @import { Report } from "./data/report.js" */
/** @import { Manner } from "./session.js" */
/** @import { State } from "./state.js" */

/** The milliseconds after which a page is painted, but not yet used. */
const FIRST_LOOK = 400;

export class App {
  /** @type {Promise<Workspace>[]} by section, for those that were opened */
  #workspaces = [];
  /** @type {Workspace | null} */
  workspace = null;
  #state = START;

  /**
   * @param {Report} report
   * @param {HTMLElement} host
   */
  constructor(report, host) {
    this.report = report;
    this.host = host;
  }

  async start() {
    if (this.report.sections.length === 0) {
      const heading = element("div", "title", element("h1", "", this.report.title));
      const notes = this.report.notes.map(({ text }) => element("p", "trust", text));
      const none = element("p", "empty", "There are no samples.");
      const stage = element("div", "stage", new RecordingView(this.report).element);
      this.host.replaceChildren(
        element("div", "workspace", heading, ...notes, none, element("main", "", stage)),
      );
      return;
    }
    addEventListener("popstate", () => this.#show(fromFragment(location.hash)));
    handleKeys(() => this.workspace);
    await this.#show(fromFragment(location.hash));
  }

  /**
   * @param {Partial<State>} change
   * @param {Manner} [manner]
   */
  #change(change, { replace = false, reveal = false } = {}) {
    const state = changed(this.#state, change);
    const fragment = toFragment(state);
    if (replace) history.replaceState(null, "", fragment);
    else if (fragment !== toFragment(this.#state)) history.pushState(null, "", fragment);
    this.#show(state, reveal);
  }

  /** @param {State} wanted */
  async #show(wanted, reveal = false) {
    const state = wanted.event in this.report.sections ? wanted : { ...wanted, event: 0 };
    this.#state = state;
    this.#workspaces[state.event] ??= this.#open(state.event);
    const workspace = await this.#workspaces[state.event];
    if (this.#state !== state) return;
    // The section depends on the state, as reshaped stacks may have more places.
    workspace.session.state = state;
    this.#state = fitted(state, workspace.session.section);
    workspace.session.state = this.#state;
    const focused = document.activeElement;
    if (workspace !== this.workspace) this.host.replaceChildren(workspace.element);
    this.workspace = workspace;
    await workspace.draw();
    if (reveal) workspace.view.reveal?.();
    else workspace.recoverFocus(focused);
  }

  /** @param {number} event */
  async #session(event) {
    const profile = new Profile(this.report, await unpackSection(this.report, event));
    return new Session(profile, (change, manner) => this.#change(change, manner));
  }

  /** @param {number} event */
  async #open(event) {
    const session = await this.#session(event);
    for (const other of session.section.table.otherSections) {
      session.others.set(other, await this.#session(other));
    }
    const names = this.report.sections.map(({ name }) => name);
    // `--wall` and `--critical-path` give sections of these names, with the same threads and times.
    const path = names.indexOf("critical-path");
    if (path >= 0 && (path === event || names[event] === "wall")) {
      session.criticalPath = (await this.#session(path)).activity;
    }
    const steps = rehearse(session);
    const step = () => steps.next().done || setTimeout(step);
    setTimeout(step, FIRST_LOOK);
    return new Workspace(session);
  }
}
