// What is known of the recording: the text of `--header`.

import { attributed, element } from "./dom.js";

/** @import { Report } from "../data/report.js" */

export class RecordingView {
  /** @param {Report} report */
  constructor({ header }) {
    const text = header.join("\n") || "The stream says nothing of its recording.";
    this.text = attributed(element("pre", "recording", text), { tabindex: 0 });
    this.element = element("section", "view", this.text);
  }

  draw() {}

  reveal() {
    this.text.focus();
  }
}
