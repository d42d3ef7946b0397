//! Filters rows and merges them into entries by sort keys.

fn main() {}
