//! The binary `perf-ingest`, which reads a recording and writes a stream of rows.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    hists_core::stage::run(perf_ingest::run)
}
