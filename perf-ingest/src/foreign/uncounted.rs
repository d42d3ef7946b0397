//! Rows that have a cost but no number of samples.
//!
//! A diff needs that number: 20 samples against 29 prove nothing, although their periods are 20
//! and 29 million. The number after a folded stack may be either, and a pprof file may have only
//! the cost. The cost of one sample is therefore estimated from the rows of each series:
//!
//! - With a fixed period, every cost is a multiple of the period. It is their common divisor.
//! - With a varying period, most stacks still have a sample or a few. The lower quartile of the
//!   costs stands for one sample. If it is really several, intervals only get wider.

use std::collections::BTreeMap;

use hists_core::Result;
use hists_core::model::{Row, SeriesId};

use super::builder::Builder;

/// The estimate is made from this many rows, so that a long input need not be held in memory.
const HELD_ROWS: usize = 1 << 16;
/// Numbers without a unit are taken for costs if their lower quartile is at least this. Among many
/// stacks, those of the lower quartile have far fewer samples.
const LEAST_PERIOD: u64 = 10_000;
/// The higher threshold for an input of few rows, each of which may well have 10,000 samples.
/// perf's default periods for time and cycles are above it.
const LEAST_PERIOD_OF_FEW_ROWS: u64 = 100_000;
/// From this many rows on, a common divisor is taken for a period. So many counts of samples have a
/// common divisor by chance less than once in 200 times.
const TELLING_ROWS: usize = 8;

/// What a format says of its numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    /// The numbers have a unit, such as nanoseconds or bytes.
    Costs,
    /// The numbers have no unit, and may be counts of samples.
    Unknown,
}

#[derive(Default)]
pub struct Uncounted {
    held: Vec<(Row, Numbers)>,
    sample_costs: BTreeMap<SeriesId, u64>,
}

impl Uncounted {
    /// Gives the builder a row whose count is to be estimated, now or later.
    pub fn push(&mut self, row: Row, numbers: Numbers, builder: &mut Builder) -> Result<()> {
        if let Some(&cost) = self.sample_costs.get(&row.series) {
            return builder.push(counted(row, cost));
        }
        self.held.push((row, numbers));
        if self.held.len() < HELD_ROWS { Ok(()) } else { self.release(builder) }
    }

    /// Gives the builder the remaining rows, and notes what was assumed.
    pub fn finish(mut self, builder: &mut Builder) -> Result<()> {
        self.release(builder)?;
        if let Some(cost) = self.sample_costs.values().find(|&&cost| cost > 1) {
            let text = format!(
                "it has costs but no counts of samples, so a cost of {cost} is taken for one sample"
            );
            builder.note("uncounted", false, text);
        }
        Ok(())
    }

    fn release(&mut self, builder: &mut Builder) -> Result<()> {
        let mut by_series: BTreeMap<SeriesId, (Numbers, Vec<u64>)> = BTreeMap::new();
        for (row, numbers) in &self.held {
            by_series.entry(row.series).or_insert((*numbers, Vec::new())).1.push(row.period);
        }
        for (series, (numbers, costs)) in by_series {
            self.sample_costs.insert(series, sample_cost(costs, numbers));
        }
        let mut rows = self.held.drain(..).map(|(row, _)| row);
        rows.try_for_each(|row| builder.push(counted(row, self.sample_costs[&row.series])))
    }
}

fn counted(row: Row, sample_cost: u64) -> Row {
    Row { count: (row.period / sample_cost).max(1), ..row }
}

/// The cost of one sample, which is 1 if the numbers are counts. There must be some, all above 0.
fn sample_cost(mut costs: Vec<u64>, numbers: Numbers) -> u64 {
    let divisor = costs.iter().copied().fold(0, greatest_common_divisor);
    let rows = costs.len();
    let quartile = *costs.select_nth_unstable((rows - 1) / 4).1;
    let least_period = if rows >= TELLING_ROWS { LEAST_PERIOD } else { LEAST_PERIOD_OF_FEW_ROWS };
    let are_costs = numbers == Numbers::Costs || quartile >= least_period;
    // Varying periods may be multiples of something far smaller, such as a microsecond.
    let is_fixed_period = divisor > 1 && quartile / divisor < 1000;
    match (is_fixed_period, are_costs) {
        (true, true) => divisor,
        (true, false) if rows >= TELLING_ROWS => divisor,
        (false, true) => quartile,
        _ => 1,
    }
}

fn greatest_common_divisor(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_periods_and_varying_periods_are_told_apart() {
        let cost = |costs: &[u64]| sample_cost(costs.to_vec(), Numbers::Unknown);
        assert_eq!(cost(&[1, 1, 7, 52_000]), 1);
        assert_eq!(cost(&[20_000, 10_000]), 1);
        assert_eq!(cost(&Vec::from_iter(20_000..20_009)), 20_002);
        assert_eq!(cost(&[20, 29, 300].map(|count| count * 250_000)), 250_000);
        assert_eq!(cost(&[2, 3, 5, 7, 11, 13, 17, 19].map(|count| count * 100)), 100);
        // perf starts with a period of 1, and adapts it to the frequency.
        assert_eq!(cost(&[1, 701_233, 688_402, 1_399_871, 93_004_117]), 688_402);
        assert_eq!(sample_cost(vec![20, 29], Numbers::Costs), 20);
    }
}
