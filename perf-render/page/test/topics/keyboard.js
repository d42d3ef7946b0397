// Everything works by keys alone, and keys that the page has no use for are left alone.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertInView, open, page, press, scrolled, tabTo, text, texts } from "../browser.js";
import { flameGraphs } from "./files.js";

async function assertFocusIsVisible() {
  await assertInView(":focus");
  assert.equal(await page.$eval(":focus", (one) => getComputedStyle(one).outlineStyle), "solid");
}

test("the arrows, the page keys and Tab move on from a row", async () => {
  await open("scattered.html");
  await tabTo(".entry");
  const rows = await texts(".entry");
  await press("ArrowDown");
  assert.equal(await text(":focus"), rows[1]);
  await press("PageDown");
  assert.ok((await scrolled(".entries")) > 400);
  await assertFocusIsVisible();
  await press("Home", "Enter");
  assert.equal(await text(":focus"), rows[0]);
  await press("Tab");
  assert.equal(await text("aside :focus"), "Flame graph");
  await tabTo(".callees .list-row");
  await press("ArrowRight", "ArrowDown");
  assert.equal(await text(":focus"), "70.00% level1 app");
  await assertFocusIsVisible();
});

test("Ctrl+C copies what is selected, or else the name that has the focus", async () => {
  const pasted = async () => {
    await press("Control+c", "/", "Control+v");
    return page.$eval("nav input", (input) => input.value);
  };
  await open("small.html");
  await tabTo(".entry");
  assert.equal(await pasted(), "main");
  await open("small.html");
  await tabTo(".entry");
  await page.$eval(".entry:nth-child(2) .main", (name) => getSelection()?.selectAllChildren(name));
  assert.equal((await pasted()).trim(), "[.] parse");
});

test("a heading keeps the focus when it sorts", async () => {
  await open("small.html");
  await tabTo("[role=columnheader]:nth-of-type(3) button");
  await press("Enter");
  assert.equal(await text(":focus"), "Self");
  assert.match((await texts(".entry"))[0], /copy$/);
  await press("Enter");
  assert.match((await texts(".entry")).at(-1) ?? "", /copy$/);
  await assertFocusIsVisible();
});

for (const file of flameGraphs("small")) {
  test(`${file}: bars take the focus, zoom and filter`, async () => {
    const inwards = file.endsWith("svg") ? "ArrowUp" : "ArrowDown";
    await open(file);
    await tabTo(".bar");
    await press(inwards, inwards, inwards, "ArrowRight");
    assert.equal(await text(".details"), "write · app · 15.00%, 15 samples");
    await assertFocusIsVisible();
    await press("Enter");
    assert.deepEqual(await texts(".bar"), ["all", "app", "main", "write", "copy"]);
    assert.equal(await text(":focus"), "write");
    await press("h");
    assert.deepEqual(await texts(".bar"), ["all", "app", "main", "copy", "parse", "copy", "fault"]);
    await press("Escape");
    assert.ok((await texts(".bar")).includes("work"));
    await assertFocusIsVisible();
  });
}

test("threads are selected, and filters lifted, by keys", async () => {
  await open("phases.html");
  await tabTo(".lanes .list-row");
  await press("ArrowDown", " ");
  assert.match(await text(".command"), /--tid 10[12]$/);
  await press("Tab", "Enter");
  assert.deepEqual(await texts(".command"), []);
  await assertFocusIsVisible();
});

test("? lists the keys", async () => {
  await open("small.html");
  await press("?");
  assert.match(await text(".help"), /focus on it/);
  await press("Escape");
  assert.deepEqual(await texts(".help"), []);
});
