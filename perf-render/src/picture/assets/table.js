// The table of entries, with callers and callees beneath each. Names only ever become text nodes.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function withShare(cell, percent) {
  cell.classList.add("share");
  cell.style.setProperty("--share", `${Math.min(100, percent)}%`);
  return cell;
}

function foldable(row, open, toggle) {
  row.setAttribute("aria-expanded", open);
  row.tabIndex = 0;
  row.onclick = () => getSelection().isCollapsed && toggle();
  row.onkeydown = (event) => event.key === "Enter" && toggle();
}

// `calls` lists [parent's position, frame, percent], each parent before its children. A frame of
// null stands for the calls that were left out.
function callTree(title, calls, frames) {
  const root = { children: [] };
  const nodes = calls.map(([, frame, percent]) => ({ frame, percent, children: [] }));
  calls.forEach(([parent], at) => (nodes[parent] ?? root).children.push(nodes[at]));

  function draw(node, depth, startOpen) {
    const [name, object] = frames[node.frame] ?? ["", "… smaller calls, left out"];
    const share = withShare(element("span", "", `${node.percent.toFixed(2)}%`), node.percent);
    const mark = element("span", "mark");
    const row = element("div", "call", share, mark, name, element("span", "quiet", object));
    const [below, only] = [element("div"), node.children.length === 1];
    row.style.setProperty("--depth", depth);
    function show(open) {
      // A sole call opens with its parent, as there is no choice to make.
      const children = open ? node.children : [];
      below.replaceChildren(...children.map((child) => draw(child, depth + 1, only)));
      foldable(row, open, () => show(!open));
    }
    if (node.children.length) show(startOpen);
    return element("div", "", row, below);
  }

  const tops = root.children.map((node) => draw(node, 0, false));
  if (!tops.length) tops.push(element("p", "quiet", "None"));
  return element("section", title.toLowerCase(), element("h2", "", title), ...tops);
}

function entryTable(section, frames, table, more) {
  const PAGE = 200;
  const { columns, entries } = section;
  const root = { members: [] };
  const path = [];
  for (const entry of entries) {
    entry.members = [];
    entry.open = entry.group && section.groupsOpen;
    (path[entry.depth - 1] ?? root).members.push(entry);
    path[entry.depth] = entry;
  }
  let [order, limit, text] = [null, PAGE, ""];

  function compare(one, other) {
    const [a, b] = [one, other].map((entry) => entry.cells[order.column]);
    if (columns[order.column].key) return order.sign * a.localeCompare(b, "en", { numeric: true });
    const [x, y] = [a, b].map(parseFloat);
    return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : order.sign * (x - y);
  }

  // A group shows if it or one of its members matches, and opens to show that member.
  function visible(group, matches, inherited) {
    const members = order ? [...group.members].sort(compare) : group.members;
    return members.flatMap((entry) => {
      const hit = inherited || entry.cells.some((cell, at) => columns[at].key && matches(cell));
      const below = entry.open || !hit ? visible(entry, matches, hit) : [];
      return hit || below.length ? [entry, ...below] : [];
    });
  }

  function detail(entry) {
    const name = entry.cells.findLast((cell, at) => columns[at].key && cell);
    const cell = element("td", "detail");
    if (name?.length > 60) cell.append(element("p", "", name));
    const trees = [["Callers", entry.callers], ["Callees", entry.callees]];
    cell.append(element("div", "trees", ...trees.map((tree) => callTree(...tree, frames))));
    cell.colSpan = columns.length + 1;
    return element("tr", "", cell);
  }

  function row(entry) {
    const cells = entry.cells.map((text, at) => {
      const { key, share } = columns[at];
      const cell = element("td", key ? "key" : `number ${share ? "" : (entry.trend ?? "")}`, text);
      if (key) cell.title = text;
      return share && text ? withShare(cell, parseFloat(text)) : cell;
    });
    const made = element("tr", entry.group ? "entry group" : "entry");
    made.append(element("td", "mark"), ...cells);
    made.firstChild.style.paddingLeft = `${12 * entry.depth}px`;
    if (entry.members.length || entry.callers) {
      foldable(made, Boolean(entry.open), () => {
        entry.open = !entry.open;
        draw();
        entry.row.focus({ preventScroll: true });
      });
    }
    entry.row = made;
    return entry.open && entry.callers ? [made, (entry.detail ??= detail(entry))] : [made];
  }

  function heading({ title, key }, column) {
    const cell = element("th", key ? "key" : "number", element("button", "", title));
    if (order?.column === column) {
      cell.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    }
    cell.onclick = () => {
      order = { column, sign: order?.column === column ? -order.sign : key ? 1 : -1 };
      draw();
    };
    return cell;
  }

  function draw() {
    const shown = visible(root, matcher(text), !text);
    table.tHead.replaceChildren(element("tr", "", element("th", "mark"), ...columns.map(heading)));
    table.tBodies[0].replaceChildren(...shown.slice(0, limit).flatMap(row));
    more.hidden = shown.length <= limit;
    more.textContent = `Show more (${(shown.length - limit).toLocaleString("en")} left)`;
    more.onclick = () => {
      limit *= 3;
      draw();
    };
    return shown.filter((entry) => !entry.group).length;
  }

  return {
    search(wanted) {
      [text, limit] = [wanted, PAGE];
      const [found, all] = [draw(), entries.filter((entry) => !entry.group).length];
      return text ? `${found.toLocaleString("en")} of ${all.toLocaleString("en")} entries` : "";
    },
  };
}
