//! Sorts marks by time, as they come in. Marks of one time keep the order of their records.

use hists_core::model::Row;

use super::marks::{self, Mark, MarkKind};
use super::plan::TimingPlan;
use crate::input::{Chunk, Scanner};

/// The queue is sorted only once at least this many marks wait. With fewer, most of the work would
/// go into sorting again the marks that the last sort could not release.
const LEAST_SORTED: usize = 16 << 10;
/// When this many marks wait, the older half is released, even though earlier marks may still come.
const MOST_WAITING: usize = 2 << 20;

#[derive(Default)]
pub struct Queue {
    /// The marks before `taken` have been used. Those from there to `due` are in their final order.
    marks: Vec<Mark>,
    taken: usize,
    due: usize,
    /// How many marks could not be released after the last sort.
    stayed: usize,
    last_released: u64,
    late: u64,
    /// No record that is yet to be scanned is earlier than this moment.
    settled: u64,
}

impl Queue {
    /// Sorts the scanner's chunks by time. The chunks must then be added in their new order.
    pub fn expect(&mut self, scanner: &mut Scanner, is_scanned: bool) {
        scanner.chunks.make_contiguous().sort_by_key(|chunk| chunk.moments.0);
        self.settled = if is_scanned { u64::MAX } else { scanner.settled() };
    }

    /// Queues the marks of a chunk. `rows` are the rows of the chunk's samples.
    pub fn add(&mut self, chunk: &Chunk, rows: &[Row], scanner: &Scanner, plan: &TimingPlan) {
        marks::read(chunk, rows, scanner, plan, &mut self.marks);
        // A chunk none of whose records has a time tells nothing of the chunks that follow.
        let start = Some(chunk.moments.0).filter(|&start| start != u64::MAX).unwrap_or(0);
        self.release_if_worthwhile(start.min(self.settled));
    }

    pub fn waiting(&mut self) -> &mut [Mark] {
        &mut self.marks[self.taken..]
    }

    /// Like [`release`](Self::release), unless too few marks have come since the last.
    fn release_if_worthwhile(&mut self, moment: u64) {
        let waiting = self.marks.len() - self.due;
        if waiting >= (2 * self.stayed).clamp(LEAST_SORTED, MOST_WAITING) {
            self.release(moment);
        }
    }

    /// Lets the marks before `moment` be taken.
    pub fn release(&mut self, moment: u64) {
        self.marks.drain(..self.taken);
        (self.taken, self.due) = (0, self.due - self.taken);
        let waiting = &mut self.marks[self.due..];
        waiting.sort_by_key(|mark| mark.time);
        let settled = waiting.partition_point(|mark| mark.time < moment || moment == u64::MAX);
        let (released, staying) =
            waiting.split_at(settled.max(waiting.len().saturating_sub(MOST_WAITING / 2)));
        let late = released.iter().take_while(|mark| mark.time < self.last_released);
        self.late += late.filter(|mark| mark.what != MarkKind::Found).count() as u64;
        self.last_released = released.last().map_or(0, |mark| mark.time).max(self.last_released);
        (self.due, self.stayed) = (self.due + released.len(), staying.len());
    }

    /// The next marks that were released, but no more than `most`.
    pub fn take(&mut self, most: usize) -> &[Mark] {
        let first = self.taken;
        self.taken += most.min(self.due - first);
        &self.marks[first..self.taken]
    }

    /// How many marks arrived after later marks had been released.
    pub fn late(&self) -> u64 {
        self.late
    }
}

#[cfg(test)]
mod tests {
    use super::super::marks::Task;
    use super::*;

    fn add(queue: &mut Queue, times: impl IntoIterator<Item = u64>) {
        let mark =
            |time| Mark { time, task: Task { pid: 1, tid: 1 }, cpu: 0, what: MarkKind::SwitchIn };
        queue.marks.extend(times.into_iter().map(mark));
    }

    fn times(queue: &mut Queue) -> Vec<u64> {
        queue.take(usize::MAX).iter().map(|mark| mark.time).collect()
    }

    #[test]
    fn marks_wait_until_they_are_settled() {
        let mut queue = Queue::default();
        add(&mut queue, [5, 9, 2, 7]);
        queue.release(7);
        assert_eq!(times(&mut queue), [2, 5]);
        add(&mut queue, [8, 4]);
        queue.release(u64::MAX);
        assert_eq!((times(&mut queue), queue.late()), (vec![4, 7, 8, 9], 1));
    }

    #[test]
    fn it_holds_no_more_than_the_disorder() {
        let mut queue = Queue::default();
        for round in 0..200 {
            add(&mut queue, (round * 1000..(round + 1) * 1000).rev());
            queue.release_if_worthwhile(round * 1000);
            assert!(times(&mut queue).is_sorted() && queue.marks.len() < 3 * LEAST_SORTED);
        }
        assert_eq!(queue.late(), 0);
    }
}
