// The reader's place is kept: by Back, a reload, a link, another tab, and a resize.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertInView,
  back,
  box,
  click,
  drag,
  open,
  page,
  press,
  scrolled,
  search,
  settle,
  text,
  texts,
} from "../browser.js";
import { flameGraphs } from "./files.js";

const ZOOMED = ["all", "app", "main", "parse", "copy", "fault"];

for (const file of flameGraphs("small")) {
  test(`${file}: a zoom outlasts a reload and Esc in the search box, and Back undoes it`, async () => {
    await open(file);
    const whole = await texts(".bar");
    await click(".bar", "parse");
    assert.deepEqual(await texts(".bar"), ZOOMED);
    await back();
    assert.deepEqual(await texts(".bar"), whole);
    await click(".bar", "parse");
    await search("copy");
    await page.reload();
    await settle();
    assert.deepEqual([await texts(".bar"), await texts(".bar.match")], [ZOOMED, ["copy"]]);
    await press("/", "Escape", "Escape");
    assert.deepEqual([await texts(".bar"), await texts(".bar.match")], [ZOOMED, []]);
  });
}

test("the bar for narrower frames zooms too", async () => {
  await open("scattered.svg");
  await click(".bar", "main");
  await click(".bar", "(narrower");
  assert.match(await text(".details"), /^\(narrower frames\) · 30\.00%/);
  assert.ok((await box(".bar", "(narrower")).width > 1100);
});

test("each tab keeps its zoom", async () => {
  await open("small.html#view=flame");
  await click(".bar", "parse");
  await click(".tab", "Inverted");
  await click(".bar", "hash");
  await click(".tab", "Table");
  await click(".tab", "Flame graph");
  assert.deepEqual(await texts(".bar"), ZOOMED);
  await click(".tab", "Inverted");
  assert.deepEqual(await texts(".bar"), ["all", "hash", "work", "app"]);
});

test("a link brings back the selection, the search, the order and the chosen row", async () => {
  await open("phases.html");
  await drag(".overview .track", 0.4, 0.9);
  await click(".lane-name", "102");
  await click("[role=columnheader] button", "Self");
  await search("f");
  await click(".entry", "f2");
  const seen = () => texts(".chip, .command, .matches, .entry, aside h2, .calls .list-row");
  const [before, fragment] = [await seen(), await page.evaluate(() => location.hash)];
  await open(`phases.html${fragment}`);
  assert.deepEqual(await seen(), before);
});

test("a link that is damaged, or of another report, still opens", async () => {
  await open(
    "phases.html#event=7&view=x&time=9.1&chosen=99999.-1&order=80&flame=5.x.9&part=4&focus=&%",
  );
  assert.ok((await texts(".entry")).length > 5);
  assert.equal(await text(".chip"), "");
});

for (const file of flameGraphs("scattered")) {
  test(`${file}: deep in the graph, Reset is at hand and a resize does not jump`, async () => {
    await open(file);
    const { x, y } = await box(".flame");
    await page.mouse.move(x + 50, y + 50);
    await page.mouse.wheel({ deltaY: file.endsWith("svg") ? -1000 : 1000 });
    await page.waitForFunction(
      () => Math.abs(document.querySelector(".flame")?.scrollTop ?? 0) > 400,
    );
    await page.$eval(".flame", (flame) => flame.scrollTo(0, Math.sign(flame.scrollTop) * 1000));
    await click(".bar", "level70");
    await assertInView(".reset:enabled");
    await assertInView(".bar", "level70");
    const before = await scrolled(".flame");
    await page.setViewport({ width: 900, height: 800 });
    await settle();
    assert.equal(await scrolled(".flame"), before);
    assert.ok((await box(".bar", "level70")).width < 900);
    await click(".reset");
    await assertInView(".bar", "all");
  });
}
