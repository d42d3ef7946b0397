// Random profiles, options and selections. The same seed gives the same ones on every run.

/** Names with overloads, templates, a library's, the kernel's, and characters beyond ASCII. */
const FUNCTIONS = [
  { dso: "app", symbol: "parse" },
  { dso: "app", symbol: "hash" },
  { dso: "app", symbol: "work", symbol_start: "0x100" },
  { dso: "app", symbol: "work", symbol_start: "0x200" },
  { dso: "app", symbol: "größe" },
  { dso: "app", symbol: "std::vector<int>::grow" },
  { dso: "libc.so.6", symbol: "copy" },
  { dso: "libc.so.6", symbol: "hash" },
  { dso: "libc.so.6", symbol: "", address: "0x77" },
  { dso: "[kernel.kallsyms]", symbol: "sys_read", privilege: "kernel" },
];
const INLINED = ["tiny", "std::max<int>"];
const NAMES = ["main", "libc.so.6", ...FUNCTIONS.map((it) => it.symbol || "app"), ...INLINED];
/** JavaScript and Rust read the second half of these differently. */
const PATTERNS = [
  ...["pa|ha", "(?i)WORK|main", "^[a-m]", "vector<…>|tiny", "o.k|\\.so", "h(as)+h|^sys_"],
  ...[
    "^\\w+$",
    "^(?!std)",
    "\\<int|main",
    "[[:lower:]]{4}|work",
    "(s).*\\1|copy",
    "^.{5}$",
    "a{|ai",
  ],
];
const MEASURES = [
  { type: "column", name: "bytes", kind: "sum" },
  { type: "column", name: "low", kind: "min" },
  { type: "column", name: "high", kind: "max" },
];
const DURATIONS = [
  { type: "column", name: "perf.duration", kind: "key", numeric: true, unit: "nanoseconds" },
  { type: "column", name: "perf.max", title: "Max", kind: "max", unit: "nanoseconds" },
];
const START = 5e9;
const MILLISECOND = 1e6;
const THREADS = [100, 101, 102];

export class Dice {
  /** @param {number} seed */
  constructor(seed) {
    this.state = Math.imul(seed + 1, 0x9e3779b9);
  }

  /** By xorshift. @param {number} limit */
  below(limit) {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return Math.floor(((this.state >>> 0) / 2 ** 32) * limit);
  }

  /** @param {number} times */
  oneIn(times) {
    return this.below(times) === 0;
  }

  /** @template T @param {T[]} choices */
  pick(choices) {
    return choices[this.below(choices.length)];
  }

  /** Each choice with a chance of one in `times`. @template T @param {number} times @param {T[]} choices */
  some(times, choices) {
    return choices.filter(() => this.oneIn(times));
  }
}

/** @typedef {"samples" | "events" | "waits" | "calls" | "diff"} Kind */

/** @type {Kind[]} */
export const KINDS = ["samples", "events", "waits", "calls", "diff", "diff", "samples"];

/**
 * A stack, innermost first, with recursion and inlined frames, and the frame that was sampled.
 * @param {Dice} dice
 * @param {boolean} isAscii
 * @param {boolean} skids
 */
function randomStack(dice, isAscii, skids) {
  const functions = FUNCTIONS.filter(({ symbol }) => !isAscii || symbol !== "größe");
  /** @type {{ symbol: string, inlined?: boolean, srcline?: string }[]} */
  const stack = [];
  /** @param {{ dso: string, symbol: string }} frame */
  const push = (frame) => {
    stack.unshift({
      ...frame,
      srcline: `${frame.dso[0]}.c:${frame.symbol.length + dice.below(2)}`,
    });
  };
  const calls = Array.from({ length: 1 + dice.below(5) }, () => dice.pick(functions));
  for (const call of dice.oneIn(8) ? calls : [{ dso: "app", symbol: "main" }, ...calls]) {
    push(call);
    for (const symbol of call.dso === "app" ? dice.some(6, INLINED) : []) {
      push({ dso: "app", symbol, ...{ inlined: true } });
    }
  }
  const holder = { ...stack.find(({ inlined }) => !inlined), srcline: stack[0].srcline };
  // A precise event may name another function than the top of its stack.
  return {
    ...(dice.oneIn(25) && skids ? { ...holder, ...functions[0], address: "0x5" } : holder),
    stack,
  };
}

/**
 * What perf-ingest declares for waits and calls, so that they count in a range that they reach into.
 * @param {string} event
 */
function intervalDeclarations(event) {
  return [
    { type: "event", event, call_stacks: true, unit: "nanoseconds" },
    { type: "column", name: "perf._ongoing", kind: "sum" },
    { type: "column", name: "perf._ongoing_since", kind: "min" },
  ];
}

/**
 * The start of the histogram's bucket that holds a duration.
 * @param {number} length
 */
function bucketOf(length) {
  const hundredth = 10 ** Math.max(0, String(length).length - 3);
  const widths = [100, 200, 500].filter((least) => length >= least * hundredth).length;
  return length - (length % ([1, 2, 4, 10][widths] * hundredth));
}

/**
 * The lines of one run.
 * @param {Dice} dice
 * @param {Kind} kind
 * @param {ReturnType<typeof randomStack>[]} stacks
 * @param {number} slowness how much more often the first few stacks are sampled
 */
function randomRun(dice, kind, stacks, slowness) {
  const event = { waits: "wall", calls: "spans" }[String(kind)];
  const rows = THREADS.flatMap((tid) => {
    let time = START + dice.below(10 * MILLISECOND);
    return Array.from({ length: 40 + dice.below(30) }, () => {
      const at = dice.below(stacks.length);
      const length = 1 + dice.below(dice.oneIn(4) ? 9 * MILLISECOND : MILLISECOND);
      const count = kind === "diff" ? 1 + dice.below(at < 4 ? 9 * slowness : 9) : 1;
      time += length;
      const row = { type: "row", comm: tid > 100 ? "worker" : "app", pid: 100, tid, ...stacks[at] };
      if (event) {
        const state = kind === "waits" && { state: dice.pick(["running", "sleeping", "blocked"]) };
        const timed = kind === "calls" && { "perf.duration": bucketOf(length), "perf.max": length };
        return { ...row, event, time: time - length, period: length, ...state, ...timed };
      }
      const name = kind === "events" && time > START + 20 * MILLISECOND && dice.oneIn(2);
      // Equal periods make ties, which limits must break as the command line does.
      const period = count * (slowness % 2 ? 1000 : 1000 + dice.below(500));
      const measure = kind === "samples" &&
        dice.oneIn(2) && { bytes: dice.below(100), low: at, high: length };
      return { ...row, event: name ? "faults" : "cycles", time, count, period, ...measure };
    });
  });
  const declarations = [
    { type: "column", name: "srcline", title: "Source:Line", kind: "frame_key" },
    ...(kind === "samples" ? MEASURES : []),
    ...(kind === "calls" ? DURATIONS : []),
    ...(event ? intervalDeclarations(event) : []),
  ];
  const attachments = event ? [{ kind: "intervals", name: event, text: "" }] : [];
  return [...declarations, ...rows, { type: "end", attachments }];
}

/**
 * The streams of a profile: one or, for a diff, one for each side.
 * @param {Dice} dice
 * @param {Kind} kind
 * @param {boolean} skids whether a sample may lie in another function than the top of its stack
 */
export function randomStreams(dice, kind, skids) {
  const isAscii = dice.oneIn(2);
  const stacks = Array.from({ length: 24 }, () => randomStack(dice, isAscii, skids));
  const sides = kind === "diff" ? dice.pick([2, 2, 2, 3]) : 1;
  return Array.from({ length: sides }, () => {
    const runs = kind === "diff" ? dice.pick([1, 1, 2, 3, 3]) : 1;
    const [own, slowness] = [stacks.filter(() => !dice.oneIn(8)), 1 + dice.below(4)];
    return Array.from({ length: runs }, () => randomRun(dice, kind, own, slowness)).flat();
  });
}

/**
 * Options for a report: its keys and columns, its own filters, and its limits.
 * @param {Dice} dice
 * @param {Kind} kind
 */
export function randomOptions(dice, kind) {
  const isDiff = kind === "diff";
  const keys = dice.pick([
    ...["sym", "sym", "dso,sym", "comm,dso,sym", "comm,sym", "dso", "sym,srcline", "srcline"],
    ...[
      "caller,sym",
      "sym,parent",
      isDiff ? "comm" : "tid,sym",
      kind === "waits" ? "state,sym" : "sym",
    ],
  ]);
  const [first, second] = keys.split(",");
  const ofKind = {
    samples: [
      "--ratio each=bytes/samples",
      `--order-by ${dice.pick(["bytes", "low", "high:asc"])}`,
    ],
    events: ["--group", "--ratio rate=faults/cycles", "--group-sort-idx 1"],
    waits: ["--where state=sleeping,blocked"],
    calls: [`--order-by ${dice.pick(["samples", "p50", "mean"])}`, "--percentiles 10,90"],
    diff: ["-b", `-c ${dice.pick(["delta", "delta-abs", "ratio", "wdiff:1,2"])}`],
  };
  // A list of one name would make a text table leave out that key's column.
  const filters = [
    ...[
      "--focus 'hash|work'",
      "--ignore copy",
      "--hide libc",
      "--root-at 'parse|work'",
      "--own-code",
    ],
    ...[
      "--only 'a|k'",
      "--fold-recursion",
      "--ignore-callees hash",
      "--dsos app,none",
      "--comms worker,none",
    ],
    ...(isDiff ? [] : ["--tid 100,102", "--time '5.0104,5.0507 5.0603,5.2'"]),
  ];
  const limits = [
    ...[`--top ${2 + dice.below(5)}`, `--top-each ${1 + dice.below(3)}`, "--percentage relative"],
    `--percent-limit ${1 + dice.below(15)}`,
    ...(keys.includes("sym") ? ["--symbol-filter a"] : []),
  ];
  return [
    `-s ${keys}`,
    ...(keys.includes("parent") ? ["--parent 'hash|work|tiny'"] : []),
    ...(second && dice.oneIn(2) ? [dice.pick(["--hierarchy", `--group-by ${first}`])] : []),
    ...(dice.oneIn(3) ? [isDiff ? "--children" : "--no-children"] : []),
    ...dice.some(4, ["-n", "--show-total-period"]),
    ...dice.some(kind === "events" ? 2 : 3, ofKind[kind]),
    ...dice.some(10, filters),
    ...dice.some(5, limits),
    ...dice.some(4, isDiff ? [] : ["--show-cpu-utilization"]),
  ].join(" ");
}

/**
 * What a reader may choose, as the address spells it. It is never nothing.
 * @param {Dice} dice
 * @param {{ time: { slices: number } | null, threads: { id: number }[] }} section
 * @returns {string[][]}
 */
export function randomSelection(dice, { time, threads }) {
  const ends = Array.from({ length: dice.pick([2, 2, 4, 6]) }, () => dice.below(time?.slices ?? 1));
  const ranges = [...new Set(ends)].sort((one, other) => one - other);
  const ids = threads.length > 1 ? [dice.pick(threads).id, dice.pick(threads).id] : [];
  const byName = ["focus", "focus", "ignore", "hide", "hide", "rootAt"];
  const choices = [
    ...dice.some(2, ranges.length % 2 === 0 ? [["time", ranges.join(".")]] : []),
    ...dice.some(3, ids.length > 0 ? [["threads", [...new Set(ids)].join(".")]] : []),
    ...dice.some(6, byName).map((filter) => [filter, dice.pick(NAMES)]),
    ...dice.some(6, [
      ["only", dice.pick(PATTERNS)],
      ["ownCode", "1"],
      ["foldRecursion", "1"],
    ]),
  ];
  if (choices.length === 0) return randomSelection(dice, { time, threads });
  return [...choices, ...dice.some(10, [["unlimited", "1"]])];
}
