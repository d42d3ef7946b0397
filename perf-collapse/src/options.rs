//! The command line.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::Parser;
use hists_core::durations::Statistic;
use hists_core::engine::StackFilters;
use hists_core::names::NamePattern;
use hists_core::stage::command_line::WithText;
use hists_core::stream::Form;
use hists_core::text::nanoseconds;
use hists_core::ui::Ui;

use crate::arguments::condition::Condition;
use crate::arguments::time_ranges::TimeRanges;
use crate::map::Map;
use crate::rewrite::Rewrite;

const EXAMPLES: &str = "\
Examples:
  perf-collapse --diff old.hists new.hists | perf-sort -c change | perf-render
  perf-ingest perf.data | perf-collapse -s comm,dso --comms app | perf-sort | perf-render";

/// Filters rows and merges them into entries by sort keys
///
/// It takes streams from perf-ingest or from itself, binary or JSON Lines, and merges them all.
/// Its output keeps the merged rows, so a saved one can be asked any other question.
#[derive(Clone, Parser)]
#[command(name = "perf-collapse", version, after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("view").conflicts_with_all(["branch_stack", "mem_mode", "weight"]))]
pub struct Options {
    /// Streams to merge [default: standard input]
    #[arg(value_name = "STREAM")]
    pub streams: Vec<PathBuf>,

    /// The keys by which samples are added up; `+KEYS` adds to the default [default: comm,dso,symbol, or
    /// trace if every event is a tracepoint]
    ///
    /// comm, pid, tid, tgid, run, dso, symbol, symoff, cpu, time, parent, caller, event, symbol_size,
    /// dso_size, comm_nodigit, parallelism, latency, any key column of the stream (srcline, srcfile, func, mem, cgroup, or a script's),
    /// for tracepoints trace, trace_fields, FIELD and EVENT.FIELD, and for branches dso_from, dso_to,
    /// symbol_from, symbol_to, addr_from, addr_to, srcline_from, srcline_to, mispredict, cycles,
    /// abort, in_tx. Names may be abbreviated.
    #[arg(short, long, value_name = "KEYS")]
    pub sort: Option<String>,

    /// Charge callers for their callees [default with call stacks, except in a diff]
    #[arg(long, overrides_with = "no_children")]
    pub children: bool,

    /// Charge only the sampled function
    #[arg(long)]
    pub no_children: bool,

    /// Show all events side by side, even if they were not recorded as a group
    #[arg(long, overrides_with = "no_group")]
    pub group: bool,

    /// Give each event a table of its own
    #[arg(long)]
    pub no_group: bool,

    /// Count branches, not samples [default with branch stacks]
    #[arg(short, long, overrides_with = "no_branch_stack")]
    pub branch_stack: bool,

    /// Count samples even though there are branch stacks
    #[arg(long)]
    pub no_branch_stack: bool,

    /// Weigh each sample by its latency, and sort by how memory was accessed
    #[arg(long, conflicts_with = "branch_stack")]
    pub mem_mode: bool,

    /// Rank by share of elapsed time: divide each sample's cost by the threads that ran at once
    ///
    /// It needs context switches: record with --latency. `--keep latency` adds the column, but
    /// leaves the order to the overhead.
    #[arg(long, conflicts_with = "no_merge")]
    pub latency: bool,

    /// Put the branches that led to each sample in its stack, with loops shortened to one turn
    #[arg(long, group = "view")]
    pub branch_history: bool,

    /// Rank the blocks of straight code in branch stacks by their cycles
    #[arg(long, group = "view")]
    pub total_cycles: bool,

    /// Rank the offsets of cache lines by loads that found the line modified in another core (HITM)
    #[arg(long, group = "view", conflicts_with = "diff")]
    pub c2c: bool,

    /// With --c2c, keep the lines that have no such load
    #[arg(long, requires = "c2c")]
    pub show_all: bool,

    /// Keep the default keys comm,dso,symbol even if every event is a tracepoint
    #[arg(long)]
    pub no_trace: bool,

    /// Weigh each sample by this number, which is a tracepoint's field or any numeric column
    #[arg(long, value_name = "COLUMN", conflicts_with_all = ["branch_stack", "mem_mode"])]
    pub weight: Option<String>,

    /// Keep these in the rows without making them keys, for a later stage: time, cpu, or a field
    ///
    /// Time is kept in slices of 1 ms, which grow so that a run has at most 20,000.
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub keep: Vec<String>,

    /// Percentiles of each entry's durations to add to p50 and p99, as in 90,99.9
    #[arg(long, value_name = "PERCENTS", value_delimiter = ',', value_parser = Statistic::percentile)]
    pub percentiles: Vec<Statistic>,

    /// The size of a slice for the key `time`
    #[arg(long, value_name = "TIME", default_value = "100ms", value_parser = quantum)]
    pub time_quantum: u64,

    /// Add the key `parent`, which is the function in each stack that matches
    #[arg(short, long, value_name = "REGEX")]
    pub parent: Option<NamePattern>,

    /// Change a key's text before merging, as in 'comm/-[0-9]+$//'; may be repeated
    ///
    /// Any punctuation may stand for the slashes, and $1 is the first group:
    /// 'symbol|^<?(\w+)::.*|$1|' rolls functions up by crate or namespace.
    #[arg(long, value_name = "KEY/REGEX/TEXT/")]
    pub rewrite: Vec<WithText<Rewrite>>,

    /// Make a key with a Unix filter, as in 'team=symbol:sed s/_.*//'; may be repeated
    ///
    /// The command gets each distinct value once, on a line, and prints a line for each. Several keys
    /// are separated by commas here, and by tabs there. If NEW is one of the keys, the answers
    /// rename it.
    #[arg(long, value_name = "NEW=KEYS:COMMAND")]
    pub map: Vec<WithText<Map>>,

    /// Compare the streams: each is a side, the first is the baseline, and their runs are repetitions
    #[arg(long)]
    pub diff: bool,

    /// What a diff calls a side, in place of its path; give one for each
    #[arg(long, value_name = "NAME", requires = "diff")]
    pub side_name: Vec<PathBuf>,

    /// Show each tick of a live stream by itself, as perf top -z does
    #[arg(long, conflicts_with_all = ["diff", "decay"])]
    pub zero: bool,

    /// At each tick of a live stream, keep 7/8 of the older cost, as perf top does
    #[arg(long, conflicts_with = "diff")]
    pub decay: bool,

    /// Only filter: pass each row on as it is, for perf-render's formats of single samples
    #[arg(long, conflicts_with_all = NEED_MERGING)]
    pub no_merge: bool,

    /// Exit with status 3 if a saved stream is not to be trusted; the result is still written
    #[arg(long)]
    pub strict: bool,

    /// Write JSON Lines
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "names")]
    pub json: Option<Form>,

    /// Only these commands. Lists take commas, `\,` for a comma in a name, and file://PATH
    #[arg(short, long, value_name = "NAMES", help_heading = HIDING)]
    pub comms: Vec<String>,

    /// Only these objects
    #[arg(short, long, value_name = "NAMES", help_heading = HIDING)]
    pub dsos: Vec<String>,

    /// Only these functions
    #[arg(short = 'S', long, value_name = "NAMES", help_heading = HIDING)]
    pub symbols: Vec<String>,

    /// Only these processes
    #[arg(long, value_name = "IDS", value_delimiter = ',', help_heading = HIDING)]
    pub pid: Vec<i32>,

    /// Only these threads
    #[arg(long, value_name = "IDS", value_delimiter = ',', help_heading = HIDING)]
    pub tid: Vec<i32>,

    /// Only rows that meet a condition, such as team=web,db or 'bytes>4096'
    ///
    /// KEY=NAMES works for any key, and leaves the totals alone. A comparison with <, <=, > or >=,
    /// or with = for a measure, discards the other rows and so shrinks the totals.
    #[arg(long = "where", value_name = "CONDITION", help_heading = HIDING)]
    pub conditions: Vec<WithText<Condition>>,

    /// Only samples taken while this many threads ran, as in 1 or 1,64-128
    #[arg(long, value_name = "LEVELS", value_delimiter = ',', conflicts_with = "no_merge")]
    #[arg(value_parser = levels, help_heading = HIDING)]
    pub parallelism: Vec<RangeInclusive<i32>>,

    /// Only stacks in which --parent matches a function
    #[arg(short = 'x', long, help_heading = HIDING)]
    pub exclude_other: bool,

    /// Only stacks with a function or object that matches; if repeated, for each pattern
    #[arg(long, value_name = "REGEX", help_heading = HIDING)]
    pub focus: Vec<NamePattern>,

    /// No stacks with a function or object that matches; may be repeated
    #[arg(long, value_name = "REGEX", help_heading = HIDING)]
    pub ignore: Vec<NamePattern>,

    /// Take the frames that match out of stacks; their Self goes to the line that called them
    ///
    /// It may be repeated.
    #[arg(long, value_name = "REGEX", help_heading = HIDING)]
    pub hide: Vec<NamePattern>,

    /// Keep just the frames that match; Self goes to the innermost of them
    #[arg(long, value_name = "REGEX", help_heading = HIDING)]
    pub only: Option<NamePattern>,

    /// Charge the time of libraries and the kernel to the function and line of your code that asked
    ///
    /// Their frames leave the stacks, as do the standard library's inlined templates. A sample with
    /// none of your code in its stack stays in the function where it was taken.
    #[arg(long, help_heading = HIDING)]
    pub own_code: bool,

    /// Only stacks with a frame that matches, from the outermost such frame inwards
    #[arg(long, value_name = "REGEX", help_heading = HIDING)]
    pub root_at: Option<NamePattern>,

    /// Fold direct and indirect recursion, after the other filters: a;b;a;c becomes a;c
    #[arg(long, help_heading = HIDING)]
    pub fold_recursion: bool,

    /// End stacks at the outermost function that matches, which gets the Self of its callees
    #[arg(long, value_name = "REGEX", help_heading = HIDING)]
    pub ignore_callees: Option<NamePattern>,

    /// Only these processors, as in 0,2-3
    #[arg(short = 'C', long, value_name = "CPUS", value_delimiter = ',')]
    #[arg(value_parser = cpu_range, help_heading = DISCARDING)]
    pub cpu: Vec<RangeInclusive<i32>>,

    /// Only these times: START,STOP in seconds, +1,+2.5 from the start, or parts, as in 10%-60% or 10%/2
    ///
    /// If it is repeated, a time must be in a range of each.
    #[arg(long, value_name = "RANGES", help_heading = DISCARDING)]
    pub time: Vec<WithText<TimeRanges>>,

    /// Only samples, frames and branches that have a function
    #[arg(short = 'U', long, help_heading = DISCARDING)]
    pub hide_unresolved: bool,

    /// Where warnings and progress go.
    #[arg(skip)]
    pub ui: Ui,
}

impl Options {
    pub(crate) fn stack_filters(&self) -> StackFilters {
        StackFilters {
            focus: self.focus.clone(),
            ignore: self.ignore.clone(),
            hide: self.hide.clone(),
            ignore_callees: self.ignore_callees.clone(),
            only: self.only.clone(),
            own_code: self.own_code,
            root_at: self.root_at.clone(),
            fold_recursion: self.fold_recursion,
        }
    }
}

const NEED_MERGING: [&str; 23] = [
    "sort",
    "diff",
    "decay",
    "zero",
    "keep",
    "weight",
    "rewrite",
    "map",
    "hide",
    "only",
    "own_code",
    "root_at",
    "fold_recursion",
    "hide_unresolved",
    "ignore_callees",
    "parent",
    "exclude_other",
    "mem_mode",
    "branch_stack",
    "branch_history",
    "total_cycles",
    "c2c",
    "percentiles",
];
const HIDING: &str = "Filters that leave the totals alone (see perf-sort --percentage)";
const DISCARDING: &str = "Filters that shrink the totals";

fn quantum(text: &str) -> Result<u64, String> {
    nanoseconds(text)
        .and_then(|time| if time == 0 { Err("it must be above zero".into()) } else { Ok(time) })
}

fn levels(text: &str) -> Result<RangeInclusive<i32>, &'static str> {
    let range = cpu_range(text).ok().filter(|range| *range.start() > 0);
    range.ok_or("write it like 1,64-128; the least is 1")
}

fn cpu_range(text: &str) -> Result<RangeInclusive<i32>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range =
        first.trim().parse().ok().zip(last.trim().parse().ok()).map(|(first, last)| first..=last);
    range.filter(|range| !range.is_empty()).ok_or_else(|| "write it like 0,2-3".into())
}
