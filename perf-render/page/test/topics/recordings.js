// Fresh recordings, from `perf record` to the page. Their numbers differ on each run, so they are
// held against the command line's.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertEqualsItsCommand,
  click,
  drag,
  open,
  press,
  search,
  text,
  texts,
} from "../browser.js";
import { buildPrograms, shell } from "../stages.js";

buildPrograms();

test("phases and threads: a range and a thread equal their command, and lead to source", async () => {
  shell("perf record -q -g -F 999 -- ./indexer 0.5; perf-hists report --source -o fresh.html");
  await open("fresh.html");
  await drag(".overview .track", 0.01, 0.9);
  await assertEqualsItsCommand();
  await click(".chip");
  await click(".lane-name", "worker");
  await assertEqualsItsCommand();
  await search("[.] hash");
  await press("Enter", "s");
  assert.match(await text(".source .hot"), /letter/);
});

test("wall-clock time: a range cuts waits as --time does", async () => {
  shell(`perf-hists record --wall -o wall.data --call-graph fp -- ./server
    perf-hists report --wall -i wall.data -n -o wall.html`);
  await open("wall.html");
  assert.ok((await texts(".timeline-tools > span")).includes("sleeping"));
  await drag(".overview .track", 0.3, 0.6);
  await assertEqualsItsCommand();
  await click(".lane-name", "flusher");
  await assertEqualsItsCommand();
});

test("a range counts the calls that began before it, and has their percentiles", async () => {
  shell(`perf-hists record --spans -o calls.data --call-graph fp -- ./server
    perf-hists report --spans -i calls.data -n --percentiles 90 -o calls.html`);
  await open("calls.html");
  await drag(".overview .track", 0.3, 0.4);
  assert.match(await text(".entries .headings"), /Mean p50 p90 p99 Max/);
  await assertEqualsItsCommand();
});

test("a diff names the caller and the lines of a change without being asked", async () => {
  shell(`perf record -q -g -F 999 -o old.data -- ./indexer 0.25 2
    perf record -q -g -F 999 -o new.data -- ./indexer 0.25 40
    perf-hists diff old.data new.data -o change.html`);
  await open("change.html");
  await click(".entry", "[.] hash");
  assert.match((await texts(".callers .list-row"))[0], /slower (insert|index_words) indexer$/);
  assert.match((await texts(".lines .list-row"))[0], /slower .*indexer\.c:2\d$/);
  await click(".lines .list-row");
  assert.match(await text(".source-tools select"), /hash · Children \S+, Self \S+ of new\.data/);
});
