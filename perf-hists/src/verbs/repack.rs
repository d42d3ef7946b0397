//! What `archive` and `shrink` share: each reads one recording with `perf-ingest`, and writes a
//! file.

use std::path::{Path, PathBuf};

use clap::FromArgMatches;
use clap::builder::Resettable::Reset;
use clap::{Arg, ArgMatches, Command, value_parser};
use hists_core::{Error, Result};
use hists_symbols::SearchOptions;

use crate::inputs::DEFAULT_PATH;
use crate::stages::Stage;

/// The options of `perf-ingest` that say where files are.
const SEARCH_OPTIONS: [&str; 6] =
    ["symfs", "kallsyms", "vmlinux", "buildid_dir", "files_from", "debuginfod"];

/// A verb with `-i`, `-o`, the options that say where files are, and `more` of `perf-ingest`'s.
pub fn command(verb: &'static str, output_help: &'static str, more: &[&str]) -> Command {
    let file = |name, letter| {
        Arg::new(name)
            .short(letter)
            .long(name)
            .value_name("FILE")
            .value_parser(value_parser!(PathBuf))
    };
    let is_taken = |id: &str| SEARCH_OPTIONS.contains(&id) || more.contains(&id);
    let options = Stage::Ingest.command().get_arguments();
    let options = options.filter(|it| is_taken(it.get_id().as_str()));
    Command::new(verb)
        .arg(file("input", 'i').default_value(DEFAULT_PATH).help("The recording"))
        .arg(file("output", 'o').help(output_help))
        .args(
            options
                .map(|it| it.clone().requires(Reset).help_heading(Reset).display_order(usize::MAX)),
        )
}

/// The options for reading the input, and the path of the output. The path is the input's name with
/// the added `extension`, unless the user has named one.
pub fn options(matches: &ArgMatches, extension: &str) -> Result<(perf_ingest::Options, PathBuf)> {
    let path = |name| matches.get_one::<PathBuf>(name).cloned();
    let input = path("input").unwrap_or_default();
    let beside_input = (input != Path::new("-")).then(|| input.with_added_extension(extension));
    let output = (path("output").or(beside_input)).ok_or_else(|| {
        Error::usage("standard input has no name to give the output; add -o FILE")
    })?;
    let options = perf_ingest::Options {
        file: Some(input),
        kallsyms: path("kallsyms"),
        search: SearchOptions::from_arg_matches(matches).expect("the verb has these options"),
        ..perf_ingest::Options::default()
    };
    Ok((options, output))
}
