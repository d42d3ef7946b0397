//! The verbs. Each is a file with its `command` and its `run`, and a line in [`VERBS`].

mod annotate;
mod archive;
mod c2c;
mod diff;
mod diff_record;
mod elsewhere;
mod link;
mod mem;
mod record;
mod repack;
mod report;
mod script;
mod shrink;
mod top;

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command};
use hists_core::{Error, Result, stage};
use perf_ingest::Listing;

use crate::inputs::{self, Input};
use crate::plan::Plan;
use crate::stages::Stage;
use crate::syntax::Taken;
use crate::{execute, pipeline};

type Verb = (fn() -> Command, fn(&ArgMatches) -> Result<()>);

/// Each verb's name and functions, in the order of the help.
const VERBS: &[(&str, Verb)] = &[
    ("record", (record::command, record::run)),
    ("report", (report::command, report::run)),
    ("annotate", (annotate::command, annotate::run)),
    ("diff", (diff::command, diff::run)),
    ("top", (top::command, top::run)),
    ("mem", (mem::command, mem::run)),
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
        .subcommands(elsewhere::commands())
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let given = |&(name, (_, run)): &(&str, Verb)| Some(run(matches.subcommand_matches(name)?));
    VERBS.iter().find_map(given).or_else(|| elsewhere::advice(matches).map(Err)).unwrap_or_else(
        || {
            let names: Vec<_> = VERBS.iter().map(|(name, _)| *name).collect();
            Err(Error::usage(format!("name a verb: {}; see perf-hists --help", names.join(", "))))
        },
    )
}

/// Completes a plan, and then runs or prints it.
fn carry_out(mut plan: Plan) -> Result<()> {
    if let Some(listing) = plan.ingest.listing.take() {
        let listings = plan.listings(listing)?;
        // perf prints the threads' counters beneath the report, and other listings instead of it.
        if listing != Listing::Threads {
            return list(listings, plan.is_only_printed);
        }
        plan.render.stdio |= plan.render.browses();
        plan.afterwards = Some(listings);
    }
    plan.complete()?;
    execute::check_output(&plan)?;
    if plan.is_only_printed {
        return Ok(writeln!(io::stdout(), "{}", pipeline::of(&plan))?);
    }
    let listings = plan.afterwards.take().unwrap_or_default();
    execute::run(plan)?;
    list(listings, false)
}

/// Runs or prints `perf-ingest --listing` for each recording.
fn list(listings: Vec<perf_ingest::Options>, is_only_printed: bool) -> Result<()> {
    listings.into_iter().try_for_each(|options| match is_only_printed {
        true => Ok(writeln!(io::stdout(), "{}", options.command_line())?),
        false => perf_ingest::run(options, stage::ui()),
    })
}

/// The inputs of a verb that perf spells with a second word, as in `perf c2c report`.
fn inputs_after_report(verb: &str, matches: &ArgMatches) -> Result<Vec<Input>> {
    let mut operands = matches.get_many::<PathBuf>("operands").into_iter().flatten().peekable();
    if operands.peek().is_some_and(|&word| word == "record" && !word.exists()) {
        return Err(Error::usage(format!(
            "record with `perf {verb} record`, and then run `perf-hists {verb}`"
        )));
    }
    operands.next_if(|&word| word == "report");
    inputs::or_default(inputs::named(matches).into_iter().chain(operands.cloned()).collect())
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
