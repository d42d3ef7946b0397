//! The verbs. Each is a file with its `command` and its `run`, and a line in [`VERBS`].

mod annotate;
mod archive;
mod c2c;
mod diff;
mod diff_record;
mod link;
mod record;
mod repack;
mod report;
mod script;
mod shrink;
mod top;

use std::io::{self, Write};

use clap::{Arg, ArgMatches, Command};
use hists_core::{Error, Result};

use crate::plan::Plan;
use crate::stages::Stage;
use crate::syntax::Taken;
use crate::{execute, pipeline};

type Verb = (fn() -> Command, fn(&ArgMatches) -> Result<()>);

/// By name, in the order of the help.
const VERBS: &[(&str, Verb)] = &[
    ("record", (record::command, record::run)),
    ("report", (report::command, report::run)),
    ("annotate", (annotate::command, annotate::run)),
    ("diff", (diff::command, diff::run)),
    ("top", (top::command, top::run)),
    ("c2c", (c2c::command, c2c::run)),
    ("script", (script::command, script::run)),
    ("shrink", (shrink::command, shrink::run)),
    ("archive", (archive::command, archive::run)),
    ("link", (link::command, link::run)),
];

const EXAMPLES: &str = "\
Examples:
  perf-hists record -- ./app
  perf-hists report --stdio --no-children -s sym,srcline --top 10
  perf-hists diff old.data new.data --pipeline";

pub fn command() -> Command {
    Command::new("perf-hists")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Shows where the time goes in a perf recording. It takes perf's command lines")
        .after_help(EXAMPLES)
        .subcommand_value_name("VERB")
        .subcommand_help_heading("Verbs")
        .subcommands(VERBS.iter().map(|(_, (command, _))| command()))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let given = |&(name, (_, run)): &(&str, Verb)| Some(run(matches.subcommand_matches(name)?));
    VERBS.iter().find_map(given).unwrap_or_else(|| {
        let names: Vec<_> = VERBS.iter().map(|(name, _)| *name).collect();
        Err(Error::usage(format!("name a verb: {}; see perf-hists --help", names.join(", "))))
    })
}

/// Completes a plan, and then runs or prints it.
fn carry_out(mut plan: Plan) -> Result<()> {
    plan.complete()?;
    execute::check_output(&plan)?;
    if plan.is_only_printed {
        return Ok(writeln!(io::stdout(), "{}", pipeline::of(&plan))?);
    }
    execute::run(plan)
}

/// The stages' `--json`, for a verb that sorts entries.
fn json_option() -> Arg {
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

fn apply_json_option(matches: &ArgMatches, plan: &mut Plan) {
    if let Some(&form) = matches.get_one("json") {
        plan.sort.json = Some(form);
        plan.last = Stage::Sort;
    }
}

/// The options of `perf-annotate` that a report takes. The others belong to another stage there.
const ANNOTATE_IN_REPORTS: Taken =
    Taken::AllBut("top stdio tui format show-nr-samples show-total-period stdio-color diff");

#[cfg(test)]
mod tests {
    #[test]
    fn no_two_options_of_a_verb_are_spelled_alike() {
        super::command().debug_assert();
    }
}
