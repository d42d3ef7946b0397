//! Starting the other stages, which a stage does not link.
//!
//! To name the right stage for an option that was given to the wrong one, a stage runs each of the
//! others with `--generate options`, which lists the options that it takes.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

const STAGES: [&str; 6] =
    ["perf-ingest", "perf-collapse", "perf-sort", "perf-render", "perf-annotate", "perf-capture"];

static BUILT_IN: AtomicBool = AtomicBool::new(false);

/// Declares that this executable contains all stages, and acts as the one whose name is its
/// `argv[0]`.
pub fn declare_stages_built_in() {
    BUILT_IN.store(true, Ordering::Relaxed);
}

/// A command that starts the stage called `name`. It runs this executable if the stages are built
/// in, else the file of that name in the same folder, else the one on `PATH`.
pub fn sibling(name: &str) -> Command {
    let own = std::env::current_exe().ok();
    let is_built_in = BUILT_IN.load(Ordering::Relaxed);
    let found = own.map(|own| if is_built_in { own } else { own.with_file_name(name) });
    let mut command = Command::new(found.filter(|path| path.is_file()).unwrap_or(name.into()));
    command.arg0(name);
    command
}

/// An option's letter and its name, each with its dashes.
pub(super) fn spellings(option: &clap::Arg) -> impl Iterator<Item = String> {
    let short = option.get_short().map(|letter| format!("-{letter}"));
    short.into_iter().chain(option.get_long().map(|name| format!("--{name}")))
}

/// The spellings of the options that a command's help shows, one on each line.
pub(super) fn listing(command: &clap::Command) -> String {
    let shown = command.get_arguments().filter(|option| !option.is_hide_set());
    shown.flat_map(spellings).map(|spelling| spelling + "\n").collect()
}

/// The name and the [`listing`] of each stage but `own`. There are none unless `own` is a stage.
pub(super) fn listings_beside(own: &str) -> Vec<(String, String)> {
    let list = |stage: &str| {
        let output = sibling(stage).arg("--generate=options").stdin(Stdio::null()).output().ok()?;
        Some((stage.to_owned(), String::from_utf8(output.stdout).ok()?))
    };
    let others = STAGES.into_iter().filter(|&stage| STAGES.contains(&own) && stage != own);
    others.filter_map(list).collect()
}
