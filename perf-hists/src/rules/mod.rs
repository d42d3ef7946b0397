//! What a plan needs beyond what the user typed. A rule is a file with an `apply`, and a line in
//! [`RULES`]. It changes only the stages' options, so `--pipeline` shows what it did.
//!
//! A rule that saves work must not change a byte of the output. Where it cannot tell, it does nothing.

mod activity;
mod browser;
mod columns;
mod detail;
mod durations;
mod explanations;
mod fields;
mod keys;
mod page;
mod page_command;
mod pprof;
mod runs;
mod samples;
mod source_keys;
mod stacks;
mod tracepoints;
mod views;

use hists_core::Result;

use crate::plan::Plan;

/// The first needs the options as they were typed. Those that add keys come before those that look
/// at the keys.
const RULES: &[fn(&mut Plan) -> Result<()>] = &[
    page_command::apply,
    runs::apply,
    samples::apply,
    fields::apply,
    views::apply,
    tracepoints::apply,
    source_keys::apply,
    durations::apply,
    pprof::apply,
    explanations::apply,
    browser::apply,
    activity::apply,
    page::apply,
    stacks::apply,
    columns::apply,
    detail::apply,
];

pub fn apply(plan: &mut Plan) -> Result<()> {
    RULES.iter().try_for_each(|rule| rule(plan))
}
