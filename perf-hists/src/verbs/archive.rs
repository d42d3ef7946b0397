//! `perf-hists archive` is `perf-ingest --archive`.

use clap::{ArgMatches, Command};
use hists_core::{Result, stage};

use super::repack;

const EXAMPLES: &str = "\
Examples:
  perf-hists archive -i perf.data --source -o case.tar.zst
  perf-hists report -i case.tar.zst";

pub fn command() -> Command {
    let output =
        "The archive, or - for standard output [default: the recording's name and .tar.zst]";
    repack::command("archive", output, &["source", "arguments"])
        .about("Pack a recording with the files that name and annotate it")
        .after_help(EXAMPLES)
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let (options, output) = repack::options(matches, "tar.zst")?;
    let options = perf_ingest::Options {
        archive: Some(output),
        source: matches.get_flag("source"),
        arguments: matches.get_flag("arguments"),
        ..options
    };
    perf_ingest::run(options, stage::ui())
}
