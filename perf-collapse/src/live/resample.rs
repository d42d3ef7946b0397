//! Bounds the rows of a decaying run whose stacks seldom repeat.
//!
//! A row takes about a hundred ticks to fade away, and every tick draws its call graphs from all
//! rows. Light rows that differ only in their stacks are therefore joined. The joined row has the
//! cost of all of them, and the stack of one, which is chosen at random with a probability in
//! proportion to its period. Self stays exact for every address and thread. Children and call
//! graphs become a sample of the samples, which is right on average.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use hists_core::model::{Id, Profile, Row, StackId};
use rustc_hash::FxHashMap;

/// Up to this many rows, nothing is joined.
const MANY_ROWS: usize = 1 << 15;
/// A row is light if it has less than `1 / LIGHT` of its series' period.
const LIGHT: u128 = MANY_ROWS as u128 / 2;

pub fn resample(Profile { meta, rows, .. }: &mut Profile) {
    // A measure, such as the longest wait, belongs to the stack that had it.
    if rows.rows.len() <= MANY_ROWS || !rows.measures.is_empty() {
        return;
    }
    let mut totals = vec![0; meta.series.len()];
    rows.rows.iter().for_each(|row| totals[row.series.index()] += u128::from(row.period));
    let is_light = |row: &Row| u128::from(row.period) * LIGHT < totals[row.series.index()];
    // Each random number, or `lot`, is a hash of the one before, so the same rows always give the
    // same result. An evenly spaced sequence would fall in step with stacks that alternate, and
    // favour some of them.
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    let mut lot = totals.iter().sum::<u128>() as u64;
    let (mut kept, mut open) = (Vec::<Row>::new(), FxHashMap::default());
    for &row in &rows.rows {
        if row.stack == StackId::EMPTY || !is_light(&row) {
            kept.push(row);
            continue;
        }
        let Row { series, thread, location, branches, labels, cpu, time, .. } = row;
        let key = (series, thread, location, branches, labels, cpu, time);
        let position = open.entry(key).or_insert(kept.len());
        let Some(joined) = kept.get_mut(*position).filter(|joined| is_light(joined)) else {
            *position = kept.len();
            kept.push(row);
            continue;
        };
        joined.count = joined.count.saturating_add(row.count);
        joined.period = joined.period.saturating_add(row.period);
        lot = hasher.hash_one(lot);
        if (u128::from(lot) * u128::from(joined.period)) >> u64::BITS < row.period.into() {
            joined.stack = row.stack;
        }
    }
    rows.rows = kept;
}

#[cfg(test)]
mod tests {
    use hists_core::model::{LocationId, Series};

    use super::*;

    #[test]
    fn self_stays_exact_and_stacks_keep_their_shares() {
        let mut profile = Profile::default();
        profile.meta.series.push(Series::default());
        // The odd stacks have three quarters of the period.
        profile.rows.rows.extend((1..=120_000).map(|stack| Row {
            stack: StackId(stack),
            location: LocationId(stack % 3),
            count: 1,
            period: if stack % 2 == 1 { 3 } else { 1 },
            ..Row::default()
        }));
        resample(&mut profile);
        let rows = &profile.rows.rows;
        let period = |is_chosen: fn(&&Row) -> bool| -> u64 {
            rows.iter().filter(is_chosen).map(|row| row.period).sum()
        };
        assert!(rows.len() < MANY_ROWS);
        assert_eq!(rows.iter().map(|row| row.count).sum::<u64>(), 120_000);
        assert_eq!(period(|row| row.location.0 == 0), 80_000);
        assert!(period(|row| row.stack.0 % 2 == 1).abs_diff(180_000) < 2400);
    }
}
