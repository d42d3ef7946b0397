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
mod report_options;
mod script;
mod shrink;
mod top;

use clap::{ArgMatches, Command};
use hists_core::{Error, Result};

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

#[cfg(test)]
mod tests {
    #[test]
    fn no_two_options_of_a_verb_are_spelled_alike() {
        super::command().debug_assert();
    }
}
