// Numbers as text.

/** The class of each `TREND`. */
export const TREND_CLASSES = ["", "noise", "slower", "faster"];

/**
 * @param {number} part
 * @param {number} whole
 */
export function shareOf(part, whole) {
  return whole === 0 ? 0 : (100 * part) / whole;
}

/**
 * As the command line rounds it: a tie goes to the even digit, where `toFixed` would go up.
 * @param {number} number
 * @param {number} decimals
 */
export function fixed(number, decimals) {
  const isTie = (number * 2 ** (decimals + 1)) % 2 === 1;
  const half = 10 ** decimals / 2;
  return (isTie ? Math.round(number * half) / half : number).toFixed(decimals);
}

/** @param {number} share */
export function percent(share) {
  return `${fixed(share, 2)}%`;
}

/** @param {number} number */
export function thousands(number) {
  return String(number).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} number
 * @param {string} one
 * @param {string} [many]
 */
export function counted(number, one, many = `${one}s`) {
  return `${thousands(number)} ${number === 1 ? one : many}`;
}

/**
 * As in `a, b and c`.
 * @param {string[]} words
 */
export function listed(words) {
  return [words.slice(0, -1).join(", "), words.at(-1)].filter(Boolean).join(" and ");
}

/** @type {Record<string, Record<string, number> | undefined>} the multiples of each unit */
const MULTIPLES = {
  nanoseconds: { ns: 1, us: 1e3, ms: 1e6, s: 1e9 },
  bytes: { B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 },
};

/**
 * With three digits and a unit, as the command line prints it. Null if the unit has no multiples.
 * @param {number} number
 * @param {string | null} unit
 */
export function readable(number, unit) {
  const multiples = Object.entries(MULTIPLES[unit ?? ""] ?? {});
  if (multiples.length === 0) return null;
  const reaches = (/** @type {number} */ size) => number >= size * 0.9995;
  const [name, size] = multiples.findLast(([, size]) => reaches(size)) ?? multiples[0];
  const decimals = size === 1 ? 0 : 2 - Number(reaches(10 * size)) - Number(reaches(100 * size));
  return `${fixed(number / size, decimals)} ${name}`;
}

/** @param {number} nanoseconds a round number of them */
export function duration(nanoseconds) {
  return readable(nanoseconds, "nanoseconds")?.replace(/\.0+ /, " ");
}

/** @param {number} nanoseconds */
export function seconds(nanoseconds) {
  return String(Number((nanoseconds / 1e9).toFixed(9)));
}

/**
 * The number in a cell that the command line worded, to sort by. NaN if it has none.
 * @param {string} text
 */
export function numberIn(text) {
  const name = text.split(" ")[1];
  const size = Object.values(MULTIPLES).find((sizes) => sizes?.[name])?.[name];
  return Number.parseFloat(text) * (size ?? 1);
}

/**
 * How the cost for each run changed, as in `+12.5%`.
 * @param {number} before
 * @param {number} after
 */
export function changeText(before, after) {
  if (before === 0) return after === 0 ? "" : "new";
  const change = (100 * (after - before)) / before;
  return `${change < 0 ? "" : "+"}${change.toFixed(1)}%`;
}

/**
 * A name cut in its middle, since both its ends tell it from others.
 * @param {string} name
 * @param {number} room in characters
 */
export function shortened(name, room) {
  if (name.length <= room) return name;
  const characters = Array.from(name);
  const head = room < 24 ? room - 1 : Math.floor(room * 0.6);
  const tail = characters.slice(characters.length - (room - 1 - head));
  return `${characters.slice(0, head).join("")}…${tail.join("")}`;
}
