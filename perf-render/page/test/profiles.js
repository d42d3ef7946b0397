// Made-up profiles, as lines of a JSON stream.

export const ODD_NAME = "</script><!--<img src=x onerror='window.ran=1'>]]>&amp;\"$(x)";

/**
 * @param {string} stack outermost first, as in `main;libc.so`memcpy`. `kernel` is the kernel
 * @param {number} count
 * @param {object} [more] other fields
 */
export function row(stack, count, more = {}) {
  const frames = stack
    .split(/;(?!")/)
    .reverse()
    .map((frame) => {
      const [symbol, dso = "app"] = frame.split("`").reverse();
      return dso === "kernel"
        ? { dso: "[kernel.kallsyms]", symbol, privilege: "kernel" }
        : { dso, symbol };
    });
  return { type: "row", event: "cycles", comm: "app", count, ...frames[0], stack: frames, ...more };
}

export const SMALL = [
  row("main;parse;libc.so`copy", 40),
  row("main;parse", 20),
  row("main;parse;kernel`fault", 5),
  row("main;write;libc.so`copy", 15),
  row("work;hash", 17),
  row("work;`", 3),
];

/** `hot` has 7% of the cost, from 700 callers that are each too narrow for a bar. */
export function scattered() {
  const callers = Array.from(
    { length: 3000 },
    (_, at) => `main;caller${String(at).padStart(4, "0")}`,
  );
  const deep = Array.from({ length: 120 }, (_, at) => `level${at}`).join(";");
  return [
    ...callers.map((caller, at) => row(at < 700 ? `${caller};hot` : caller, 1)),
    row(`main;${deep}`, 7000),
  ];
}

/**
 * Three seconds of three threads in two phases, with recursion, inline frames and skid.
 * It is the same on every run.
 */
export function phases() {
  let seed = 1;
  const below = (/** @type {number} */ limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  return Array.from({ length: 3000 }, (_, at) => {
    const thread = at < 1000 ? 0 : below(3);
    const calls = Array.from({ length: below(6) }, () => `lib${below(2)}.so\`f${below(4)}`);
    const sample = row(["main", at < 1000 ? "load" : "serve", ...calls].join(";"), 1, {
      comm: thread === 0 ? "app" : "worker",
      pid: 100,
      tid: 100 + thread,
      time: 5e9 + at * 1e6 + below(1e6),
      period: 1000 + below(500),
    });
    const inlined = { ...sample.stack[0], symbol: "tiny", inlined: true };
    if (below(8) === 0) return { ...sample, stack: [inlined, ...sample.stack] };
    return below(20) === 0 ? { ...sample, dso: "app", symbol: "skidded" } : sample;
  });
}
