//! `perf-hists shrink` is `perf-ingest --shrink`.

use clap::{ArgMatches, Command};
use hists_core::{Result, stage};

use super::repack;

const EXAMPLES: &str = "\
Examples:
  perf-hists shrink -i big.data -o small.data
  perf record -o - --call-graph dwarf ./app | perf-hists shrink -i - -o perf.data";

pub fn command() -> Command {
    let output = "The new recording, or - for standard output [default: the old name and .small]";
    repack::command("shrink", output, &["like_perf", "no_buildid_cache"])
        .about("Replace a recording's copies of the stack by call chains, which are far smaller")
        .after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let (options, output) = repack::options(matches, "small")?;
    let options = perf_ingest::Options {
        shrink: Some(output),
        like_perf: matches.get_flag("like_perf"),
        no_buildid_cache: matches.get_flag("no_buildid_cache"),
        ..options
    };
    perf_ingest::run(options, stage::ui())
}
