//! Measures how much the cost of each part of a function changed, and whether the change is noise.
//! A part is a pair of instructions or a source line.

use std::fmt;

use hists_core::Result;
use hists_core::engine::{arrange, collapse};
use hists_core::model::{Id, Location, LocationId, Profile, Row, StrId, Symbol, Thread};
use hists_core::report::{Comparison, Key, Method, Query, Value};

use crate::hits::Hits;

/// The cost of a function, or of one part of it, on both sides.
#[derive(Clone, Copy, Debug, Default)]
pub struct Change {
    /// The old and the new cost, each over all the runs of its side.
    pub hits: [Hits; 2],
    /// The change in cost per run, as `perf-sort --compute change` gives it.
    pub comparison: Comparison,
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (interval, verdict) = (self.comparison.interval_text(), self.comparison.verdict());
        match self.comparison.value {
            _ if self.comparison.interval.is_none() => write!(out, "no samples"),
            Some(value) => write!(out, "{value:+.1}% ({interval}), {verdict}"),
            None => write!(out, "new ({interval}), {verdict}"),
        }
    }
}

/// A row of one side, and the part of the function that it belongs to.
#[derive(Clone, Copy)]
pub struct PartRow<'a> {
    pub row: &'a Row,
    pub hits: Hits,
    /// [`OLD`](super::OLD) or [`NEW`](super::NEW).
    pub side: usize,
    /// The index of the part that the row belongs to.
    pub part: usize,
}

/// The change of each part, and of all parts together, from the baseline to the side with the index
/// `later`. There are `parts` parts.
///
/// The parts are made the functions of a small profile, which goes through the usual engine. The
/// statistics are therefore those of any other diff: they include the variance between runs, and
/// are corrected for comparing many parts at once.
pub fn compare<'a>(
    profile: &Profile,
    later: usize,
    parts: usize,
    rows: impl Iterator<Item = PartRow<'a>>,
) -> Result<(Vec<Change>, Change)> {
    let mut small = Profile::default();
    small.meta.clone_from(&profile.meta);
    let tables = &mut small.tables;
    let threads = profile.tables.threads.items().iter();
    tables.threads.extend(threads.map(|thread| Thread { comm: StrId::EMPTY, ..*thread }));
    // Index 0 of each table means "none", so a part's name, symbol and location all have the part's
    // index plus one.
    for part in 0..parts {
        let name = tables.strings.push(part.to_string());
        let symbol = tables.symbols.push(Symbol { name, ..Symbol::default() });
        tables.locations.push(Location { symbol, ..Location::default() });
    }
    let (mut changes, mut total) = (vec![Change::default(); parts], Change::default());
    for PartRow { row, hits, side, part } in rows {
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
