//! `perf-hists archive` is `perf-ingest --archive`.

use std::path::PathBuf;

use clap::builder::Resettable::Reset;
use clap::{Arg, ArgMatches, Command, value_parser};
use hists_core::Result;

use crate::inputs::DEFAULT_PATH;
use crate::stages::Stage;

/// The options of `perf-ingest` that say where files are, and what else to pack.
const INGEST_OPTIONS: [&str; 8] = [
    "source",
    "arguments",
    "symfs",
    "kallsyms",
    "vmlinux",
    "buildid_dir",
    "files_from",
    "debuginfod",
];

const EXAMPLES: &str = "\
Examples:
  perf-hists archive -i perf.data --source -o case.tar.zst
  perf-hists report -i case.tar.zst";

pub fn command() -> Command {
    let file = |name, letter| {
        Arg::new(name)
            .short(letter)
            .long(name)
            .value_name("FILE")
            .value_parser(value_parser!(PathBuf))
    };
    let options = Stage::Ingest
        .command()
        .get_arguments()
        .filter(|it| INGEST_OPTIONS.contains(&it.get_id().as_str()));
    Command::new("archive")
        .about("Pack a recording with the files that name, unwind and annotate it")
        .after_help(EXAMPLES)
        .arg(file("input", 'i').default_value(DEFAULT_PATH).help("The recording"))
        .arg(file("output", 'o').help(
            "The archive, or - for standard output [default: the recording's name and .tar.zst]",
        ))
        .args(
            options
                .map(|it| it.clone().requires(Reset).help_heading(Reset).display_order(usize::MAX)),
        )
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let path = |name| matches.get_one::<PathBuf>(name).cloned();
    let input = path("input").unwrap_or_default();
    let options = perf_ingest::Options {
        archive: Some(path("output").unwrap_or_else(|| input.with_added_extension("tar.zst"))),
        file: Some(input),
        source: matches.get_flag("source"),
        arguments: matches.get_flag("arguments"),
        symfs: path("symfs"),
        kallsyms: path("kallsyms"),
        vmlinux: path("vmlinux"),
        buildid_dir: path("buildid_dir"),
        files_from: matches.get_many("files_from").into_iter().flatten().cloned().collect(),
        debuginfod: matches
            .contains_id("debuginfod")
            .then(|| matches.get_one("debuginfod").cloned()),
        ..perf_ingest::Options::default()
    };
    perf_ingest::run(options, hists_core::stage::ui())
}
