//! The parts of a call that lie outside the calls within it. Only those parts are its cost, so
//! that each moment of a thread counts once.

use std::ops::Range;

/// A long call may hold any number of others. With more parts than this, neighbours are joined:
/// the call's cost stays exact, but some of it is placed a little early.
const MAX_PARTS: usize = 1 << 16;

pub struct OwnTime {
    /// The parts that have ended. It stays empty for a call that has no other within it.
    parts: Vec<Range<u64>>,
    /// When the current part began.
    resumed: u64,
}

impl OwnTime {
    pub fn since(entered: u64) -> Self {
        Self { parts: Vec::new(), resumed: entered }
    }

    /// Takes out the time of a call within this one.
    pub fn exclude(&mut self, inner: Range<u64>) {
        if self.parts.len() == MAX_PARTS {
            let join =
                |pair: &[Range<u64>]| pair[0].start..pair[0].end + (pair[1].end - pair[1].start);
            self.parts = self.parts.chunks_exact(2).map(join).collect();
        }
        self.parts.push(self.resumed..inner.start.max(self.resumed));
        self.resumed = self.resumed.max(inner.start).max(inner.end);
    }

    /// The times that have been taken out, in order.
    pub fn excluded(&self) -> impl Iterator<Item = Range<u64>> {
        let resumptions = self.parts.iter().skip(1).map(|part| part.start).chain([self.resumed]);
        self.parts.iter().zip(resumptions).map(|(part, resumed)| part.end..resumed)
    }

    /// All parts of a call that returns at `end`, in order. There is at least one.
    pub fn until(&self, end: u64) -> impl Iterator<Item = Range<u64>> + Clone {
        self.parts.iter().cloned().chain(std::iter::once(self.resumed..end.max(self.resumed)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_parts_keep_their_sum() {
        let (mut own, calls) = (OwnTime::since(0), 3 * MAX_PARTS as u64);
        (0..calls).for_each(|call| own.exclude(10 * call + 3..10 * call + 10));
        let parts = Vec::from_iter(own.until(10 * calls + 1));
        assert!(parts.len() <= MAX_PARTS + 1);
        assert!(parts.is_sorted_by(|earlier, later| earlier.end <= later.start));
        assert_eq!(parts.iter().map(|part| part.end - part.start).sum::<u64>(), 3 * calls + 1);
    }
}
