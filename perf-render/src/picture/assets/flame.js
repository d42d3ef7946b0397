"use strict";

// Zoom and search for a flame graph that is already drawn. `graph` holds the bars in pre-order,
// and `view` is told of what to show around them: { hovered(text), zoomed(yes), resized(height) }.
function flameGraph(graph, view) {
  const ROW = Number(graph.dataset.row);
  const CHARACTER = 6.65;
  const NARROWEST = 0.4;
  const hanging = graph.dataset.hanging === "true";
  const path = [];
  const bars = Array.from(graph.children, (element, index) => {
    const [depth, start, width] = element.dataset.at.split(" ").map(Number);
    const lines = element.querySelector("title").textContent.split("\n");
    const parent = path[depth - 1];
    const label = element.querySelector("text");
    return (path[depth] = { element, label, index, depth, start, width, lines, parent });
  });
  const byElement = new Map(bars.map((bar) => [bar.element, bar]));
  const barAt = (event) => byElement.get(event.target.closest("svg"));
  let focus = bars[0];

  function fit(name, pixels) {
    const room = Math.floor((pixels - 6) / CHARACTER);
    if (room < 3) return "";
    const characters = Array.from(name);
    if (characters.length <= room) return name;
    const head = room < 16 ? room - 1 : Math.floor(room * 0.4);
    const tail = characters.slice(characters.length - (room - 1 - head));
    return characters.slice(0, head).join("") + "…" + tail.join("");
  }

  function layOut() {
    const pixels = graph.width.baseVal.value;
    const outer = new Set();
    for (let bar = focus.parent; bar; bar = bar.parent) outer.add(bar);
    const inner = new Set([focus]);
    for (const bar of bars) {
      if (inner.has(bar.parent) && (bar.width / focus.width) * pixels >= NARROWEST) inner.add(bar);
    }
    const rows = 1 + [...inner].reduce((deepest, bar) => Math.max(deepest, bar.depth), 0);
    for (const bar of bars) {
      const isOuter = outer.has(bar);
      bar.element.classList.toggle("outer", isOuter);
      if (bar.element.classList.toggle("hidden", !isOuter && !inner.has(bar))) continue;
      const whole = isOuter || bar === focus;
      const width = whole ? 1 : bar.width / focus.width;
      const start = whole ? 0 : (bar.start - focus.start) / focus.width;
      bar.element.setAttribute("x", `${100 * start}%`);
      bar.element.setAttribute("width", `${100 * width}%`);
      bar.element.setAttribute("y", ROW * (hanging ? bar.depth : rows - 1 - bar.depth));
      bar.label.textContent = fit(bar.lines[0], width * pixels);
    }
    graph.setAttribute("height", rows * ROW);
    view.resized(rows * ROW);
  }

  function zoom(bar) {
    focus = bar;
    layOut();
    view.zoomed(bar !== bars[0]);
    if (bar !== bars[0]) bar.element.querySelector("rect").scrollIntoView({ block: "center" });
  }

  // Returns what to say of the matches. A match inside another adds nothing to their share.
  function search(text) {
    const matches = matcher(text);
    const covered = new Set();
    let share = 0;
    for (const bar of bars) {
      const named = bar.parent && !bar.element.classList.contains("rest");
      const hit = Boolean(text && named && matches(bar.lines[0]));
      bar.element.classList.toggle("match", hit);
      if (hit && !covered.has(bar.parent)) share += bar.width;
      if (hit || covered.has(bar.parent)) covered.add(bar);
    }
    const bound = graph.dataset.pruned === "true" ? "at least " : "";
    return text ? `Matched ${bound}${(100 * share).toFixed(2)}%` : "";
  }

  graph.addEventListener("click", (event) => barAt(event) && zoom(barAt(event)));
  graph.addEventListener("mouseover", (event) => view.hovered(barAt(event)?.lines ?? []));
  graph.addEventListener("mouseleave", () => view.hovered([]));
  layOut();
  return { search, layOut, reset: () => zoom(bars[0]) };
}

// Names are full of brackets and stars, so text matches as it stands, or as a regular expression.
// It ignores case unless it has a capital.
function matcher(text) {
  const exact = text !== text.toLowerCase();
  let pattern = null;
  try {
    pattern = new RegExp(text, exact ? "" : "i");
  } catch {
    // Not a regular expression, or not yet.
  }
  return (name) =>
    (exact ? name : name.toLowerCase()).includes(text) || Boolean(pattern?.test(name));
}
