//! `perf-render`: a sorted profile in; a table, a browser or an export out.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Building a call tree frees a few large lists, which would otherwise stay resident for a
    // second.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    hists_core::stage::run(perf_render::run)
}
