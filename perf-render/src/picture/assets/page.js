// The page around the tables and flame graphs: its heading, tabs and search box.
{
  const byId = (id) => document.getElementById(id);
  const report = JSON.parse(byId("report").textContent);
  const [search, events] = [byId("search"), byId("events")];
  const tabs = [...document.querySelectorAll("[data-view]")];
  let [view, content] = ["table", null];

  function showFlame(section) {
    const { legend, notes } = section.graphs[view];
    const swatches = legend.map(([colour, meaning]) => {
      const swatch = element("i");
      swatch.style.background = colour;
      return element("span", "", swatch, meaning);
    });
    byId("legend").replaceChildren(...swatches);
    byId("pruned").textContent = notes.join(" ");
    byId("reset").disabled = true;
    byId("graph").innerHTML = byId(`${view}-${events.value}`).textContent;
    return flameGraph(document.querySelector(".bars"), {
      hovered: (lines) => (byId("details").textContent = lines.join("  ·  ")),
      zoomed: (yes) => (byId("reset").disabled = !yes),
      resized: (height) => byId("graph").firstElementChild.setAttribute("height", height),
    });
  }

  function showTable(section) {
    byId("pruned").textContent = section.table.pruned.join(" ");
    section.drawn ??= entryTable(section.table, report.frames, byId("entries"), byId("more"));
    return section.drawn;
  }

  function find() {
    byId("matched").textContent = content?.search(search.value) ?? "";
  }

  function show() {
    const section = report.sections[events.value];
    if (!section) view = "header";
    for (const tab of tabs) tab.setAttribute("aria-pressed", tab.dataset.view === view);
    byId("summary").textContent = section?.summary ?? "There are no samples.";
    byId("table-view").hidden = view !== "table";
    byId("flame-view").hidden = view !== "flame" && view !== "inverted";
    byId("header").hidden = view !== "header";
    byId("pruned").hidden = search.hidden = view === "header";
    content = view === "header" ? null : view === "table" ? showTable(section) : showFlame(section);
    find();
  }

  document.title = byId("title").textContent = report.title;
  byId("header").textContent = report.header.join("\n");
  const notes = report.notes.map(([text, severe]) => element("p", severe ? "severe" : "", text));
  byId("trust").append(...notes);
  byId("trust").hidden = !notes.length;
  byId("trust").open = notes.length < 3 || report.notes.some(([, severe]) => severe);
  byId("trust").firstChild.textContent = `Before you trust these numbers (${notes.length})`;
  events.append(...report.sections.map((section, at) => new Option(section.name, at)));
  events.hidden = report.sections.length < 2;

  events.onchange = show;
  search.oninput = find;
  byId("reset").onclick = () => content.reset();
  for (const tab of tabs) {
    tab.onclick = () => {
      view = tab.dataset.view;
      show();
    };
  }
  addEventListener("resize", () => content?.layOut?.());
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      search.value = "";
      find();
      content?.reset?.();
    } else if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  show();
}
