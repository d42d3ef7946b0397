//! What every stage's `main` does: options, signals, messages and the exit status.
//!
//! [`warn`], [`interrupted`] and [`progress`] belong to the process, so only a binary calls them.
//! A library uses the [`Ui`] that its caller gives it.

pub mod command_line;
mod manual;
mod name;
mod output;
pub mod progress;
pub mod shell;
mod siblings;
mod stored;
mod threads;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use clap::error::{ContextKind, ErrorKind};
use clap::{ArgMatches, Command, Parser};
use signal_hook::consts::SIGINT;

use self::name::{NAME, name};
use crate::text::printable;
use crate::ui::{Frontend, Ui};
use crate::{Error, Result};

pub use output::Output;
pub use siblings::{declare_stages_built_in, sibling};
pub use stored::{Stored, is_recording_folder, refuse_to_replace_input, refuse_to_replace_stored};
pub use threads::{IdleThread, beside, new_thread};

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Parses the command line, does the `work`, and reports its failure in one line.
///
/// Ctrl-C reaches every stage of a pipeline at once. The first one therefore only sets
/// [`interrupted`], so that the stages finish on what they have. The second one kills.
pub fn run<Options: Parser>(work: impl FnOnce(Options, Ui) -> Result<()>) -> ExitCode {
    run_command(Options::command(), |matches| {
        let options = Options::from_arg_matches(matches);
        work(options.map_err(|error| usage_error(&error, name()))?, ui())
    })
}

/// [`run`], for a command line that is put together at run time.
pub fn run_command(command: Command, work: impl FnOnce(&ArgMatches) -> Result<()>) -> ExitCode {
    NAME.get_or_init(|| command.get_name().to_owned());
    let outcome = parse(command).and_then(|matches| {
        let Some(matches) = matches else { return Ok(()) };
        signal_hook::flag::register_conditional_default(SIGINT, Arc::clone(&INTERRUPTED))?;
        signal_hook::flag::register(SIGINT, Arc::clone(&INTERRUPTED))?;
        threads::start_pool();
        work(&matches)
    });
    progress::clear();
    match outcome {
        Err(error) if error.status() != 0 => {
            warn(&error);
            ExitCode::from(error.status())
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Whether the user has pressed Ctrl-C.
pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Writes one line to standard error, under the stage's name.
pub fn warn(text: impl std::fmt::Display) {
    // A single write keeps the lines of several stages from mixing. If it fails, there is nowhere
    // to report that.
    let line = format!("{}: {}\n", name(), printable(&text.to_string()));
    progress::suspend(|| _ = io::stderr().write_all(line.as_bytes()));
}

/// The [`Ui`] of this process: its standard error, its progress line and its Ctrl-C.
pub fn ui() -> Ui {
    Ui::new(Process)
}

struct Process;

impl Frontend for Process {
    fn warn(&self, text: &str) {
        warn(text);
    }

    fn show_progress(&self, activity: &str, share: Option<(u64, u64)>) {
        progress::show(activity, share);
    }

    fn clear_progress(&self) {
        progress::clear();
    }

    fn is_interrupted(&self) -> bool {
        interrupted()
    }
}

/// Parses the command line. Returns `None` if it only asked for help, the version or `--generate`,
/// which has then been printed.
fn parse(command: Command) -> Result<Option<ArgMatches>> {
    let mut command = command.arg(manual::option()).args_override_self(true);
    let matches = match command.try_get_matches_from_mut(std::env::args_os()) {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => {
            let verb = std::env::args_os().nth(1).and_then(|word| command.find_subcommand(word));
            let asked = [name()].into_iter().chain(verb.map(Command::get_name));
            return Err(usage_error(&error, &Vec::from_iter(asked).join(" ")));
        }
        Err(help) => return Ok(help.print().map(|()| None)?),
    };
    let Some(what) = matches.get_one::<String>("generate") else { return Ok(Some(matches)) };
    Ok(io::stdout().write_all(&manual::generate(what, command)?).map(|()| None)?)
}

/// clap's error in one line, which points to the help of `stage`.
pub fn usage_error(error: &clap::Error, stage: &str) -> Error {
    if error.kind() == ErrorKind::UnknownArgument
        && let Some(option) = error.get(ContextKind::InvalidArg).map(ToString::to_string)
        && let Some(owner) = siblings::owner(&option, stage)
    {
        return Error::usage(format!("{option} is an option of {owner}; give it to that stage"));
    }
    let rendered = error.to_string();
    let paragraphs: Vec<String> = rendered
        .trim_start_matches("error: ")
        .split("\n\n")
        .filter(|part| !part.starts_with("Usage:") && !part.starts_with("For more information"))
        .map(|part| part.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    Error::usage(format!("{}; see {stage} --help", paragraphs.join("; ")))
}
