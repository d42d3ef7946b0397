//! Shows a function's instructions with their cost.

fn main() {}
