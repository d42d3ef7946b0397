//! The command line.

use std::path::PathBuf;
use std::str::FromStr;

use clap::{Parser, ValueEnum};
use hists_core::report::Method;
use hists_core::stage::command_line::WithText;
use hists_core::stream::Form;

const EXAMPLES: &str = "\
Examples:
  perf-collapse --diff old.hists new.hists | perf-sort -c ratio | perf-render
  perf-ingest perf.data | perf-collapse | perf-sort --group-by comm --top 5 | perf-render";

/// Orders entries into groups for output
///
/// It takes the stream of perf-collapse. The costliest entry comes first, and ties go by the text
/// of the keys.
#[derive(Clone, Parser)]
#[command(name = "perf-sort", version, after_help = EXAMPLES)]
pub struct Options {
    /// Streams to sort, each by itself; `-` is standard input
    #[arg(value_name = "STREAM", default_value = "-")]
    pub streams: Vec<PathBuf>,

    /// Group by some of the keys; entries then show their share of their group
    #[arg(long, value_name = "KEYS", value_delimiter = ',')]
    pub group_by: Vec<String>,

    /// Nest a level for each key; every share is of the event
    #[arg(short = 'H', long, conflicts_with = "group_by")]
    pub hierarchy: bool,

    /// Order by these first: self, children, sys, usr, samples, period, a measure or a key
    ///
    /// Numbers fall and keys rise, unless `:asc` or `:desc` follows. In a diff, `baseline` orders
    /// by the first side's cost.
    #[arg(short, long, value_name = "FIELDS", value_delimiter = ',')]
    pub order_by: Vec<String>,

    /// Add a column that divides one event or measure by another, as in ipc=instructions/cycles
    ///
    /// `period` and `samples` are the table's own. The ratio is of Self, and --order-by takes its
    /// name. It may be repeated.
    #[arg(long, value_name = "NAME=A/B")]
    pub ratio: Vec<WithText<Ratio>>,

    /// Whether the user has asked for the default order, which a setting then leaves alone.
    #[arg(skip)]
    pub is_order_given: bool,

    /// Order the table of an event group by its event with this index, counted from 0
    #[arg(long, value_name = "N")]
    pub group_sort_idx: Option<usize>,

    /// Drop entries below this share (of Children, where they are shown)
    #[arg(long, value_name = "PERCENT", value_parser = hists_core::text::percentage)]
    pub percent_limit: Option<f64>,

    /// Keep the first N entries of each group, and the first N groups
    #[arg(long, value_name = "N")]
    pub top: Option<u32>,

    /// Keep the first N entries of every group, and all the outermost groups
    #[arg(long, value_name = "N")]
    pub top_each: Option<u32>,

    /// What counts as 100% when there are filters [default: absolute]
    #[arg(long, value_enum)]
    pub percentage: Option<Percentage>,

    /// Keep the entries whose function's name contains this text
    #[arg(long, value_name = "TEXT")]
    pub symbol_filter: Option<String>,

    /// How a diff compares: delta, delta-abs, ratio, wdiff:A,B, cycles or change [default: change if a
    /// side has several runs, else delta-abs]
    ///
    /// The first five are perf diff's. `cycles` compares the blocks of `perf-collapse --total-cycles`.
    /// `change` compares absolute cost, with a confidence interval.
    #[arg(short, long, value_name = "METHOD", value_parser = method)]
    pub compute: Option<Method>,

    /// In a diff, keep only the entries that the baseline shares with another side
    #[arg(short, long)]
    pub baseline_only: bool,

    /// Write JSON Lines
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "names")]
    pub json: Option<Form>,
}

impl Options {
    /// The method of comparison, unless it is left to the engine's default.
    pub(crate) fn method(&self, has_repeated_runs: bool) -> Option<Method> {
        // perf's default compares shares, which cannot tell a change from the noise between runs.
        self.compute.or(has_repeated_runs.then_some(Method::Change))
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Percentage {
    /// All samples
    Absolute,
    /// The samples that pass
    Relative,
}

/// The argument of one `--ratio`.
#[derive(Clone)]
pub struct Ratio {
    pub name: String,
    pub formula: String,
}

impl FromStr for Ratio {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').map(|(name, formula)| (name.trim(), formula.trim()));
        let is_name = |name: &str| !name.is_empty() && !name.contains([',', ':', '/']);
        let parts = parts.filter(|(name, formula)| is_name(name) && formula.contains('/'));
        let (name, formula) = parts.ok_or("write it like ipc=instructions/cycles")?;
        Ok(Self { name: name.into(), formula: formula.into() })
    }
}

pub fn method(text: &str) -> Result<Method, &'static str> {
    let weights = || {
        let (old, new) = text.strip_prefix("wdiff:")?.split_once(',')?;
        Some(Method::Wdiff(old.trim().parse().ok()?, new.trim().parse().ok()?))
    };
    match text {
        "delta" => Ok(Method::Delta),
        "delta-abs" => Ok(Method::DeltaAbs),
        "ratio" => Ok(Method::Ratio),
        "change" => Ok(Method::Change),
        "cycles" => Ok(Method::Cycles),
        _ => {
            weights().ok_or("the methods are delta, delta-abs, ratio, wdiff:A,B, cycles and change")
        }
    }
}

/// Splits a step of `--order-by`, such as `sym:desc`, into its name and whether it descends. The
/// direction is `None` if the step gives none.
pub fn order_step(step: &str) -> (&str, Option<bool>) {
    match step.trim().rsplit_once(':') {
        Some((name, "asc")) => (name, Some(false)),
        Some((name, "desc")) => (name, Some(true)),
        _ => (step.trim(), None),
    }
}
