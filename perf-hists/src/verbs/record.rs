//! `perf-hists record` is `perf-capture | perf-ingest --shrink`, or else the same with perf.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use hists_core::{Error, Result, stage};

use crate::inputs::DEFAULT_PATH;
use crate::recorder::{Recorder, Stacks, needs_own_files, words};

const ABOUT: &str =
    "Record a program into a small perf.data, with whole stacks even without frame pointers";
const EXAMPLES: &str = "\
Any option of perf record may come before the command. The usual ones are -p PID, -o FILE, -F HERTZ, -e EVENT and --call-graph; `perf-capture --help` lists all that need no perf. The exit status is the command's.

Examples:
  perf-hists record -- ./app --its-option
  perf-hists record -o app.data -F 99 -p 1234 -- sleep 10";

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
        .arg(flag(
            "critical-path",
            "The same as --wall --switch-events, which keeps every wait's waker",
        ))
        .arg(flag("spans", "Record each system call's entry and exit, for `report --spans`"))
        .arg(flag(
            "no-runtime-support",
            "Leave the command's environment alone [default: have Python, Node.js, Java and .NET \
             name their functions]",
        ))
        .args([flag("pipeline", "Print the commands that record, and do nothing else"), words])
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let mut given: Vec<OsString> =
        matches.get_many("words").into_iter().flatten().cloned().collect();
    let is_only_printed = words::take_flag(&mut given, "--pipeline") | matches.get_flag("pipeline");
    if given.is_empty() {
        return Err(Error::usage("name what to record: perf-hists record -- COMMAND, or -p PID"));
    }
    for flag in
        ["spans", "wall", "no-runtime-support"].into_iter().filter(|flag| matches.get_flag(flag))
    {
        given.insert(0, format!("--{flag}").into());
    }
    if words::take_flag(&mut given, "--critical-path") | matches.get_flag("critical-path") {
        for flag in ["--switch-events", "--wall"] {
            words::take_flag(&mut given, flag);
            given.insert(0, flag.into());
        }
    }
    let path = words::value(&given, 'o', "output").map_or(Path::new(DEFAULT_PATH), Path::new);
    let ingest = perf_ingest::Options {
        shrink: Some(path.into()),
        no_buildid_cache: words::has_flag(&given, 'N', "no-buildid-cache")
            || words::has_flag(&given, 'B', "no-buildid"),
        ui: stage::ui(),
        ..perf_ingest::Options::default()
    };
    let is_quiet = words::has_flag(&given, 'q', "quiet");
    let show = |shrunk| _ = (!is_quiet).then(|| stage::warn(shrunk));
    let print = |line: String| Ok(writeln!(io::stdout(), "{line}")?);
    match Recorder::choose(given.clone(), Stacks::Whole)? {
        Recorder::Perf(perf) if needs_own_files(&given) => match is_only_printed {
            true => print(perf.in_shell(perf.to_own_files(path))),
            false => perf.record_own_files(path, &ingest, show),
        },
        recorder if is_only_printed => {
            print(format!("{} | {}", recorder.to_pipe(), ingest.command_line()))
        }
        recorder => recorder.record(path, &ingest, show),
    }
}
