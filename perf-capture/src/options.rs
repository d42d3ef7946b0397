//! The command line, which has the spellings of `perf record`.

use std::ffi::OsString;
use std::fmt;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::str::FromStr;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser};
use hists_core::stage::command_line::CommandLine;
use hists_core::ui::Ui;
use hists_core::{Error, Result};

use crate::call_graph::CallGraph;
use crate::events;
use crate::kernel::rights;
use crate::lacking::Lacking;

/// perf's names for the monotonic clock.
const MONOTONIC: [&str; 4] = ["mono", "monotonic", "CLOCK_MONOTONIC", "1"];

const EXAMPLES: &str = "\
The exit status is the command's. While the recording goes to standard output, what the command prints goes to standard error.
For an option of perf record that is not listed here, `perf record -o -` can take this stage's place.

Examples:
  perf-capture -- ./app | perf-ingest | perf-collapse | perf-sort | perf-render
  perf-capture --wall -p 1234 -- sleep 10 | perf-ingest --shrink perf.data";

/// Samples a program through perf_event_open, and writes perf's pipe format
#[derive(Clone, Debug, Default, Parser)]
#[command(name = "perf-capture", version, after_help = EXAMPLES)]
pub struct Options {
    /// Record these running processes, with their threads and child processes
    #[arg(short, long, value_name = "PID,...", value_delimiter = ',', value_parser = id)]
    pub pid: Vec<i32>,

    /// Record these running threads
    #[arg(short, long, value_name = "TID,...", value_delimiter = ',', value_parser = id)]
    pub tid: Vec<i32>,

    /// With -p or -t, leave out child processes, and threads that start later
    #[arg(short = 'i', long)]
    pub no_inherit: bool,

    /// What to sample, such as instructions:u, page-faults or sched:sched_switch [default: cycles,
    /// or cpu-clock where there are no counters]
    #[arg(short, long, value_name = "EVENT,...")]
    pub event: Vec<String>,

    /// Samples for each second that a thread runs, or `max` [default: 999, or as many as the buffers
    /// allow; 99 with both --wall and -p]
    #[arg(short = 'F', long, value_name = "HERTZ", value_parser = rate)]
    pub freq: Option<NonZeroU32>,

    /// Take a sample after every so many events
    #[arg(short, long, value_name = "PERIOD", conflicts_with = "freq")]
    pub count: Option<NonZeroU64>,

    /// How to take stacks: `dwarf[,BYTES]`, `fp[,DEPTH]` or none [default: dwarf,65528]
    #[arg(long, value_name = "METHOD")]
    pub call_graph: Option<CallGraph>,

    /// Take stacks, which is the default
    #[arg(short = 'g')]
    pub stacks: bool,

    /// Leave the kernel's frames out of stacks
    #[arg(long)]
    pub user_callchains: bool,

    /// Sample only in user space
    #[arg(long)]
    pub all_user: bool,

    /// Sample only in the kernel
    #[arg(long, conflicts_with = "all_user")]
    pub all_kernel: bool,

    /// Record waits too, as well as your rights allow, for `report --wall`
    #[arg(long)]
    pub wall: bool,

    /// With --wall, how many short waits to keep one by one each second, or `all`. Any more are
    /// added up [default: 1000]
    #[arg(long, value_name = "WAITS", requires = "wall")]
    pub wait_budget: Option<WaitBudget>,

    /// Record each system call's entry and exit, for `report --spans`
    #[arg(long)]
    pub spans: bool,

    /// Record the time of every context switch, as `report --latency` needs
    #[arg(long, visible_alias = "latency")]
    pub switch_events: bool,

    /// The buffer of each processor, in pages or with K, M or G [default: as large as you may lock,
    /// up to 16M]
    #[arg(short, long, value_name = "SIZE", value_parser = buffer_bytes)]
    pub mmap_pages: Option<usize>,

    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Leave the command's environment alone [default: have Python, Node.js, Java and .NET name their
    /// functions]
    #[arg(long)]
    pub no_runtime_support: bool,

    /// Leave the files in which runtimes name their functions where they are [default: move them to
    /// ~/.debug]
    #[arg(short = 'N', long)]
    pub no_buildid_cache: bool,

    /// Give no warnings but for lost records
    #[arg(short, long)]
    pub quiet: bool,

    /// Options of perf record that ask for what this stage does anyway.
    #[arg(
        long = "timestamp",
        short = 'T',
        short_alias = 'P',
        aliases = ["sample-cpu", "sample-identifier", "period", "buildid-mmap"],
        aliases = ["no-bpf-event", "no-buffering"],
        hide = true
    )]
    pub implied: bool,

    /// The records' clock, which is always the monotonic one.
    #[arg(short = 'k', long, value_parser = MONOTONIC, ignore_case = true, hide = true)]
    pub clockid: Option<String>,

    /// The program to record. With -p or -t, it only says how long to record
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    pub command: Vec<OsString>,

    /// Where warnings go.
    #[arg(skip)]
    pub ui: Ui,
}

impl Options {
    /// Reads the words that follow `perf record`, if this stage can do all that they ask for.
    pub fn from_perf_words(words: &[OsString]) -> Result<Self, Lacking> {
        let command = Self::command().no_binary_name(true).args_override_self(true);
        let command = command.disable_help_flag(true).disable_version_flag(true);
        let matches = command.try_get_matches_from(words);
        let options = matches.and_then(|it| Self::from_arg_matches(&it)).map_err(|error| {
            let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
            let option = context(ContextKind::InvalidArg);
            let name = option.split(' ').next().unwrap_or_default();
            Lacking(match error.kind() {
                ErrorKind::ArgumentConflict => {
                    format!("{option} beside {}", context(ContextKind::PriorArg))
                }
                _ => format!("{name} {}", context(ContextKind::InvalidValue)).trim_end().into(),
            })
        })?;
        options.find_lack().map(|()| options)
    }

    /// The command line that gives these options.
    pub fn command_line(&self) -> CommandLine {
        let mut line = hists_core::command_line!(Options, self;
            pid, tid, no_inherit, event, freq,
            count = count.map(|period| period.to_string()),
            call_graph = call_graph.map(|method| method.to_string()),
            user_callchains, all_user, all_kernel, wall,
            wait_budget = wait_budget.map(|budget| budget.to_string()),
            spans, switch_events,
            mmap_pages = mmap_pages.map(|bytes| format!("{}K", bytes >> 10)),
            no_runtime_support, no_buildid_cache, output, quiet;
            stacks, implied, clockid, command, ui
        );
        if !self.command.is_empty() {
            line.end = [&["--".into()], &self.command[..]].concat();
        }
        line
    }

    /// Whether running processes or threads are recorded, and not the command.
    pub(crate) fn attaches(&self) -> bool {
        !self.pid.is_empty() || !self.tid.is_empty()
    }

    fn find_lack(&self) -> Result<(), Lacking> {
        // The command itself gets its events by inheriting them.
        if self.no_inherit && !self.attaches() {
            return Err(Lacking("--no-inherit for a command".into()));
        }
        events::parse_lists(&self.event).map(drop)
    }

    /// Fails if the options make no sense together.
    pub(crate) fn check(&self) -> Result<()> {
        self.find_lack()?;
        if self.command.is_empty() && !self.attaches() {
            return Err(Error::usage("name what to record: -- COMMAND, or -p PID"));
        }
        if self.spans && (self.count.is_some() || self.freq.is_some() && !self.wall) {
            return Err(Error::usage(
                "--spans needs every call, and -F or -c would leave some out; give the rate to one \
                 event instead, as in -e cpu-clock/freq=999/",
            ));
        }
        Ok(())
    }

    pub(crate) fn warn(&self, text: impl fmt::Display) {
        if !self.quiet {
            self.ui.warn(text);
        }
    }
}

/// How many short waits are kept one by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitBudget {
    /// This many in each second.
    PerSecond(NonZeroU32),
    /// Every one, with its stack and its waker, whatever that costs.
    All,
}

impl FromStr for WaitBudget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "all" => Ok(Self::All),
            _ => text.parse().map(Self::PerSecond).map_err(|_| "give a number from 1, or `all`"),
        }
    }
}

impl fmt::Display for WaitBudget {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PerSecond(waits) => write!(out, "{waits}"),
            Self::All => write!(out, "all"),
        }
    }
}

fn id(text: &str) -> Result<i32, &'static str> {
    text.trim().parse().ok().filter(|&id| id > 0).ok_or("an id is a number from 1")
}

fn rate(text: &str) -> Result<NonZeroU32, &'static str> {
    let hertz = if text == "max" { Some(rights::highest_rate()) } else { text.parse().ok() };
    hertz.and_then(NonZeroU32::new).ok_or("give a number from 1, or `max`")
}

/// The kernel takes only a power of two, so the size is rounded up, as perf does.
fn buffer_bytes(text: &str) -> Result<usize, &'static str> {
    let page = rustix::param::page_size();
    let units = [("B", 1), ("K", 1 << 10), ("M", 1 << 20), ("G", 1 << 30), ("", page)];
    let parse = |(unit, size): (&str, usize)| {
        text.strip_suffix(unit)?.parse::<usize>().ok()?.checked_mul(size)
    };
    let bytes = units.into_iter().find_map(parse).filter(|bytes| (1..=1 << 30).contains(bytes));
    let bytes = bytes.ok_or("give pages, or a size with K, M or G, up to 1G")?;
    Ok(bytes.next_power_of_two().max(page))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<String, String> {
        let words = Vec::from_iter(line.split(' ').map(OsString::from));
        let options = Options::from_perf_words(&words);
        options.map(|it| it.command_line().to_string()).map_err(|lacking| lacking.0)
    }

    #[test]
    fn perfs_spellings_are_read_and_printed() {
        for (line, printed) in [
            ("-gF 99 -N ./app -F 1", "--freq=99 --no-buildid-cache -- ./app -F 1"),
            ("-p 1,2 -c5 -ecs -e a:b", "--pid=1,2 --event=cs --event=a:b --count=5"),
            ("-m 3M --call-graph dwarf,9 ls", "--call-graph=dwarf,16 --mmap-pages=4096K -- ls"),
            ("--sample-cpu -k mono --no-bpf-event --wall -- ls", "--wall -- ls"),
        ] {
            assert_eq!(read(line), Ok(format!("perf-capture {printed}")));
        }
    }

    #[test]
    fn what_only_perf_can_do_is_named() {
        for (line, lacking) in [
            ("-a sleep 1", "-a"),
            ("-g --branch-any ls", "--branch-any"),
            ("-k boottime ls", "--clockid boottime"),
            ("--call-graph lbr ls", "--call-graph lbr"),
            ("-e cpu/event=1/ ls", "the event cpu/event=1/"),
            ("-e {cycles,cs} ls", "groups of events"),
        ] {
            assert_eq!(read(line), Err(lacking.into()));
        }
    }
}
