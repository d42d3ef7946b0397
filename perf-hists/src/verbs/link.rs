//! `perf-hists link` installs the stages, which are all in this program.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use clap::{Arg, ArgMatches, Command, value_parser};
use hists_core::{Error, Result};

use crate::stages::{CAPTURE, Stage};

pub fn command() -> Command {
    let folder = Arg::new("folder").value_name("FOLDER").value_parser(value_parser!(PathBuf));
    Command::new("link")
        .about("Install the six stages, for pipelines, as links to this program")
        .arg(folder.help("Where to put them [default: beside this program]"))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let program = env::current_exe()?;
    let (folder, target) = match matches.get_one::<PathBuf>("folder") {
        Some(folder) => (folder.as_path(), program.as_path()),
        // A relative link survives a move of the whole folder.
        None => program.parent().zip(program.file_name().map(Path::new)).expect("it is a file"),
    };
    let names = Stage::ALL.map(Stage::name).into_iter().chain([CAPTURE]);
    let links = Vec::from_iter(names.map(|name| folder.join(name)));
    let is_made = |link: &&PathBuf| fs::canonicalize(link).is_ok_and(|found| found == program);
    let missing: Vec<_> = links.iter().filter(|link| !is_made(link)).collect();
    if let Some(other) = missing.iter().find(|link| link.symlink_metadata().is_ok()) {
        let cause = "it is another program; remove it, or name another folder";
        return Err(Error::failed(cause).at(other.display()));
    }
    missing.into_iter().try_for_each(|link| {
        symlink(target, link).map_err(|error: io::Error| Error::from(error).at(link.display()))
    })
}
