// Renews the manual's pictures from fresh recordings: `npm run pictures`. It needs tmux and aha.

import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { click, drag, open, page, press, search, setDark } from "./browser.js";
import { buildPrograms, buildShop, folder, shell, write } from "./stages.js";

const images = fileURLToPath(new URL("../../../docs/images", import.meta.url));

/** @param {string} name */
function save(name) {
  return page.screenshot({ path: `${join(images, name)}.png` });
}

buildPrograms();
shell("perf record -q --call-graph dwarf -F 499 -- ./indexer 3");

test("the report", async () => {
  shell("perf-hists report --source -o report.html");
  await open("report.html", { width: 1200, height: 640 });
  await drag(".overview .track", 0.2, 0.6);
  await click("[role=columnheader] button", "Self");
  await click(".entry", "] hash");
  await click(".callers .list-row");
  await save("report");
  await click(".timeline summary");
  await click(".chip");
  await setDark(true);
  await page.setViewport({ width: 1200, height: 560 });
  await click(".action", "Source");
  await save("source");
  await setDark(false);
});

test("the flame graph", async () => {
  shell(`perf-hists record --wall -o wall.data -- ./server
    perf-hists report --wall -i wall.data -o wall.svg`);
  await open("wall.svg", { width: 1200, height: 540 });
  await save("flame");
});

test("a wait and its cause", async () => {
  buildShop();
  shell(`perf-hists record --wall -o shop.data -- ./shop-app
    perf-hists report --wall -i shop.data -o shop.html`);
  await open("shop.html", { width: 1200, height: 640 });
  await search("Ledger");
  await press("Enter", "Enter");
  await save("wakers");
  await click(".wakers .list-row", "auditor");
  await click(".switch", "Own code");
  await save("cause");
  await open("shop.html#view=chart&ownCode=1", { width: 1200, height: 700 });
  await click(".lane-name", "clerk");
  await click(".lane-name", "auditor");
  await drag(".overview .track", 0.3, 0.6);
  await save("chart");
});

test("a parallel build", async () => {
  shell(`for name in parse hash store; do cp indexer.c $name.c; done
    perf-hists record --critical-path -o build.data -- make -s -j2 parse.o hash.o store.o shop.o
    perf-hists report --wall -i build.data --arguments -o build.html`);
  await open("build.html", { width: 1200, height: 800 });
  await click(".timeline-tools .plain");
  await (await page.$(".timeline"))?.screenshot({ path: `${join(images, "build")}.png` });
});

test("the browser", async () => {
  const screen = shell(`tmux() { command tmux -u -S socket "$@"; }
    await() { for _ in {1..600}; do tmux capture-pane -p | grep "$1" >/dev/null && return; sleep 0.2; done; false; }
    tmux new -d -x 110 -y 22 'perf-hists report --no-children -s sym,dso'
    trap 'tmux kill-server' EXIT
    await '? help'
    tmux send e
    await '← start_thread'
    tmux capture-pane -epN | aha --stylesheet --no-header`);
  const style = `
    pre { float: left; padding: 8px; background: #1e1e1e; color: #ddd; font: 15px/18px monospace }
    .red { color: #f4876f } .green { color: #7fc98a } .cyan { color: #56c7d6 } .yellow { color: #e5c55a }
    .bold { font-weight: bold } .underline { text-decoration: underline }
    .inverted, .bg-inverted { background: #ddd; color: #1e1e1e }`;
  write("screen.html", `<meta charset="utf-8"><style>${style}</style><pre>${screen}</pre>`);
  await page.goto(`file://${join(folder, "screen.html")}`);
  await (await page.$("pre"))?.screenshot({ path: `${join(images, "browser")}.png` });
});
