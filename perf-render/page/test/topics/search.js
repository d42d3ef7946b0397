// A search finds the same in the table and the graphs, and says what its shares are of.

import assert from "node:assert/strict";
import { test } from "node:test";
import { click, open, page, press, scrolled, search, settle, text, texts } from "../browser.js";
import { flameGraphs } from "./files.js";

for (const file of flameGraphs("scattered")) {
  test(`${file}: a search counts the frames that are too narrow for a bar`, async () => {
    await open(file);
    assert.match(await text(".notes"), /30\.00% of this view goes on into frames too narrow/);
    await press("/");
    await page.keyboard.type("hot");
    await settle();
    assert.equal(await text(".matches"), "Matches: Children 7.00%, Self 7.00% of all");
    const marks = await page.$$eval(".bars path[style*=match]", (all) =>
      all.map((one) => one.getBoundingClientRect().width),
    );
    assert.ok(Math.abs(marks[0] / 1160 - 0.07) < 0.005, `${marks}`);
  });
}

test("callers explain all of a function's cost, however small each is", async () => {
  await open("scattered.html#search=hot");
  await click(".entry", "hot");
  assert.equal(
    await page.$eval(".callers .list-body", (body) => body.getAttribute("style")),
    "--count: 700;",
  );
  await click(".callers .list-row");
  await press("End");
  assert.match(await text(":focus"), /^0\.01% caller\d+ app$/);
});

/** The text, the entries that it finds, and their Children together and their Self. */
const SEARCHES = [
  ["[unknown]", 1, "3.00%", "3.00%"],
  ["[kernel.kallsyms]", 1, "5.00%", "5.00%"],
  ["[nothing]", 0, "0.00%", "0.00%"],
  ["[.] parse", 1, "65.00%", "20.00%"],
  ["[k]", 1, "5.00%", "5.00%"],
  ["libc.so", 1, "55.00%", "55.00%"],
  ["copy|parse", 2, "80.00%", "75.00%"],
  ["Parse", 0, "0.00%", "0.00%"],
];

test("the table finds text as it stands", async () => {
  await open("small.html");
  for (const [wanted, entries, , self] of SEARCHES) {
    await search(String(wanted));
    assert.equal((await texts(".entry")).length, entries, String(wanted));
    assert.ok((await text(".matches")).startsWith(`${entries} of 8 entries, Self ${self}`));
  }
});

for (const file of [...flameGraphs("small"), "small.html#view=inverted"]) {
  test(`${file}: the graph finds the same`, async () => {
    await open(file);
    for (const [wanted, , children, self] of SEARCHES) {
      await search(String(wanted));
      const matches = await text(".matches");
      assert.ok(
        matches.startsWith(`Matches: Children ${children}, Self ${self} of all`),
        `${wanted}: ${matches}`,
      );
    }
    await click(".legend button", "libc.so");
    assert.deepEqual(new Set(await texts(".bar.match")), new Set(["copy"]));
  });
}

for (const file of flameGraphs("small")) {
  test(`${file}: under a zoom, a search gives the share in view`, async () => {
    await open(file);
    await click(".bar", "parse");
    await search("copy");
    assert.equal(
      await text(".matches"),
      "Matches: Children 61.54%, Self 61.54% of the zoomed bar · Children 55.00%, Self 55.00% of all",
    );
    assert.deepEqual(await texts(".bar.match"), ["copy"]);
  });
}

test("a search or a sort shows the top results, wherever one was", async () => {
  await open("scattered.html");
  for (const ask of [() => search("caller"), () => click("[role=columnheader] button", "Symbol")]) {
    await page.focus(".entry[tabindex='0']");
    await press("End");
    assert.ok((await scrolled(".entries")) > 10_000);
    await ask();
    assert.equal(await scrolled(".entries"), 0);
  }
  assert.match((await texts(".entry"))[0], /caller0000$/);
});

test("a long table has elements only for the rows in view, so no key can be slow", async () => {
  await open("scattered.html");
  await click("[role=columnheader] button", "Symbol");
  await search("caller");
  assert.match(await text(".matches"), /^3,000 of 3,122 entries/);
  await press("Enter", "End", "Enter");
  assert.equal(await text("aside h2"), "caller2999");
  assert.ok((await texts(".entry")).length < 60);
});
