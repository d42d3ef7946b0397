// What a table shows beside costs, for entries that the page has added up: measures, ratios,
// statistics and a diff's comparisons. Each is worked out when it is first asked for.

import { changesOf, observed } from "./change.js";
import { COST } from "./codes.js";
import { Statistics } from "./statistics.js";

/** @import { Comparison } from "./change.js" */
/** @import { Entries, Entry } from "./entries.js" */
/** @import { Cells, NumberFormula, Operand } from "./report.js" */

/** @type {Record<"sum" | "min" | "max", (one: number, other: number) => number>} */
const MERGES = { sum: (one, other) => one + other, min: Math.min, max: Math.max };

export class Figures {
  /** @type {Map<object, Map<Entry, number>[]>} for each column of amounts, and each part */
  #merged = new Map();
  /** @type {Statistics | null} */
  #statistics = null;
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
   * Null if the entry has no such number.
   * @param {Entry} entry
   * @param {NumberFormula} formula
   */
  number(entry, formula) {
    const { rows, frames } = this.section;
    if (formula.kind === "measure") return this.#operand(entry, formula);
    if (formula.kind === "privilege") {
      const { functions, part } = formula;
      const { leafFrame } = this.entries.profile.stacks;
      /** @param {number} row */
      const cost = (row) => functions[frames.function[leafFrame[row]]] * rows.period[row];
      return this.#merge(functions, part, cost, MERGES.sum).get(entry) ?? 0;
    }
    if (formula.kind === "statistic") {
      this.#statistics ??= rows.durations && new Statistics(this.entries, rows.durations);
      return this.#statistics?.of(entry, formula.part, formula.percentile) ?? null;
    }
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
        const amounts = this.section.rows.measures[operand.measure];
        const amount = (/** @type {number} */ row) => amounts[row] - 1;
        return this.#merge(amounts, operand.part, amount, MERGES[operand.merge]).get(entry) ?? null;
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
   * Merges the amounts of a part's rows into the entries that have their Self.
   * @param {object} column what the amounts come from, and are remembered by
   * @param {number} part
   * @param {(row: number) => number} amountOf -1 for none
   * @param {(one: number, other: number) => number} merge
   */
  #merge(column, part, amountOf, merge) {
    const byPart = this.#merged.get(column) ?? [];
    this.#merged.set(column, byPart);
    if (byPart[part]) return byPart[part];
    const { entries, section } = this;
    const { firstRow, end, roots, leafFrame } = entries.profile.stacks;
    /** @type {Map<Entry, number>} */
    const merged = new Map();
    section.roots.forEach(({ part: own, context }, root) => {
      if (own !== part) return;
      for (let row = firstRow[roots[root]]; row < firstRow[end[roots[root]]]; row++) {
        const place = section.frames.place[leafFrame[row]] - 1;
        const amount = place >= 0 && entries.selection.kept[row] ? amountOf(row) : -1;
        if (amount < 0) continue;
        for (let entry = entries.find(context, place) ?? null; entry; entry = entry.group) {
          const before = merged.get(entry);
          merged.set(entry, before === undefined ? amount : merge(before, amount));
        }
      }
    });
    byPart[part] = merged;
    return merged;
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
