//! How a stage finds the others, none of which it links.
//!
//! perf has all options on one command, so users will give one to the wrong stage. To name the
//! right one, each is asked: `--generate options` prints what it takes.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

const STAGES: [&str; 5] =
    ["perf-ingest", "perf-collapse", "perf-sort", "perf-render", "perf-annotate"];

static BUILT_IN: AtomicBool = AtomicBool::new(false);

/// Says that this program is any stage when it is started under that stage's name.
pub fn declare_stages_built_in() {
    BUILT_IN.store(true, Ordering::Relaxed);
}

/// A command that starts the stage called `name`: from this program, beside it, or on `PATH`.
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

/// The first stage that takes `option`, if `asked` is another stage.
pub(super) fn owner(option: &str, asked: &str) -> Option<&'static str> {
    let takes = |stage: &&str| {
        let listing = sibling(stage).arg("--generate=options").stdin(Stdio::null()).output();
        listing.is_ok_and(|listing| {
            listing.stdout.split(|&byte| byte == b'\n').any(|line| line == option.as_bytes())
        })
    };
    STAGES.into_iter().filter(|&stage| STAGES.contains(&asked) && stage != asked).find(takes)
}
