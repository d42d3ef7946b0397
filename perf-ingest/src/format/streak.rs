//! Samples of one event and one thread, one after another. A recording is mostly such streaks, and
//! all but the first of each can be read with few questions asked.

use std::ops::RangeInclusive;

use super::sample::Layout;
use super::{Attribute, Head, Order, Record, kind};

type Word = [u8; 8];

/// What the samples of a streak have in common.
#[derive(Clone, Copy)]
pub struct Streak {
    layout: Layout,
    first: Head,
    /// The words that say whose they are and of which event, each with its position.
    marks: [(u8, Word); 2],
    times: (u64, u64),
}

impl Streak {
    /// The one that a sample with the head `first` starts, as far as it stays within `times`.
    #[inline]
    pub fn of(
        record: &Record,
        first: Head,
        attribute: &Attribute,
        times: &RangeInclusive<u64>,
    ) -> Option<Self> {
        let layout = attribute.layout;
        let words: &[Word] = record.body.rest().as_chunks().0.get(..layout.words.into())?;
        let mark = |index: u8| Some((index, *words.get(usize::from(index))?));
        let thread = mark(layout.thread)?;
        let is_plain = record.body.order() == Order::Little
            && !attribute.has_off_cpu_payloads()
            && layout.ip.max(layout.time) < layout.words;
        let (marks, times) =
            ([thread, mark(layout.id).unwrap_or(thread)], (*times.start(), *times.end()));
        is_plain.then_some(Self { layout, first, marks, times })
    }

    /// Takes its next sample from the start of `bytes`, if it is there.
    #[inline(always)]
    pub fn take(&self, bytes: &mut &[u8]) -> Option<Head> {
        let Self { layout, first, marks, times } = *self;
        let record = Record::first(bytes, Order::Little).ok()??;
        let words: &[Word] = record.body.rest().as_chunks().0.get(..layout.words.into())?;
        let word = |index: u8| words.get(usize::from(index)).map(|&it| u64::from_le_bytes(it));
        let (ip, time) = (word(layout.ip)?, word(layout.time)?);
        let has = |(index, mark): (u8, Word)| word(index) == Some(u64::from_le_bytes(mark));
        if record.kind != kind::SAMPLE || !has(marks[0]) || !has(marks[1]) {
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
