//! `--weight`, which replaces each sample's period with one of its numbers.

use hists_core::model::{Id, Merge, Profile, Scope, SeriesId, Stage};
use hists_core::stream::{ColumnReader, Fields, Sample};
use hists_core::{Error, Result, keys};

use super::sample;

/// `--weight samples` makes each sample cost 1, unless a column has that name.
const SAMPLES: &str = "samples";
/// Costs are integers. Rounding may change their sum by at most `1 / ROUNDING_PARTS`.
const ROUNDING_PARTS: f64 = 100.0;

pub struct Reweigher<'a> {
    name: &'a str,
    source: ColumnReader,
    /// The unit of the new costs, known once an input has had the number.
    unit: Option<String>,
    /// How many samples had no number, and how many had one below zero.
    lacking: u64,
    negative: u64,
    /// The sum of the costs, and the sum of their rounding errors.
    total: f64,
    rounding: f64,
}

impl<'a> Reweigher<'a> {
    pub fn new(name: &'a str) -> Self {
        let source = ColumnReader::default();
        Self { name, source, unit: None, lacking: 0, negative: 0, total: 0.0, rounding: 0.0 }
    }

    pub fn prepare(&mut self, profile: &Profile, fields: &Fields) -> Result<()> {
        let (source, unit) = sample::reader(self.name, profile, fields);
        if source.is_numeric() {
            self.unit = Some(unit.unwrap_or_else(|| self.name.to_owned()));
        } else if source.is_declared() {
            return Err(self.not_a_number());
        } else if self.name == SAMPLES {
            self.unit = Some(SAMPLES.into());
        }
        self.source = source;
        Ok(())
    }

    fn not_a_number(&self) -> Error {
        Error::usage(format!("--weight needs a column of numbers, and `{}` is not one", self.name))
    }

    /// The sample's new period, or `None` if the sample lacks the number and is left out.
    #[inline]
    pub fn period(&mut self, sample: &Sample) -> Result<Option<u64>> {
        let count = sample.row.count;
        let Some(number) = self.source.number(sample) else {
            if !self.source.is_declared() && self.name == SAMPLES {
                return Ok(Some(count));
            }
            self.lacking = self.lacking.saturating_add(count);
            return Ok(None);
        };
        let (whole, is_exact) = number.rounded();
        self.negative = self.negative.saturating_add(if whole < 0 { count } else { 0 });
        // A measure covers the whole row, whereas a key's value applies to each of its samples.
        let times = match self.source.measure() {
            Some(column) => {
                let meta = &sample.profile.meta;
                let is_sum = meta.columns[column.index()].scope == Scope::Measure(Merge::Sum);
                if !is_sum && count != 1 && meta.stage != Stage::Raw {
                    return Err(sample::merged_measure("--weight", self.name, meta));
                }
                1
            }
            None => count,
        };
        self.total += whole.max(0) as f64 * times as f64;
        if !is_exact && whole >= 0 {
            self.rounding += (number.to_f64() - whole as f64).abs() * times as f64;
        }
        let period = u64::try_from(whole.max(0)).ok().and_then(|each| each.checked_mul(times));
        let too_large = || Error::failed(format!("--weight: a `{}` is past 2^64", self.name));
        period.map(Some).ok_or_else(too_large)
    }

    /// Sets the unit of every series to that of the weight.
    pub fn finish(&self, profile: &mut Profile) {
        for series in (0..profile.meta.series.len()).map(SeriesId::at) {
            profile.set_unit(series, self.unit.as_deref().unwrap_or(self.name));
        }
    }

    pub fn warnings(&self, merged: &Profile) -> Result<Vec<String>> {
        if self.unit.is_none() && keys::find_column(self.name, &merged.meta).is_none() {
            keys::parse_key_of_rows(self.name, &merged.meta)?;
            return Err(self.not_a_number());
        }
        let name = self.name;
        if self.rounding * ROUNDING_PARTS > self.total {
            return Err(Error::usage(format!(
                "--weight: costs are whole numbers, and rounding the fractions in `{name}` would \
                 change them by more than 1%; give `{name}` a finer unit"
            )));
        }
        let counted = [
            (self.lacking, format!("have no `{name}`, and are left out")),
            (self.negative, format!("have a `{name}` below zero, and cost nothing")),
        ];
        let found = counted.into_iter().filter(|(count, _)| *count > 0);
        Ok(found.map(|(count, what)| format!("--weight: {count} samples {what}")).collect())
    }
}
