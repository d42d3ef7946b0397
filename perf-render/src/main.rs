//! `perf-render`: a sorted profile in; a table, a browser or an export out.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    hists_core::stage::run(|options| perf_render::run(&options))
}
