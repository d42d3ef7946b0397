//! `perf-collapse` filters rows, merges them, and adds them up into entries.

mod decay;
mod frames;
mod gather;
mod names;
mod options;
mod pairing;
mod query;
mod rewrite;
mod samples;
mod summary;
mod time_ranges;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    hists_core::stage::run(|options| gather::run(&options))
}
