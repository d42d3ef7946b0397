// The reports that several topics open. Each is there as HTML and as SVG.

import { phases, SMALL, scattered } from "../profiles.js";
import { shell, write } from "../stages.js";

for (const [name, rows] of Object.entries({
  small: SMALL,
  scattered: scattered(),
  phases: phases(),
})) {
  write(name, rows);
  shell(`perf-collapse --keep time ${name} | perf-sort > ${name}.hists
    for ending in html svg; do perf-hists report -i ${name} -o ${name}.$ending; done`);
}

/**
 * The addresses of a profile's flame graph, in both kinds of file.
 * @param {string} name
 */
export function flameGraphs(name) {
  return [`${name}.html#view=flame`, `${name}.svg`];
}
