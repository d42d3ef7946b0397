// A narrow window, and a dark theme.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertInView, box, click, open, page, search, setDark } from "../browser.js";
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
