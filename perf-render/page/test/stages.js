// Runs the real stages in a temporary folder. `HISTS_BIN` names the folder that they are in.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const built = fileURLToPath(new URL("../../../target/debug", import.meta.url));
const stages = resolve(process.env.HISTS_BIN ?? built);

export const folder = mkdtempSync(join(tmpdir(), "hists-page-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/**
 * What a bash script prints. It must succeed.
 * @param {string} script
 */
export function shell(script) {
  return execFileSync("bash", ["-eo", "pipefail", "-c", script], {
    cwd: folder,
    env: { ...process.env, PATH: `${stages}:${process.env.PATH}`, HOME: folder },
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe"],
    maxBuffer: 1 << 28,
  });
}

/**
 * @param {string} name
 * @param {string | object[]} contents text, or the lines of a JSON stream
 */
export function write(name, contents) {
  const lines = Array.isArray(contents)
    ? contents.map((line) => `${JSON.stringify(line)}\n`)
    : [contents];
  writeFileSync(join(folder, name), lines.join(""));
}

/** Compiles the programs that are recorded: `indexer` and `server`. */
export function buildPrograms() {
  for (const source of ["indexer.c", "../../../examples/server.c"]) {
    copyFileSync(new URL(source, import.meta.url), join(folder, basename(source)));
  }
  shell(`for name in indexer server; do
    cc -O1 -g -fno-omit-frame-pointer -fdebug-prefix-map=$PWD=. -o $name $name.c; done`);
}

/** Compiles `shop-app`, a C++ program with threads and a lock. */
export function buildShop() {
  copyFileSync(new URL("shop.cpp", import.meta.url), join(folder, "shop.cpp"));
  shell("c++ -O1 -g -fno-inline -fdebug-prefix-map=$PWD=. -pthread -o shop-app shop.cpp");
}

/**
 * The lines of a text table, without padding.
 * @param {string} command
 */
export function tableLines(command) {
  const lines = shell(`${command} --stdio -q -g none`).split("\n");
  return lines.map((line) => line.trim().replace(/\s+/g, " ")).filter(Boolean);
}

/**
 * The data in a page, with its columns still packed.
 * @param {string} file
 * @returns {import("../src/data/report.js").Report}
 */
export function reportIn(file) {
  const text = readFileSync(join(folder, file), "utf8");
  return JSON.parse(text.match(/type="application\/json">(.*)<\/script>/)?.[1] ?? "");
}
