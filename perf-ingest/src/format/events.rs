//! The recording's events, and which of them a record belongs to.

use std::sync::Arc;

use hists_core::limits;
use rustc_hash::FxHashMap;

use super::{Attribute, Cursor, Field, Record, Tracepoint, TracingData};

/// An event and what the recording calls it.
#[derive(Debug)]
pub struct Event {
    pub attribute: Attribute,
    pub name: String,
    /// The format of the samples' payloads.
    pub tracepoint: Option<Arc<Tracepoint>>,
}

impl Event {
    fn find_format(&mut self, tracing: &TracingData) {
        let Some(id) = self.attribute.tracepoint_id() else { return };
        self.tracepoint = tracing.tracepoints.get(&id).cloned();
        if let Some(tracepoint) = &self.tracepoint
            && self.name == self.attribute.default_name()
        {
            self.name = tracepoint.full_name();
        }
    }
}

/// The events in the recording's order, which is also the order of the series.
#[derive(Debug, Default)]
pub struct Events {
    list: Vec<Event>,
    /// How many events the recording has described, including those past the limit.
    offered: usize,
    by_id: FxHashMap<u64, u32>,
    tracing: TracingData,
    are_timed: bool,
    /// Whether events have their time in different words of their samples.
    times_differ: bool,
}

impl Events {
    /// This bit of `misc`, which the kernel does not use, marks a sample that was decoded from a
    /// trace. Its first word is the position of its event, as the recording may have no ids.
    pub const DECODED_FLAG: u16 = 1 << 7;

    /// Adds an event that the kernel knew by `ids`.
    pub fn add(
        &mut self,
        attribute: Attribute,
        ids: impl Iterator<Item = u64>,
    ) -> Result<(), &'static str> {
        self.offered += 1;
        if self.check_limit().is_err() {
            return Err("it is past the limit of 65,536 events");
        }
        let index = self.list.len() as u32;
        self.by_id.extend(ids.map(|id| (id, index)));
        let first = self.list.first().map_or(&attribute, |event| &event.attribute);
        self.are_timed = first.sample_id_all() && first.has(Field::Time);
        self.times_differ |= first.layout.time != attribute.layout.time;
        let mut event = Event { attribute, name: attribute.default_name(), tracepoint: None };
        event.find_format(&self.tracing);
        self.list.push(event);
        Ok(())
    }

    /// Adds another id of the event at `index`. Returns `None` if there is no such event.
    pub fn add_id(&mut self, index: usize, id: u64) -> Option<()> {
        (index < self.list.len()).then(|| _ = self.by_id.insert(id, index as u32))
    }

    /// Fails if the recording has described too many events.
    pub fn check_limit(&self) -> hists_core::Result<()> {
        limits::EVENTS.check(self.offered)
    }

    /// Gives tracepoints their formats. Returns `None` if the data is damaged.
    pub fn read_tracing_data(&mut self, bytes: &[u8]) -> Option<()> {
        let outcome = self.tracing.read(bytes);
        self.list.iter_mut().for_each(|event| event.find_format(&self.tracing));
        outcome
    }

    #[inline]
    pub fn list(&self) -> &[Event] {
        &self.list
    }

    /// A number that grows when an event or a format is added.
    pub fn revision(&self) -> usize {
        self.list.len() + self.tracing.tracepoints.len()
    }

    /// The kernel's constant string at `address`, if the recorder noted it.
    pub fn kernel_string(&self, address: u64) -> Option<&str> {
        self.tracing.strings.get(&address).map(String::as_str)
    }

    /// Whether any event passes `test`.
    pub fn any(&self, test: impl Fn(&Attribute) -> bool) -> bool {
        self.list.iter().any(|event| test(&event.attribute))
    }

    pub fn rename(&mut self, index: usize, name: String) {
        if let Some(event) = self.list.get_mut(index).filter(|_| !name.is_empty()) {
            event.attribute.is_off_cpu = name == super::off_cpu::EVENT;
            event.name = name;
        }
    }

    pub fn ignore_stacks(&mut self, index: usize) {
        self.list[index].attribute.ignores_stacks = true;
    }

    /// The position of the event that has this id.
    #[inline]
    pub fn with_id(&self, id: u64) -> Option<usize> {
        if id == 0 || self.list.len() == 1 {
            return (!self.list.is_empty()).then_some(0);
        }
        self.by_id.get(&id).map(|&index| index as usize)
    }

    /// Whether all records have times. If not, their order in the file is all there is.
    #[inline]
    pub fn are_timed(&self) -> bool {
        self.are_timed
    }

    /// The position of a sample's event. The first event says where every sample has its id.
    #[inline]
    pub fn of_sample(&self, sample: &Record) -> Option<usize> {
        match self.list.as_slice() {
            [] => None,
            [_, _, ..] if sample.has_flag(Self::DECODED_FLAG) => {
                let position = usize::try_from(sample.body.at(0)?.u64()?).ok()?;
                (position < self.list.len()).then_some(position)
            }
            [first, _, ..] if first.attribute.layout.id < first.attribute.layout.words => {
                self.with_id(sample.body.rest_as_words().get(first.attribute.layout.id)?.u64()?)
            }
            _ => Some(0),
        }
    }

    /// The offset of the time in a sample's body, if that is the same for all events.
    pub fn common_time_offset(&self) -> Option<u64> {
        let first = self.list.first().filter(|_| self.are_timed && !self.times_differ)?;
        Some(8 * u64::from(first.attribute.layout.time))
    }

    /// A sample's time, found without parsing the rest of it.
    #[inline]
    pub fn time_of_sample(&self, sample: &Record) -> Option<u64> {
        let (layout, mut body) =
            (&self.list[self.of_sample(sample)?].attribute.layout, sample.body);
        body.words(layout.words.into())?.get(layout.time)?.u64()
    }

    /// The `sample_id` fields with which the kernel ends every record that is not a sample.
    pub fn trailer(&self, record: &Record) -> Trailer {
        self.parse_trailer(record.body).unwrap_or_default()
    }

    fn parse_trailer(&self, body: Cursor) -> Option<Trailer> {
        use Field::*;
        let from_end = |distance| body.at((body.rest().len() as u64).checked_sub(distance)?);
        let first = Some(&self.list.first()?.attribute).filter(|first| first.sample_id_all())?;
        let id = match (first.has(Identifier), first.has(Id)) {
            (true, _) => from_end(8)?.u64()?,
            (_, true) => from_end(first.size_of(&[Id, StreamId, Cpu]))?.u64()?,
            _ => 0,
        };
        let attribute = &self.list[self.with_id(id).unwrap_or(0)].attribute;
        let mut fields = from_end(attribute.size_of(&[Tid, Time, Id, StreamId, Cpu, Identifier]))?;
        let (pid, tid) = if attribute.has(Tid) { (fields.i32()?, fields.i32()?) } else { (-1, -1) };
        let time = if attribute.has(Time) { fields.u64()? } else { 0 };
        let mut cpu = fields.at(attribute.size_of(&[Id, StreamId]))?;
        let cpu = if attribute.has(Cpu) { cpu.i32()?.max(-1) } else { -1 };
        Some(Trailer { pid, tid, time, cpu })
    }
}

/// The thread that caused a record, and when. The time is zero in records that perf synthesised.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trailer {
    pub pid: i32,
    pub tid: i32,
    pub time: u64,
    pub cpu: i32,
}
