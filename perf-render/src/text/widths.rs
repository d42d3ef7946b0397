//! Finds how wide each column of a text table is, by perf's rules.

use std::hash::BuildHasher;

use hists_core::prefetch::announced;
use hists_core::report::{Cost, Entry, Field, Key, Method, Value};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use unicode_width::UnicodeWidthStr;

use crate::columns::{Column, Columns};
use crate::options::Options;

/// One absurdly long name must not pad every line. A longer name only lengthens its own line.
const MAX_WIDTH: usize = 4096;
const TASK_ENTRIES: usize = 1 << 14;
/// The size of the cache of values whose width has been measured. Without the cache, a report of
/// 160 MB of stacks by `time,sym` takes about 10% longer.
const MEASURED_VALUES: usize = 1024;
const ADDRESS_WIDTH: usize = "[.] 0x0123456789abcdef".len();

pub fn width_of(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// The value of a key's column, unless its text depends on the entry's samples too.
pub fn value_that_decides_text(column: Column, entry: &Entry, position: usize) -> Option<Value> {
    entry.values.get(position).copied().filter(|_| !matches!(column.key(), Some(Key::Total(_))))
}

/// The width of each name or number in each of the `columns`.
///
/// Sorted entries have their values all over memory. So all columns are measured in one pass, in
/// which each entry is fetched once.
pub fn natural_widths(columns: &Columns<'_>, options: &Options) -> Vec<usize> {
    let Columns { report, section, list, .. } = columns;
    let rules = Vec::from_iter(list.iter().map(|&column| Rule::of(column, columns, options)));
    let measure = |lines: &[(&Entry, &[Cost])]| {
        let gauge = |(&column, &rule)| Gauge::new(columns, column, rule, lines.len());
        let mut gauges = Vec::from_iter(list.iter().zip(&rules).map(gauge));
        let mut text = String::new();
        for &(entry, whole) in announced(lines, |(entry, _)| entry.prefetch()) {
            gauges.iter_mut().for_each(|gauge| gauge.measure(entry, whole, &mut text));
        }
        Vec::from_iter(gauges.iter().map(Gauge::width))
    };
    let wider = |one: Vec<usize>, other: Vec<usize>| {
        one.into_iter().zip(other).map(|(one, other)| one.max(other)).collect()
    };
    let lines = Vec::from_iter(report.shares(section));
    lines.par_chunks(TASK_ENTRIES).map(measure).reduce_with(wider).unwrap_or_else(|| measure(&[]))
}

/// How a column's width follows from its texts.
#[derive(Clone, Copy)]
enum Rule {
    Fixed(usize),
    /// The longest text and then the `gap`, but no less than `least`.
    Longest {
        gap: usize,
        least: usize,
    },
}

impl Rule {
    fn of(
        column: Column,
        Columns { report, section, .. }: &Columns<'_>,
        options: &Options,
    ) -> Self {
        let at_least = |least| Self::Longest { gap: 0, least };
        match column {
            Column::Field(Field::Key(Key::Dso)) => {
                let unresolved = |entry: &Entry| {
                    entry.values.iter().any(|value| matches!(value, Value::Address { .. }))
                };
                let selected = report.query.selections.iter().any(|it| it.key == Key::Dso);
                let roomy = options.field_separator.is_none()
                    && !selected
                    && section.entries.iter().any(unresolved);
                at_least(if roomy { 16 } else { 0 })
            }
            Column::Field(Field::Key(Key::Time)) => at_least(12),
            Column::Field(Field::Samples | Field::Period)
            | Column::Part(Field::Samples | Field::Period, _) => Self::Fixed(12),
            Column::Part(..)
            | Column::Field(Field::Measure(_))
            | Column::Quantity
            | Column::Calls => Self::Longest { gap: 1, least: 8 },
            Column::Field(Field::Overhead | Field::Children | Field::Sys | Field::Usr)
            | Column::Baseline => Self::Fixed(8),
            Column::Compared(_) => match report.layout.method {
                Some(Method::Ratio | Method::Wdiff(..)) => Self::Fixed(14),
                _ => at_least(7),
            },
            _ => at_least(0),
        }
    }
}

/// Finds the longest text that one column has in some lines.
struct Gauge<'a> {
    columns: &'a Columns<'a>,
    column: Column,
    rule: Rule,
    /// For a key, the index of its value in an entry.
    position: Option<usize>,
    /// Some values that have been measured, by their hashes.
    measured: Vec<Option<Value>>,
    longest: usize,
}

impl<'a> Gauge<'a> {
    fn new(columns: &'a Columns<'a>, column: Column, rule: Rule, lines: usize) -> Self {
        let position = columns.report.query.keys.iter().position(|&key| Some(key) == column.key());
        let measured = vec![None; position.map_or(0, |_| MEASURED_VALUES.min(lines))];
        Self { columns, column, rule, position, measured, longest: 0 }
    }

    /// Widens the column to fit `entry`. `text` is a scratch buffer.
    #[inline]
    fn measure(&mut self, entry: &Entry, whole: &[Cost], text: &mut String) {
        let Self { columns, column, position, .. } = *self;
        // All addresses have one width, and names often repeat. Together they are most of a long
        // table, so neither is formatted just to be measured.
        match position.and_then(|position| value_that_decides_text(column, entry, position)) {
            Some(Value::Address { .. }) => self.longest = self.longest.max(ADDRESS_WIDTH),
            Some(value) if !self.is_new(value) => {}
            _ if matches!(self.rule, Rule::Fixed(_)) => {}
            _ => {
                for part in 0..columns.parts(column) {
                    text.clear();
                    columns.text(text, column, entry, whole, part);
                    self.longest = self.longest.max(width_of(text));
                }
            }
        }
    }

    fn is_new(&mut self, value: Value) -> bool {
        let slot = FxBuildHasher.hash_one(value) as usize % self.measured.len();
        self.measured[slot].replace(value) != Some(value)
    }

    fn width(&self) -> usize {
        match self.rule {
            Rule::Fixed(width) => width,
            Rule::Longest { gap, least } => least.max(self.longest.min(MAX_WIDTH) + gap),
        }
    }
}
