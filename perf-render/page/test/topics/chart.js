// The flame chart: stacks in time order, for the chosen threads and range.

import assert from "node:assert/strict";
import { test } from "node:test";
import { back, box, click, open, press, search, shown, text, texts } from "../browser.js";
import { row } from "../profiles.js";
import { shell, write } from "../stages.js";
import "./files.js";

const SORT = "libstdc++.so.6`std::sort<int>";

/**
 * A thread's samples, one each 4 ms. The times are in milliseconds.
 * @param {number} tid
 * @param {string} stack
 * @param {number} from
 * @param {number} to
 */
function samples(tid, stack, from, to) {
  return Array.from({ length: (to - from) / 4 }, (_, at) =>
    row(stack, 1, { pid: 1, tid, time: 1e9 + (from + 4 * at + 3) * 1e6 }),
  );
}

write("ordered", [
  ...samples(1, "main;write", 0, 100),
  ...samples(1, `main;parse;${SORT}`, 100, 500),
  ...samples(1, "main;write", 500, 700),
  ...samples(1, "main;write", 900, 1000),
  ...samples(2, "work;hash", 200, 600),
]);
shell("perf-hists report -i ordered -o ordered.html");

/**
 * The bars of a row, each with its start and end in tenths of the chart's width.
 * @param {number} level
 */
async function barsAt(level) {
  const whole = await box(".bar.thread");
  const tenths = (/** @type {number} */ x) => Math.round((10 * (x - whole.x)) / whole.width);
  const bars = await shown(`.bar[aria-level='${level}']`);
  return bars.map(({ text, x, width }) => `${text} ${tenths(x)}-${tenths(x + width)}`);
}

test("each thread's calls stand at their times, and a pause is a gap", async () => {
  await open("ordered.html#view=chart");
  assert.deepEqual(await texts(".bar.thread"), ["app 1", "app 2"]);
  assert.deepEqual(await barsAt(2), ["main 0-7", "main 9-10"]);
  assert.deepEqual(await barsAt(3), ["write 0-1", "parse 1-5", "write 5-7", "write 9-10"]);
  assert.deepEqual(await barsAt(8), ["hash 2-6"]);
  await click(".lane-name", "app 2");
  assert.deepEqual(await texts(".bar"), ["app 2", "work", "hash"]);
});

test("a click on a bar selects its time and its function", async () => {
  await open("ordered.html#view=chart&threads=1");
  await click(".bar", "parse");
  assert.match(await text(".command"), /--time 1\.1,1\.499999999 /);
  assert.equal(await text("aside h2"), "parse");
  assert.deepEqual(await barsAt(3), ["parse 0-10"]);
  await back();
  assert.equal((await barsAt(3)).length, 4);
});

test("it has short names, is reshaped, and leads to its widest match first", async () => {
  await open("ordered.html#view=chart&threads=1");
  assert.deepEqual(await barsAt(4), ["std::sort<…> 1-5"]);
  await click(".switch", "Own code");
  assert.deepEqual(await barsAt(4), []);
  await search("write");
  assert.equal(await text(".matches"), "Matches: 3 bars");
  await press("Enter");
  assert.equal(await text(".details"), "write · app · 0.497 s to 0.697 s, 200 ms");
  await press("t");
  assert.match(await text(".entry:focus"), /write$/);
});

test("frames that change at every sample are pale, beneath those that last", async () => {
  await open("phases.html#view=chart&threads=100");
  assert.equal((await barsAt(3))[0], "load 0-3");
  assert.ok((await shown(".bars path[style*=narrower]")).length > 0);
  assert.match(await text(".notes"), /Pale bars stand for frames that are too brief/);
});
