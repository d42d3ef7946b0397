// The layouts of data types. Page faults have no skid, so each field's samples are known.

import assert from "node:assert/strict";
import { test } from "node:test";
import { click, open, page, text, texts } from "../browser.js";
import { shell, write } from "../stages.js";

write(
  "pages.c",
  `#include <sys/mman.h>
struct page { int id; long cold[510]; long next; };
__attribute__((noinline)) void number(struct page *page) { page->id = 1; }
__attribute__((noinline)) long follow(volatile struct page *page) { return page->next; }
int main(void) {
    struct page *all = mmap(0, 400 * sizeof *all, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    madvise(all, 400 * sizeof *all, MADV_NOHUGEPAGE);
    for (int i = 0; i < 300; i++) number(all + i);
    for (int i = 300; i < 400; i++) follow(all + i);
    return 0;
}`,
);

test("a type's layout follows the filters, and instructions have their fields", async () => {
  shell(`cc -O1 -g -o pages pages.c
    perf record -q -e page-faults:u -c 1 -o pages.data -- ./pages
    perf-hists report -i pages.data --types -o types.html
    perf-hists report -i pages.data -o no-types.html`);
  await open("types.html#view=types");
  assert.match(await text(".source-tools .quiet"), /^4096 bytes in 64 cache lines, with 4 in/);
  assert.deepEqual((await texts(".fields .list-row:not(.file)")).slice(1), [
    "75.00% 300 0x0 4 id int",
    "0x4 4 (hole)",
    "0x8 4080 cold long int[510]",
    "25.00% 100 0xff8 8 next long int",
  ]);
  const borders = await page.$$eval(".fields .file", (all) => all.map((one) => one.textContent));
  assert.deepEqual(borders, ["Cache line 0", "Cache line 63"]);
  assert.match(await text(".scatter"), /\(id, next\) lie in 2 cache lines/);
  await open("types.html#view=types&focus=follow");
  assert.deepEqual(await texts(".fields .hot"), ["100.00% 100 0xff8 8 next long int"]);
  await open("types.html");
  await click("button", "Source");
  assert.deepEqual(await texts(".instructions .data-type"), ["# struct page +0 (id)"]);
  await open("no-types.html");
  assert.ok(!(await texts("button")).some((title) => title.includes("Data types")));
});
