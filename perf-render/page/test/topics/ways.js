// Each key and click leads where the reader expects: to a match, to a row, and back again.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertInView,
  back,
  box,
  click,
  open,
  page,
  press,
  search,
  settle,
  text,
  texts,
} from "../browser.js";
import { row } from "../profiles.js";
import { shell, write } from "../stages.js";
import "./files.js";

for (const key of ["Enter", "ArrowDown"]) {
  test(`${key} after a search goes to the first match, whatever was chosen`, async () => {
    await open("small.html");
    await click(".entry", "hash");
    await search("copy|write");
    await press(key);
    assert.match(await text(".entry:focus"), /copy$/);
    await press("n");
    assert.match(await text(".entry:focus"), /write$/);
    await open("scattered.html#search=caller0001");
    await click(".entry");
    await click(".tab", "Flame graph");
    await search("level100");
    await press(key);
    await assertInView(".bar.match:focus", "level100");
  });
}

const DEEP = Array.from({ length: 90 }, (_, at) => `step${at}`).join(";");
write("deep", [
  row(`main;lock_all;${DEEP};spin_lock`, 3000),
  row(`main;other;${DEEP};spin_lock`, 5000),
  row("main;rare;try_lock", 1),
  row("main;idle", 1999),
]);
shell("for ending in html svg; do perf-hists report -i deep -o deep.$ending; done");

for (const file of ["deep.html#view=flame", "deep.svg"]) {
  test(`${file}: n leads to each match, the largest first, however deep or narrow`, async () => {
    await open(file);
    await search("lock");
    const seen = [];
    for (const key of ["Enter", "n", "n", "n", "n", "N"]) {
      await press(key);
      await assertInView(".bar.match:focus");
      seen.push(
        (await text(".details"))
          .match(/^(\w+) · app · ([\d.]+)%/)
          ?.slice(1)
          .join(" "),
      );
    }
    const all = ["spin_lock 50.00", "lock_all 30.00", "spin_lock 30.00", "try_lock 0.01"];
    assert.deepEqual(seen, [...all, all[0], all[3]]);
    assert.equal(await text(".match-place"), "4 of 4");
  });
}

test("the inverted graph leads to its matches too, and a search for nothing says so", async () => {
  await open("deep.html#view=inverted");
  await search("other");
  await click(".found button", "›");
  await assertInView(".bar.match:focus", "other");
  await search("absent");
  await press("Enter");
  assert.equal(await text(".notice"), "Nothing in this view matches.");
});

write("teams", [
  row("main;serve;hash", 60, { comm: "server" }),
  row("main;load;hash", 30, { comm: "loader" }),
  row("main;load", 10, { comm: "loader" }),
]);
shell(`perf-hists report -i teams -o teams.html
  perf-hists report -i teams --no-children -o teams-self.html
  perf-hists report -i teams --no-children -s comm,sym --group-by comm -o teams-grouped.html`);

test("g and t keep to the thread of the row or the bar", async () => {
  await open("teams.html#search=hash");
  await click(".entry", "loader");
  await press("g");
  assert.match(await text(".details"), /^hash · app · 30\.00%/);
  await press("t");
  assert.match(await text(".entry:focus"), /loader .*hash$/);
  await press("g", "ArrowRight", "t");
  assert.match(await text(".entry:focus"), /server .*hash$/);
  await click(".entry", "loader");
  await click(".callers .list-row");
  await press("ArrowDown", "t");
  assert.match(await text(".entry:focus"), /loader .*main$/);
});

test("t on a bar that has no row says so", async () => {
  await open("teams-self.html");
  await click(".entry", "server");
  await press("g", "ArrowUp", "t");
  assert.equal(await text(".notice"), "serve has no row in this table.");
  assert.deepEqual(await texts(".entry:focus, .entry[aria-selected=true]"), []);
  assert.equal(await text("aside h2"), "serve");
  await press("2", "Home", "t");
  assert.match(await text(".notice"), /^This bar is not a function/);
  assert.equal(await text(".tab[aria-pressed=true]"), "Flame graph");
});

test("a group folds during a search, and the next search starts afresh", async () => {
  await open("teams-grouped.html");
  await search("hash");
  await click(".group", "server");
  assert.deepEqual(await texts(".entry"), ["60.00% server", "40.00% loader", "75.00% [.] hash"]);
  await search("has");
  assert.equal((await texts(".entry")).length, 4);
});

test("/ selects the old search, so that typing replaces it", async () => {
  await open("small.html#search=copy");
  await press("/");
  await page.keyboard.type("hash");
  await settle();
  assert.equal(await page.$eval("nav input", (input) => input.value), "hash");
});

test("unfolded callers are still open after Back and after a reload", async () => {
  await open("small.html");
  await click(".entry", "copy");
  await click(".callers .list-row", "write");
  const unfolded = ["40.00% parse app", "15.00% write app", "15.00% main app"];
  assert.deepEqual(await texts(".callers .list-row"), unfolded);
  await press("ArrowDown", "t");
  assert.equal(await text("aside h2"), "main");
  await back();
  assert.deepEqual(await texts(".callers .list-row"), unfolded);
  await page.reload();
  await settle();
  assert.deepEqual(await texts(".callers .list-row"), unfolded);
});

test("a range that ends before it starts gets a message, and can be mended at either end", async () => {
  /** @type {(end: string, seconds: string) => Promise<void>} */
  const type = async (end, seconds) => {
    await page.focus(`input[aria-label=${end}]`);
    await press("Control+a");
    await page.keyboard.type(seconds);
    await press("Enter");
  };
  await open("phases.html#time=1000.2000");
  await type("To", "0.5");
  assert.match(await text(".notice"), /^The range must end after it starts/);
  assert.equal(await text(".chip"), "1 s to 2 s");
  await type("From", "0.25");
  assert.deepEqual([await text(".chip"), await text(".notice")], ["0.25 s to 0.5 s", ""]);
  await type("From", "9");
  assert.match(await text(".notice"), /^The recording ends at 3 s/);
});

test("a click on the heat map selects that cell", async () => {
  await open("phases.html#view=heat");
  const { x, y, width, height } = await box(".heat-cells");
  await page.mouse.click(x + width / 2, y + height * 0.49);
  await settle();
  assert.equal(await text(".chip"), "1.5 s to 1.52 s");
});
