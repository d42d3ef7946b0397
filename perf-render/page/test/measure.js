// Times a report in Chromium: `npm run measure -- FILE.html [ROUNDS]`. Each figure is the median of
// the rounds, in milliseconds: from the input until the answer is painted, by the clock and in CPU
// time of the page's own thread, and that CPU time until nothing is left to draw.

import { statSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import puppeteer from "puppeteer-core";

const file = resolve(process.env.INIT_CWD ?? ".", process.argv[2]);
const rounds = Number(process.argv[3] ?? 3);
const browser = await puppeteer.launch({
  executablePath: "/usr/bin/chromium",
  args: process.getuid?.() === 0 ? ["--no-sandbox"] : [],
  defaultViewport: { width: 1280, height: 800 },
  timeout: 300_000,
});
/** @type {Map<string, number[][]>} */
const times = new Map();

/** Notes in the trace when each input came, and was answered. It runs in the page. */
function stampTimes() {
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const follow = async () => {
    console.timeStamp("input");
    do await frame();
    while (!document.querySelector(".view"));
    console.timeStamp("painted");
    while (document.querySelector("[aria-busy='true']")) await frame();
    console.timeStamp("drawn");
    Reflect.set(window, "drawn", (Reflect.get(window, "drawn") ?? 0) + 1);
  };
  for (const input of ["keydown", "pointerup"]) addEventListener(input, follow, true);
  follow();
}

for (let round = 0; round < rounds; round++) {
  const page = await browser.newPage();
  page.setDefaultTimeout(300_000);
  await page.evaluateOnNewDocument(stampTimes);
  /** @type {string[]} */
  const names = [];
  /** @type {(name: string, act: () => Promise<unknown>) => Promise<void>} */
  const time = async (name, act) => {
    await act();
    names.push(name);
    const drawn = names.length;
    await page.waitForFunction((n) => Reflect.get(window, "drawn") === n, { polling: 300 }, drawn);
  };
  /** @type {(selector: string, from: number, to?: number) => Promise<() => Promise<void>>} */
  const pressAt = async (selector, from, to = from) => {
    const { x, y, width, height } = await page.$eval(selector, (one) =>
      one.getBoundingClientRect().toJSON(),
    );
    await page.mouse.move(x + from * width, y + height / 2);
    await page.mouse.down();
    await page.mouse.move(x + to * width, y + height / 2);
    return () => page.mouse.up();
  };
  /** @type {(name: string, selector: string) => Promise<void>} */
  const click = async (name, selector) => time(name, await pressAt(selector, 0.5));
  /** @type {(name: string, key: import("puppeteer-core").KeyInput) => Promise<void>} */
  const press = (name, key) => time(name, () => page.keyboard.press(key));

  await page.tracing.start({ categories: ["devtools.timeline"] });
  await time("open", () => page.goto(`file://${file}`));
  // A reader looks before clicking, and the page uses that time.
  await sleep(3000);
  await click("choose the row with most Children", ".entry");
  await click("sort by Self", "[role=columnheader]:nth-of-type(3) button");
  await click("choose the row with most Self", ".entry");
  await click("unfold a caller", ".callers .list-row");
  await click("sort by Symbol", "[role=columnheader]:last-child button");
  await page.focus("nav input");
  await press("type in the table", "e");
  await press("clear the search", "Escape");
  await time("select 90% of the time", await pressAt(".overview .track", 0.05, 0.95));
  await click("select the busiest thread", ".lanes .list-row .lane-name");
  await click("open the flame graph", ".tab:nth-child(2)");
  await time("select a range under it", await pressAt(".overview .track", 0.3, 0.8));
  await page.focus("nav input");
  await press("type in the flame graph", "L");
  await press("go to the largest match", "Enter");
  await press("go to the next match", "n");
  await page.focus("nav input");
  await press("clear that search", "Escape");
  await click("zoom", ".bar[aria-level='5'][data-name]");
  await press("focus on a function", "f");
  await click("open the inverted graph", ".tab:nth-child(3)");
  await click("open the flame chart", ".tab:nth-child(4)");
  await time("select a range under the chart", await pressAt(".overview .track", 0.1, 0.9));
  await click("open the source", ".tab:nth-child(5)");
  await click("open the heat map", ".tab:nth-child(6)");
  await click("go back to the table", ".tab:nth-child(1)");
  await click("lift all filters", ".filters > .plain");
  await click("choose a row", ".entry");
  await press("hide a function", "h");
  await press("ignore a function", "i");
  await click("lift those filters", ".filters > .plain");
  await click("keep only own code", ".switch:nth-child(1)");
  await click("bring back all code", ".switch:nth-child(1)");
  await click("fold recursion", ".switch:nth-child(2)");
  const trace = JSON.parse(Buffer.from((await page.tracing.stop()) ?? []).toString());
  /** @type {{ ts: number, tts: number, args: { data?: { message?: string } } }[]} */
  const events = trace.traceEvents;
  const [input, painted, drawn] = ["input", "painted", "drawn"].map((stamp) =>
    events.filter(({ args }) => args?.data?.message === stamp).sort((a, b) => a.ts - b.ts),
  );
  names.forEach((name, at) => {
    const { ts, tts } = input[at];
    const spans = [painted[at].ts - ts, painted[at].tts - tts, drawn[at].tts - tts];
    times.set(name, [...(times.get(name) ?? []), spans.map((span) => span / 1000)]);
  });
  await page.close();
}
await browser.close();

console.log(`${(statSync(file).size / 1e6).toFixed(1)} MB`.padEnd(36), " clock    CPU    all");
for (const [name, all] of times) {
  const median = (/** @type {number} */ at) =>
    all.map((one) => one[at]).sort((one, other) => one - other)[all.length >> 1];
  console.log(name.padEnd(36), ...[0, 1, 2].map((at) => median(at).toFixed(0).padStart(6)));
}
