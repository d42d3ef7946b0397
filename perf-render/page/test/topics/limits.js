// A page keeps to the options that made it, says which they were, and labels each scale.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertEqualsItsCommand,
  click,
  open,
  page,
  press,
  search,
  settle,
  text,
  texts,
  wholeTable,
} from "../browser.js";
import { row } from "../profiles.js";
import { shell, write } from "../stages.js";
import "./files.js";

for (const options of [
  "--top=3",
  "--percent-limit=3",
  "--symbol-filter=f1",
  "--time=5.5005,7.2005",
  "--focus=f0",
]) {
  test(`a page made with ${options} says so, and keeps to it under a selection`, async () => {
    shell(`perf-hists report -i phases ${options} -o limited.html`);
    await open("limited.html#time=0.1200");
    assert.equal(await text(".made-with code"), options);
    await click(".lane-name", "101");
    assert.ok((await text(".command")).includes(options));
    await assertEqualsItsCommand();
  });
}

test("a search finds what the limits cut, and a button lifts them", async () => {
  shell("perf-hists report -i small --no-children -s sym --top 2 -o top.html");
  await open("top.html");
  await search("hash");
  assert.deepEqual(await texts(".entry"), ["17.00% [.] hash"]);
  assert.match(await text(".notes"), /goes past the report’s --top\./);
  await press("Escape");
  assert.equal((await wholeTable()).length, 2);
  await click(".made-with button", "Show all entries");
  assert.equal((await wholeTable()).length, 5);
});

test("two focuses both apply, in the page and in its command", async () => {
  await open("small.html");
  for (const name of ["[.] parse", "[.] copy"]) {
    await click(".entry", name);
    await press("f");
  }
  assert.match(await text(".command"), /--focus '\^parse\$' --focus '\^copy\$'$/);
  assert.ok((await wholeTable()).every((line) => line.startsWith("40.00%")));
  await assertEqualsItsCommand();
});

test("a focus on a reshaped report sees only the frames that are left", async () => {
  write("rooted", [row("a;serve;b", 3), row("serve;a", 1)]);
  shell("perf-hists report -i rooted -s sym --root-at serve -o rooted.html");
  await open("rooted.html#focus=a");
  assert.deepEqual((await wholeTable()).sort(), ["25.00% 0.00% [.] serve", "25.00% 25.00% [.] a"]);
  await assertEqualsItsCommand();
});

test("a pattern that Rust reads differently is printed as the names that it matched", async () => {
  await open(`small.html#only=${encodeURIComponent("^(?=pa|ha)")}`);
  assert.match(await text(".command"), /--only '\^\(\?:(parse\|hash|hash\|parse)\)\$'$/);
  await assertEqualsItsCommand();
});

test("a range stays the same time when the event is switched", async () => {
  const at = (/** @type {number} */ milliseconds) => ({ time: 7e9 + milliseconds * 1e6 });
  write("late", [
    ...[0, 1500, 3000].map((time) => row("main;spin", 1, at(time))),
    ...[1000, 1500, 2500].map((time) => row(`main;at${time}`, 1, { ...at(time), event: "faults" })),
  ]);
  shell("perf-hists report -i late --no-children -s sym -o late.html");
  await open("late.html#time=1400.1600");
  const command = await text(".command");
  await page.select("header select", "faults");
  await settle();
  assert.deepEqual(await texts(".entry"), ["100.00% [.] at1500"]);
  assert.equal(await text(".command"), command);
});

test("the legend gives a program the share of its code, and not that of its threads", async () => {
  await open("small.html#view=flame");
  await click(".legend button", "app");
  assert.match(await text(".matches"), /Self 37\.00% of all/);
  assert.ok(!(await texts(".bar.match")).includes("copy"));
});

test("the panel of a group's entry gives both of its shares, each with its label", async () => {
  shell("perf-hists report -i small --no-children -s dso,sym --group-by dso -o grouped.html");
  await open("grouped.html");
  await click(".entry", "54.05% [.] parse");
  assert.match(await text(".subject"), /Self 54\.05% of its group and 20\.00% of all/);
  assert.match(await text(".callers h3"), /in % of all$/);
});

test("a ratio of two events follows a selection", async () => {
  const faults = (/** @type {number} */ tid) => ({ event: "faults", tid });
  write("rates", [
    ...[row("a", 8, { tid: 1 }), row("a", 2, faults(1))],
    ...[row("a", 1, { tid: 2 }), row("a", 7, faults(2))],
  ]);
  shell("perf-hists report -i rates --no-children -s sym --ratio r=faults/cycles -o rates.html");
  await open("rates.html#threads=1");
  assert.deepEqual(await texts(".entry"), ["88.89% 0.25 [.] a"]);
});

test("an event of a group that a selection empties loses its columns, and the next one leads", async () => {
  const at = (/** @type {number} */ seconds, event = "cycles") => ({ time: seconds * 1e9, event });
  write("emptied", [
    row("a", 4, at(5)),
    row("b", 9, at(6, "faults")),
    row("c", 1, at(7, "faults")),
  ]);
  shell(
    "perf-hists report -i emptied --group --no-children -s sym --percent-limit 20 -o emptied.html",
  );
  await open("emptied.html#time=500.2001");
  assert.deepEqual(await texts(".entry"), ["90.00% [.] b"]);
  assert.match(await text(".notes"), /This selection has no samples of cycles\./);
  await assertEqualsItsCommand();
});

test("a column that the page cannot work out for a selection is named, and not shown", async () => {
  write("fractions", [
    { type: "column", name: "joules", kind: "sum" },
    ...[row("a", 3, { tid: 1, joules: 0.5 }), row("b", 1, { tid: 2, joules: 1.25 })],
  ]);
  shell("perf-hists report -i fractions --no-children -s sym -o fractions.html");
  await open("fractions.html#threads=1");
  assert.deepEqual(await texts(".entry"), ["75.00% [.] a"]);
  assert.match(await text(".notes"), /The page cannot work out joules for a selection/);
});
