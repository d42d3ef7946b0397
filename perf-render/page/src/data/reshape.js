// The filters that change stacks. Frames are taken out first, in prune.js, and that is often all.
//
// Three things need another tree, which rebuild.js makes: folded recursion, a Self whose frame is
// not in its stack, and keys that depend on the stack.
//
// Rows always keep their order and their number.

import { numbersUpTo } from "./numbers.js";
import { Profile } from "./profile.js";
import { Pruned } from "./prune.js";
import { rebuilt } from "./rebuild.js";
import { ReshapedFrames } from "./reshaped_frames.js";
import { hasStackKeys } from "./stack_keys.js";
import { Stacks } from "./stacks.js";

/** @import { Numbers } from "./numbers.js" */
/** @import { Filters } from "./selection.js" */

/**
 * The filters that change stacks, as a key. It is empty if none is set.
 * @param {Filters} filters
 */
export function reshapingKey({ rootAt, ownCode, only, hide, foldRecursion }) {
  const isSet = rootAt.length + hide.length > 0 || ownCode || only || foldRecursion;
  return isSet ? JSON.stringify([rootAt, ownCode, only, hide, foldRecursion]) : "";
}

/**
 * @param {Profile} original
 * @param {Filters} filters
 */
export function reshaped(original, filters) {
  const frames = new ReshapedFrames(original.section);
  const pruned = new Pruned(original, filters, frames);
  const keepsShape = !pruned.needsNodes && !filters.foldRecursion && !hasStackKeys(original);
  const relabelled = { ...original.stacks, frame: pruned.frame, leafFrame: pruned.selfFrame };
  const { section, stacks } = keepsShape
    ? { section: frames.toSection(pruned.rules.passes), stacks: new Stacks(relabelled) }
    : rebuilt(original, pruned, filters.foldRecursion === 1);
  const { fate, selfFrame } = pruned;
  return new Profile(original.report, section, {
    ...{ stacks, original, fate, isRemoved: keepsShape ? pruned.isRemoved : null },
    instructions: () => movedInstructions(original, selfFrame, frames.columns),
  });
}

/**
 * Each row's instruction. Self that moves to a caller is at the instruction that made the call.
 * @param {Profile} original
 * @param {Numbers} selfFrame for each row
 * @param {ReshapedFrames["columns"]} frames
 */
function movedInstructions({ section, stacks, report }, selfFrame, { call, function: func }) {
  const all = report.listings.reduce((sum, { instructions }) => sum + instructions.length, 0);
  const instruction = numbersUpTo(all, stacks.rowCount);
  instruction.set(section.rows.instruction);
  const { leafFrame } = stacks;
  for (let row = 0; row < selfFrame.length; row++) {
    const self = selfFrame[row];
    // A holder that only loses its inlined frames has made no call, and keeps its instruction.
    const hasMoved = self !== leafFrame[row] && (call[self] || func[self] !== func[leafFrame[row]]);
    if (hasMoved) instruction[row] = call[self];
  }
  return instruction;
}
