//! `perf-hists record`: `perf record`, with settings that give whole stacks and lose no samples.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use hists_core::stage::{self, Stored, shell};
use hists_core::{Error, Result};
use hists_symbols::{Finder, SearchOptions};

use crate::inputs::DEFAULT_PATH;
use crate::recorder::settings::{self, Sampling};
use crate::recorder::words::{self, OWN_FLAGS, perfs_options};
use crate::recorder::{self, Ends, OutputFile, Perf, rights, waits};

/// The most of a stack that the kernel copies. At this rate that is 20 MB for each second of a busy
/// processor, which is less than perf's own settings for DWARF write.
const SAMPLING: Sampling = Sampling { stack_bytes: 65528, most_hertz: 299 };

const ABOUT: &str = "Record a program with perf, with whole stacks even without frame pointers";
const EXAMPLES: &str = "\
Any option of perf record may come before the command, and overrides ours. The exit status is the command's.

Examples:
  perf-hists record -- ./app --its-option
  perf-hists record -o app.data -F 999 -p 1234 -- sleep 10";

pub fn command() -> Command {
    let words = Arg::new("words")
        .value_name("[PERF OPTIONS] [-p PID] [-- COMMAND]")
        .num_args(1..)
        .allow_hyphen_values(true)
        .trailing_var_arg(true)
        .value_parser(value_parser!(OsString))
        .help("What to record: a command, or a running process until Ctrl-C");
    let flag = |name, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    Command::new("record")
        .about(ABOUT)
        .after_help(EXAMPLES)
        .arg(flag("wall", "Record waits too, as well as your rights allow, for `report --wall`"))
        .arg(flag("spans", "Record each system call's entry and exit, for `report --spans`"))
        .args([flag("pipeline", "Print the perf command, and do nothing else"), words])
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let mut given: Vec<OsString> =
        matches.get_many("words").into_iter().flatten().cloned().collect();
    let [is_only_printed, wall, spans] = OWN_FLAGS.map(|name| {
        let own = perfs_options(&given).iter().position(|word| *word == *format!("--{name}"));
        own.map(|at| given.remove(at)).is_some() || matches.get_flag(name)
    });
    if given.is_empty() {
        return Err(Error::usage("name what to record: perf-hists record -- COMMAND, or -p PID"));
    }
    if perfs_options(&given).is_empty() && given[0] != "--" {
        given.insert(0, "--".into());
    }
    let line = recorder::command_line(&completed(given, wall, spans)?);
    if is_only_printed {
        return Ok(writeln!(io::stdout(), "{}", shell::command(&line))?);
    }
    record(&line)
}

/// Our options, and then the words that the user has `given`.
fn completed(mut given: Vec<OsString>, wall: bool, spans: bool) -> Result<Vec<OsString>> {
    let mut traced = if wall { waits::for_wall(&mut given, SAMPLING.most_hertz) } else { vec![] };
    traced.extend(spans.then(|| waits::for_spans(&given)).transpose()?);
    let stack_bytes = if traced.is_empty() { SAMPLING.stack_bytes } else { waits::STACK_BYTES };
    // Left to itself, perf writes to standard output whenever that is a pipe.
    let has_output = words::value(&given, 'o', "output").is_some();
    let output = (!has_output).then(|| format!("--output={DEFAULT_PATH}").into());
    let mut options = [traced, given].concat();
    let settings = settings::choose(&mut options, Sampling { stack_bytes, ..SAMPLING });
    Ok(settings.into_iter().chain(output).chain(options).collect())
}

fn record(line: &[OsString]) -> Result<()> {
    let path = words::value(&line[2..], 'o', "output");
    if let Some(path) = path.filter(|&path| path != "-") {
        stage::refuse_to_replace_stored(path.as_ref(), Some(Stored::Recording))?;
    }
    let file = path.and_then(|path| OutputFile::before_recording(path.as_ref()));
    stage::warn(shell::command(line));
    let status = Perf::spawn(&mut recorder::command(line), Ends::Command)?.wait()?;
    let is_recorded = file.as_ref().map(OutputFile::is_recorded);
    if let Some(file) = file.filter(|_| !status.success() && is_recorded == Some(false)) {
        file.restore();
    }
    if is_recorded == Some(true) {
        // The recording is whole without the cached vdso, so a cache that is read-only is no error.
        Finder::new(SearchOptions::default()).cache_running_vdso().ok();
    }
    recorder::fail_if_terminated()?;
    match is_recorded {
        // Ctrl-C is how a recording is ended, and perf dies of it once the file is whole.
        _ if status.success() || stage::interrupted() => Ok(()),
        Some(true) => Err(failure_of_command(status)),
        Some(false) => Err(recorder::failure(line, status)),
        None => Err(rights::refusal(&line[2..]).unwrap_or_else(|| failure_of_command(status))),
    }
}

/// perf ends as the command did, with its status or by its signal.
fn failure_of_command(status: ExitStatus) -> Error {
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
    Error::with_status(code as u8, format!("the command ended with {status}"))
}
