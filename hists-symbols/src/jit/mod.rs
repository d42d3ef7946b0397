//! Reads the two kinds of file in which a JIT compiler describes the code that it generates.

pub mod jitdump;
mod line_table;
pub mod perf_map;
mod records;
pub mod tier;
