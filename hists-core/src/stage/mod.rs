//! What every stage's `main` does: options, signals, messages and the exit status.

mod output;
mod owners;
mod threads;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use clap::builder::PossibleValue;
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command, Parser, ValueEnum};
use clap_complete::Shell;
use signal_hook::consts::SIGINT;

use crate::text::printable;
use crate::{Error, Result};

#[doc(hidden)]
pub use {output::Output, threads::IdleThread};

static NAME: OnceLock<String> = OnceLock::new();
static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Parses the command line, does the `work`, and reports its failure in one line.
///
/// Ctrl-C reaches every stage of a pipeline at once. The first one therefore only sets
/// [`interrupted`], so that the stages finish on what they have. The second one kills.
pub fn run<Options: Parser>(work: impl FnOnce(Options) -> Result<()>) -> ExitCode {
    let command = Options::command();
    NAME.get_or_init(|| command.get_name().to_owned());
    let outcome = parse(command).and_then(|options| {
        let Some(options) = options else { return Ok(()) };
        signal_hook::flag::register_conditional_default(SIGINT, Arc::clone(&INTERRUPTED))?;
        signal_hook::flag::register(SIGINT, Arc::clone(&INTERRUPTED))?;
        threads::start_pool();
        work(options)
    });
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
    let name = NAME.get().map_or("perf-hists", String::as_str);
    // One write, or the lines of several stages would mix. If it fails, nobody is listening.
    let line = format!("{name}: {}\n", printable(&text.to_string()));
    io::stderr().write_all(line.as_bytes()).ok();
}

/// The options, or nothing if the command line only asked for a text that is now printed.
fn parse<Options: Parser>(command: Command) -> Result<Option<Options>> {
    let texts = ["man", "bash", "zsh", "fish"].map(PossibleValue::new);
    let for_siblings = PossibleValue::new("options").hide(true);
    let generate = Arg::new("generate")
        .long("generate")
        .value_name("WHAT")
        .value_parser(Vec::from_iter(texts.into_iter().chain([for_siblings])))
        .display_order(998)
        .help("Print the man page, or completions for a shell");
    let command = command.arg(generate).args_override_self(true);
    let matches = match command.clone().try_get_matches() {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => return Err(one_line(&error, command.get_name())),
        Err(help) => return Ok(help.print().map(|()| None)?),
    };
    match matches.get_one::<String>("generate") {
        Some(what) => Ok(io::stdout().write_all(&generated(what, command)?).map(|()| None)?),
        None => Options::from_arg_matches(&matches)
            .map(Some)
            .map_err(|error| one_line(&error, command.get_name())),
    }
}

fn generated(what: &str, mut command: Command) -> io::Result<Vec<u8>> {
    let (name, mut text) = (command.get_name().to_owned(), Vec::new());
    match Shell::from_str(what, false) {
        Ok(shell) => clap_complete::generate(shell, &mut command, name, &mut text),
        Err(_) if what == "options" => text = owners::listing(&command).into_bytes(),
        // perf has a perf-annotate(1) of its own, which ours must not replace.
        Err(_) => clap_mangen::Man::new(command)
            .title(name.replacen("perf-", "perf-hists-", 1))
            .manual("perf-hists")
            .render(&mut text)?,
    }
    Ok(text)
}

fn one_line(error: &clap::Error, stage: &str) -> Error {
    if error.kind() == ErrorKind::UnknownArgument
        && let Some(option) = error.get(ContextKind::InvalidArg).map(ToString::to_string)
        && let Some(owner) = owners::owner(&option, stage)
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
