// The lanes of the timeline: each process, followed by its threads.

/** @import { Activity } from "./activity.js" */

/**
 * @typedef {object} Lane
 * @property {"process" | "thread" | "member"} kind a member is a thread under its process's lane
 * @property {string} name
 * @property {number} id of the thread, or of the process
 * @property {number[]} threads the ids of those that it adds up
 * @property {number} cost
 * @property {Float64Array} track
 */

/**
 * A process with one thread needs only one lane, and a sole process needs none of its own, unless
 * that has a command line to show.
 * @param {Activity} activity
 * @returns {Lane[]}
 */
export function lanesOf({ profile, tracks, ofThread, layers }) {
  const threads = profile.section.threads.flatMap((thread, at) => {
    const [track, cost] = [tracks[at], ofThread[at]];
    return track && cost > 0 ? { ...thread, threads: [thread.id], cost, track } : [];
  });
  // In wall-clock time a thread's cost is just its lifetime, so the order of starts tells more.
  const startOf = (/** @type {Float64Array} */ track) =>
    profile.hasStates ? Math.floor(track.findIndex(Boolean) / layers) : 0;
  const ordered = threads
    .map((thread) => ({ ...thread, start: startOf(thread.track) }))
    .sort(
      (one, other) =>
        (profile.hasStates ? one.start - other.start : other.cost - one.cost) || one.id - other.id,
    );
  /** @type {Map<number, typeof ordered>} */
  const processes = new Map();
  for (const thread of ordered) {
    // A thread whose process is not known stands alone.
    const key = thread.process > 0 ? thread.process : -thread.id;
    if (!processes.get(key)?.push(thread)) processes.set(key, [thread]);
  }
  const groups = [...processes.values()].map((members) => {
    const first = members.find(({ id, process }) => id === process) ?? members[0];
    return { members, first, cost: members.reduce((sum, { cost }) => sum + cost, 0) };
  });
  if (!profile.hasStates) groups.sort((one, other) => other.cost - one.cost);
  return groups.flatMap(({ members, first, cost }) => {
    const name = first.commandLine ?? first.name;
    if (members.length === 1) return [/** @type {Lane} */ ({ ...first, kind: "thread", name })];
    if (groups.length === 1 && !first.commandLine) {
      return members.map((thread) => ({ ...thread, kind: "thread" }));
    }
    const track = first.track.map((_, at) => members.reduce((sum, one) => sum + one.track[at], 0));
    const ids = members.map(({ id }) => id);
    return [
      { kind: "process", name, id: first.process, threads: ids, cost, track },
      ...members.map((thread) => /** @type {Lane} */ ({ ...thread, kind: "member" })),
    ];
  });
}

/**
 * The steps of the critical path: the runs of columns in which one thread has most of it. A step's
 * `thread` is a position among the threads of the path's section.
 * @param {Activity} path
 */
export function stepsOf({ tracks, columns, layers }) {
  const [owners, most] = [new Int32Array(columns).fill(-1), new Float64Array(columns)];
  tracks.forEach((track, thread) => {
    for (let column = 0; track && column < columns; column++) {
      let cost = 0;
      for (let layer = 0; layer < layers; layer++) cost += track[column * layers + layer];
      if (cost > most[column]) [owners[column], most[column]] = [thread, cost];
    }
  });
  /** @type {{ thread: number, from: number, to: number }[]} */
  const steps = [];
  owners.forEach((thread, column) => {
    if (thread === owners[column - 1] && thread >= 0) steps[steps.length - 1].to++;
    else if (thread >= 0) steps.push({ thread, from: column, to: column + 1 });
  });
  return steps;
}
