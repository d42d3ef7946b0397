//! Reads the two kinds of file in which a JIT compiler describes the code that it generates.

pub mod jitdump;
pub mod perf_map;
