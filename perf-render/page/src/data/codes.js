// The numbers that stand for things in a report's columns.

/** What a function is. A gap stands for frames that the page has no room for. */
export const KIND = { none: 0, command: 1, code: 2, inlined: 3, gap: 4 };

/** Which way a diff's verdict points. */
export const TREND = { none: 0, noise: 1, slower: 2, faster: 3 };

/** The costs that an entry has for each part. */
export const COST = { self: 0, children: 1, samples: 2, childrenSamples: 3 };
export const COSTS = 4;
