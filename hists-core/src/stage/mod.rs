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
mod usage;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use clap::{ArgMatches, Command, Parser};
use signal_hook::consts::SIGINT;

use self::name::{NAME, name};
use crate::Result;
use crate::text::printable;
use crate::ui::{Frontend, Ui};

pub use output::Output;
pub use siblings::{declare_stages_built_in, sibling};
pub use stored::{Stored, is_recording_folder, refuse_to_replace_input, refuse_to_replace_stored};
pub use threads::{IdleThread, beside, new_thread};
pub use usage::usage_error;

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
    let line = format!("{}: {}\n", name(), printable(&without_error_numbers(text.to_string())));
    progress::suspend(|| _ = io::stderr().write_all(line.as_bytes()));
}

/// The standard library adds a number to the system's words: `Permission denied (os error 13)`.
fn without_error_numbers(mut text: String) -> String {
    while let Some(start) = text.find(" (os error ")
        && let Some(length) = text[start..].find(')')
    {
        text.replace_range(start..=start + length, "");
    }
    text
}

/// The [`Ui`] of this process: its standard error, its progress line and its Ctrl-C.
pub fn ui() -> Ui {
    // All stages in a process share it, so that a warning which two of them give appears once.
    static UI: LazyLock<Ui> = LazyLock::new(|| Ui::new(Process));
    UI.clone()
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
    let parsed = command.try_get_matches_from_mut(std::env::args_os());
    let words = Vec::from_iter(std::env::args_os().skip(1));
    usage::check_dashes(&command, &words)?;
    let matches = match parsed {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => {
            return Err(usage::explain(&error, &mut command, &words));
        }
        Err(help) => return Ok(help.print().map(|()| None)?),
    };
    let Some(what) = matches.get_one::<String>("generate") else { return Ok(Some(matches)) };
    Ok(io::stdout().write_all(&manual::generate(what, command)?).map(|()| None)?)
}
