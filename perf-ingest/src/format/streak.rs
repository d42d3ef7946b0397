//! A fast path for *streaks*: consecutive samples of one event and one thread. Most of a recording
//! is streaks. After a streak's first sample, the event and the thread need not be looked up again.
//! Without this path, a report of 160 MB of samples without stacks takes about 11% longer.

use std::ops::RangeInclusive;

use super::field::HeadLayout;
use super::{Attribute, Head, Order, Record, kind};

type WordBytes = [u8; 8];

/// What the samples of a streak have in common.
#[derive(Clone, Copy)]
pub struct Streak {
    layout: HeadLayout,
    first: Head,
    /// The words that hold the thread's ids and the event's id, each with its position in a sample.
    identity: [(u8, WordBytes); 2],
    times: (u64, u64),
}

impl Streak {
    /// The streak that starts with the sample `record`, whose head is `first`. It ends before the
    /// first sample outside `times`.
    #[inline]
    pub fn of(
        record: &Record,
        first: Head,
        attribute: &Attribute,
        times: &RangeInclusive<u64>,
    ) -> Option<Self> {
        let layout = attribute.layout;
        let words: &[WordBytes] = record.body.rest().as_chunks().0.get(..layout.words.into())?;
        let id_word = |index: u8| Some((index, *words.get(usize::from(index))?));
        let thread = id_word(layout.thread)?;
        let is_plain = record.body.order() == Order::Little
            && !attribute.has_off_cpu_payloads()
            && layout.ip.max(layout.time) < layout.words;
        let (identity, times) =
            ([thread, id_word(layout.id).unwrap_or(thread)], (*times.start(), *times.end()));
        is_plain.then_some(Self { layout, first, identity, times })
    }

    /// Removes the first record of `bytes` and returns its head, if that record continues the
    /// streak.
    #[inline(always)]
    pub fn take(&self, bytes: &mut &[u8]) -> Option<Head> {
        let Self { layout, first, identity, times } = *self;
        let record = Record::first(bytes, Order::Little).ok()??;
        let words: &[WordBytes] = record.body.rest().as_chunks().0.get(..layout.words.into())?;
        let word = |index: u8| words.get(usize::from(index)).map(|&it| u64::from_le_bytes(it));
        let (ip, time) = (word(layout.ip)?, word(layout.time)?);
        let has =
            |(index, id_word): (u8, WordBytes)| word(index) == Some(u64::from_le_bytes(id_word));
        if record.kind != kind::SAMPLE || !has(identity[0]) || !has(identity[1]) {
            return None;
        }
        (times.0..=times.1).contains(&time).then(|| {
            *bytes = &bytes[record.size()..];
            let cpu = word(layout.cpu).map_or(-1, |cpu| (cpu as i32).max(-1));
            let period = word(layout.period).unwrap_or(first.period);
            Head { mode: record.mode(), ip, time, cpu, period, ..first }
        })
    }
}
