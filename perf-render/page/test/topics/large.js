// What only a large page does: it rehearses, and it grows the room for its reshaped stacks.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Profile } from "../../src/data/profile.js";
import { unpackSection } from "../../src/data/unpack.js";
import { rehearse } from "../../src/rehearsal.js";
import { Session } from "../../src/session.js";
import { START } from "../../src/state.js";
import { assertEqualsItsCommand, open } from "../browser.js";
import { row } from "../profiles.js";
import { reportIn, shell, write } from "../stages.js";

/** Stacks of 600 frames that part near their roots, with recursion and a library. */
function deepStacks() {
  return Array.from({ length: 200 }, (_, at) => {
    const frame = (/** @type {number} */ depth) =>
      depth % 7 === 0 ? `libc.so.6\`copy${depth % 3}` : `f${((at + 1) * depth) % 211}`;
    const stack = Array.from({ length: 600 }, (_, depth) => frame(depth + 1)).join(";");
    return row(stack, 1 + (at % 5), { tid: 1 + (at % 2), time: 1e9 + at * 1e6 });
  });
}

write("large", deepStacks());
shell("perf-hists report -i large --max-stack 1000 -s sym --top 20 -o large.html");

test("a rehearsal runs to its end, and changes no answer", async () => {
  const answers = [];
  for (const isRehearsed of [false, true]) {
    const report = reportIn("large.html");
    const session = new Session(new Profile(report, await unpackSection(report, 0)), () => {});
    if (isRehearsed) assert.ok([...rehearse(session)].length > 0);
    session.state = { ...START, time: [10, 150], hide: ["f3"], chosen: [5] };
    const callers = session.subject?.callers.children().map(({ func, weight }) => [func, weight]);
    answers.push([session.entries.costs, callers]);
  }
  assert.deepEqual(answers[1], answers[0]);
});

test("deep stacks are folded as the command folds them", async () => {
  await open("large.html#foldRecursion=1&ownCode=1");
  await assertEqualsItsCommand();
});
