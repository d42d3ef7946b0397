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
      // The root and the wide bars are at the bottom, under a sky of thin ones.
      scrollTo(0, graph.dataset.hanging === "true" ? 0 : height + margins);
    },
  });
  const find = () => (byId("matched").textContent = flame.search(search.value));
  byId("controls").removeAttribute("display");
  search.addEventListener("input", find);
  reset.addEventListener("click", flame.reset);
  addEventListener("scroll", () => byId("heading").setAttribute("y", scrollY));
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
