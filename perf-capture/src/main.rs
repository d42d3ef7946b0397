//! `perf-capture`: the kernel's samples out, in perf's pipe format.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    hists_core::stage::run(perf_capture::run)
}
