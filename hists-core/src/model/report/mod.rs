//! The data of a report. It is part of the model because a profile holds it. The public path of
//! these types is [`crate::report`].

mod key;
mod layout;
mod query;
mod value;

use serde::Serialize;

pub use key::Key;
pub use layout::{Field, Layout, Method, Nesting, OrderBy};
pub use query::{Children, Grouping, Mode, Query, Selection};
pub use value::Value;

use crate::model::{Amount, ColumnId, Measured, SeriesId};
use crate::prefetch::{prefetch, prefetch_whole};

/// The tables of a profile, and how they were made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// The options of `perf-collapse` that made the entries.
    pub query: Query,
    /// The options of `perf-sort` that arranged the entries.
    pub layout: Layout,
    /// One table for each event or event group that has samples.
    pub sections: Vec<Section>,
}

impl Report {
    /// Whether `entry` heads a group, in which case its members follow it.
    pub fn is_group(&self, entry: &Entry) -> bool {
        entry.values.len() < self.query.keys.len()
    }

    /// How many values the entries have at each level of nesting, outermost first. Every level but
    /// the last holds groups.
    pub fn levels(&self) -> Vec<usize> {
        let keys = self.query.keys.len();
        match self.layout.nesting {
            Nesting::Flat => vec![keys],
            Nesting::GroupBy(leading) => vec![leading as usize, keys],
            Nesting::Hierarchy => (1..=keys).collect(),
        }
    }

    /// Each entry of `section`, with the costs that count as 100% for it. Those are its group's
    /// costs under `--group-by`, and otherwise the section's totals.
    pub fn shares<'a>(
        &'a self,
        section: &'a Section,
    ) -> impl Iterator<Item = (&'a Entry, &'a [Cost])> {
        let mut whole = section.totals.as_slice();
        section.entries.iter().map(move |entry| {
            if matches!(self.layout.nesting, Nesting::GroupBy(_)) && self.is_group(entry) {
                whole = &entry.costs;
                return (entry, section.totals.as_slice());
            }
            (entry, whole)
        })
    }
}

/// One table. Its lists of costs have one item for each of its series.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Section {
    /// The event's name, or one like `anon group { a, b }`.
    pub name: String,
    /// The events side by side, or in a diff the sides of one event. There is at least one.
    pub series: Vec<SeriesId>,
    /// The cost that counts as 100%. Its Children equal its Self.
    pub totals: Vec<Cost>,
    /// The cost that passed the query's selections.
    pub selected: Vec<Cost>,
    /// In a diff by [`Method::Change`], how the selected cost of each later side compares.
    pub comparisons: Vec<Comparison>,
    /// Once sorted, in the order of printing: each group comes before its members.
    pub entries: Vec<Entry>,
}

/// The rows that are equal under the keys, or a group of such entries.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// A value for each key. A group has values for the leading keys only.
    pub values: Vec<Value>,
    /// A cost for each of the section's series.
    pub costs: Vec<Cost>,
    /// Its measures, whose `index` is a position in `costs`.
    pub measures: Vec<Measured>,
    /// The length of its longest call chain. Among equal Children, it puts callers first.
    pub depth: u32,
    /// In a sorted diff, how each side after the first compares with the first.
    pub comparisons: Vec<Comparison>,
}

impl Entry {
    /// Prefetches the entry's values, costs and measures. After sorting, neighbouring entries have
    /// them far apart in memory.
    #[inline]
    pub fn prefetch(&self) {
        prefetch(&self.values, 0);
        prefetch_whole(&self.values, self.values.len().saturating_sub(1));
        prefetch_whole(&self.costs, 0);
        if !self.measures.is_empty() {
            prefetch(&self.measures, 0);
            prefetch_whole(&self.measures, self.measures.len() - 1);
        }
    }

    /// The value of a measure for the series at `position` in the section.
    pub fn measure(&self, position: usize, column: ColumnId) -> Option<Amount> {
        let wanted = |found: &&Measured| found.index as usize == position && found.column == column;
        self.measures.iter().find(wanted).map(|found| found.amount)
    }
}

/// The cost of an entry in one series.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// The number of samples in the entry itself.
    pub samples: u64,
    /// The sum of those samples' periods, which tables show as Self.
    pub period: u64,
    /// The part of `period` that was spent in the kernel.
    pub kernel: u64,
    /// The part of `period` that was spent in user space.
    pub user: u64,
    /// The number of samples in the entry or its callees. Equal to `samples` when Children are off.
    pub children_samples: u64,
    /// The sum of those samples' periods, which tables show as Children. Equal to `period` when
    /// Children are off.
    pub children: u64,
}

/// `part` as a percentage of `whole`, or zero if `whole` is zero.
pub fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { 100.0 * part as f64 / whole as f64 }
}

/// How one side of a diff compares with the baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Comparison {
    /// The result of the [`Method`], which says when there is none.
    pub value: Option<f64>,
    /// For [`Method::Change`], the confidence interval in percent. No upper end means unbounded.
    pub interval: Option<(f64, Option<f64>)>,
}

/// What a confidence interval says of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The interval allows that nothing has changed.
    Noise,
    /// The cost has certainly risen.
    Slower,
    /// The cost has certainly fallen.
    Faster,
}

impl Comparison {
    /// Whether there is a confidence interval, and it includes a change of zero.
    pub fn is_noise(&self) -> bool {
        self.interval.is_some_and(|(low, high)| low <= 0.0 && high.is_none_or(|high| high >= 0.0))
    }

    /// What the confidence interval says of the change, if there is an interval.
    pub fn judged(&self) -> Option<Verdict> {
        Some(match self.interval? {
            _ if self.is_noise() => Verdict::Noise,
            (low, _) if low > 0.0 => Verdict::Slower,
            _ => Verdict::Faster,
        })
    }

    /// `slower`, `faster` or `noise`, and nothing without a confidence interval.
    pub fn verdict(&self) -> &'static str {
        match self.judged() {
            None => "",
            Some(Verdict::Noise) => "noise",
            Some(Verdict::Slower) => "slower",
            Some(Verdict::Faster) => "faster",
        }
    }

    /// The confidence interval in words, or nothing if there is none.
    ///
    /// ```
    /// # use hists_core::report::Comparison;
    /// let text = |low, high| Comparison { value: None, interval: Some((low, high)) }.interval_text();
    /// assert_eq!(text(14.7, Some(114.7)), "+14.7% to +114.7%");
    /// assert_eq!(text(-100.0, Some(3.3e20)), "-100.0% or more");
    /// assert_eq!(text(250.0, None), "+250.0% or more");
    /// ```
    pub fn interval_text(&self) -> String {
        // A sample or two can give an upper end of twenty digits, which says nothing.
        const THOUSANDFOLD: f64 = 100_000.0;
        match self.interval {
            Some((low, Some(high))) if high < THOUSANDFOLD => format!("{low:+.1}% to {high:+.1}%"),
            Some((low, _)) => format!("{low:+.1}% or more"),
            None => String::new(),
        }
    }
}
