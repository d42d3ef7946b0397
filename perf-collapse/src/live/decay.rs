//! `--decay`, which fades old cost as perf top does.

use std::num::NonZeroU8;

use hists_core::model::{Id, Merge, Profile, Scope};
use rustc_hash::FxHashMap;

const PARTS: NonZeroU8 = NonZeroU8::new(8).unwrap();

/// Keeps 7/8 of all cost, and drops the rows that have none left.
///
/// Most rows hold one sample, so rounding each row down would wipe out the counts. The rows of one
/// function in one thread therefore carry their remainders forward, and only their sum is rounded,
/// as in perf.
pub fn decay(profile: &mut Profile) {
    let Profile { meta, tables, rows, .. } = profile;
    let mut remainders: FxHashMap<_, (u128, u128)> = FxHashMap::default();
    let fade = |value: &mut u64, remainder: &mut u128| {
        let parts = u128::from(PARTS.get());
        let kept = u128::from(*value) * (parts - 1) + *remainder;
        (*value, *remainder) = ((kept / parts) as u64, kept % parts);
    };
    for row in &mut rows.rows {
        let location = &tables.locations[row.location];
        let (count, period) = remainders
            .entry((row.series, row.thread, location.object, location.symbol))
            .or_default();
        fade(&mut row.count, count);
        fade(&mut row.period, period);
    }
    for measured in &mut rows.measures {
        if meta.columns[measured.column.index()].scope == Scope::Measure(Merge::Sum) {
            measured.amount = measured.amount.less_one_part_in(PARTS);
        }
    }
    let alive: Vec<bool> = rows.rows.iter().map(|row| row.period > 0 || row.count > 0).collect();
    rows.retain(|row| alive[row]);
}
