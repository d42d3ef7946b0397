// A real browser, with real keys and a real mouse. `BROWSER` is `chromium` or `firefox-esr`.
// An exception in a page, or a request for anything but the page, fails the test.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, afterEach, before } from "node:test";
import puppeteer from "puppeteer-core";
import { folder, shell, tableLines } from "./stages.js";

/** @import { Browser, KeyInput, Page } from "puppeteer-core" */

const program = process.env.BROWSER ?? "chromium";
const isFirefox = program.includes("firefox");

/** @type {Browser} */
let browser;
/** @type {Page} */
export let page;
/** @type {string[]} */
const faults = [];

/** @param {boolean} isDark */
async function launch(isDark) {
  browser = await puppeteer.launch({
    browser: isFirefox ? "firefox" : "chrome",
    executablePath: shell(`command -v ${program}`).trim(),
    // As root, Chromium does not start otherwise.
    args: !isFirefox && process.getuid?.() === 0 ? ["--no-sandbox"] : [],
    extraPrefsFirefox: { "layout.css.prefers-color-scheme.content-override": isDark ? 0 : 1 },
    timeout: 300_000,
  });
  page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("request", (request) => {
    // Firefox loads a font of its own from a `data:` address.
    const isOwn = request.isNavigationRequest() || request.url().startsWith("data:font/");
    if (!isOwn) faults.push(request.url());
  });
}

/**
 * Firefox takes its theme when it starts.
 * @param {boolean} isDark
 */
export async function setDark(isDark) {
  const value = isDark ? "dark" : "light";
  if (!isFirefox) return page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]);
  await browser.close();
  await launch(isDark);
}

before(() => launch(false));
afterEach(() => assert.deepEqual(faults.splice(0), []));
after(() => browser.close());

/** Waits until the page has drawn all that it has to. */
export async function settle() {
  await page.waitForFunction(async () => {
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    return document.querySelector(".view") && !document.querySelector("[aria-busy='true']");
  });
}

/** @param {string} file with a fragment, if any */
export async function open(file, { width = 1200, height = 800 } = {}) {
  await page.goto("about:blank");
  await page.setViewport({ width, height });
  await page.goto(`file://${join(folder, file)}`);
  await settle();
}

/**
 * Presses keys in turn, such as `Tab` or `Control+c`.
 * @param {string[]} chords
 */
export async function press(...chords) {
  for (const chord of chords) {
    const keys = /** @type {KeyInput[]} */ (chord.split("+"));
    for (const key of keys) await page.keyboard.down(key);
    for (const key of keys.reverse()) await page.keyboard.up(key);
    await settle();
  }
}

/**
 * Types in place of what the search box holds.
 * @param {string} text
 */
export async function search(text) {
  await page.focus("nav input");
  await press("Control+a");
  await page.keyboard.type(text);
  await settle();
}

/**
 * Presses Tab until the focus is on something that `selector` finds.
 * @param {string} selector
 */
export async function tabTo(selector) {
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press("Tab");
    if (await page.evaluate((wanted) => document.activeElement?.matches(wanted), selector)) return;
  }
  assert.fail(`Tab does not reach ${selector}`);
}

export async function back() {
  await page.evaluate(
    () =>
      new Promise((done) => {
        addEventListener("popstate", () => done(true), { once: true });
        history.back();
      }),
  );
  await settle();
}

/**
 * The text and the box of each element that `selector` finds and that is shown.
 * @param {string} selector
 */
export function shown(selector) {
  return page.$$eval(selector, (all) =>
    all
      .filter((one) => one.checkVisibility({ visibilityProperty: true }))
      .map((one) => {
        const { x, y, width, height } = one.getBoundingClientRect();
        const isRow = one.matches(".list-row, .headings");
        const parts = isRow ? [...one.children].filter((part) => !part.matches(".go")) : [one];
        const text = parts.map((part) => part.textContent).join(" ");
        return { text: text.replace(/\s+/g, " ").trim(), x, y, width, height };
      }),
  );
}

/** @param {string} selector */
export async function texts(selector) {
  return (await shown(selector)).map(({ text }) => text);
}

/** @param {string} selector */
export async function text(selector) {
  return (await texts(selector)).join("\n");
}

/**
 * The box of the first such element that holds `wanted`.
 * @param {string} selector
 */
export async function box(selector, wanted = "") {
  const found = (await shown(selector)).find(({ text }) => text.includes(wanted));
  assert.ok(found, `no ${selector} holds "${wanted}"`);
  return found;
}

/** @param {string} selector */
export async function click(selector, wanted = "") {
  const { x, y, width, height } = await box(selector, wanted);
  await page.mouse.click(x + width / 2, y + height / 2);
  await settle();
}

/**
 * Drags across an element, between two parts of its width.
 * @param {string} selector
 * @param {number} from
 * @param {number} to
 */
export async function drag(selector, from, to) {
  const { x, y, width, height } = await box(selector);
  await page.mouse.move(x + from * width, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + height / 2, { steps: 3 });
  await page.mouse.up();
  await settle();
}

/**
 * Asserts that an element lies wholly within the window, and that nothing covers it.
 * @param {string} selector
 */
export async function assertInView(selector, wanted = "") {
  const found = await box(selector, wanted);
  const isSeen = await page.evaluate(
    ({ x, y, width, height }, own) =>
      x >= 0 &&
      y >= 0 &&
      x + width <= innerWidth &&
      y + height <= innerHeight &&
      document.elementFromPoint(x + width / 2, y + height / 2)?.closest(own) !== null,
    found,
    selector,
  );
  assert.ok(isSeen, `${selector} is not in view: ${JSON.stringify(found)}`);
}

/** @param {string} selector */
export function scrolled(selector) {
  return page.$eval(selector, (one) => one.scrollTop);
}

/** All the lines of the table, which it takes a tall window to show at once. */
export async function wholeTable() {
  const viewport = page.viewport();
  const length = await page.$eval(".entries .list-body", (body) => body.clientHeight);
  await page.setViewport({ width: 1200, height: length + 800 });
  await settle();
  const lines = await texts(".entry");
  await page.setViewport(viewport);
  await settle();
  return lines;
}

/** Runs the command that the page shows, and compares every line. Ties may stand in any order. */
export async function assertEqualsItsCommand() {
  const expected = tableLines(await text(".command"));
  assert.ok(expected.length > 0);
  assert.deepEqual((await wholeTable()).sort(), expected.sort());
}
