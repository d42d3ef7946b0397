//! Turns the counts of folded stacks into periods, which are whole numbers.
//!
//! If fractions matter, as in `37.5`, all counts of the file are multiplied by a million. The event
//! is then called `millionths`, by which perf-collapse knows to scale the `samples` of other
//! inputs.
//!
//! The first rows are held back to decide this. Fractions that are too small to show, or that first
//! appear after those rows, are rounded. The rounding error of one count is carried to the next, so
//! the totals stay right.

use hists_core::Result;
use hists_core::model::{Row, SeriesId};

use super::count::{Count, GROUPED, MILLION, Spelling};
use crate::foreign::builder::Builder;
use crate::foreign::lines::fault;
use crate::foreign::uncounted::{Numbers, Uncounted};

const HELD_ROWS: usize = 1 << 16;
/// Fractions are rounded if together they are less than one part in this many of the total.
const NEGLIGIBLE: u128 = 100_000;

struct CountedRow {
    line: u64,
    side: usize,
    row: Row,
    millionths: u128,
    spelling: Spelling,
}

struct Side {
    series: SeriesId,
    /// The exact sum of the counts so far, in millionths.
    total: u128,
}

pub struct ScaledRows {
    side_count: usize,
    held: Vec<CountedRow>,
    /// Empty until the scale has been chosen.
    sides: Vec<Side>,
    /// The millionths in a period of 1.
    step: u128,
    has_rounded: bool,
    uncounted: Uncounted,
}

impl ScaledRows {
    pub fn new(side_count: usize) -> Self {
        let (held, sides, uncounted) = Default::default();
        Self { side_count, held, sides, step: MILLION, has_rounded: false, uncounted }
    }

    pub fn push(
        &mut self,
        line: u64,
        side: usize,
        row: Row,
        count: Count,
        builder: &mut Builder,
    ) -> Result<()> {
        let row = match count {
            Count::Refused(cause) => return Err(fault(line, cause)),
            Count::Valid { millionths: 0, .. } => return Ok(()),
            Count::Valid { millionths, spelling } => {
                CountedRow { line, side, row, millionths, spelling }
            }
        };
        if !self.sides.is_empty() {
            return self.pass_on(row, builder);
        }
        self.held.push(row);
        if self.held.len() < HELD_ROWS { Ok(()) } else { self.release(builder) }
    }

    pub fn finish(mut self, builder: &mut Builder) -> Result<()> {
        if self.sides.is_empty() {
            self.release(builder)?;
        }
        if self.step == 1 {
            let text = "its counts have fractions, so periods are in millionths of a count";
            builder.note("fractions", false, text.into());
        } else if self.has_rounded {
            builder.note("fractions", false, "its counts are rounded to whole numbers".into());
        }
        self.uncounted.finish(builder)
    }

    /// Chooses the scale, declares the series, and passes on the rows that were held.
    fn release(&mut self, builder: &mut Builder) -> Result<()> {
        let held = std::mem::take(&mut self.held);
        let first = |spelling| held.iter().find(|row| row.spelling == spelling);
        // In a file that also has the count `500`, the point in `1.234` may be a decimal point or a
        // separator of thousands. A count such as `0.500` shows that it is a decimal point.
        if let Some(doubtful) = first(Spelling::MaybeGrouped)
            && first(Spelling::UpToThreeDigits).is_some()
            && first(Spelling::Ungrouped).is_none()
        {
            return Err(fault(doubtful.line, GROUPED));
        }
        let total: u128 = held.iter().map(|row| row.millionths).sum();
        let fractions: u128 = held.iter().map(|row| row.millionths % MILLION).sum();
        if fractions * NEGLIGIBLE > total {
            self.step = 1;
        }
        let event = if self.step == 1 { "millionths" } else { "samples" };
        let series = builder.series_of_sides(event, self.side_count)?;
        self.sides = series.into_iter().map(|series| Side { series, total: 0 }).collect();
        held.into_iter().try_for_each(|row| self.pass_on(row, builder))
    }

    fn pass_on(&mut self, counted: CountedRow, builder: &mut Builder) -> Result<()> {
        let CountedRow { line, side, row, millionths, .. } = counted;
        let (Side { series, total }, step) = (&mut self.sides[side], self.step);
        let rounded = |millionths: u128| u64::try_from((millionths + step / 2) / step);
        let (Ok(before), Ok(after)) = (rounded(*total), rounded(*total + millionths)) else {
            return Err(fault(line, "the counts add up past 2^64"));
        };
        *total += millionths;
        let period = after - before;
        self.has_rounded |= u128::from(period) * step != millionths;
        if period == 0 {
            return Ok(());
        }
        let row = builder.on_side(Row { series: *series, period, ..row });
        self.uncounted.push(row, Numbers::Unknown, builder)
    }
}
