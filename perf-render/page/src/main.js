// Starts the page. In an SVG file it takes the place of the picture that was drawn in advance.

import { App } from "./app.js";
import { element } from "./views/dom.js";

/** @import { Report } from "./data/report.js" */

async function main() {
  /** @type {Report} */
  const report = JSON.parse(document.getElementById("report")?.textContent ?? "");
  const root = document.documentElement;
  const host = element("div", report.picture ? "page picture" : "page");
  if (report.picture === null) {
    document.body.replaceChildren(host);
  } else if (root instanceof SVGSVGElement) {
    const frame = document.createElementNS(root.namespaceURI, "foreignObject");
    frame.setAttribute("width", "100%");
    frame.setAttribute("height", "100%");
    frame.append(host);
    document.getElementById("still")?.replaceWith(frame);
    // A page that embeds the file may take its height from this.
    root.setAttribute("height", window === top ? "100%" : `${Math.min(innerHeight, 800)}`);
  } else {
    // Its text was pasted into another page, whose keys and address are not ours to take.
    return;
  }
  await new App(report, host).start();
}

main();
