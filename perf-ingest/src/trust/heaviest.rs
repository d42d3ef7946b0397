//! The largest periods of each event.
//!
//! To reach a frequency, the kernel raises an event's period during a burst. A rare event that
//! comes in bursts, as page faults do, then has a handful of samples that stand for nearly all of
//! its count.

use rustc_hash::FxHashMap;

use super::shares::EventIndex;

/// The number of largest periods that are kept for each event.
const FEW: usize = 10;

/// The largest periods of each event, in falling order.
#[derive(Clone, Debug, Default)]
pub struct Heaviest(FxHashMap<EventIndex, [u64; FEW]>);

impl Heaviest {
    #[inline]
    pub fn add(&mut self, event: EventIndex, periods: impl IntoIterator<Item = u64>) {
        let largest = self.0.entry(event).or_default();
        for period in periods {
            if period > largest[FEW - 1] {
                largest[FEW - 1] = period;
                largest.sort_unstable_by(|a, b| b.cmp(a));
            }
        }
    }

    /// Adds the periods of `other`, each under the event that `counted_as` gives for its own.
    pub fn merge(&mut self, other: &Self, counted_as: impl Fn(EventIndex) -> EventIndex) {
        other.0.iter().for_each(|(&event, &periods)| self.add(counted_as(event), periods));
    }

    /// If a few samples carry more than half of an event's `total`, how many do, and their cost.
    /// Samples of period 1 are an exact count, and need no warning.
    pub fn majority(&self, event: EventIndex, total: u64) -> Option<(u64, u64)> {
        let periods = self.0.get(&event)?.iter().take_while(|&&period| period > 1);
        let sums = periods.scan(0, |sum: &mut u64, &period| {
            *sum = sum.saturating_add(period);
            Some(*sum)
        });
        (1..).zip(sums).find(|&(_, sum)| sum > total / 2)
    }
}
