// What the page adds up equals what its command line prints.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertEqualsItsCommand,
  click,
  drag,
  open,
  page,
  press,
  search,
  tabTo,
  text,
  texts,
  wholeTable,
} from "../browser.js";
import { row } from "../profiles.js";
import { shell, tableLines, write } from "../stages.js";
import "./files.js";

test("without a selection the table is the command line's, in its order", async () => {
  await open("phases.html");
  assert.deepEqual(await wholeTable(), tableLines("perf-render phases.hists"));
});

test("a dragged range and clicked threads equal --time and --tid", async () => {
  await open("phases.html");
  await drag(".overview .track", 0.25, 0.6);
  assert.match(await text(".command"), /^perf-hists report -i phases --time 5\.7\d+,6\.[78]\d+$/);
  await assertEqualsItsCommand();
  await click(".lane-name", "101");
  await click(".lane-name", "100");
  assert.match(await text(".command"), / --tid 101,100$/);
  await assertEqualsItsCommand();
});

test("the flame graph and the call trees follow the selection", async () => {
  await open("phases.html#time=0.1000");
  await click(".entry", "main");
  assert.deepEqual(await texts(".callees .list-row"), ["100.00% load app"]);
  await click(".tab", "Flame graph");
  assert.deepEqual((await texts(".bar")).slice(0, 4), ["all", "app", "main", "load"]);
  assert.ok(!(await texts(".bar")).includes("serve"));
});

for (const filters of [
  "focus=f1",
  "ignore=f1&ignore=lib0.so",
  "hide=f2&hide=skidded",
  "hide=app",
  "rootAt=f1&ignore=f3",
  "rootAt=tiny",
  "only=f[01]|tiny|skid",
  "only=(?i)F2|MAIN&foldRecursion=1&hide=main&time=500.2500",
  "foldRecursion=1",
  "focus=tiny&hide=f0&time=500.2500&threads=102",
]) {
  test(`${filters} equals its command`, async () => {
    await open(`phases.html#${filters}`);
    await assertEqualsItsCommand();
  });
}

for (const options of ["--no-children", "-s dso", "-s tid", "-s sym,tid"]) {
  test(`a selection under ${options} equals its command`, async () => {
    shell(`perf-hists report -i phases ${options} -n --show-total-period -o keys.html`);
    await open("keys.html#time=800.2100&hide=f3");
    await assertEqualsItsCommand();
  });
}

test("a range of a report that was filtered before has shares of the whole range", async () => {
  shell("perf-hists report -i phases --comms worker,none -o filtered.html");
  await open("filtered.html#time=1200.2000");
  assert.match(await text(".extent"), /Shares are of this range of time/);
  await assertEqualsItsCommand();
});

test("the command has the report's own filters, joined with the reader's", async () => {
  shell("perf-hists report -i phases --tid 101,102 --ignore 'f0|skid' --hide f1 -o own.html");
  await open("own.html#threads=102&ignore=f2&hide=f3");
  await assertEqualsItsCommand();
  shell("perf-hists report -i phases --focus f0 -o own.html");
  await open("own.html#focus=f2");
  await assertEqualsItsCommand();
});

test("through pipes, the command has what the stream tells", async () => {
  shell("perf-collapse -s sym --no-children phases | perf-sort | perf-render -o piped.html");
  await open("piped.html#threads=101");
  assert.equal(await text(".command"), "perf-hists report --sort=symbol --no-children --tid 101");
});

test("the command works for names with control characters, quotes and spaces", async () => {
  write("control", [row("main;two  \n\u202elines'", 3), row("main;other", 1)]);
  shell(
    "cp -- control $'-a\\t b'; perf-hists report --input=$'-a\\t b' --no-children -o control.html",
  );
  await open("control.html");
  await click(".entry", "lines");
  await press("f");
  const command = await page.$eval(".command", (code) => code.textContent ?? "");
  assert.deepEqual(
    tableLines(command).map((line) => line.split(" ")[0]),
    ["75.00%"],
  );
});

test("groups are added up as the command line does", async () => {
  shell("perf-hists report -i phases -s dso,sym --group-by dso -o groups.html");
  await open("groups.html#threads=101");
  const shares = (/** @type {string[]} */ lines) =>
    lines.map((line) => line.match(/[\d.]+%/g)?.join()).sort();
  const expected = tableLines(await text(".command"));
  assert.deepEqual(shares(await wholeTable()), shares(expected));
});

test("a tie is rounded as on the command line", async () => {
  write("ties", [row("a", 1, { tid: 1 }), row("b", 3, { tid: 1 }), row("c", 796, { tid: 2 })]);
  shell("perf-hists report -i ties -o ties.html");
  await open("ties.html#threads=1");
  await assertEqualsItsCommand();
});

test("a range can be typed, or chosen on the heat map by mouse or keys", async () => {
  await open("phases.html");
  await tabTo("[aria-label=From]");
  await page.keyboard.type("1.5");
  await press("Tab");
  assert.match(await text(".command"), /--time 6\.5,7\.999999999$/);
  await click(".chip");
  await click(".tab", "Heat map");
  await drag(".heat-cells", 0.1, 0.5);
  assert.match(await text(".command"), /--time 5\.[45]\d*,6\.[45]\d+$/);
  await press("ArrowRight", "Shift+ArrowUp", "Enter");
  assert.match(await text(".command"), /--time 6,6\.039999999$/);
  await click(".tab", "Table");
  await assertEqualsItsCommand();
});

test("the heat map shows work that repeats each second as a stripe", async () => {
  const beats = [0, 1, 2, 3].map((second) => row("main;tick", 9, { time: 7.5e9 + second * 1e9 }));
  write("beats", [row("main", 1, { time: 7e9 }), ...beats]);
  shell("perf-hists report -i beats -o beats.html");
  await open("beats.html#view=heat");
  const strong = await page.$eval("canvas", (canvas) => {
    const pixels =
      canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
    return [...pixels].flatMap((value, at) => (at % 4 === 3 && value === 255 ? (at - 3) / 4 : []));
  });
  assert.deepEqual(strong, [96, 97, 98, 99]);
});

test("waits have their state's colour in the timeline and the flame graph", async () => {
  const times = Array.from({ length: 20 }, (_, at) => ({ time: 1e9 + at * 1e6, period: 5e5 }));
  write(
    "waits",
    times.flatMap((at) => [
      row("main;spin", 1, { ...at, state: "running" }),
      row("main;nap", 1, { ...at, state: "sleeping" }),
    ]),
  );
  shell("perf-hists report -i waits -o waits.html");
  await open("waits.html#view=flame");
  const [running, sleeping] = await page.$$eval(".legend .swatch", (all) =>
    all.map((one) => getComputedStyle(one).backgroundColor),
  );
  assert.deepEqual(await texts(".legend span"), ["running", "sleeping"]);
  const bars = await page.$$eval(".bar", (all) =>
    all.map((one) => getComputedStyle(one).backgroundColor),
  );
  assert.deepEqual(bars, [running, running, running, sleeping, running]);
  const layers = await page.$$eval(".overview path", (all) =>
    all.map((one) => getComputedStyle(one).fill),
  );
  assert.ok(layers.includes(running) && layers.includes(sleeping));
});

test("a page with gaps in its stacks says so, and shows no wrong share", async () => {
  shell("perf-hists report -i phases --max-frames 300 -o thin.html");
  await open("thin.html");
  assert.match(await text(".trust"), /have a gap/);
  assert.deepEqual(await wholeTable(), tableLines("perf-render phases.hists"));
  await open("thin.html#time=900.2500");
  const exact = tableLines(await text(".command")).map((line) => line.split(" "));
  let lowered = 0;
  for (const [children, ...rest] of (await wholeTable()).map((line) => line.split(" "))) {
    const truth = exact.find((line) => line.slice(1).join() === rest.join());
    assert.ok(truth && children.startsWith("≥"), `${children} ${rest}`);
    const [bound, share] = [children.slice(1), truth[0]].map(Number.parseFloat);
    assert.ok(bound <= share);
    lowered += Number(bound < share);
  }
  assert.ok(lowered > 0);
  await click(".tab", "Flame graph");
  await search("(frames left out)");
  assert.match(await text(".matches"), /Children ≥[1-9]/);
});
