// The page repeats the engine's filters, sums and statistics. This holds the two together: for
// random reports and selections, the page's table must be that of the command which it prints.
//
// `SEEDS=100-400` runs other seeds than the usual ones.

import assert from "node:assert/strict";
import { test } from "node:test";
import { click, open, page, settle, texts } from "../browser.js";
import { Dice, KINDS, randomOptions, randomSelection, randomStreams } from "../random_reports.js";
import { reportIn, shell, write } from "../stages.js";

const [FIRST_SEED, LAST_SEED = FIRST_SEED] = (process.env.SEEDS ?? "1-42").split("-").map(Number);
const SELECTIONS = 5;
/** A window of this height has an element for every row. */
const TALL = 12_000;

/**
 * What the test needs to know of a page's sections.
 * @param {string} file
 */
function sectionsOf(file) {
  return /** @type {import("../../src/data/report.js").Section[]} */ (reportIn(file).sections);
}

/**
 * Goes to an address within the open page, and returns its command and the lines of its table.
 * @param {string} fragment
 */
function shownAt(fragment) {
  return page.evaluate(async (wanted) => {
    const frame = () => new Promise((done) => requestAnimationFrame(done));
    location.hash = wanted;
    /** @param {string} selector */
    const find = (selector) => [...document.querySelectorAll(selector)];
    const event = Number(new URLSearchParams(wanted).get("event"));
    do {
      await frame();
      await frame();
    } while (
      find("[aria-busy='true']").length > 0 ||
      find("header select").some((one) => Reflect.get(one, "selectedIndex") !== event)
    );
    // A hierarchy starts folded.
    for (let [folded] = find(".group[aria-expanded='false']"); folded instanceof HTMLElement; ) {
      folded.click();
      await new Promise((done) => setTimeout(done));
      [folded] = find(".group[aria-expanded='false']");
    }
    const cells = (/** @type {Element} */ row) => [...row.children].map((it) => it.textContent);
    return {
      command: find(".command")[0].textContent,
      lines: find(".entry").map((row) => cells(row).join(" ").replace(/\s+/g, " ").trim()),
    };
  }, fragment);
}

/**
 * The lines that a command prints for one event, or for those of a group that have rows left.
 * @param {string} command
 * @param {string} section its name
 */
function printedFor(command, section) {
  const tables = shell(`${command} --stdio -g none`).split(/^(?=# Samples: |# Event ')/m);
  const find = (/** @type {string} */ name) =>
    tables.find((text) => text.split("\n")[0].includes(`'${name}'`));
  const table = [section, ...section.split(", ")].map(find).find(Boolean) ?? "";
  const lines = table.split("\n").filter((line) => !/^(#|\s*$|\s*no entry >=)/.test(line));
  return lines.map((line) => line.replace(/\s+/g, " ").trim());
}

/**
 * @param {Dice} dice
 * @param {string} report the command that makes the page
 * @param {boolean} comparesVerdicts
 */
async function assertAgreement(dice, report, comparesVerdicts) {
  shell(`${report} --no-short-names -o random.html`);
  const sections = sectionsOf("random.html");
  if (sections.length === 0) return;
  await open("random.html", { width: 400, height: TALL });
  for (let left = SELECTIONS; left > 0; left--) {
    const event = dice.below(sections.length);
    const { name, recomputable } = sections[event];
    if (!recomputable) continue;
    const choices = [["event", String(event)], ...randomSelection(dice, sections[event])];
    const fragment = String(new URLSearchParams(choices));
    const { command, lines } = await shownAt(fragment);
    const expected = printedFor(command ?? "", name);
    assert.deepEqual(
      { report, fragment, command, lines },
      { report, fragment, command, lines: expected },
    );
    // In a table without functions, the engine's paths start a call earlier than the page's.
    const isJudged = comparesVerdicts && /-s \S*sym/.test(report) && lines.length > 0;
    if (isJudged && left === 1) await assertSameVerdicts(command ?? "", fragment);
  }
}

/** The name and the colour of each bar that has room for a name, in a graph of the open page. */
async function colouredBars() {
  await click(".tab", "Flame graph");
  return page.$$eval(".bar", (bars) =>
    bars.map((bar) => `${bar.ariaLabel} ${getComputedStyle(bar).backgroundColor}`).sort(),
  );
}

/**
 * In a diff, the page that the command makes holds the engine's verdicts on calls and functions.
 * Those that the open page has worked out for its selection must be the same.
 * @param {string} command
 * @param {string} fragment
 */
async function assertSameVerdicts(command, fragment) {
  shell(`${command} --no-short-names -o selected.html`);
  // Only a page with gaps in its stacks carries the engine's verdicts on calls.
  shell(`${command} --no-short-names --max-frames 1 -o gaps.html`);
  const [{ table }] = sectionsOf("gaps.html");
  await page.setViewport({ width: 1200, height: 2000 });
  await settle();
  await click(".entry:not(.group)");
  // Folding can cut a sampled function out of its own stack, and the engine's paths then lack it.
  const kinds = command.includes("--fold-recursion")
    ? []
    : /** @type {const} */ (["callers", "callees"]);
  for (const kind of kinds) {
    const calls = table.explanations[0][kind];
    // This unfolds the first call, if it leads anywhere.
    if (calls.length > 0) await click(`.${kind} .list-row`);
    const rows = await texts(`.${kind} .list-row`);
    const words = calls.map(({ cells }) => `${cells.filter(Boolean).join(" ")} `);
    const first = words.findIndex(
      (text, at) => calls[at].parent === null && rows[0].startsWith(text),
    );
    const isAmbiguous = words.lastIndexOf(words[first]) !== first;
    const wanted = words.filter(
      (_, at) => calls[at].parent === null || (calls[at].parent === first && !isAmbiguous),
    );
    const missing = wanted.filter((text) => !rows.some((row) => row.startsWith(text)));
    assert.deepEqual(
      { command, fragment, kind, missing },
      { command, fragment, kind, missing: [] },
      `${command} #${fragment} ${kind}\n${missing.join("\n")}\n--\n${rows.join("\n")}`,
    );
  }
  const bars = await colouredBars();
  await open("selected.html", { width: 1200, height: 2000 });
  assert.deepEqual({ command, fragment, bars }, { command, fragment, bars: await colouredBars() });
}

for (let seed = FIRST_SEED; seed <= LAST_SEED; seed++) {
  const kind = KINDS[seed % KINDS.length];
  test(`seed ${seed}: random selections of ${kind} equal their command`, async () => {
    const dice = new Dice(seed);
    // The engine starts the callers of a skidded sample at the top of its stack, where the page
    // starts at its entry. So half of the diffs have no skid, and their calls are compared.
    const comparesVerdicts = kind === "diff" && seed % 2 === 0;
    const files = randomStreams(dice, kind, !comparesVerdicts).map((lines, side) => {
      write(`side${side}`, lines);
      return `side${side}`;
    });
    const verb = kind === "diff" ? `diff ${files.join(" ")}` : `report -i ${files[0]}`;
    await assertAgreement(
      dice,
      `perf-hists ${verb} ${randomOptions(dice, kind)}`,
      comparesVerdicts,
    );
  });
}
