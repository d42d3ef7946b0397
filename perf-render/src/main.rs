//! Shows a sorted profile as a table, a browser or an export.

fn main() {}
