//! `perf-render` shows a sorted profile: as perf's tables, in a browser, or as an export.

mod browser;
mod call_graph_option;
mod calls;
mod columns;
mod comparison;
mod export;
mod fields;
mod gate;
mod header;
mod ipc;
mod options;
mod output;
mod picture;
mod render;
mod summary;
mod table;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    hists_core::stage::run(|options| render::run(&options))
}
