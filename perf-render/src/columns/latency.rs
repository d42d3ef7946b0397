//! The columns of a table that has [latency series](hists_core::events::latency) beside its events.
//! Each share of each series gets a column of its own, and counts are shown for the events alone.

use hists_core::events::latency;
use hists_core::model::Meta;
use hists_core::preset::Preset;
use hists_core::report::{Field, Section};

use super::kind::Column;

/// The positions of a section's series, by their kind.
pub struct Positions {
    of_latency: Vec<usize>,
    of_overhead: Vec<usize>,
    /// The series whose shares are shown by default.
    usual: Vec<usize>,
}

impl Positions {
    pub fn new(section: &Section, meta: &Meta) -> Self {
        let all = 0..section.series.len();
        // In a diff, latency has a section of its own, with the same columns as any other.
        let is_latency =
            |&at: &usize| meta.sides.is_empty() && latency::is_series(meta, section.series[at]);
        let (of_latency, of_overhead): (Vec<_>, Vec<_>) = all.clone().partition(is_latency);
        let is_alone = Preset::LatencyAlone.is_set(meta) && !Preset::LatencyFirst.is_set(meta);
        let usual = if is_alone { of_latency.clone() } else { all.collect() };
        Self { of_latency, of_overhead, usual }
    }

    /// The columns that show `column`, which the user has named unless it `is_default`.
    pub fn split(&self, column: Column, is_default: bool) -> Vec<Column> {
        let (field, positions) = match column {
            Column::Latency(field) if self.of_latency.is_empty() => {
                return vec![Column::Field(field)];
            }
            Column::Latency(field) => (field, &self.of_latency),
            _ if self.of_latency.is_empty() || column.key().is_some() => return vec![column],
            Column::Field(field @ (Field::Overhead | Field::Children)) if is_default => {
                (field, &self.usual)
            }
            Column::Field(field) => (field, &self.of_overhead),
            _ => return vec![column],
        };
        positions.iter().map(|&position| Column::Part(field, position)).collect()
    }
}
