// Short names, and the filters that reshape stacks.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertEqualsItsCommand,
  click,
  open,
  page,
  press,
  search,
  text,
  texts,
  wholeTable,
} from "../browser.js";
import { row } from "../profiles.js";
import { shell, write } from "../stages.js";

const PUSH = "std::vector<shop::Item, std::allocator<shop::Item> >::push_back";

/**
 * A sample whose frames have lines, as in `main@a.cpp:3;size*@vector:9`. A star marks an inlined one.
 * @param {string} stack
 * @param {number} count
 */
function withLines(stack, count) {
  const frames = row(stack, count).stack.map((frame) => {
    const [name, srcline] = frame.symbol.split("@");
    return { ...frame, symbol: name.replace("*", ""), inlined: name.includes("*"), srcline };
  });
  const holder = frames.find(({ inlined }) => !inlined);
  return { ...row(stack, count), ...holder, srcline: frames[0].srcline, stack: frames };
}

write("shop", [
  withLines(`main@a.cpp:3;add*@a.cpp:20;${PUSH}*@vector:9`, 40),
  withLines(`main@a.cpp:3;add*@a.cpp:21;${PUSH}@vector:12;libc.so.6\`malloc@m.c:1`, 25),
  withLines("main@a.cpp:4;std::sort<int>@algo:5;less*@a.cpp:30;std::abs*@cmath:2", 15),
  withLines("main@a.cpp:5;walk@a.cpp:40;visit@a.cpp:50;walk@a.cpp:41;kernel`fault@k.c:1", 13),
  withLines("libc.so.6`start@s.c:1;libc.so.6`load@s.c:2", 7),
]);

for (const keys of ["sym", "srcline", "srcline,sym", "sym,srcline --no-children"]) {
  test(`reshaped stacks by ${keys} equal their command`, async () => {
    shell(`perf-hists report -i shop -s ${keys} --no-short-names -o shop.html`);
    for (const filters of [
      "ownCode=1&foldRecursion=1",
      "ownCode=1&hide=add&focus=malloc",
      `hide=${PUSH}&hide=std::sort<int>`,
      "rootAt=add",
      "only=less|vector<…>::push",
    ]) {
      await open(`shop.html#${filters}`);
      await assertEqualsItsCommand();
    }
  });
}

test("buttons and keys reshape the flame graph", async () => {
  shell("perf-hists report -i shop -s sym -o shop.html");
  await open("shop.html#view=flame");
  await click(".switch", "Own code");
  await click(".switch", "Fold recursion");
  const bars = ["all", "app", "load", "main", "add (inlined)", "less (inlined)", "walk"];
  assert.deepEqual(await texts(".bar"), bars);
  await click(".tab", "Table");
  await click(".entry", "walk");
  await press("r");
  assert.deepEqual(await wholeTable(), ["13.00% 13.00% [.] walk"]);
  await open("shop.html");
  await search("visit");
  await click(".switch", "Only these");
  assert.match(await text(".command"), / --only '\(\?i\)visit'$/);
  await assertEqualsItsCommand();
});

test("names are short, and the full name is at hand and is found", async () => {
  shell("perf-hists report -i shop -s sym -o shop.html");
  for (const wanted of ["sort<int", "sort<…>"]) {
    await open(`shop.html#search=${wanted}`);
    assert.deepEqual(await wholeTable(), ["15.00% 15.00% [.] std::sort<…>"]);
  }
  assert.equal(
    await page.$eval(".entry .key", (key) => key.getAttribute("title")),
    "std::sort<int>",
  );
  await click(".entry", "sort");
  await click("aside summary");
  assert.equal(await text(".full-name"), "std::sort<int>");
});
