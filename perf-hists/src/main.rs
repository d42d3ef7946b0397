//! `perf-hists`, the one command. It plans and calls the stages, and computes nothing itself.
//!
//! One of the [`verbs`] reads its command line, by its [`syntax`], into a [`plan`]: a [`call`] of
//! each stage. The [`rules`] then turn on what the question needs, and off what nothing will show.
//! The plan is either printed as a [`pipeline`] or [`execute`]d in this process. Both ways use the
//! same words, which the stages' own parsers read, so they cannot drift apart.

mod call;
mod execute;
mod inputs;
mod perf_options;
mod pipeline;
mod plan;
mod recorder;
mod rules;
mod stages;
mod syntax;
mod verbs;

use std::process::ExitCode;

use hists_core::stage;

use crate::stages::Stage;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    stage::declare_stages_built_in();
    match Stage::started_as() {
        Some(stage) => stage.main(),
        None => stage::run_command(verbs::command(), verbs::run),
    }
}
