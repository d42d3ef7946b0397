// From a wait to its cause: wakers, the critical path, and the lanes of processes.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertEqualsItsCommand,
  assertInView,
  back,
  box,
  click,
  open,
  page,
  press,
  search,
  shown,
  text,
  texts,
} from "../browser.js";
import { row } from "../profiles.js";
import { buildShop, shell, write } from "../stages.js";

const THREADS = { clerk: 101, auditor: 102 };

/**
 * A time in which a thread runs or waits. The times are in milliseconds.
 * @param {"clerk" | "auditor"} comm
 * @param {string} stack
 * @param {string} state
 * @param {number[]} times
 * @param {object} [more]
 */
function interval(comm, stack, state, [from, to], more = {}) {
  const [time, period] = [1e9 + from * 1e6, (to - from) * 1e6];
  const thread = { comm, pid: 100, tid: THREADS[comm] };
  return row(stack, 1, { event: "wall", ...thread, time, period, state, ...more });
}

/** Each 100 ms, the clerk waits for the auditor's 40 ms of sorting, and then for a processor. */
function rounds() {
  const byAuditor = { waker: "auditor", waker_tid: THREADS.auditor };
  return [0, 100, 200].flatMap((at) => [
    interval("clerk", "main;parse", "running", [at, at + 20]),
    interval("clerk", "main;book;lock", "sleeping", [at + 20, at + 60], byAuditor),
    interval("clerk", "main;book;lock", "runnable", [at + 60, at + 70]),
    interval("clerk", "main;book;lock", "running", [at + 70, at + 80]),
    interval("clerk", "main;book;kernel`save", "blocked", [at + 80, at + 90], {
      waker: "[hardirq]",
    }),
    interval("clerk", "main;book;nap", "sleeping", [at + 90, at + 100]),
    interval("auditor", "main;plan", "running", [at, at + 20]),
    interval("auditor", "main;sort", "running", [at + 20, at + 60]),
    interval("auditor", "main;rest", "running", [at + 60, at + 100]),
  ]);
}

const WALL = [
  { type: "event", event: "wall", call_stacks: true, unit: "nanoseconds" },
  { type: "column", name: "state", kind: "key" },
  { type: "column", name: "waker", kind: "key" },
  { type: "column", name: "waker_tid", kind: "key", numeric: true },
  { type: "column", name: "perf._ongoing", kind: "sum" },
  { type: "column", name: "perf._ongoing_since", kind: "min" },
];

const END = { type: "end", attachments: [{ kind: "intervals", name: "wall", text: "" }] };

write("rounds", [...WALL, ...rounds(), END]);
shell(
  `for ending in html svg; do perf-hists report -i rounds -n -s comm,sym -o rounds.$ending; done`,
);

test("a wait's panel names its wakers, and one step shows what a waker did meanwhile", async () => {
  await open("rounds.html#focus=book");
  await click(".entry", "book");
  assert.equal(await text(".wakers h3"), "Woken by of 180 ms asleep");
  assert.deepEqual(await texts(".wakers .list-row"), [
    "66.67% 120 ms auditor 102 What it did →",
    "16.67% 30.0 ms (not recorded)",
    "16.67% 30.0 ms [hardirq]",
  ]);
  await click(".wakers .list-row", "not recorded");
  assert.match(await text(".notice"), /^No wake-up was recorded/);
  await click(".wakers .list-row", "auditor");
  assert.deepEqual(await texts(".bar"), ["all", "auditor", "main", "sort"]);
  assert.match(await text(".details"), /120 ms/);
  assert.match(await text(".command"), /--time '1\.02,1\.06 1\.12,1\.16 1\.22,1\.26' --tid 102$/);
  await click(".tab", "Table");
  await assertEqualsItsCommand();
  await back();
  await back();
  assert.equal(await text("aside h2"), "book");
});

test("a wait that goes on through several ranges counts once", async () => {
  await open("rounds.html#time=25.30.40.45.50.130.150.250");
  await assertEqualsItsCommand();
});

test("the command cuts a wait at the very nanosecond at which the page does", async () => {
  await open("rounds.html#time=25.30&threads=101");
  const csv = shell(`${await text(".command")} --format csv`);
  assert.match(csv, /^clerk,lock,.*,5000000$/m);
});

test("a lock wait has the colour of a wait, in a browser and in the still picture", async () => {
  await open("rounds.html#view=flame");
  const colourOf = (/** @type {string} */ selector) =>
    page.$eval(selector, (one) => getComputedStyle(one).backgroundColor);
  const [running, , sleeping] = await page.$$eval(".legend .swatch", (all) =>
    all.map((one) => getComputedStyle(one).backgroundColor),
  );
  assert.equal(await colourOf(".bar[aria-label=lock]"), sleeping);
  assert.equal(await colourOf(".bar[aria-label=parse]"), running);
  const still = shell("cat rounds.svg");
  const legend = still.match(/fill="(#\w+)">■<\/tspan> sleeping/)?.[1];
  assert.equal(still.match(/<title>lock\n[^>]*><rect [^>]*fill="(#\w+)"/)?.[1], legend);
});

test("where colours tell states, the program's own code is in bold", async () => {
  const own = ["book", "lock", "main", "main", "nap", "parse", "plan", "rest", "sort"];
  await open("rounds.html#view=flame");
  assert.deepEqual((await texts(".bar.own")).sort(), own);
  assert.deepEqual(
    shell("cat rounds.svg")
      .match(/(?<=class="own"[^>]*>)\w+/g)
      ?.sort(),
    own,
  );
});

test("the flame chart has waits at their times, and blanks where a filter drops them", async () => {
  await open("rounds.html#view=chart&threads=101&time=0.100&ignore=save");
  const { x, width } = await box(".bar.thread");
  const bars = (await shown(".bar[aria-level='3']")).map((bar) =>
    [bar.text, ...[bar.x - x, bar.width].map((it) => Math.round((100 * it) / width))].join(" "),
  );
  assert.deepEqual(bars, ["parse 0 20", "book 20 60", "book 90 10"]);
});

test("a C++ program's lock leads to the function that held it", async () => {
  buildShop();
  shell(`perf-hists record --wall -o shop.data -- ./shop-app 3
    perf-hists report --wall -i shop.data -o locks.html`);
  await open("locks.html#ownCode=1");
  await search("Ledger::book");
  await press("Enter", "g");
  await click(".bar:focus");
  await click(".wakers .list-row", "auditor");
  assert.ok((await texts(".bar")).some((name) => name.endsWith("Ledger::audit")));
  await click(".tab", "Table");
  await assertEqualsItsCommand();
});

test("a row of sleeps opens its source at the call that sleeps", async () => {
  write(
    "spin.c",
    `#include <unistd.h>
    void spin(void) { for (volatile long left = 100000000; left > 0; left--); }
    int main(void) {
      spin();
      usleep(20000);
    }`,
  );
  shell(`cc -g -o spin spin.c; perf-hists record --wall -o spin.data -- ./spin
    perf-hists report --wall -i spin.data --source -o spin.html`);
  await open("spin.html#search=%5B.%5D+main");
  await click(".entry", "sleeping");
  await press("s");
  assert.match(await text(".source .hot"), /^\S+ 5 usleep\(20000\);$/);
  assert.match(await text(".view .notes"), /only the time in the state sleeping counts/);
  await back();
  await click(".entry", "running");
  await press("s");
  assert.match(await text(".source .hot"), /spin\(\);/);
});

test("a parallel build has lanes by process, command lines on request, and its critical path", async () => {
  write("Makefile", "all: long short\nlong:\n\tsleep 1.25\nshort:\n\tsleep 0.01\n");
  shell(`perf-hists record --wall -o build.data -- make -s -j2
    perf-hists report --wall -i build.data --arguments -o build.html
    perf-hists report --wall -i build.data -o plain.html`);
  await open("build.html");
  const names = await texts(".list-row .lane-name .name");
  assert.deepEqual([names[0], names.length], ["make -s -j2", 3]);
  const onPath = await shown(".list-row:has([title='sleep 1.25']) .on-path");
  const lengths = (await shown(".path .step")).map(({ width }) => width);
  assert.equal(Math.max(...onPath.map(({ width }) => width)), Math.max(...lengths));
  assert.ok((await texts(".path .step")).includes("sleep"));
  await page.select("header select", "critical-path");
  await click(".lane-name", "sleep 1.25");
  assert.match(await text(".command"), /--critical-path/);
  assert.doesNotMatch(shell("cat plain.html"), /sleep 1\.25/);
});

test("a process's lane stands above its threads, and selects them all", async () => {
  /** @type {(comm: string, pid: number, tid: number, count: number) => object} */
  const sample = (comm, pid, tid, count) =>
    row("main", count, { comm, pid, tid, time: tid * 1e6, "perf.cmdline": `${comm} --key=${pid}` });
  write("family", [
    { type: "column", name: "perf.cmdline", kind: "key" },
    sample("web", 10, 10, 1),
    sample("db", 20, 20, 5),
    sample("pool", 10, 11, 6),
  ]);
  shell("perf-hists report -i family -o family.html");
  assert.doesNotMatch(shell("cat family.html"), /--key=/);
  await open("family.html");
  const lanes = ["web 10 58.33%", "pool 11 50.00%", "web 10 8.33%", "db 20 41.67%"];
  assert.deepEqual(await texts(".list-row .lane-name"), lanes);
  await click(".lane.process");
  assert.match(await text(".command"), /--tid 11,10$/);
  await assertInView(".lane.member[aria-selected=true]");
  await assertEqualsItsCommand();
});
