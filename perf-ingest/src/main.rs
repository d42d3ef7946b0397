//! Reads a perf recording and writes one row for each sample.

fn main() {}
