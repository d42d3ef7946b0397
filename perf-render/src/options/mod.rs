//! The command line.

pub mod call_graph;
mod configured;
mod presets;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{ColorChoice, Parser};
use hists_core::perfconfig::PerfConfig;
use hists_core::report::Field;
use hists_core::stage::command_line::{CommandLine, WithText};
use hists_core::ui::Ui;

use self::call_graph::{CallGraphOption, NOT_GIVEN};
use crate::format::Format;

const EXAMPLES: &str = "\
Examples:
  perf-render sorted.hists -o report.html
  perf-ingest perf.data | perf-collapse --no-children | perf-sort | perf-render --stdio -n -g folded";

/// Shows a sorted profile as a table, a browser or an export
///
/// On a terminal it opens a browser. Otherwise it prints the tables of `perf report --stdio`.
#[derive(Clone, Parser)]
#[command(name = "perf-render", version, after_help = EXAMPLES)]
pub struct Options {
    /// A stream from perf-sort [default: standard input]
    #[arg(value_name = "STREAM")]
    pub stream: Option<PathBuf>,

    /// Print text, even on a terminal
    #[arg(long, overrides_with = "tui")]
    pub stdio: bool,

    /// When to colour text
    #[arg(long, value_name = "WHEN", num_args = 0..=1, default_value = "auto")]
    #[arg(default_missing_value = "always")]
    pub stdio_color: ColorChoice,

    /// An option for perf-annotate when the browser runs it, as in --annotate-with=--symfs=DIR
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    pub annotate_with: Vec<OsString>,

    /// Open the browser [default on a terminal]
    #[arg(long, conflicts_with_all = ["format", "output", "header_only", "max_regression"])]
    pub tui: bool,

    /// What to write [default: by the ending of --output, or else table]
    #[arg(long, value_enum)]
    pub format: Option<Format>,

    /// Write to this file. It is replaced only if all goes well, and never if it holds a recording
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Add a column with the number of samples
    #[arg(short = 'n', long)]
    pub show_nr_samples: bool,

    /// Add a column with the sum of the periods
    #[arg(long)]
    pub show_total_period: bool,

    /// Add the columns sys and usr, which split Self into the kernel and user space
    #[arg(long)]
    pub show_cpu_utilization: bool,

    /// The columns to show; `+FIELDS` adds to the default
    ///
    /// overhead, overhead_children, latency, latency_children, op, cache, memory, dtlb,
    /// overhead_sys, overhead_us, sample, period, ipc, any measure, and
    /// the entries' keys. As in perf, the keys named here replace the default keys, and other keys
    /// that were chosen with --sort come after them. For perf script's text, each further -F changes
    /// the list before it.
    #[arg(short = 'F', long, value_name = "FIELDS", allow_hyphen_values = true)]
    pub fields: Vec<String>,

    /// Put this between columns; inside a name it becomes a dot
    #[arg(short = 't', long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub field_separator: Option<String>,

    /// The width of each column, where 0 means as needed; longer names are cut
    #[arg(short = 'w', long, value_name = "WIDTHS", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u16).range(..=4096))]
    pub column_widths: Vec<u16>,

    /// Shorten template and generic arguments, as in `std::vector<…>::push_back`
    ///
    /// Different functions still read differently. This is the default in the browser, in HTML and
    /// SVG, and for tables on a terminal.
    #[arg(long, overrides_with = "no_short_names")]
    pub short_names: bool,

    /// Show every function's full name
    #[arg(long)]
    pub no_short_names: bool,

    /// How to print call graphs: STYLE,THRESHOLD,LIMIT,ORDER,KEY,VALUE, each optional
    ///
    /// STYLE is graph, fractal, flat, folded or none. THRESHOLD is in percent, and LIMIT a number of
    /// chains. ORDER is caller or callee. KEY is function, address or srcline. VALUE is percent,
    /// period or count. The default is graph,0.5,function,percent, in caller order with Children and
    /// in callee order without. In a diff, -g adds each entry's callers (callee order) or callees
    /// (caller order), with the change in each.
    #[arg(short = 'g', long, value_name = "SETTINGS", num_args = 0..=1)]
    #[arg(default_value = NOT_GIVEN, default_missing_value = "graph", hide_default_value = true)]
    pub call_graph: WithText<CallGraphOption>,

    /// Print call graphs in caller order, and draw a flame graph from the leaves
    #[arg(short = 'G', long)]
    pub inverted: bool,

    /// Show above each table when its cost arose, in all and by thread
    ///
    /// It needs `perf-collapse --keep time`.
    #[arg(long)]
    pub activity: bool,

    /// The command of `perf-hists` that gives the browser's report, if this stage runs inside it.
    #[arg(skip)]
    pub invocation: Option<CommandLine>,

    /// The arguments of perf-hists that give this report, as in 'report -i a.data --wall'
    ///
    /// An HTML or SVG file shows them, followed by its reader's filters. Without this, it shows what
    /// the stream tells, which is neither the input nor earlier filters.
    #[arg(long, value_name = "ARGUMENTS", value_parser = OsStringValueParser::new().try_map(words))]
    pub page_command: Option<Words>,

    /// The most stack frames that an HTML or SVG file holds for each event; beyond that, the
    /// lightest stacks get a gap, and the page marks the shares that this may lower
    #[arg(long, value_name = "COUNT", default_value_t = 6_000_000)]
    pub max_frames: usize,

    /// Keep the recorded command line and the host's name in a page or a Firefox profile
    #[arg(long)]
    pub arguments: bool,

    /// Start with what is known of the recording, and how far to trust it
    #[arg(long)]
    pub header: bool,

    /// Print what --header prints, and nothing else
    #[arg(long)]
    pub header_only: bool,

    /// In perf script's text, give times in nanoseconds
    #[arg(long)]
    pub ns: bool,

    /// In perf script's text, count times from the first sample
    #[arg(long)]
    pub reltime: bool,

    /// In perf script's text, count each time from the sample before
    #[arg(long, conflicts_with = "reltime")]
    pub deltatime: bool,

    /// Leave out the comment lines
    #[arg(short, long)]
    pub quiet: bool,

    /// Exit 3 if the total, or a function with 1% of it, is slower by more than this beyond noise
    ///
    /// It needs `perf-sort --compute change`. The report is printed either way, and standard error
    /// names each offender, with the call path and the line that account for most of its change.
    #[arg(long, value_name = "PERCENT", value_parser = hists_core::text::percentage)]
    pub max_regression: Option<f64>,

    /// The settings of `~/.perfconfig`. They are applied later, because which of them count depends
    /// on the kind of report in the stream.
    #[arg(skip)]
    pub config: PerfConfig,

    /// Where warnings and progress go.
    #[arg(skip)]
    pub ui: Ui,
}

/// The alias makes clap treat the list as one value, and not as a repeated option.
type Words = Vec<OsString>;

fn words(line: OsString) -> Result<Words, &'static str> {
    let words = shlex::bytes::split(line.as_bytes()).ok_or("a quote is not closed")?;
    Ok(words.into_iter().map(OsString::from_vec).collect())
}

impl Options {
    /// The output format: `--format`, or else the one that the ending of `--output` selects.
    pub fn format(&self) -> Format {
        let by_ending = || Format::by_ending(self.output.as_ref()?);
        self.format.or_else(by_ending).unwrap_or(Format::Table)
    }

    /// The columns that options other than `-F` add.
    pub fn asked_fields(&self) -> impl Iterator<Item = Field> {
        let asked = [
            (self.show_cpu_utilization, Field::Sys),
            (self.show_cpu_utilization, Field::Usr),
            (self.show_nr_samples, Field::Samples),
            (self.show_total_period, Field::Period),
        ];
        asked.into_iter().filter_map(|(asked, field)| asked.then_some(field))
    }

    /// The argument of `-F` for a table, where the last one counts.
    pub fn table_fields(&self) -> Option<&str> {
        self.fields.last().map(String::as_str)
    }

    /// Whether the output is HTML or SVG.
    pub fn is_page(&self) -> bool {
        matches!(self.format(), Format::Html | Format::Svg)
    }

    /// Whether the output goes to a terminal.
    pub fn on_terminal(&self) -> bool {
        self.output.as_ref().is_none_or(|path| path == "-") && io::stdout().is_terminal()
    }

    /// Whether to open the browser. Any option that applies only to text selects text.
    pub fn browses(&self) -> bool {
        let wants_text = self.stdio
            || self.quiet
            || self.header_only
            || self.format.is_some()
            || self.field_separator.is_some()
            || self.max_regression.is_some();
        let is_capable = || {
            std::env::var_os("TERM").is_none_or(|name| name != "dumb")
                && File::open("/dev/tty").is_ok()
        };
        self.tui || (!wants_text && self.on_terminal() && is_capable())
    }

    /// Whether functions are shown by their short names. By default, what people read has them, and
    /// what programs read has not.
    pub fn shortens_names(&self) -> bool {
        let is_for_reading = self.is_page()
            || self.browses()
            || self.format() == Format::Table && self.on_terminal();
        self.short_names || is_for_reading && !self.no_short_names
    }

    /// Whether text is coloured.
    pub fn colours(&self) -> bool {
        match self.stdio_color {
            ColorChoice::Auto => self.on_terminal() && hists_core::text::may_colour(),
            choice => choice == ColorChoice::Always,
        }
    }
}
