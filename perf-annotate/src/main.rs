//! `perf-annotate`: a collapsed profile in, a function's instructions with their cost out.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    hists_core::stage::run(perf_annotate::run)
}
