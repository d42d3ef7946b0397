// The Source view shows the right function, with the right cost, on fresh recordings of C++.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertInView, click, open, page, press, search, shown, text, texts } from "../browser.js";
import { reportIn, shell, write } from "../stages.js";

write(
  "calls.cpp",
  `#include <cstdlib>
#include <mutex>
#include <thread>
#define FUNCTION __attribute__((noipa)) void
volatile double sink;
std::mutex lock;
FUNCTION work(long turns) { for (long whole = 0; whole < turns; whole++) sink = whole; }
FUNCTION work(double turns) { for (double real = 0; real < turns; real++) sink = sink + real; }
FUNCTION nap() {
    work(1000L);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    sink = 0;
}
FUNCTION store(long extra) {
    std::lock_guard<std::mutex> guard(lock);
    work(extra);
    work(2e6);
    nap();
}
int main(int, char **words) {
    auto serve = [&] { for (int left = 5; left > 0; left--) store(std::atol(words[1])); };
    std::thread other(serve);
    serve();
    other.join();
}
`,
);
shell(`c++ -O1 -g -fno-omit-frame-pointer -pthread -o calls calls.cpp
  perf-hists record -o quick.data -- ./calls 8000000
  perf-hists record -o slow.data -- ./calls 120000000
  perf-hists record --wall -o waits.data -- ./calls 1000000
  perf-hists report -i quick.data --no-children -s sym --source -o calls.html
  perf-hists report --wall -i waits.data -s sym --source -o sleeps.html
  perf-hists diff quick.data slow.data --source -o slower.html`);

/** @param {string} name as its row has it */
async function openSourceOf(name) {
  await search(`[.] ${name}`);
  await click(".entry", name);
  await press("s");
}

test("each overload shows its own code", async () => {
  const seen = [];
  for (const nth of [0, 1]) {
    await open("calls.html#search=[.] work");
    const { x, y, height } = (await shown(".entry"))[nth];
    await page.mouse.click(x + 40, y + height / 2);
    const [share] = (await texts(".entry"))[nth].split(" ");
    await press("s");
    const label = await page.$eval(".source-tools select", (all) => all.selectedOptions[0].text);
    assert.match(label, new RegExp(`^work at calls.cpp:[78] .* Self ${share}$`));
    seen.push((await text(".source .hot")).match(/work\((long|double)/)?.[1]);
  }
  assert.deepEqual(seen.sort(), ["double", "long"]);
});

test("after hiding, the caller has the cost, as in `annotate --hide`", async () => {
  await open("calls.html#view=source&hide=work");
  assert.ok(!(await text(".source-tools select")).includes("work"));
  const printed = shell("perf-hists annotate -i quick.data --hide '^work$' --stdio store");
  const expected = [...printed.matchAll(/^ *(\d+\.\d\d) .*\bcall/gm)].map(
    ([, share]) => `${share}%`,
  );
  const found = (await texts(".instructions .list-row")).filter((line) => /call.*work/.test(line));
  const own = found.map((line) => line.match(/[\d.]+%/g)?.at(-1));
  assert.equal(own.length, 2);
  assert.ok(
    own.every((share) => expected.includes(share ?? "")),
    `${own} in ${expected}`,
  );
});

test("a function that sleeps or waits for a lock opens at the line that does", async () => {
  await open("sleeps.html#view=source");
  assert.match(await text(".source"), /FUNCTION (nap|store)/);
  for (const [name, line] of [
    ["nap", "sleep_for"],
    ["store", "lock_guard"],
  ]) {
    await open("sleeps.html");
    await openSourceOf(name);
    await assertInView(".source .hot", line);
  }
});

test("a diff's changed caller opens at the call that costs, with its change", async () => {
  await open("slower.html");
  await click(".entry", "work(long)");
  await click(".callers .list-row", "store");
  await press("s");
  assert.match(await text(".source :focus"), /% slower 16 work\(extra\);$/);
});

test("a diff's line leads to its source, with the same change", async () => {
  await open("slower.html");
  await click(".entry", "work(long)");
  const [old, later, change] = (await texts(".lines .list-row"))[0].split(" ");
  await click(".lines .list-row");
  assert.match(await text(".source [aria-selected=true]"), / 7 FUNCTION work\(long/);
  const sentence = await text(".line-change");
  assert.ok(
    sentence.startsWith(`calls.cpp:7 · Self ${old} → ${later}, ${change} slower`),
    sentence,
  );
});

test("instructions name their callees and their inlined calls by short names", () => {
  write(
    "templates.cpp",
    `template <class Item> struct Box {
    __attribute__((noipa)) static void fill() { for (volatile Item at = 0; at < 200000000; at = at + 1); }
    __attribute__((always_inline)) static void open() { fill(); asm(""); }
};
int main() { Box<long>::open(); }
`,
  );
  shell(`c++ -O1 -g -o templates templates.cpp && perf-hists record -o templates.data -- ./templates
    perf-hists report -i templates.data -o short.html
    perf-hists report -i templates.data --no-short-names -o full.html`);
  for (const [file, box] of [
    ["short.html", "Box<…>"],
    ["full.html", "Box<long>"],
  ]) {
    const main = reportIn(file).listings.find(({ symbol }) => symbol === "main");
    const call = main?.instructions.find(({ flow }) => flow === "call");
    assert.ok(call?.text.endsWith(` ${box}::fill`), call?.text);
    assert.equal(call?.inlined, `${box}::open at templates.cpp:5`);
    assert.equal(call?.callee, "Box<long>::fill");
  }
});
