//! `--weight`: a number of each sample becomes its cost.

use hists_core::flow::Fields;
use hists_core::model::{Id, Profile, SeriesId};
use hists_core::{Error, Result};

use super::sample::{NumberSource, Sample};
use crate::field_names;

pub struct Weight<'a> {
    name: &'a str,
    source: NumberSource,
    /// What the costs count, once an input has had the number.
    unit: Option<String>,
    /// How many samples had no number, one below zero, and one with a fraction.
    lacking: u64,
    negative: u64,
    rounded: u64,
}

impl<'a> Weight<'a> {
    pub fn new(name: &'a str) -> Self {
        let source = NumberSource::Undeclared;
        Self { name, source, unit: None, lacking: 0, negative: 0, rounded: 0 }
    }

    pub fn prepare(&mut self, profile: &Profile, fields: &Fields) -> Result<()> {
        let (source, unit) = NumberSource::named(self.name, profile, fields);
        match source {
            NumberSource::Text => return Err(self.not_a_number()),
            NumberSource::Undeclared => {}
            _ => self.unit = Some(unit.unwrap_or_else(|| self.name.to_owned())),
        }
        self.source = source;
        Ok(())
    }

    fn not_a_number(&self) -> Error {
        Error::usage(format!("--weight needs a column of numbers, and `{}` is not one", self.name))
    }

    /// The cost of a sample, unless it is left out.
    #[inline]
    pub fn period(&mut self, sample: &Sample) -> Result<Option<u64>> {
        let count = sample.row.count;
        let Some(number) = self.source.read(sample) else {
            self.lacking = self.lacking.saturating_add(count);
            return Ok(None);
        };
        let (whole, is_exact) = number.rounded();
        self.rounded = self.rounded.saturating_add(if is_exact { 0 } else { count });
        self.negative = self.negative.saturating_add(if whole < 0 { count } else { 0 });
        // A measure is of the whole row, and a key's value of each of its samples.
        let times = if matches!(self.source, NumberSource::Measure(_)) { 1 } else { count };
        let period = u64::try_from(whole.max(0)).ok().and_then(|each| each.checked_mul(times));
        let too_large = || Error::failed(format!("--weight: a `{}` is past 2^64", self.name));
        period.map(Some).ok_or_else(too_large)
    }

    /// Says what the costs of `profile` now count.
    pub fn finish(&self, profile: &mut Profile) {
        for series in (0..profile.meta.series.len()).map(SeriesId::at) {
            profile.set_unit(series, self.unit.as_deref().unwrap_or(self.name));
        }
    }

    pub fn warnings(&self, merged: &Profile) -> Result<Vec<String>> {
        if self.unit.is_none() && merged.meta.find_column(self.name).is_none() {
            field_names::key(self.name, merged)?;
            return Err(self.not_a_number());
        }
        let name = self.name;
        let counted = [
            (self.lacking, format!("have no `{name}`, and are left out")),
            (self.negative, format!("have a `{name}` below zero, and cost nothing")),
            (
                self.rounded,
                format!("have a fraction in `{name}`, which is rounded; use a finer unit"),
            ),
        ];
        let found = counted.into_iter().filter(|(count, _)| *count > 0);
        Ok(found.map(|(count, what)| format!("--weight: {count} samples {what}")).collect())
    }
}
