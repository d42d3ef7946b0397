// A narrow window, long names, and a dark theme.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { assertInView, box, click, open, page, search, setDark, shown, texts } from "../browser.js";
import { row } from "../profiles.js";
import { folder, shell, write } from "../stages.js";
import { flameGraphs } from "./files.js";

const NARROW = { width: 400, height: 800 };

async function assertFitsAcross() {
  assert.equal(await page.$eval(".page", (all) => all.scrollWidth - all.clientWidth), 0);
}

test("at 400 pixels, names and controls can be read", async () => {
  await open("phases.html", NARROW);
  assert.ok((await box(".entry .main")).width > 300);
  for (const tab of ["Table", "Flame graph", "Inverted", "Heat map", "Recording"]) {
    await assertInView(".tab", tab);
  }
  await assertInView("nav input");
  await click(".entry", "main");
  await assertInView(".action", "Hide");
  await assertFitsAcross();
});

for (const file of flameGraphs("small")) {
  test(`${file}: at 400 pixels, the share and Reset are in view`, async () => {
    await open(file, NARROW);
    await click(".bar", "parse");
    await search("copy");
    for (const part of [".matches", ".reset", ".details", "nav input"]) await assertInView(part);
    await assertFitsAcross();
  });
}

const METHODS = ["append", "replace", "reserve", "compare", "insert", "erase", "find", "swap"];
const SCOPE = `std::__cxx11::${"long_namespace::".repeat(40)}basic_string<char, std::allocator<char> >`;
write(
  "methods",
  METHODS.map((method) => row(`main;${SCOPE}::${method}`, 1)),
);
shell(
  `for ending in html svg; do perf-hists report -i methods -s sym,dso -o methods.$ending; done`,
);

/**
 * Whether the method of each such name is within its box. It runs in the page.
 * @param {Element[]} names
 */
function showTheirEnds(names) {
  return names.map((name) => {
    const [letters, range] = [/** @type {Text} */ (name.lastChild), new Range()];
    range.setStart(letters, 0);
    range.setEnd(letters, letters.length);
    const [end, whole] = [range, name].map((part) => part.getBoundingClientRect());
    return end.left >= whole.left && end.right <= Math.min(whole.right, innerWidth) + 1;
  });
}

test("the methods of a C++ class can be told apart in rows, calls and bars", async () => {
  await open("methods.html");
  await click(".entry", "main");
  for (const names of [".entry .key:has(.scope)", ".callees .name"]) {
    assert.deepEqual(await page.$$eval(names, showTheirEnds), METHODS.map(Boolean));
  }
  const labels = METHODS.map((method) => `…${method}`).sort();
  await open("methods.html#view=flame");
  assert.deepEqual(await texts(".bar[aria-level='4']"), labels);
  assert.deepEqual(shell("cat methods.svg").match(/(?<=y="13">)…\w+/g), labels);
});

test("at 400 pixels, a long name leaves room for the rest of its panel", async () => {
  await open("methods.html", NARROW);
  await click(".entry", "append");
  await assertInView(".action", "Hide");
  await assertInView(".callers .list-row", "main");
  assert.ok((await box(".subject")).height < 200);
  await assertFitsAcross();
});

test("a page with no samples says so, and no text covers another", async () => {
  write("nothing", [{ type: "run", label: "host", facts: [["arch", "x86_64"]] }]);
  shell("perf-hists report -i nothing -o nothing.html");
  await page.setViewport(NARROW);
  await page.goto(`file://${join(folder, "nothing.html")}`);
  await assertInView(".empty", "There are no samples");
  const parts = await shown("h1, .empty, .recording");
  assert.equal(parts.length, 3);
  assert.ok(parts.slice(1).every(({ y }, at) => y >= parts[at].y + parts[at].height));
});

/** The colour of the page, and the texts whose contrast is under 4.5:1. It runs in the page. */
function faintTexts() {
  /** @type {(one: Element | null) => string} */
  const behind = (one) => {
    const colour = one ? getComputedStyle(one).backgroundColor : "rgb(255, 255, 255)";
    return colour.startsWith("rgba") && one ? behind(one.parentElement) : colour;
  };
  const luminance = (/** @type {string} */ colour) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => {
      const level = Number(colour.match(/[\d.]+/g)?.[at]) / 255;
      return sum + weight * (level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4);
    }, 0.05);
  const faint = [...document.querySelectorAll(".page *")].filter((one) => {
    if (![...one.childNodes].some((node) => node instanceof Text)) return false;
    const { color, opacity } = getComputedStyle(one);
    const ratio = luminance(color) / luminance(behind(one));
    return opacity !== "1" || Math.max(ratio, 1 / ratio) < 4.5;
  });
  const isDark = luminance(behind(document.querySelector(".page"))) < 0.1;
  return { isDark, faint: faint.map((one) => one.textContent) };
}

for (const isDark of [true, false]) {
  test(`in a ${isDark ? "dark" : "light"} theme, all text has a contrast of 4.5:1`, async () => {
    await setDark(isDark);
    for (const file of flameGraphs("small")) {
      await open(file);
      await click(".bar", "parse");
      await search("copy");
      assert.deepEqual(await page.evaluate(faintTexts), { isDark, faint: [] });
    }
    await open("phases.html#threads=101");
    await click(".entry", "main");
    assert.deepEqual(await page.evaluate(faintTexts), { isDark, faint: [] });
  });
}
