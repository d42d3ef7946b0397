//! The command line.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ColorChoice, Parser, ValueEnum};
use hists_core::ui::Ui;
use hists_symbols::SearchOptions;
use hists_symbols::disassemble::Syntax;

/// Shows a function's instructions with their cost.
///
/// It reads what perf-collapse or perf-sort wrote, and counts only the samples that passed their
/// filters.
#[derive(Debug, Parser)]
#[command(
    name = "perf-annotate",
    version,
    after_help = "Example:\n  perf-ingest perf.data | perf-collapse | perf-sort | perf-annotate main"
)]
pub struct Options {
    /// The function, as a report names it [default: the hottest few]
    pub symbol: Option<String>,

    /// Read this saved stream instead of standard input
    #[arg(short, long, value_name = "STREAM")]
    pub input: Option<PathBuf>,

    /// List only the functions in the object with this name or path
    #[arg(long, value_name = "DSO")]
    pub object: Option<String>,

    /// How many functions or types to list when none is named [default: 5 functions, 30 with
    /// --attach, and 10 types]
    #[arg(long, value_name = "N", conflicts_with = "symbol")]
    pub top: Option<NonZeroUsize>,

    /// Show the sides of a diff next to each other, aligned by what their instructions do
    ///
    /// It needs a stream from `perf-collapse --diff`. If no function is named, it lists those
    /// whose cost changed most.
    #[arg(long)]
    pub diff: bool,

    /// Show the layouts of the hottest data types, or of this one, with the cost of each field
    ///
    /// It needs a stream from `perf-ingest --types`. If a function is named, only its samples count.
    #[arg(long, value_name = "NAME", require_equals = true)]
    pub data_type: Option<Option<String>>,

    /// Print the share of the samples that have a data type, and of each cause of having none
    #[arg(long, conflicts_with = "tui")]
    pub type_stat: bool,

    /// Put the type and the field that it touches beside each instruction
    #[arg(long, conflicts_with_all = ["data_type", "type_stat"])]
    pub code_with_type: bool,

    /// Pass the stream on, with the instructions of its hottest functions for an HTML report
    #[arg(long, conflicts_with_all = ["diff", "tui", "stdio", "format", "data_type", "type_stat"])]
    pub attach: bool,

    /// With --attach, write JSON Lines
    #[arg(long, requires = "attach")]
    pub json: bool,

    /// Print text, even on a terminal
    #[arg(long, alias = "stdio2")]
    pub stdio: bool,

    /// When to colour text
    #[arg(long, value_name = "WHEN", num_args = 0..=1, default_value = "auto")]
    #[arg(default_missing_value = "always")]
    pub stdio_color: ColorChoice,

    /// Open the interactive view, which is the default on a terminal
    #[arg(long, conflicts_with_all = ["stdio", "format"])]
    pub tui: bool,

    /// Print in this format
    #[arg(long)]
    pub format: Option<Format>,

    /// What percentages measure, and what they are shares of
    #[arg(long, value_name = "TYPE", default_value = "local-period")]
    pub percent_type: PercentType,

    /// Add a column with the number of samples
    #[arg(short = 'n', long)]
    pub show_nr_samples: bool,

    /// Add a column with the sum of the periods
    #[arg(long)]
    pub show_total_period: bool,

    /// The syntax of x86 instructions [default: att]
    #[arg(short = 'M', long, value_name = "STYLE")]
    pub disassembler_style: Option<Syntax>,

    /// Add a column with each instruction's bytes
    #[arg(long)]
    pub asm_raw: bool,

    /// With --attach, include source text in the stream, and so in an HTML report
    #[arg(long, overrides_with = "no_source")]
    pub source: bool,

    /// Leave out source lines
    #[arg(long, overrides_with = "source")]
    pub no_source: bool,

    /// Look for source files under this folder
    #[arg(long, value_name = "DIR")]
    pub prefix: Option<PathBuf>,

    /// Remove this many leading folders from source paths before adding --prefix
    #[arg(long, value_name = "N", requires = "prefix")]
    pub prefix_strip: Option<usize>,

    /// Where to look for binaries and debug files.
    #[command(flatten)]
    pub search: SearchOptions,

    /// Where warnings and progress go.
    #[arg(skip)]
    pub ui: Ui,
}

impl Options {
    /// How many functions or types to list when none is named.
    pub fn top(&self) -> usize {
        let usual = match self.data_type {
            Some(_) => 10,
            None if self.attach => 30,
            None => 5,
        };
        self.top.map_or(usual, NonZeroUsize::get)
    }

    /// Whether instructions need their files and line numbers.
    pub fn needs_lines(&self) -> bool {
        self.attach || self.needs_source_text()
    }

    /// Whether source files are to be read. The interactive view always needs them, because a key
    /// turns source lines on. Attached listings are sent to others, so they need `--source`.
    pub fn needs_source_text(&self) -> bool {
        if self.attach { self.source } else { !self.no_source || self.wants_view() }
    }

    /// Whether text is coloured.
    pub fn colours(&self) -> bool {
        match self.stdio_color {
            ColorChoice::Auto => io::stdout().is_terminal() && hists_core::text::may_colour(),
            choice => choice == ColorChoice::Always,
        }
    }

    /// Whether to open the interactive view.
    pub fn wants_view(&self) -> bool {
        let wants_other = self.stdio || self.format.is_some() || self.attach || self.type_stat;
        self.tui || (!wants_other && io::stdout().is_terminal())
    }
}

/// The forms of output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// A listing to read
    #[default]
    Table,
    /// One line for each instruction, field or cause
    Csv,
    /// One JSON object for each function or type, with every detail of its listing
    Json,
}

/// The meanings of a percentage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum PercentType {
    /// Share of the function's period
    LocalPeriod,
    /// Share of the event's total period
    GlobalPeriod,
    /// Share of the function's samples
    LocalHits,
    /// Share of all the event's samples
    GlobalHits,
}

impl PercentType {
    /// The type that is global or local, and by samples or by period.
    pub fn new(global: bool, hits: bool) -> Self {
        match (global, hits) {
            (false, false) => Self::LocalPeriod,
            (true, false) => Self::GlobalPeriod,
            (false, true) => Self::LocalHits,
            (true, true) => Self::GlobalHits,
        }
    }

    /// Whether a percentage is of the event's total, and not of the function's.
    pub fn is_global(self) -> bool {
        matches!(self, Self::GlobalPeriod | Self::GlobalHits)
    }

    /// Whether a percentage counts samples, and not their periods.
    pub fn is_hits(self) -> bool {
        matches!(self, Self::LocalHits | Self::GlobalHits)
    }
}
