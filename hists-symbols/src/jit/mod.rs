//! Reads the two kinds of file in which a JIT compiler describes the code that it generates, and
//! knows the runtimes that write them.

pub mod jitdump;
mod line_table;
pub mod perf_map;
mod records;
pub mod runtime;
pub mod tier;
