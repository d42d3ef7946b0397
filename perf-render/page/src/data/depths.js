// The length of each entry's longest call chain. Among equal Children, it puts callers first.

/** @import { Entries } from "./entries.js" */

/**
 * By an entry's id. A chain runs from the entry's frame inwards; the entry that has a row's Self
 * gets the row's whole stack. Groups have none.
 * @param {Entries} entries
 */
export function chainDepths(entries) {
  const { section, stacks } = entries.profile;
  const { frame, end, firstRow, node: nodeOfRow, leafFrame } = stacks;
  const { kept } = entries.selection;
  const { place } = section.frames;
  const { above, below } = chainsOfNodes(entries);
  const depths = new Uint32Array(entries.costs.length);
  const longest = new Uint32Array(section.places.parent.length + 1);
  /** @type {number[]} the places plus one that have a chain under the current root */
  const seen = [];
  /** @type {(placePlusOne: number, length: number) => void} */
  const note = (placePlusOne, length) => {
    if (length <= longest[placePlusOne]) return;
    if (longest[placePlusOne] === 0) seen.push(placePlusOne);
    longest[placePlusOne] = length;
  };
  stacks.roots.forEach((top, root) => {
    for (let node = top + 1; node < end[top]; node++) {
      if (below[node] > 0) note(place[frame[node]], below[node] - 1);
    }
    for (let row = firstRow[top]; row < firstRow[end[top]]; row++) {
      if (kept[row]) note(place[leafFrame[row]], above[nodeOfRow[row]]);
    }
    for (const own of seen.splice(0)) {
      const entry = own > 0 && entries.find(section.roots[root].context, own - 1);
      if (entry) depths[entry.id] = Math.max(depths[entry.id], longest[own]);
      longest[own] = 0;
    }
  });
  return depths;
}

/**
 * For each node, the calls from its root to itself, and one more than the most calls from itself to
 * a selected row, or 0 if it has no such row.
 * @param {Entries} entries
 */
function chainsOfNodes({ profile, selection }) {
  const { frame, parent, node: nodeOfRow } = profile.stacks;
  const [{ kept }, { barOf }] = [selection, profile];
  const [above, below] = [new Uint16Array(frame.length), new Uint16Array(frame.length)];
  for (let node = 0; node < frame.length; node++) {
    if (parent[node] >= 0) above[node] = above[parent[node]] + Number(barOf[frame[node]] !== 0);
  }
  for (let row = 0; row < kept.length; row++) below[nodeOfRow[row]] |= kept[row];
  for (let node = frame.length - 1; node >= 0; node--) {
    if (below[node] === 0 || parent[node] < 0) continue;
    below[node] += above[node] - above[parent[node]];
    below[parent[node]] = Math.max(below[parent[node]], below[node]);
  }
  return { above, below };
}
