// What a table shows beside costs, for entries that the page has added up: measures, ratios and a
// diff's comparisons. Each is worked out when it is first asked for.

import { changesOf, observed } from "./change.js";
import { COST } from "./codes.js";

/** @import { Comparison } from "./change.js" */
/** @import { Entries, Entry } from "./entries.js" */
/** @import { Cells, Formula, Operand } from "./report.js" */

export class Figures {
  /** @type {Map<Entry, number>[]} for each measure and part */
  #sums = [];
  /** @type {Map<Entry, Comparison[]>} */
  #comparisons = new Map();
  /** @type {Map<Entries, Map<string, Entry>>} */
  #byValues = new Map();
  /** For each level, the cost of all its entries on all sides. @type {number[]} */
  #pooled = [];

  /**
   * @param {Entries} entries before any limit has cut them
   * @param {Map<number, Entries>} others by section, those of the events that ratios name
   */
  constructor(entries, others) {
    this.entries = entries;
    this.others = others;
    this.section = entries.profile.section;
    if (this.section.table.method?.name !== "change") return;
    for (const entry of entries.all) {
      this.#pooled[entry.level] = (this.#pooled[entry.level] ?? 0) + this.#onAllSides(entry);
    }
  }

  /**
   * The number of a measure or a ratio, or null if the entry has none.
   * @param {Entry} entry
   * @param {Formula & { kind: "measure" | "ratio" }} formula
   */
  number(entry, formula) {
    if (formula.kind === "measure") return this.#operand(entry, formula);
    const [above, below] = formula.operands.map((operand) => this.#operand(entry, operand));
    return above !== null && below ? above / below : null;
  }

  /**
   * How a later side compares with the first, by the report's method.
   * @param {Entry} entry
   * @param {number} side
   */
  comparison(entry, side) {
    const all = this.#comparisons.get(entry) ?? this.#compare(entry);
    this.#comparisons.set(entry, all);
    return all[side - 1];
  }

  /**
   * @param {Entry} entry
   * @param {Operand} operand
   * @returns {number | null}
   */
  #operand(entry, operand) {
    switch (operand.kind) {
      case "cost":
        return this.entries.cost(entry, operand.part, COST[operand.cost]);
      case "measure": {
        const at = operand.measure * this.entries.parts + operand.part;
        this.#sums[at] ??= this.#addUpMeasure(operand.measure, operand.part);
        return this.#sums[at].get(entry) ?? null;
      }
      default:
        return operand.series.reduce((sum, { section, part }) => {
          const entries = this.others.get(section) ?? this.entries;
          const same = entries === this.entries ? entry : this.#sameIn(entries, entry);
          return sum + (same ? entries.cost(same, part, COST.self) : 0);
        }, 0);
    }
  }

  /**
   * @param {number} measure
   * @param {number} part
   */
  #addUpMeasure(measure, part) {
    const { entries, section } = this;
    const { firstRow, end, roots, leafFrame } = entries.profile.stacks;
    const amounts = section.rows.measures[measure];
    /** @type {Map<Entry, number>} */
    const sums = new Map();
    section.roots.forEach(({ part: own, context }, root) => {
      if (own !== part) return;
      for (let row = firstRow[roots[root]]; row < firstRow[end[roots[root]]]; row++) {
        const place = section.frames.place[leafFrame[row]] - 1;
        if (amounts[row] === 0 || place < 0 || !entries.selection.kept[row]) continue;
        for (let entry = entries.find(context, place) ?? null; entry; entry = entry.group) {
          sums.set(entry, (sums.get(entry) ?? 0) + amounts[row] - 1);
        }
      }
    });
    return sums;
  }

  /**
   * The entry of another section that has the same values.
   * @param {Entries} others
   * @param {Entry} entry
   */
  #sameIn(others, entry) {
    let known = this.#byValues.get(others);
    known ??= new Map(others.all.map((other) => [valuesOf(others, other), other]));
    this.#byValues.set(others, known);
    return known.get(valuesOf(this.entries, entry));
  }

  /** @param {Entry} entry */
  #onAllSides(entry) {
    let sum = 0;
    for (let part = 0; part < this.entries.parts; part++) {
      sum += this.entries.cost(entry, part, COST.children);
    }
    return sum;
  }

  /**
   * @param {Entry} entry
   * @returns {Comparison[]}
   */
  #compare(entry) {
    const { entries, section } = this;
    const sides = section.parts.map((_, part) => ({
      isThere: entries.isIn(entry, part),
      cost: entries.cost(entry, part, COST.children),
      samples: entries.cost(entry, part, COST.childrenSamples),
      whole: entries.whole(entry, part, COST.children),
    }));
    const { method } = section.table;
    if (method?.name !== "change") {
      return sides.slice(1).map((side) => ({
        value: method && side.isThere ? byMethod(method, sides[0], side) : null,
        interval: null,
      }));
    }
    const runs = section.runs.length;
    const ofRuns = entries.ofRuns.slice(entry.id * runs, (entry.id + 1) * runs);
    return changesOf(
      sides.map(({ samples, cost }, part) => observed(section, part, samples, cost, ofRuns)),
      this.#onAllSides(entry) / Math.max(1, this.#pooled[entry.level]),
    );
  }
}

/**
 * The methods of `perf diff`.
 * @param {{ name: string, weights: number[] }} method
 * @param {{ isThere: boolean, cost: number, samples: number, whole: number }} old
 * @param {typeof old} later
 */
function byMethod({ name, weights }, old, later) {
  /** @param {typeof old} side */
  const share = ({ cost, whole }) => (whole === 0 ? 0 : (100 * cost) / whole);
  switch (name) {
    case "ratio":
      return old.cost > 0 ? later.cost / old.cost : null;
    case "wdiff":
      return old.isThere ? later.cost * weights[1] - old.cost * weights[0] : null;
    case "cycles":
      return old.samples && later.samples
        ? later.cost / later.samples - old.cost / old.samples
        : null;
    default:
      return share(later) - share(old);
  }
}

/**
 * An entry's values, spelled alike in all sections.
 * @param {Entries} entries
 * @param {Entry} entry
 */
function valuesOf({ profile: { section } }, { context, place }) {
  /** @type {(cells: Cells, cell: number) => string} */
  const spelled = ({ parent, marker, fullText, home }, start) => {
    let text = "";
    for (let cell = start; cell > 0; cell = parent[cell]) {
      text += `${marker[cell]} ${fullText[cell]} ${home[cell]},`;
    }
    return text;
  };
  return `${spelled(section.contexts, context)};${spelled(section.places, place)}`;
}
