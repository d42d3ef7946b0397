//! `--time-order`. A recording has a block of one processor's samples, then a block of the next
//! one's. A row therefore waits here until no earlier row can follow. About one round of the
//! recorder is held, however long the recording is.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hists_core::Result;
use hists_core::model::Profile;
use hists_core::stream::{Batch, Ending, Sink};

use crate::input::Chunk;

/// Rows are passed on in batches of this size, so that the held rows are never all copied at once.
const ROWS_PER_BATCH: usize = 8192;

/// The time before which all rows have been made. It stays zero for an input that cannot tell.
#[derive(Clone, Default)]
pub struct Horizon(Arc<Mutex<VecDeque<u64>>>);

impl Horizon {
    /// Announces the batches that will be converted next. `rest` is the earliest time of any sample
    /// after those batches.
    pub fn expect(&self, batches: &[Vec<Chunk>], rest: u64) {
        let mut times = VecDeque::from([rest]);
        for batch in batches.iter().rev() {
            times.push_front(batch.iter().map(|chunk| chunk.moments.0).fold(times[0], u64::min));
        }
        *self.times() = times;
    }

    /// Notes that the next of the announced batches has become rows.
    pub fn advance(&self, batch: &[Chunk]) {
        self.times().pop_front_if(|_| !batch.is_empty());
    }

    fn time(&self) -> u64 {
        self.times().front().copied().unwrap_or(0)
    }

    fn times(&self) -> MutexGuard<'_, VecDeque<u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A sink that sorts rows by time. Rows of one time keep their order.
pub struct TimeOrder<'a> {
    next: &'a mut dyn Sink,
    horizon: Horizon,
    held: Batch,
    /// The horizon at the last release, and the number of rows that stayed.
    last: (u64, usize),
}

impl<'a> TimeOrder<'a> {
    pub fn new(next: &'a mut dyn Sink, horizon: Horizon) -> Self {
        Self { next, horizon, held: Batch::default(), last: (0, 0) }
    }

    fn release(&mut self, profile: &Profile, until: u64) -> Result<()> {
        let mut samples: Vec<_> = self.held.rows.iter().zip(self.held.fields.by_row()).collect();
        samples.sort_by_key(|((row, _), _)| row.time);
        let (due, later) =
            samples.split_at(samples.partition_point(|((row, _), _)| row.time <= until));
        let mut batch = self.held.emptied();
        for samples in due.chunks(ROWS_PER_BATCH) {
            batch.copy_from(&self.held, samples.iter().copied());
            self.next.rows(profile, &batch)?;
            batch.clear();
        }
        batch.copy_from(&self.held, later.iter().copied());
        self.last = (until, batch.rows.rows.len());
        self.held = batch;
        Ok(())
    }
}

impl Sink for TimeOrder<'_> {
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        self.held.copy_from(batch, batch.rows.iter().zip(batch.fields.by_row()));
        let ((last, stayed), horizon) = (self.last, self.horizon.time());
        // Each release sorts the rows that stayed again. Waiting until the rows have doubled keeps
        // the total cost of sorting low.
        if horizon != last && self.held.rows.rows.len() >= 2 * stayed {
            self.release(profile, horizon)?;
        }
        Ok(())
    }

    fn finish(&mut self, mut profile: Profile, ending: Ending) -> Result<()> {
        self.held.rows.extend_from(&std::mem::take(&mut profile.rows));
        self.release(&profile, u64::MAX)?;
        self.held = Batch::default();
        self.next.finish(profile, ending)
    }
}

#[cfg(test)]
mod tests {
    use hists_core::model::Row;

    use super::*;

    #[derive(Default)]
    struct Times(Vec<Vec<u64>>);

    impl Sink for Times {
        fn rows(&mut self, _: &Profile, batch: &Batch) -> Result<()> {
            self.0.push(batch.rows.rows.iter().map(|row| row.time).collect());
            Ok(())
        }

        fn finish(&mut self, _: Profile, _: Ending) -> Result<()> {
            Ok(())
        }
    }

    #[test]
    fn rows_go_on_as_soon_as_no_earlier_one_can_follow() {
        let (mut seen, horizon) = (Times::default(), Horizon::default());
        let mut order = TimeOrder::new(&mut seen, horizon.clone());
        for (times, rest) in [([5, 1, 9], 6), ([7, 6, 12], 10)] {
            let mut batch = Batch::default();
            batch.rows.rows.extend(times.map(|time| Row { time, ..Row::default() }));
            horizon.expect(&[], rest);
            order.rows(&Profile::default(), &batch).unwrap();
        }
        order.finish(Profile::default(), Ending::End).unwrap();
        assert_eq!(seen.0, [&[1, 5][..], &[6, 7, 9], &[12]]);
    }
}
