//! Reads the kernel's own formats. `locate::kernel` decides which file describes a recorded kernel.

pub mod btf;
pub mod kallsyms;
pub mod kcore;
