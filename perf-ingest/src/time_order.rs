//! `--time-order`. A recording has a block of one processor's samples, then a block of the next
//! one's. A row therefore waits here until no earlier row can follow. About one round of the
//! recorder is held, however long the recording is.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use hists_core::Result;
use hists_core::locks::locked;
use hists_core::model::Profile;
use hists_core::stream::{Batch, Ending, Sink};

use crate::input::Chunk;

/// Rows are passed on in batches of this size, so that the held rows are never all copied at once.
const ROWS_PER_BATCH: usize = 8192;
/// Rows are held in pieces of at most this size. A piece's memory is freed when its last row has
/// gone.
const ROWS_PER_PIECE: usize = 2048;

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
        locked(&self.0)
    }
}

/// Some rows of one batch, sorted by time.
struct Piece {
    batch: Batch,
    /// How many rows of `batch` have been passed on. At least one row is always left.
    passed: usize,
}

/// A sink that sorts rows by time. Rows of one time keep their order.
pub struct TimeOrder<'a> {
    next: &'a mut dyn Sink,
    horizon: Horizon,
    /// The pieces are in the order of their arrival, which decides between rows of one time.
    held: Vec<Piece>,
    /// The horizon at the last release.
    released_until: u64,
    /// The buffer for the rows that are passed on. It keeps the run's declarations of fields.
    outgoing: Batch,
}

impl<'a> TimeOrder<'a> {
    pub fn new(next: &'a mut dyn Sink, horizon: Horizon) -> Self {
        Self { next, horizon, held: Vec::new(), released_until: 0, outgoing: Batch::default() }
    }

    fn hold(&mut self, arrived: &Batch) {
        let mut samples = Vec::from_iter(arrived.rows.iter().zip(arrived.fields.by_row()));
        samples.sort_by_key(|((row, _), _)| row.time);
        for samples in samples.chunks(ROWS_PER_PIECE) {
            let mut batch = Batch::default();
            batch.copy_from(arrived, samples.iter().copied());
            self.held.push(Piece { batch, passed: 0 });
        }
    }

    fn release(&mut self, profile: &Profile, until: u64) -> Result<()> {
        let mut due = Vec::new();
        for Piece { batch, passed } in &mut self.held {
            let batch = &*batch;
            let count = batch.rows.rows[*passed..].partition_point(|row| row.time <= until);
            let samples = batch.rows.iter().zip(batch.fields.by_row()).skip(*passed).take(count);
            due.extend(samples.map(|sample| (batch, sample)));
            *passed += count;
        }
        due.sort_by_key(|(_, ((row, _), _))| row.time);
        for due in due.chunks(ROWS_PER_BATCH) {
            self.outgoing.clear();
            for of_one_piece in due.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
                self.outgoing.copy_from(of_one_piece[0].0, of_one_piece.iter().map(|it| it.1));
            }
            self.next.rows(profile, &self.outgoing)?;
        }
        self.held.retain(|piece| piece.passed < piece.batch.rows.rows.len());
        self.released_until = until;
        Ok(())
    }
}

impl Sink for TimeOrder<'_> {
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        self.hold(batch);
        let horizon = self.horizon.time();
        if horizon == self.released_until { Ok(()) } else { self.release(profile, horizon) }
    }

    fn finish(&mut self, mut profile: Profile, ending: Ending) -> Result<()> {
        self.hold(&Batch { rows: std::mem::take(&mut profile.rows), ..Batch::default() });
        self.release(&profile, u64::MAX)?;
        (self.released_until, self.outgoing) = Default::default();
        self.next.finish(profile, ending)
    }
}

#[cfg(test)]
mod tests {
    use hists_core::model::Row;

    use super::*;

    #[derive(Default)]
    struct Seen(Vec<Vec<Row>>);

    impl Sink for Seen {
        fn rows(&mut self, _: &Profile, batch: &Batch) -> Result<()> {
            self.0.push(batch.rows.rows.clone());
            Ok(())
        }

        fn finish(&mut self, _: Profile, _: Ending) -> Result<()> {
            Ok(())
        }
    }

    #[test]
    fn rows_go_on_as_soon_as_no_earlier_one_can_follow() {
        let (mut seen, horizon) = (Seen::default(), Horizon::default());
        let mut order = TimeOrder::new(&mut seen, horizon.clone());
        for (times, rest) in [([5, 1, 9], 6), ([7, 6, 12], 10)] {
            let mut batch = Batch::default();
            batch.rows.rows.extend(times.map(|time| Row { time, ..Row::default() }));
            horizon.expect(&[], rest);
            order.rows(&Profile::default(), &batch).unwrap();
        }
        order.finish(Profile::default(), Ending::End).unwrap();
        let times = |rows: &Vec<Row>| Vec::from_iter(rows.iter().map(|row| row.time));
        assert_eq!(Vec::from_iter(seen.0.iter().map(times)), [&[1, 5][..], &[6, 7, 9], &[12]]);
    }

    #[test]
    fn rows_of_one_time_keep_their_order_across_pieces_and_batches() {
        let (mut seen, horizon) = (Seen::default(), Horizon::default());
        let mut order = TimeOrder::new(&mut seen, horizon.clone());
        let row = |period| Row { time: 1 + period % 3, period, ..Row::default() };
        let mut rows = Vec::from_iter((0..6 * ROWS_PER_PIECE as u64).map(row));
        for rows in rows.chunks(3 * ROWS_PER_PIECE) {
            let mut batch = Batch::default();
            batch.rows.rows.extend_from_slice(rows);
            horizon.expect(&[], 1);
            order.rows(&Profile::default(), &batch).unwrap();
        }
        order.finish(Profile::default(), Ending::End).unwrap();
        rows.sort_by_key(|row| row.time);
        assert_eq!(seen.0.concat(), rows);
    }
}
