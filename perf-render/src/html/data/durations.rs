//! The histograms of durations within a page's rows, from which the page works out the mean, the
//! percentiles and the maximum of any selection.
//!
//! The histograms are stored beside the rows. Splitting the rows by duration would give every other
//! view more rows to add up.

use hists_core::durations::{DURATION, NESTED, bucket};
use hists_core::model::{Amount, ColumnId, Profile};
use serde_json::{Value, json};

use super::packed::Packed;
use super::stacks::PageSample;

/// With more rows than this, histograms would make the page too large and too slow.
const MOST_ROWS: usize = 1_000_000;

/// The durations of one row of the page that are in one bucket.
struct Bin {
    row: usize,
    bucket_start: u64,
    count: u64,
    ongoing: u64,
    /// The time that falls in the row's slice, plus the time in calls that are nested in the calls
    /// which start in that slice.
    sum: u64,
    longest: Option<u64>,
}

/// The key that has each row's bucket, if the page can hold the histograms of this profile.
pub fn key(profile: &Profile) -> Option<ColumnId> {
    profile.meta.built_in_column(DURATION).filter(|_| profile.rows.rows.len() <= MOST_ROWS)
}

/// `samples` gives each sample with its row of the page, and with how many of its calls began
/// before that row's slice of time.
pub fn pack<'a>(
    profile: &Profile,
    samples: impl Iterator<Item = (&'a PageSample<'a>, usize, u64)>,
) -> Value {
    let Some(key) = key(profile) else { return Value::Null };
    let (max, nested) = (profile.meta.built_in_column("max"), profile.meta.column_named(NESTED));
    let mut has_nested = false;
    let to_bin = |(sample, row, ongoing): (&PageSample<'_>, usize, u64)| {
        let read = |column| {
            let measured = sample.measures.iter().find(|it| Some(it.column) == column)?;
            u64::try_from(measured.amount.rounded().0).ok()
        };
        let start = profile.tables.label_number(sample.row.labels, key).and_then(Amount::to_u64)?;
        has_nested |= read(nested).is_some();
        Some(Bin {
            row,
            bucket_start: start,
            count: sample.row.count,
            ongoing,
            sum: sample.row.period.saturating_add(read(nested).unwrap_or(0)),
            longest: read(max),
        })
    };
    let mut bins = Vec::from_iter(samples.filter_map(to_bin));
    merge(&mut bins);
    let mut starts = Vec::from_iter(bins.iter().map(|bin| bin.bucket_start));
    starts.sort_unstable();
    starts.dedup();
    let before = std::iter::once(0).chain(bins.iter().map(|bin| bin.row));
    let column = |field: &dyn Fn(&Bin) -> u64| Packed::from_iter(bins.iter().map(field));
    json!({
        "hasNested": has_nested,
        "least": Packed::from_iter(starts.iter().copied()),
        "most": Packed::from_iter(starts.iter().map(|&start| *bucket(start).end())),
        "rowStep": Packed::from_iter(bins.iter().zip(before).map(|(bin, row)| (bin.row - row) as u64)),
        "bucket": column(&|bin| starts.partition_point(|&start| start < bin.bucket_start) as u64),
        "count": column(&|bin| bin.count),
        "ongoing": column(&|bin| bin.ongoing),
        "sum": column(&|bin| bin.sum),
        "longest": column(&|bin| bin.longest.map_or(0, |longest| longest.saturating_add(1))),
    })
}

/// Sorts the bins by row and bucket, and joins those that agree in both.
fn merge(bins: &mut Vec<Bin>) {
    bins.sort_unstable_by_key(|bin| (bin.row, bin.bucket_start));
    bins.dedup_by(|next, kept| {
        let agree = (next.row, next.bucket_start) == (kept.row, kept.bucket_start);
        if agree {
            kept.count += next.count;
            kept.ongoing = kept.ongoing.saturating_add(next.ongoing);
            kept.sum = kept.sum.saturating_add(next.sum);
            kept.longest = kept.longest.max(next.longest);
        }
        agree
    });
}
