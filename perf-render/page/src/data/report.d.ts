// What perf-render writes into a page (src/html/data/), once `unpack` has been over it.
// A number that is said to be a string is a position in `Report.strings`.

import type { Numbers } from "./numbers.js";

export interface Report {
  title: string;
  /** In an SVG file, its only view. */
  picture: "flame" | "inverted" | null;
  header: string[];
  notes: { text: string; severe: boolean }[];
  /** The names of a diff's sides. Empty outside a diff. */
  sides: string[];
  /** A command line that asks what this report answers. */
  command: Word[];
  /** One that asks the same of the first one's stream. */
  secondStep: Word[];
  /** Whether the command changes stacks, and whether it chooses rows by their frames. */
  reshapes: boolean;
  selectsByFrames: boolean;
  strings: string[];
  palette: Palette;
  /** The regular expression that `…` stands for in a filter's pattern. */
  elidedArguments: string;
  listings: Listing[];
  /** Each is a `Section` that is still packed. */
  sections: { name: string }[];
}

/** A word of a command: as text, and as typed. */
export type Word = [string, string];

export interface Palette {
  neutral: string;
  /** For a function, and for a path of it that moved by itself. */
  slower: [string, string];
  faster: [string, string];
  states: { name: string; colour: string }[];
  /** A path has moved by itself from this many standard errors. */
  standardErrors: number;
}

/** One event, or event group. A *part* is a position among its events, or a diff's sides. */
export interface Section {
  name: string;
  summary: string;
  parts: Part[];
  /** The part that graphs are of. */
  drawn: number;
  /** What periods count, such as `nanoseconds`, if that is known. */
  unit: string | null;
  hasChildren: boolean;
  hasCalls: boolean;
  /** Whether rows can be added up into entries here. */
  recomputable: boolean;
  /** Whether filters took rows away before they got here. */
  prefiltered: boolean;
  /** Whether shares are of what is selected, as with `--percentage relative`. */
  relative: boolean;
  /** The percentage of the cost whose stacks have a gap. */
  thinned: number;
  /** What a reader of the flame graph must know. */
  graphNotes: string[];
  legend: { name: string; colour: string }[];
  functions: Functions;
  frames: Frames;
  roots: Root[];
  contexts: Contexts;
  places: Places;
  /** In a diff that has source lines, the values of `srcline`. */
  lines: Pick<Cells, "text"> | null;
  /** In a diff of repeated runs, the part of each run. Otherwise empty. */
  runs: number[];
  /** For waits and calls, the cost that a confidence interval counts as one sample. */
  costOfSample: number | null;
  rows: Rows;
  threads: Thread[];
  /** What ended waits. The first stands for none. One that is no thread, or whose id was not kept, has no id. */
  wakers: { name: string; id: number | null }[];
  /** Whether rows are lengths of time, as waits and calls are, and not samples. */
  hasIntervals: boolean;
  dataTypes: DataTypes | null;
  time: Time | null;
  table: Table;
}

export interface Thread {
  id: number;
  /** The id of its process, or -1. */
  process: number;
  name: string;
  /** That of its process, if it was recorded and the page may hold arguments. */
  commandLine: string | null;
}

export interface Part {
  name: string;
  /** The cost of which rows are shares. */
  total: number;
  /** That of which the command line's entries are. It differs only if they count branches. */
  tableTotal: number;
  runs: number;
}

/** What bars and calls are labelled by. Function 0 is none. */
export interface Functions {
  /** These five are strings. `symbol` is what `--focus` matches, and may be empty. */
  name: Numbers;
  fullName: Numbers;
  symbol: Numbers;
  object: Numbers;
  colour: Numbers;
  /** A `KIND`. */
  kind: Numbers;
  /** 1 for the program's own code. */
  isOwn: Numbers;
  /** In a diff, a `TREND`, and the table's words for it as a string. */
  trend: Numbers;
  verdict: Numbers;
}

/** What the nodes of the tree of stacks are. The first ones belong to `roots`. */
export interface Frames {
  function: Numbers;
  /** The function as call trees show it: with its address or line, if `-g` asked for that. */
  site: Numbers;
  /** Its place plus one, or 0 if a filter rejects it. */
  place: Numbers;
  /** 1 for a sampled address that is not the top of its stack. It has cost, but is no call. */
  offStack: Numbers;
  /** A string. Its function has no object where recordings are joined by name alone. */
  object: Numbers;
  /** One more than the position of its function's listing, or 0. */
  listing: Numbers;
  /** If it makes a call, its instruction, numbered as in `Rows`. Otherwise 0. */
  call: Numbers;
  /** A cell of `Section.lines`, or 0. */
  line: Numbers;
  /** Strings: the value that it gives to a key of the stack, if the table has one. */
  keyText: Numbers;
  keyFullText: Numbers;
  /** 1 for the program's own code. It is added when the section is unpacked. */
  isOwn: Numbers;
  /** 1 if it can be the value of the key `parent`. */
  isParent: Numbers;
}

/** What all the stacks under one top node have in common. */
export interface Root {
  part: number;
  context: number;
  /** A position in `Palette.states`. */
  state: number | null;
  /** A position in `Section.runs`. */
  run: number | null;
}

/**
 * An entry is a *context*, the values of the keys that a whole row has (thread, time), and a
 * *place*, those that each frame has (object, function). Each is a path in a tree of cells,
 * with a level for each key. Cell 0 is the top, and has no value.
 */
export interface Cells {
  parent: Numbers;
  /** Strings, such as `[.] ` and `main`. */
  marker: Numbers;
  text: Numbers;
  /** The text with a function's full name in place of its short one. */
  fullText: Numbers;
  /** Its position in the command line's order of values. */
  rank: Numbers;
  /** For each key, whether it describes the line that ran, and not the function that holds it. */
  isOfLine: boolean[];
  /** If the table has ratios, a string that tells apart the functions which have one name. */
  home: Numbers;
}

export interface Contexts extends Cells {
  /** For each key, which it is if its value comes from the stack, and its text for no value. */
  stackKeys: ({ name: "caller" | "parent"; none: number } | null)[];
}

export interface Places extends Cells {
  /** 0 if the report's name filter rejects its value. */
  passes: Numbers;
}

/** Merged samples, in the order of their stacks. `Stacks` decodes the first four. */
export interface Rows {
  pops: Numbers;
  pushes: Numbers;
  callees: Numbers;
  newCallees: Numbers;
  thread: Numbers;
  /** The difference from the last row's slice of time, with its sign in the lowest bit. */
  sliceStep: Numbers;
  /** One more than its position among the instructions of all listings, or 0. */
  instruction: Numbers;
  /** One more than its position in `DataTypes.accesses`, or 0. */
  access: Numbers | null;
  samples: Numbers;
  /** How many of its waits or calls began before its slice of time, if any row has such. */
  ongoing: Numbers | null;
  /** A position in `Section.wakers`, if any row has a waker. */
  waker: Numbers | null;
  period: Numbers;
  /** For each measure that a formula names: one more than the row's amount, or 0 if it has none. */
  measures: Numbers[];
  /** If a formula is a statistic, the durations of the rows' waits or calls. */
  durations: Durations | null;
}

/** A *bin* holds the durations of one row that are in one bucket of the histogram. */
export interface Durations {
  /** Whether some calls lie within others. */
  hasNested: boolean;
  /** For each bucket, the bounds of its durations. */
  least: Numbers;
  most: Numbers;
  /** The rest have an item for each bin. This is the difference from the last bin's row. */
  rowStep: Numbers;
  bucket: Numbers;
  /** Its part of the row's `samples` and `ongoing`. */
  count: Numbers;
  ongoing: Numbers;
  sum: Numbers;
  /** One more than the longest duration, or 0 if that is not known. */
  longest: Numbers;
}

export interface Time {
  /** For each part and slice, the cost that the report's own filters took away, if they took any. */
  dropped: Numbers[] | null;
  /** Nanoseconds on the recording's clock, which may be too many for a number. */
  start: string;
  /** The nanoseconds in a slice. */
  quantum: number;
  slices: number;
}

/** The table as the command line prints it. */
export interface Table {
  columns: Column[];
  /** How many keys of the context, and of the place, each level of groups and entries has. */
  levels: { contextKeys: number; placeKeys: number }[];
  /** Whether an entry is a share of its group. */
  sharesOfGroup: boolean;
  groupsOpen: boolean;
  /** These have an item for each line. A group comes before its members. */
  level: Numbers;
  context: Numbers;
  place: Numbers;
  trend: Numbers;
  /** For each line and part, each `COST`. */
  costs: Numbers;
  /** How many lines the report has, of which these may be only the costliest. */
  lines: number;
  explanations: Explanation[];
  limits: Limits;
  /** In a diff, the argument of `--compute`, and the weights of `wdiff`. */
  method: { name: string; weights: number[] } | null;
  orderBy: { content: Content; descending: boolean }[];
  /** The keys in their order, which break the last ties. */
  keys: Content[];
  /** The part that orders the table, and that `--percent-limit` tests. */
  leader: number;
  /** Whether the page can find the command line's order for a selection. */
  knowsOrder: boolean;
  /** The other sections whose entries its ratios need. */
  otherSections: number[];
}

/** The options that cut a table. Each is null unless it was given. */
export interface Limits {
  top: number | null;
  topEach: number | null;
  percentLimit: number | null;
  /** The text of `--symbol-filter`. */
  name: string | null;
  baselineOnly: true | null;
}

type CostName = "self" | "children" | "samples" | "childrenSamples";

export type Column = { title: string } & Content;

export type Content =
  | { kind: "share" | "amount"; cost: CostName; part: number }
  | { kind: "context" | "place"; depth: number }
  /** A string for each line. Without a formula, only the command line can work it out. */
  | { kind: "figure"; texts: Numbers; formula: Formula | null };

export type Formula = { kind: "compared" | "interval" | "verdict"; side: number } | NumberFormula;

export type NumberFormula =
  | (Measure & { form: "sum" | "mean" | "share"; unit: string | null })
  /** The share of the event that is Self in the functions which have a 1: `sys` or `usr`. */
  | { kind: "privilege"; functions: Numbers; part: number }
  /** A percentile of durations or, with null, their mean. */
  | { kind: "statistic"; percentile: number | null; part: number }
  | { kind: "ratio"; operands: Operand[] };

export type Operand =
  | { kind: "cost"; cost: CostName; part: number }
  | Measure
  /** The Self of the entry with the same values, in these series. */
  | { kind: "event"; series: { section: number; part: number }[] };

/** `measure` is a position in `Rows.measures`. */
type Measure = { kind: "measure"; measure: number; merge: "sum" | "min" | "max"; part: number };

/** What the command line says of one entry of a diff. It is shown where stacks have gaps. */
export interface Explanation {
  context: number;
  place: number;
  callers: JudgedCall[];
  callees: JudgedCall[];
}

export interface Judged {
  /** The old cost, the new cost, the change and the verdict. */
  cells: string[];
  trend: number;
}

export interface JudgedCall extends Judged {
  /** The call before it. It comes earlier in the list. */
  parent: number | null;
  site: number;
}

/** The data that rows touched, from `perf-ingest --types`. */
export interface DataTypes {
  layouts: DataLayout[];
  /** Each has the positions of the members that it touches. It is null if its layout was left out. */
  accesses: ({ layout: number; members: number[]; loads: boolean; stores: boolean } | null)[];
}

export interface DataLayout {
  name: string;
  /** Its size, cache lines and holes, in words. */
  summary: string;
  /** For each part, the statement that its hot fields lie in more cache lines than they need. */
  scatter: (string | null)[];
  /** The type itself, and then each member before those that it holds. */
  members: DataMember[];
}

export interface DataMember {
  depth: number;
  kind: "field" | "union" | "base" | "hole";
  name: string;
  isNamed: boolean;
  type: string;
  offset: number;
  size: number;
}

/** The code of one function, from `perf-annotate --attach`. */
export interface Listing {
  symbol: string;
  dso: string;
  /** Its address, in hexadecimal. */
  start: string;
  notes: string[];
  ipc?: number | null;
  ipc_coverage?: number | null;
  files: { path: string; lines: [number, string][] }[];
  instructions: Instruction[];
}

export interface Instruction {
  offset: number;
  text: string;
  flow?: "jump" | "leave" | "call" | "return";
  /** The position of the instruction that it jumps to. */
  target?: number | null;
  callee?: string | null;
  file?: number | null;
  line?: number | null;
  inlined?: string | null;
  /** The file and the line of each call that inlined it, from the innermost. */
  inlined_at?: [number, number][];
  /** The type and the field that it touches. */
  data?: string | null;
  ipc?: number | null;
  cycles?: number | null;
}
