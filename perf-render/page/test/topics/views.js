// The views lead to each other, and names and source stay text.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertInView,
  back,
  click,
  open,
  page,
  press,
  settle,
  tabTo,
  text,
  texts,
} from "../browser.js";
import { ODD_NAME, row } from "../profiles.js";
import { shell, write } from "../stages.js";
import "./files.js";

/** A program, and samples at the first, second and last instruction of `spin`. */
function annotatedProgram() {
  write(
    "spin.c",
    `int leaf(int n) { return n + 1; }
int spin(int n) {
\tint sum = 0; // </script><b>secret</b>
\twhile (n--)
\t\tsum += leaf(n);
\treturn sum;
}
int main(int n, char **words) { return spin(n); }
`,
  );
  shell("cc -O0 -g -pie -fpie -o spin spin.c");
  const [path, symbols] = [shell("realpath spin").trim(), shell("nm -S spin")];
  /** @type {(symbol: string, offset: number) => object} */
  const frame = (symbol, offset) => {
    const [start, size] =
      symbols
        .match(`(\\w+) (\\w+) T ${symbol}\\n`)
        ?.slice(1)
        .map((hex) => Number(`0x${hex}`)) ?? [];
    const hex = (/** @type {number} */ number) => `0x${number.toString(16)}`;
    const address = hex(start + ((offset + size) % size));
    return { dso: "spin", symbol, symbol_start: hex(start), symbol_size: size, address };
  };
  /** @type {(stack: object[], count: number, tid: number) => object} */
  const sample = (stack, count, tid) => ({
    type: "row",
    comm: "spin",
    tid,
    count,
    ...stack[0],
    stack,
  });
  write("spin.json", [
    { type: "object", dso: "spin", dso_kind: "file", dso_path: path },
    sample([frame("spin", 0), frame("main", 8)], 30, 1),
    sample([frame("spin", -1), frame("main", 8)], 10, 2),
    sample([frame("leaf", 0), frame("spin", 30), frame("main", 8)], 10, 2),
  ]);
  const block = { first: 0, last: 2, of: 3 };
  const branches = [{ from: frame("spin", 4), to: frame("spin", 0), cycles: 2, block }];
  write("branches.json", [
    { type: "object", dso: "spin", dso_kind: "file", dso_path: path },
    { type: "event", event: "cycles", branch_stacks: true },
    { ...sample([frame("spin", 0)], 30, 1), event: "cycles", branches },
  ]);
  shell(
    "perf-hists report -i spin.json --source -o spin.html; perf-hists report -i branches.json -o ipc.html",
  );
}

annotatedProgram();

test("a row, its calls, its bars and its source lead to each other", async () => {
  await open("spin.html");
  await click(".entry", "[.] spin");
  assert.deepEqual(await texts(".calls .list-row"), ["100.00% main spin", "20.00% leaf spin"]);
  await click(".callees .list-row");
  await press("g");
  assert.equal(await text(".bar:focus"), "leaf");
  await press("ArrowUp", "s");
  assert.deepEqual(await texts(".source .hot"), [
    "60.00% 75.00% 2 int spin(int n) {",
    "20.00% 25.00% 7 }",
  ]);
  await click(".action", "Flame graph");
  assert.equal(await text(".bar:focus"), "spin");
  await press("t");
  assert.match(await text(".entry:focus"), /\[\.\] spin$/);
  await back();
  assert.equal(await text(".tab[aria-pressed=true]"), "Flame graph");
});

test("source and instructions follow the selection, each other, jumps and calls", async () => {
  await open("spin.html#view=source&threads=1");
  assert.deepEqual(await texts(".source .hot"), ["100.00% 2 int spin(int n) {"]);
  await click(".source .list-row", "sum += leaf");
  const marked = await texts(".instructions [aria-selected=true]");
  assert.ok(marked.length > 1 && marked.every((line) => line.endsWith("spin.c:5")), `${marked}`);
  await click(".instructions .list-row", "↑");
  assert.match(await text(":focus"), /^[0-9a-f]+: .*spin\.c:5$/);
  await click(".chip");
  await click(".instructions .list-row", "→");
  assert.equal(await text("aside h2"), "leaf");
  assert.match(await text(".source .hot"), /int leaf/);
  await tabTo(".action");
  await press("i");
  assert.match(await text(".command"), /--ignore '\^leaf\$'$/);
});

test("IPC is there if branches were recorded with their cycles", async () => {
  await open("ipc.html#view=source");
  assert.match(await text(".source-tools select"), /^spin · 100\.00%$/);
  assert.match(await text(".ipc"), /^IPC 1\.50, from/);
  assert.match((await texts(".instructions .list-row"))[0], /^100\.00% 1\.50 /);
  await press("2");
  assert.match(await text(".details"), /^all · 100\.00%/);
});

test("the page says that it holds source code, which it has only on request", async () => {
  await open("spin.html#view=source");
  assert.equal(await text(".badge"), "This file holds source code");
  assert.match(await text(".source"), /<\/script><b>secret<\/b>/);
  assert.doesNotMatch(
    shell("perf-hists report -i spin.json -o bare.html; cat bare.html"),
    /secret/,
  );
  await open("bare.html#view=source");
  assert.deepEqual(await texts(".badge"), []);
  assert.match(await text("body"), /to add it, make the report with --source/);
  assert.equal((await texts(".instructions .hot")).length, 2);
});

test("a function whose bars are slivers is zoomed to", async () => {
  await open("scattered.html#search=hot");
  await click(".entry");
  await click(".action", "Flame graph");
  await assertInView(".bar:focus", "hot");
});

test("groups fold, events switch, and no name runs", async () => {
  const helper = {
    ...row("main;odd", 20, { comm: "helper" }),
    symbol: ODD_NAME,
    stack: [ODD_NAME, "main"],
    dso: "",
  };
  write("odd", [
    row("main;parse", 60),
    row("main;hash", 20),
    helper,
    row("main;touch", 1, { event: "faults" }),
  ]);
  shell(`for file in odd.html odd.svg; do
    perf-collapse --no-children -s comm,sym odd | perf-sort --group-by comm | perf-render -o $file; done`);
  await open("odd.html");
  const odd = `100.00% [.] ${ODD_NAME}`;
  assert.deepEqual(await texts(".entry"), [
    "80.00% app",
    "75.00% [.] parse",
    "25.00% [.] hash",
    "20.00% helper",
    odd,
  ]);
  await click(".group", "app");
  assert.deepEqual(await texts(".entry"), ["80.00% app", "20.00% helper", odd]);
  await press("End", "f");
  assert.match(shell(`${await text(".command")} -i odd --stdio`), /onerror/);
  await click(".chip");
  await page.focus("header select");
  await press("ArrowDown");
  await settle();
  assert.deepEqual(await texts(".entry"), ["100.00% app", "100.00% [.] touch"]);
  assert.deepEqual(await texts("header select:focus"), ["cyclesfaults"]);
  await open("odd.svg");
  await click(".bar", "</script>");
  assert.equal(await text("aside h2"), ODD_NAME);
  assert.equal(await page.evaluate(() => "ran" in window), false);
});

test("the header and the trust summary are there", async () => {
  const notes = [{ kind: "lost", text: "half of the samples were lost", severe: true }];
  write("noted", [
    { type: "run", label: "host", facts: [["hostname", "host"]], notes },
    row("main", 1),
  ]);
  shell("perf-hists report -i noted -o noted.html; perf-hists report -i noted -o noted.svg");
  await open("noted.html#view=recording");
  assert.doesNotMatch(await text(".recording"), /hostname/);
  shell("perf-hists report -i noted --arguments -o whole.html");
  await open("whole.html#view=recording");
  assert.match(await text(".recording"), /hostname : host/);
  for (const file of ["noted.html", "noted.svg"]) {
    await open(file, { width: 400 });
    await assertInView(".trust p", "half of the samples were lost");
  }
});
