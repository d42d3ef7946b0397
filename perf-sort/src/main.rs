//! `perf-sort`: entries in, ordered groups out.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    hists_core::stage::run(|options, _| perf_sort::run(&options))
}
