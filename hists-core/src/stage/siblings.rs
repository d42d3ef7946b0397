//! Starting the other stages, which a stage does not link.
//!
//! perf has all options on one command, so users often give an option to the wrong stage. To name
//! the right one in the error, a stage runs each of the others with `--generate options`, which
//! lists the options that it takes.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

const STAGES: [&str; 5] =
    ["perf-ingest", "perf-collapse", "perf-sort", "perf-render", "perf-annotate"];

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

/// The spellings of a stage's options, one on each line.
pub(super) fn listing(command: &clap::Command) -> String {
    let spellings = command.get_arguments().flat_map(|option| {
        let short = option.get_short().map(|letter| format!("-{letter}\n"));
        short.into_iter().chain(option.get_long().map(|name| format!("--{name}\n")))
    });
    spellings.collect()
}

/// The first other stage that takes `option`. `None` if `asked`, which refused the option, is not a
/// stage.
pub(super) fn owner(option: &str, asked: &str) -> Option<&'static str> {
    let takes = |stage: &&str| {
        let listing = sibling(stage).arg("--generate=options").stdin(Stdio::null()).output();
        listing.is_ok_and(|listing| {
            listing.stdout.split(|&byte| byte == b'\n').any(|line| line == option.as_bytes())
        })
    };
    STAGES.into_iter().filter(|&stage| STAGES.contains(&asked) && stage != asked).find(takes)
}
