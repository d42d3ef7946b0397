//! `perf-hists`, the one command. It plans and calls the stages, and computes nothing itself.
//!
//! One of the [`verbs`] reads its command line, by its [`syntax`], into a [`plan`], which holds the
//! options of each stage. The stages then adapt their options to each other's needs. The finished
//! plan is either printed as a [`pipeline`] or [`execute`]d in this process.

mod carry_out;
mod execute;
mod inputs;
mod perf_options;
mod pipeline;
mod plan;
mod recorder;
mod stages;
mod syntax;
mod verbs;

use std::process::ExitCode;

use hists_core::stage;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    stage::declare_stages_built_in();
    stages::run_if_started_as_stage()
        .unwrap_or_else(|| stage::run_command(verbs::command(), verbs::run))
}
