//! How far the cost of each part of a function moved, and whether that is noise.

use std::fmt;

use hists_core::Result;
use hists_core::engine::{arrange, collapse};
use hists_core::model::{Id, Location, LocationId, Profile, Row, StrId, Symbol, Thread};
use hists_core::report::{Comparison, Key, Method, Query, Value};

use crate::costs::Hits;

/// The cost of something on both sides.
#[derive(Clone, Copy, Debug, Default)]
pub struct Change {
    /// The old and the new cost, each over all the runs of its side.
    pub hits: [Hits; 2],
    /// The change for each run, as `perf-sort --compute change` gives it.
    pub comparison: Comparison,
}

impl Change {
    /// `slower`, `faster` or `noise`, and nothing where there is no cost.
    pub fn verdict(&self) -> &'static str {
        match self.comparison.interval {
            None => "",
            Some(_) if self.comparison.is_noise() => "noise",
            Some((low, _)) if low > 0.0 => "slower",
            Some(_) => "faster",
        }
    }

    /// Whether it is more than noise.
    pub fn is_certain(&self) -> bool {
        self.comparison.interval.is_some() && !self.comparison.is_noise()
    }
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// A sample or two can give an upper end of twenty digits, which says nothing.
        const THOUSANDFOLD: f64 = 100_000.0;
        let Some((low, high)) = self.comparison.interval else { return write!(out, "no samples") };
        match self.comparison.value {
            Some(value) => write!(out, "{value:+.1}% ({low:+.1}% ")?,
            None => write!(out, "new ({low:+.1}% ")?,
        }
        match high.filter(|&high| high < THOUSANDFOLD) {
            Some(high) => write!(out, "to {high:+.1}%), {}", self.verdict()),
            None => write!(out, "or more), {}", self.verdict()),
        }
    }
}

/// A row of one side, and the part of the function that it belongs to.
#[derive(Clone, Copy)]
pub struct Share<'a> {
    /// The row.
    pub row: &'a Row,
    /// Its cost.
    pub hits: Hits,
    /// [`OLD`](super::OLD) or [`NEW`](super::NEW).
    pub side: usize,
    /// The number of its part.
    pub part: usize,
}

/// The change of each of `parts` parts, and of them all, from the baseline to the diff's side
/// `later`.
///
/// Each part becomes a function of a profile of its own. So the statistics are those of any other
/// diff, with the spread between runs, and with one risk shared among all the parts.
pub fn compare<'a>(
    profile: &Profile,
    later: usize,
    parts: usize,
    shares: impl Iterator<Item = Share<'a>>,
) -> Result<(Vec<Change>, Change)> {
    let mut small = Profile::default();
    small.meta.clone_from(&profile.meta);
    let tables = &mut small.tables;
    let threads = profile.tables.threads.items().iter();
    tables.threads.extend(threads.map(|thread| Thread { comm: StrId::EMPTY, ..*thread }));
    // After the items for "none", so that each has its part's number plus one.
    for part in 0..parts {
        let name = tables.strings.push(part.to_string());
        let symbol = tables.symbols.push(Symbol { name, ..Symbol::default() });
        tables.locations.push(Location { symbol, ..Location::default() });
    }
    let (mut changes, mut total) = (vec![Change::default(); parts], Change::default());
    for Share { row, hits, side, part } in shares {
        changes[part].hits[side].add(hits);
        total.hits[side].add(hits);
        let (location, count, period) = (LocationId::at(part + 1), hits.samples, hits.period);
        let (series, thread) = (row.series, row.thread);
        small.rows.push(Row { series, thread, location, count, period, ..Row::default() }, []);
    }
    let query = Query { keys: vec![Key::Symbol], ..Query::default() };
    let mut report = collapse(&small, &query)?.report;
    report.layout.method = Some(Method::Change);
    arrange(&small, &mut report)?;
    for section in &report.sections {
        total.comparison = section.comparisons[later - 1];
        for entry in &section.entries {
            if let Value::Symbol { name, .. } = entry.values[0] {
                changes[name.index() - 1].comparison = entry.comparisons[later - 1];
            }
        }
    }
    Ok((changes, total))
}
