//! How many samples stand behind a value of a pprof file.
//!
//! Producers put a count before each amount: `samples` before `cpu`, `contentions` before `delay`.
//! A heap profile's `alloc_objects` is no count of samples, though. Go samples once in 512 KiB and
//! scales the result up, so one sample may stand for 32,768 small objects. The profile's period
//! therefore limits the count.

use crate::foreign::uncounted::Numbers;

/// The name and the unit of each sample type.
type Types<'a> = [(&'a str, &'a str)];

/// Where the number of samples of one sample type comes from.
#[derive(Clone, Copy)]
pub enum Count {
    Known(KnownCount),
    Estimated(Numbers),
}

#[derive(Clone, Copy)]
pub struct KnownCount {
    /// The position of the value that has the samples, or more.
    position: usize,
    /// The position of an amount, and how much of that amount lay between two samples.
    period: Option<(usize, u64)>,
}

impl Count {
    /// For the sample type at `position`. `sampling` is the unit and the size of the profile's
    /// period.
    pub fn of(types: &Types, position: usize, sampling: Option<(&str, u64)>) -> Self {
        let is_count = |at: usize| types[at].1 == "count";
        let period_of = |at: usize| {
            let (unit, period) = sampling?;
            (types.get(at)?.1 == unit && period > 1).then_some((at, period))
        };
        let before = position.checked_sub(1);
        let known = |position, period| Self::Known(KnownCount { position, period });
        match before {
            Some(before) if only_counts_next(types, before) => known(before, None),
            Some(before) if is_count(before) && !is_count(position) => {
                known(before, period_of(position).or(period_of(before)))
            }
            _ if types[position] == ("samples", "count") => known(position, None),
            _ if period_of(position).is_some() => known(position, period_of(position)),
            _ if !is_count(position) => Self::Estimated(Numbers::Costs),
            _ if position + 1 < types.len() && !is_count(position + 1) => {
                known(position, period_of(position + 1))
            }
            _ => Self::Estimated(Numbers::Unknown),
        }
    }
}

impl KnownCount {
    /// The number of samples, given all the values of one pprof sample.
    pub fn among(self, values: &[i64]) -> u64 {
        let most = |(amount, period): (usize, u64)| {
            values[amount].unsigned_abs().saturating_add(period / 2) / period
        };
        values[self.position].unsigned_abs().min(self.period.map_or(u64::MAX, most)).max(1)
    }
}

/// Whether a sample type is there only to count the next one, as perf-render's `EVENT_samples` is.
pub fn only_counts_next(types: &Types, position: usize) -> bool {
    let next = types.get(position + 1);
    next.is_some_and(|(next, _)| types[position].0.strip_suffix("_samples") == Some(next))
}
