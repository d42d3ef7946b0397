//! Which stage takes an option. perf has them all on one command, so users will mix them up.
//!
//! No stage links another, so each is asked: `--generate options` prints what it takes.

use std::process::{self, Stdio};

use clap::Command;

const STAGES: [&str; 5] =
    ["perf-ingest", "perf-collapse", "perf-sort", "perf-render", "perf-annotate"];

/// The spellings of a stage's options, one on each line.
pub(super) fn listing(command: &Command) -> String {
    let spellings = command.get_arguments().flat_map(|option| {
        let short = option.get_short().map(|letter| format!("-{letter}\n"));
        short.into_iter().chain(option.get_long().map(|name| format!("--{name}\n")))
    });
    spellings.collect()
}

/// The first stage, of those installed beside `asked`, that takes `option`.
pub(super) fn owner(option: &str, asked: &str) -> Option<&'static str> {
    let own_path = std::env::current_exe().ok().filter(|_| STAGES.contains(&asked))?;
    let takes = |stage: &&str| {
        let mut sibling = process::Command::new(own_path.with_file_name(stage));
        let listing = sibling.arg("--generate=options").stdin(Stdio::null()).output();
        listing.is_ok_and(|listing| {
            listing.stdout.split(|&byte| byte == b'\n').any(|line| line == option.as_bytes())
        })
    };
    STAGES.into_iter().filter(|&stage| stage != asked).find(takes)
}
