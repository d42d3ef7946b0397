//! The mean, the percentiles and the maximum of the [durations](crate::durations) in each entry.
//!
//! Statistics cannot be added up from other entries, so they are always computed from rows. With
//! Children, an entry's durations include those of its callees.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::classify::{Classifier, ContextId, PlaceId};
use crate::Result;
use crate::durations::{DURATION, NESTED, Statistic, bucket};
use crate::model::*;
use crate::report::{Entry, Query};

#[derive(Default)]
struct Histogram {
    /// By the start of a bucket, the number of durations in it and their sum.
    buckets: BTreeMap<u64, (u128, u128)>,
    max: Option<Amount>,
}

impl Histogram {
    fn add(&mut self, start: u64, row: &Row, max: Option<Amount>, nested: u64) {
        let (count, sum) = self.buckets.entry(start).or_default();
        *count += u128::from(row.count);
        *sum += u128::from(row.period) + u128::from(nested);
        // A later slice of a call has the call's length too, but the call does not count there.
        self.max = self.max.max(max.filter(|_| row.count > 0));
    }

    /// The count and the sum of each bucket that is not empty. A row may have been cut to a range
    /// of time, so each sum is clamped to what the bucket's bounds allow.
    fn filled(&self) -> impl Iterator<Item = (u128, u128)> {
        self.buckets.iter().filter(|(_, (count, _))| *count > 0).map(|(&start, &(count, sum))| {
            let all_at = |duration: u64| u128::from(duration).saturating_mul(count);
            (count, sum.clamp(all_at(start), all_at(*bucket(start).end())))
        })
    }

    fn get(&self, statistic: Statistic) -> Option<Amount> {
        let mean = |(count, sum): (u128, u128)| {
            Some(Amount::from(sum.saturating_add(count / 2).checked_div(count)? as u64))
        };
        let add = |a: (u128, u128), b: (u128, u128)| (a.0 + b.0, a.1.saturating_add(b.1));
        let all = self.filled().reduce(add)?;
        let estimate = match statistic {
            Statistic::Max => return self.max,
            Statistic::Mean => mean(all)?,
            Statistic::Percentile(percent) => {
                // The percentage is rounded to millionths and the rank is computed in integers,
                // because an error of floating point could move the rank by one.
                let rank = (all.0 * (percent * 1e4).round() as u128).div_ceil(1_000_000);
                if rank == all.0 && self.max.is_some() {
                    return self.max;
                }
                let mut passed = 0;
                mean(self.filled().find(|(count, _)| {
                    passed += count;
                    passed >= rank
                })?)?
            }
        };
        Some(self.max.map_or(estimate, |max| max.min(estimate)))
    }
}

/// Sets the statistics of `entries`, which `query` made from these series. It does nothing unless
/// the profile has durations.
pub(super) fn fill(
    profile: &Profile,
    query: &Query,
    series: &[SeriesId],
    entries: &mut [Entry],
) -> Result<()> {
    let Some(key) = profile.meta.built_in_column(DURATION) else { return Ok(()) };
    let columns = profile.meta.columns.iter().enumerate();
    let statistics: Vec<_> = columns
        .filter_map(|(position, column)| Some((ColumnId::at(position), Statistic::of(column)?)))
        .collect();
    let mut classifier = Classifier::new(profile, query)?;
    let histograms = histograms(&mut classifier, series, key)?;
    let index = classifier.into_index();
    for entry in entries {
        entry.measures.retain(|measured| statistics.iter().all(|it| it.0 != measured.column));
        let Some((context, place)) = index.split(&entry.values) else { continue };
        for position in 0..series.len() as u32 {
            let Some(histogram) = histograms.get(&(context, place, position)) else { continue };
            entry.measures.extend(statistics.iter().filter_map(|&(column, statistic)| {
                Some(Measured { index: position, column, amount: histogram.get(statistic)? })
            }));
        }
        entry.measures.sort_by_key(|measured| (measured.index, measured.column));
    }
    Ok(())
}

/// Builds a histogram for each entry and each position in `series`.
fn histograms(
    classifier: &mut Classifier<'_>,
    series: &[SeriesId],
    key: ColumnId,
) -> Result<FxHashMap<(ContextId, PlaceId, u32), Histogram>> {
    let (profile, query) = (classifier.profile, classifier.query);
    let (tables, max) = (&profile.tables, profile.meta.built_in_column("max"));
    let nested = profile.meta.column_named(NESTED);
    let (mut histograms, mut places) = (FxHashMap::<_, Histogram>::default(), Vec::new());
    for (row, measures) in profile.rows.iter() {
        let start = tables.label_number(row.labels, key).and_then(Amount::to_u64);
        let position = series.iter().position(|&series| series == row.series);
        let Some((start, position)) = start.zip(position) else { continue };
        let read =
            |column| measures.iter().find(|it| Some(it.column) == column).map(|it| it.amount);
        let nested = read(nested).and_then(|time| u64::try_from(time.rounded().0).ok());
        let (max, nested) = (read(max), nested.unwrap_or(0));
        classifier.for_each_contribution(row, |classifier, sample| {
            let Some(context) = sample.context else { return Ok(()) };
            let stack = if query.has_children() { row.stack } else { StackId::EMPTY };
            let locations = tables.frames(stack).chain([sample.location]);
            places.extend(locations.filter_map(|location| classifier.place(location)));
            places.sort_unstable();
            places.dedup();
            for place in places.drain(..) {
                histograms
                    .entry((context, place, position as u32))
                    .or_default()
                    .add(start, row, max, nested);
            }
            Ok(())
        })?;
    }
    Ok(histograms)
}
