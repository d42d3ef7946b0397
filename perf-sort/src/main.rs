//! Orders entries into groups for output.

fn main() {}
