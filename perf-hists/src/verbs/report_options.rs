//! The options that the verbs which make a report share, beyond those of perf.

use clap::{Arg, ArgMatches};

use crate::plan::Plan;
use crate::stages::Stage;
use crate::syntax::Taken;

/// The options of `perf-annotate` that a report takes. The others belong to another stage there.
pub const ANNOTATE_IN_REPORTS: Taken =
    Taken::AllBut("top stdio tui format show-nr-samples show-total-period stdio-color diff");

/// The stages' `--json`, for a verb that sorts entries.
pub fn json_option() -> Arg {
    Arg::new("json")
        .long("json")
        .value_name("FORM")
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value("names")
        .value_parser(clap::value_parser!(hists_core::stream::Form))
        .conflicts_with_all(["format", "output", "tui", "max-regression", "attach", "no-merge"])
        .help("Write the sorted stream as JSON Lines, for a script; --format json is one document")
}

pub fn apply_json_option(matches: &ArgMatches, plan: &mut Plan) {
    if let Some(&form) = matches.get_one("json") {
        plan.sort.json = Some(form);
        plan.last = Stage::Sort;
    }
}
