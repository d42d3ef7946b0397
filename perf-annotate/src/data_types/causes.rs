//! `--type-stat`: how many samples have a type, and why the others have none.

use std::cmp::Reverse;

use hists_core::data_types::{KNOWN, NO_ACCESS, ON_STACK};
use hists_core::report::percent;
use hists_core::{Result, keys};
use rustc_hash::FxHashMap;

use super::rows::{access_columns, chosen_rows};
use crate::costs::CountedRow;
use crate::hits::{Event, Hits};
use crate::layout::{Role, TextSpan, span};
use crate::listing::Annotator;
use crate::options::PercentType;

/// The causes under one event.
pub struct Causes {
    /// The event. Its local cost is the sum over all the causes.
    pub event: Event,
    /// Each value of the key `typecause` with its cost, the greatest first.
    pub causes: Vec<(String, Hits)>,
}

/// The causes under each event that samples instructions.
pub fn causes(annotator: &Annotator) -> Result<Vec<Causes>> {
    access_columns(annotator)?;
    let (tables, column) =
        (&annotator.profile.tables, keys::TYPECAUSE.find(&annotator.profile.meta));
    let mut all = Vec::new();
    for (section, costs) in annotator.costs.iter().enumerate() {
        let events = costs.events();
        let mut sums = vec![FxHashMap::<&str, Hits>::default(); events.len()];
        for (CountedRow { row, column: event, hits, .. }, _) in chosen_rows(annotator, section)? {
            if let Some(cause) = column.and_then(|column| tables.label(row.labels, column)) {
                sums[event].entry(&tables.strings[cause]).or_default().add(hits);
            }
        }
        for (mut event, sums) in events.into_iter().zip(sums).filter(|(_, it)| !it.is_empty()) {
            let mut causes =
                Vec::from_iter(sums.into_iter().map(|(it, hits)| (it.to_owned(), hits)));
            causes.sort_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)));
            causes.iter().for_each(|&(_, hits)| event.local.add(hits));
            all.push(Causes { event, causes });
        }
    }
    Ok(all)
}

impl Causes {
    /// The percentage that has a type, of the samples that touch data or may do so.
    pub fn typed_share(&self) -> f64 {
        let samples = |cause: &str| {
            self.causes.iter().find(|(own, _)| own == cause).map_or(0, |(_, hits)| hits.samples)
        };
        percent(samples(KNOWN), self.event.local.samples - samples(NO_ACCESS) - samples(ON_STACK))
    }

    /// A summary, and then a table.
    pub fn lines(&self, kind: PercentType) -> Vec<Vec<TextSpan>> {
        let Event { name, local, .. } = &self.event;
        let summary = format!(
            "  {} samples; of those that may touch data, {:.2}% have a type",
            local.samples,
            self.typed_share()
        );
        let heading = [
            vec![span(Role::Strong, name), span(Role::Plain, summary)],
            Vec::new(),
            vec![span(Role::Strong, format!("{:>8} {:>9}  Cause", "Percent", "Samples"))],
        ];
        let line = |(cause, hits): &(String, Hits)| {
            let share = self.event.percent(*hits, kind);
            vec![span(Role::Plain, format!("{share:8.2} {:9}  {cause}", hits.samples))]
        };
        heading.into_iter().chain(self.causes.iter().map(line)).chain([Vec::new()]).collect()
    }
}
