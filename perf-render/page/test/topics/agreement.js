// The page repeats the engine's filters, sums and statistics. This holds the two together: for
// random reports and selections, the page's table must be that of the command which it prints.
//
// `SEEDS=100-400` runs other seeds than the usual ones.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { open, page } from "../browser.js";
import { Dice, KINDS, randomOptions, randomSelection, randomStreams } from "../random_reports.js";
import { folder, shell, write } from "../stages.js";

const [FIRST_SEED, LAST_SEED = FIRST_SEED] = (process.env.SEEDS ?? "1-42").split("-").map(Number);
const SELECTIONS = 5;
/** A window of this height has an element for every row. */
const TALL = 12_000;

/**
 * What the test needs to know of a page's sections.
 * @param {string} file
 * @returns {import("../../src/data/report.js").Section[]}
 */
function sectionsOf(file) {
  const text = readFileSync(join(folder, file), "utf8");
  return JSON.parse(text.match(/type="application\/json">(.*)<\/script>/)?.[1] ?? "").sections;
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
 * The lines that a command prints for one event, or group of events. Null if an event of the group
 * has no rows left, as the command then leaves out its columns and the page shows zeros.
 * @param {string} command
 * @param {string} section its name
 */
function printedFor(command, section) {
  const tables = shell(`${command} --stdio -g none`).split(/^(?=# Samples: |# Event ')/m);
  const find = (/** @type {string} */ name) =>
    tables.find((text) => text.split("\n")[0].includes(`'${name}'`));
  const table = find(section) ?? "";
  if (!table && section.split(", ").some(find)) return null;
  const lines = table.split("\n").filter((line) => line.trim() && !line.startsWith("#"));
  return lines.map((line) => line.replace(/\s+/g, " ").trim());
}

/**
 * @param {Dice} dice
 * @param {string} report the command that makes the page
 */
async function assertAgreement(dice, report) {
  shell(`${report} --no-short-names -o random.html`);
  const sections = sectionsOf("random.html");
  if (sections.length === 0) return;
  await open("random.html", { width: 400, height: TALL });
  for (let left = SELECTIONS; left > 0; left--) {
    const event = dice.below(sections.length);
    const { name, table, hasChildren, recomputable } = sections[event];
    if (!recomputable) continue;
    const choices = [["event", String(event)], ...randomSelection(dice, sections[event])];
    const fragment = String(new URLSearchParams(choices));
    const { command, lines } = await shownAt(fragment);
    const expected = printedFor(command ?? "", name);
    if (!expected) continue;
    // Among equal Children, the page follows the command line's order only where a rank decides.
    const isInOrder =
      !hasChildren ||
      ((table.limits.top ?? table.limits.topEach) && !fragment.includes("unlimited"));
    const [found, wanted] = [lines, expected].map((all) => (isInOrder ? all : all.toSorted()));
    assert.deepEqual(
      { report, fragment, command, lines: found },
      { report, fragment, command, lines: wanted },
    );
  }
}

for (let seed = FIRST_SEED; seed <= LAST_SEED; seed++) {
  const kind = KINDS[seed % KINDS.length];
  test(`seed ${seed}: random selections of ${kind} equal their command`, async () => {
    const dice = new Dice(seed);
    const files = randomStreams(dice, kind).map((lines, side) => {
      write(`side${side}`, lines);
      return `side${side}`;
    });
    const verb = kind === "diff" ? `diff ${files.join(" ")}` : `report -i ${files[0]}`;
    await assertAgreement(dice, `perf-hists ${verb} ${randomOptions(dice, kind)}`);
  });
}
