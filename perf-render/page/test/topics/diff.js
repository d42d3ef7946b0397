// A diff has one verdict in all its views.

import assert from "node:assert/strict";
import { test } from "node:test";
import { click, open, page, press, text, texts } from "../browser.js";
import { row } from "../profiles.js";
import { shell, tableLines, write } from "../stages.js";

/**
 * `erratic` differs by far more than sampling error, but no more than its runs do.
 * @param {string} side
 * @param {number} slowed
 * @param {number[]} erratic
 */
function writeSide(side, slowed, erratic) {
  /** @type {(stack: string, count: number, line: number) => object} */
  const at = (stack, count, line) => {
    const sample = row(stack, count);
    const srcline = `app.c:${line}`;
    return { ...sample, srcline, stack: sample.stack.map((frame) => ({ ...frame, srcline })) };
  };
  const runs = erratic.flatMap((count) => [
    { type: "column", name: "srcline", title: "Source:Line", kind: "frame_key" },
    at("main;parse;copy", slowed, 7),
    at("main;write;copy", 2000, 9),
    at("main;erratic", count, 20),
    { type: "end" },
  ]);
  write(side, runs);
}

writeSide("old", 2000, [1000, 3000, 2000]);
writeSide("new", 4000, [1500, 5000, 2500]);
shell(`for file in diff.html diff.svg; do
  perf-collapse --diff old new | perf-sort -c change | perf-render -o $file; done`);

for (const file of ["diff.html#view=flame", "diff.svg"]) {
  test(`${file}: only what the table calls slower is red`, async () => {
    await open("diff.html");
    const verdicts = (await texts(".entry")).map((line) => line.split(" ").slice(-4).join(" "));
    assert.deepEqual(verdicts, ["slower app [.] copy", "noise app [.] erratic"]);
    await open(file);
    const meanings = await page.$$eval(".bar", (bars) => {
      const colour = (/** @type {Element} */ one) => getComputedStyle(one).backgroundColor;
      const legend = [...document.querySelectorAll(".legend .swatch")];
      const meaning = (/** @type {Element} */ bar) =>
        legend.find((one) => colour(one) === colour(bar))?.parentElement?.textContent;
      return bars.map((bar) => `${bar.textContent}: ${meaning(bar)}`);
    });
    assert.deepEqual(
      meanings.filter((one) => !one.endsWith("noise")),
      ["copy: slower on this path", "copy: slower function"],
    );
    assert.ok(meanings.includes("erratic: noise"));
  });
}

for (const view of ["flame", "inverted"]) {
  test(`${view}: a bar tells what its path cost before`, async () => {
    await open(`diff.html#view=${view}`);
    await click(".bar", "write");
    assert.match(await text(".details"), /was 33\.33% of old · this path: \+0\.0% for each run/);
  });
}

test("the one command judges without being asked, and shares get no colour", async () => {
  shell(`head -5 old > before; head -5 new > after
    perf-hists diff before after -o judged.html; perf-hists diff before after -c delta -o shares.html`);
  await open("judged.html");
  assert.match((await texts(".entry"))[0], /slower app \[\.\] copy$/);
  await open("shares.html");
  assert.equal((await texts(".entry")).length, 2);
  assert.deepEqual(await texts(".entry :is(.slower, .faster)"), []);
});

test("callers and lines have both sides' cost and a verdict", async () => {
  await open("diff.html");
  await click(".entry", "copy");
  assert.equal(await text(".callers .headings"), "old new Change Verdict");
  assert.match(await text(".callers h3"), /in % of the total of old/);
  assert.deepEqual(await texts(".callers .list-row"), [
    "33.33% 66.67% +100.0% slower parse app",
    "33.33% 33.33% +0.0% noise write app",
  ]);
  assert.deepEqual(await texts(".lines .list-row"), [
    "33.33% 66.67% +100.0% slower app.c:7",
    "33.33% 33.33% +0.0% noise app.c:9",
  ]);
});

test("a filtered diff has its command's verdicts, and one pair of numbers for a row", async () => {
  await open("diff.html#hide=copy");
  await click(".entry", "parse");
  const [line] = await texts(".entry");
  assert.match(line, /^33\.33% \+100\.0% .* slower app \[\.\] parse$/);
  assert.equal(line, tableLines(await text(".command"))[0]);
  assert.match(await text(".subject"), /old: .*Self 33\.33% · new: .*Self 66\.67% · for each run/);
  assert.deepEqual(await texts(".callers .list-row"), ["33.33% 66.67% +100.0% slower main app"]);
  assert.deepEqual(await texts(".lines .list-row"), ["33.33% 66.67% +100.0% slower app.c:7"]);
});

test("a diff's warnings are in view, each with its side", async () => {
  const notes = [{ kind: "lost", text: "some samples were lost", severe: false }];
  write("two", [row("main;a", 50), row("main;a", 5, { event: "faults" })]);
  write("one", [{ type: "run", notes }, row("main;app-new`a", 50)]);
  const printed = shell("perf-hists diff two one -o lacking.html 2>&1").trim().split("\n");
  await open("lacking.html");
  const warnings = await texts(".trust p");
  assert.ok(warnings.includes("one: some samples were lost"));
  assert.ok(warnings.includes("one lacks the event faults, which is left out"));
  for (const line of printed) assert.ok(warnings.includes(line.replace("perf-hists: ", "")), line);
});

test("a library's function and the program's own are one, where a diff goes by names alone", async () => {
  const side = (/** @type {number} */ count) => [
    row("main;hash", count),
    row("main;libc.so.6`hash", count),
  ];
  write("fewer", side(1000));
  write("more", side(2000));
  shell("perf-hists diff fewer more -s sym --children -o namesakes.html");
  await open("namesakes.html");
  await click(".entry", "main");
  assert.deepEqual(await texts(".callees .list-row"), ["100.00% 200.00% +100.0% slower hash"]);
});

test("with gaps in its stacks, a diff has the command's verdicts on calls, and no others", async () => {
  shell("perf-hists diff old new --max-frames 12 -o gaps.html");
  await open("gaps.html");
  assert.match(await text(".trust"), /have a gap/);
  await click(".entry", "copy");
  assert.ok((await texts(".callers .list-row")).length > 0);
  await press("f");
  assert.match(await text("aside .notes"), /only without filters/);
  await click(".tab", "Flame graph");
  assert.match(await text(".view .notes"), /cannot judge this selection/);
});
