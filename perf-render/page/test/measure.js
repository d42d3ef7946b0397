// Times a report in Chromium: `npm run measure -- FILE.html`. Each figure is the median of the
// rounds, in milliseconds of the page's own thread, which a busy machine hardly changes: until the
// answer is painted, and until the last row of a flame graph is.

import { statSync } from "node:fs";
import { resolve } from "node:path";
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

for (let round = 0; round < rounds; round++) {
  const page = await browser.newPage();
  page.setDefaultTimeout(300_000);
  const protocol = await page.createCDPSession();
  await protocol.send("Performance.enable", { timeDomain: "threadTicks" });
  const clock = async () => {
    const { metrics } = await protocol.send("Performance.getMetrics");
    return 1000 * (metrics.find(({ name }) => name === "ThreadTime")?.value ?? 0);
  };
  /** @type {(name: string, act: () => Promise<unknown>) => Promise<void>} */
  const time = async (name, act) => {
    const start = await clock();
    await act();
    await page.waitForSelector(".view");
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    const painted = (await clock()) - start;
    await page.waitForFunction(() => !document.querySelector("[aria-busy='true']"), {
      polling: 100,
    });
    times.set(name, [...(times.get(name) ?? []), [painted, (await clock()) - start]]);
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

  await time("open", () => page.goto(`file://${file}`));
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
  await press("clear that search", "Escape");
  await click("zoom", ".bar:nth-child(30)");
  await press("focus on a function", "f");
  await click("open the inverted graph", ".tab:nth-child(3)");
  await click("open the source", ".tab:nth-child(4)");
  await page.close();
}
await browser.close();

console.log(`${(statSync(file).size / 1e6).toFixed(1)} MB`);
for (const [name, all] of times) {
  const median = (/** @type {number} */ at) =>
    all.map((one) => one[at]).sort((one, other) => one - other)[all.length >> 1];
  console.log(name.padEnd(36), ...[0, 1].map((at) => median(at).toFixed(0).padStart(6)));
}
