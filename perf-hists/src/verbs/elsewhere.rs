//! perf's commands that are no verbs here. Someone who types one is told what does that job.

use clap::{Arg, ArgMatches, Command, value_parser};
use hists_core::Error;

const ADVICE: [(&str, &str); 11] = [
    (
        "stat",
        "`perf stat` counts events. `perf-hists report` heads each table with its event's total, \
         and `perf-hists diff --record 5 OLD NEW` tells whether one command is faster than another",
    ),
    (
        "sched",
        "`perf-hists record --wall -- COMMAND` and then `perf-hists report --wall -s comm,state,waker` \
         show how long each thread ran and waited, and what woke it",
    ),
    (
        "lock",
        "`perf-hists record --wall -- COMMAND` and then `perf-hists report --wall` show where threads \
         wait for locks. For the kernel's own, record lock:contention_begin and lock:contention_end, \
         and run `perf-hists report --spans`",
    ),
    (
        "trace",
        "`perf-hists record --spans -- COMMAND` and then `perf-hists report --spans` sum up the \
         system calls, and `perf-hists script` lists each",
    ),
    ("list", "`perf list` lists the events, and `perf-hists record -e` takes any of them"),
    ("probe", "`perf probe` adds probes, and `perf-hists record -e` records them"),
    ("flamegraph", "`perf-hists report -o flame.svg` draws a flame graph"),
    (
        "timechart",
        "`perf-hists script --format firefox -o FILE` writes a timeline for profiler.firefox.com",
    ),
    ("data", "`perf-hists script -o samples.parquet` exports the samples"),
    ("evlist", "`perf-hists report --header-only` lists a recording's events"),
    (
        "inject",
        "jitdump files are read directly, and `perf-hists shrink` makes a recording smaller",
    ),
];

/// Commands that take any words, and that the help does not list.
pub fn commands() -> impl Iterator<Item = Command> {
    ADVICE.into_iter().map(|(name, _)| {
        let words = Arg::new("words").num_args(0..).allow_hyphen_values(true);
        let words = words.trailing_var_arg(true).value_parser(value_parser!(std::ffi::OsString));
        Command::new(name).hide(true).disable_help_flag(true).arg(words)
    })
}

/// The advice, if one of those commands was typed.
pub fn advice(matches: &ArgMatches) -> Option<Error> {
    let (name, advice) = ADVICE.iter().find(|(name, _)| matches.subcommand_name() == Some(name))?;
    Some(Error::usage(format!("there is no verb `{name}`; {advice}")))
}
