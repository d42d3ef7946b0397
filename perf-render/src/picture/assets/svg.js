// The page around a flame graph that stands alone.
{
  const byId = (id) => document.getElementById(id);
  const [graph, search, reset] = [document.querySelector(".bars"), byId("search"), byId("reset")];
  const margins = document.documentElement.height.baseVal.value - graph.height.baseVal.value;
  const flame = flameGraph(graph, {
    hovered: (lines) => (byId("details").textContent = lines.join("  ·  ")),
    zoomed: (yes) => (reset.disabled = !yes),
    resized(height) {
      document.documentElement.setAttribute("height", height + margins);
      byId("footer").setAttribute("y", graph.y.baseVal.value + height);
    },
  });
  const find = () => (byId("matched").textContent = flame.search(search.value));
  byId("controls").removeAttribute("display");
  search.addEventListener("input", find);
  reset.addEventListener("click", flame.reset);
  addEventListener("resize", flame.layOut);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      search.value = "";
      find();
      flame.reset();
    } else if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
}
