//! The command line.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Parser, ValueEnum};
use hists_core::stage::command_line::WithText;
use hists_core::stream::Form;
use hists_core::ui::Ui;
use hists_symbols::{SearchOptions, SharedKallsyms};

use crate::hardware::spe::{ALL_EVENTS, Itrace};

use crate::pair::TracepointPair;

const EXAMPLES: &str = "\
Examples:
  perf record -o - --call-graph dwarf ./app | perf-ingest --shrink perf.data
  perf record -o - -p 1234 | perf-ingest --interval 2s | perf-collapse --decay | perf-sort | perf-render
  perf-ingest perf.data | perf-collapse | perf-sort | perf-render";

/// The heading of the options that are only for writing an archive or a shrunk recording.
pub const ARCHIVE_HEADING: &str = "Archives and shrunk recordings";

const NEED_DETAILS: [&str; 5] =
    ["virtual_addresses", "wall", "critical_path", "spans", "time_order"];

/// The options that leave no single samples with their times.
const REPLACE_SAMPLES: [&str; 5] = ["omit", "wall", "spans", "critical_path", "elapsed"];

/// A summary of a recording's records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Listing {
    /// How many records there are of each type
    Stats,
    /// The tree of processes and threads
    Tasks,
    /// That tree, with the files that each process had mapped
    Mmaps,
    /// Each thread's count of each event, from `perf record -s`
    Threads,
}

/// A kind of record other than samples, as perf script's `--show-KIND-events` call it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum RecordKind {
    /// Forks, exits and changes of name
    Task,
    /// Mappings
    Mmap,
    /// Context switches
    Switch,
    /// Counts of lost records
    Lost,
    /// The ends of the recorder's rounds
    Round,
    /// Each thread's namespaces
    Namespace,
    /// New control groups
    Cgroup,
    /// BPF programs and their symbols
    Bpf,
    /// Changes to the kernel's code
    TextPoke,
}

/// A detail that samples can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Omission {
    /// Where in its function a sample or a frame was
    Addresses,
    /// Its object and function too, unless there are stacks
    Code,
    /// When and on which processor it was taken; neighbours that then agree are merged
    Times,
    /// Its process and thread id; the thread's name stays
    Threads,
}

/// Reads a perf recording and writes one row for each sample, with names resolved
#[derive(Clone, Debug, Default, Parser)]
#[command(name = "perf-ingest", version, after_help = EXAMPLES)]
pub struct Options {
    /// A perf.data file, a --threads folder, the text of `perf script`, another profiler's file, or -
    /// for standard input. Any may be compressed with gzip, zstd or xz
    /// [default: standard input if it is not a terminal, else perf.data]
    #[arg(value_name = "FILE")]
    pub file: Option<PathBuf>,

    /// The same as FILE, as perf spells it
    #[arg(short, long, value_name = "FILE", conflicts_with = "file")]
    pub input: Option<PathBuf>,

    /// Where to look for binaries and debug files.
    #[command(flatten)]
    pub search: SearchOptions,

    /// Take the kernel's names from this copy of /proc/kallsyms
    #[arg(long, value_name = "FILE")]
    pub kallsyms: Option<PathBuf>,

    /// Instead of a stream, write an archive of the recording with its binaries, debug files,
    /// kernel symbols and JIT maps, such as case.tar.zst
    #[arg(long, value_name = "FILE", conflicts_with_all = ["interval", "json"])]
    #[arg(help_heading = ARCHIVE_HEADING)]
    pub archive: Option<PathBuf>,

    /// Also pack the source files of the sampled functions and their callers
    #[arg(long, requires = "archive", help_heading = ARCHIVE_HEADING)]
    pub source: bool,

    /// Keep the programs' arguments in the archive
    #[arg(long, requires = "archive", help_heading = ARCHIVE_HEADING)]
    pub arguments: bool,

    /// Instead of a stream, write the recording with call chains in place of its copies of the
    /// stack, or - for standard output. From a pipe, the file is kept whole while it grows
    #[arg(long, value_name = "FILE", conflicts_with_all = ["interval", "json", "archive"])]
    #[arg(help_heading = ARCHIVE_HEADING)]
    pub shrink: Option<PathBuf>,

    /// Do not copy the binaries and JIT maps of a piped recording into the build-id cache
    #[arg(long, requires = "shrink", help_heading = ARCHIVE_HEADING)]
    pub no_buildid_cache: bool,

    /// Keep only the innermost N frames of each stack; 0 drops stacks, which is fastest
    #[arg(long, value_name = "N")]
    pub max_stack: Option<usize>,

    /// Leave out details of samples that no later stage will need, which is faster
    #[arg(long, value_name = "DETAILS", value_delimiter = ',', conflicts_with_all = NEED_DETAILS)]
    pub omit: Vec<Omission>,

    /// With `--omit addresses`, keep those of this function, and omit those without a name too
    #[arg(long, value_name = "FUNCTION", requires = "omit")]
    pub addresses_of: Option<String>,

    /// Give perf's stacks and names, even where they are wrong, to compare a report with perf's
    #[arg(long)]
    pub like_perf: bool,

    /// Leave C++ and Rust names mangled
    #[arg(long)]
    pub no_demangle: bool,

    /// Leave inlined functions out of DWARF stacks
    #[arg(long, overrides_with = "inline")]
    pub no_inline: bool,

    /// Show inlined functions in every recording, and add the key `func`
    #[arg(long, overrides_with = "no_inline")]
    pub inline: bool,

    /// Add the keys `srcline` and `srcfile`
    #[arg(long)]
    pub srcline: bool,

    /// Add the keys `type`, `typeoff` and `typecln`, for the data that each sample touched
    ///
    /// It also adds `typefield`, `typeop` and `typecause`, and the layouts for perf-annotate --data-type.
    #[arg(long, conflicts_with_all = ["wall", "critical_path", "spans"])]
    pub types: bool,

    /// Show source files by their whole path, not by the shortest that tells them apart
    #[arg(long)]
    pub full_source_path: bool,

    /// Give samples only these columns, such as mem or a tracepoint's field
    ///
    /// The default is `all`. That leaves out addr, socket, dso_size, daddr, access, op, cache,
    /// memory, dtlb and simd, and of a
    /// tracepoint the common_ fields, `FIELD/raw` and `FIELD[N]`. Those are made only if named.
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub columns: Option<Vec<String>>,

    /// Make only these events of an Arm SPE trace, such as M or i100i
    ///
    /// f, m and t are the accesses and misses of the first-level cache, the last-level cache and the
    /// TLB. b is branch, a is remote-access, M is memory and i is instructions. i100i also keeps only
    /// one operation in 100. The default is all events of all operations.
    #[arg(long, value_name = "EVENTS", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = ALL_EVENTS, overrides_with = "no_itrace")]
    pub itrace: Option<WithText<Itrace>>,

    /// Skip an Arm SPE trace
    #[arg(long, overrides_with = "itrace")]
    pub no_itrace: bool,

    /// Show the fields of tracepoints as their bare values, without the names of flags and states
    #[arg(long)]
    pub raw_trace: bool,

    /// Count each thread's whole time, running or waiting, with the keys `state` and `waker`
    ///
    /// It needs context switches: record with `perf-hists record --wall`.
    #[arg(long, conflicts_with = "spans")]
    pub wall: bool,

    /// With --wall, time each wait too, for its mean, percentiles and maximum
    #[arg(long, requires = "wall")]
    pub durations: bool,

    /// Count only the running and waiting that set the elapsed time, from thread to thread
    ///
    /// It has the keys of --wall, and needs the same recording. With --wall, each gives a series.
    #[arg(long, conflicts_with_all = ["spans", "interval"])]
    pub critical_path: bool,

    /// Count the time in each system call, probed function or wait for a kernel lock, with the key `span`
    #[arg(long)]
    pub spans: bool,

    /// With --spans, count the time from one tracepoint to another instead; it may be repeated
    ///
    /// The two pair up within a thread or, with a FIELD, wherever that has the same value in both.
    #[arg(long, value_name = "BEGIN,END[,FIELD]", requires = "spans")]
    pub pair: Vec<WithText<TracepointPair>>,

    /// Add the event `elapsed`: the time from start to end, by whether it ran or where it waited
    ///
    /// It needs context switches: record with `perf record --switch-events`.
    #[arg(long, conflicts_with_all = ["interval", "omit", "time_order"])]
    pub elapsed: bool,

    /// Leave out the samples before each sample of this event
    #[arg(long, value_name = "EVENT", conflicts_with_all = REPLACE_SAMPLES)]
    pub switch_on: Option<String>,

    /// Leave out the samples from each sample of this event until the next of --switch-on
    #[arg(long, value_name = "EVENT", conflicts_with_all = REPLACE_SAMPLES)]
    pub switch_off: Option<String>,

    /// Keep the samples that switch on and off
    #[arg(long)]
    pub show_on_off_events: bool,

    /// Give a sample without a stack the latest stack that another event has of its thread
    #[arg(long, conflicts_with_all = REPLACE_SAMPLES)]
    pub show_ref_call_graph: bool,

    /// Add a row for each of these records, with its text in the key `record`
    #[arg(long, value_name = "KINDS", value_delimiter = ',', conflicts_with_all = REPLACE_SAMPLES)]
    pub records: Vec<RecordKind>,

    /// Instead of a stream, print a summary of the records
    #[arg(long, value_name = "WHAT", conflicts_with_all = ["archive", "shrink", "json", "interval"])]
    pub listing: Option<Listing>,

    /// Write the rows in time order, as for perf script's text
    #[arg(long)]
    pub time_order: bool,

    /// Keep each frame's address in its process, as perf script prints it; processes then share less
    #[arg(long)]
    pub virtual_addresses: bool,

    /// Run live: pass on what has come down the pipe this often, such as 2s or 500ms
    #[arg(long, value_name = "TIME", value_parser = interval)]
    pub interval: Option<Duration>,

    /// Exit with status 3 if the profile is not to be trusted; it is still written
    #[arg(long)]
    pub strict: bool,

    /// What the key `run` calls this recording [default: the recorded host's name]
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,

    /// The size of a batch, so that a test can reach with a small recording what large ones do
    #[arg(long, hide = true)]
    pub batch_bytes: Option<std::num::NonZeroU32>,

    /// Write JSON Lines instead of the binary stream
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "names")]
    pub json: Option<Form>,

    /// For a caller that reads several recordings, as the kernel is slow to print its symbols.
    #[arg(skip)]
    pub live_kallsyms: Option<SharedKallsyms>,

    /// Where warnings and progress go.
    #[arg(skip)]
    pub ui: Ui,
}

impl Options {
    /// Whether a sample's row depends on the samples before it.
    pub(crate) fn follows_sequence(&self) -> bool {
        self.switch_on.is_some() || self.switch_off.is_some() || self.show_ref_call_graph
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.file.as_deref().or(self.input.as_deref())
    }
}

fn interval(text: &str) -> Result<Duration, String> {
    match Duration::from_nanos(hists_core::text::nanoseconds(text)?) {
        interval if interval < Duration::from_millis(10) => Err("the shortest is 10ms".into()),
        interval => Ok(interval),
    }
}
