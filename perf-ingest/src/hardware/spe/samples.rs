//! Writes operations as the sample records that the kernel would have written for them.

use hists_core::perf_data::flag;

use super::itrace::{DecodedEvent, Itrace};
use super::packets::Operation;
use crate::format::{Attribute, Builder, Events, Field, kind};

/// The fields of each sample, besides its time. Each takes one word. The raw payload has the
/// operation's value of the key `simd`.
const FIELDS: [Field; 10] = {
    use Field::*;
    [Identifier, Ip, Tid, Address, Cpu, Period, Raw, Weight, DataSource, PhysicalAddress]
};

/// What a sample needs besides the operation itself.
pub struct Circumstances {
    pub pid: i32,
    pub tid: i32,
    pub cpu: i32,
    pub time: u64,
    pub data_source: u64,
}

pub struct SampleWriter {
    /// Each with its position among the recording's events.
    events: Vec<(u64, &'static DecodedEvent)>,
    has_times: bool,
    period: u64,
}

impl SampleWriter {
    /// Adds the events that `itrace` asks for. `pmu` is the type of the event that was recorded.
    pub fn declare(itrace: &Itrace, pmu: u32, events: &mut Events) -> Option<Self> {
        let mut recorded = events.list().iter().map(|event| event.attribute);
        let first = recorded.clone().next()?;
        let recorded = recorded.find(|attribute| attribute.kind == pmu).unwrap_or(first);
        let (has_times, period) = (events.are_timed(), itrace.period.get());
        let fields = FIELDS.into_iter().chain(has_times.then_some(Field::Time));
        let attribute = Attribute::decoded_from(&recorded, pmu, fields, period);
        let declare = |event: &'static DecodedEvent| {
            let position = events.list().len();
            events.add(attribute, std::iter::empty()).ok()?;
            events.rename(position, event.name.into());
            Some((position as u64, event))
        };
        Some(Self {
            events: itrace.events().map(declare).collect::<Option<_>>()?,
            has_times,
            period,
        })
    }

    pub fn period(&self) -> u64 {
        self.period
    }

    /// Writes a sample for each event that includes `operation`, and returns their number.
    pub fn write(&self, operation: &Operation, at: &Circumstances, out: &mut Builder) -> usize {
        let mode = if operation.ip >> 63 == 0 { flag::IN_USER } else { flag::IN_KERNEL };
        let size = 8 * (1 + FIELDS.len() as u16 + u16::from(self.has_times));
        let simd = operation.simd().map_or([0; 4], |(letter, &[a, b, c])| [letter, a, b, c]);
        let mut count = 0;
        for (position, event) in self.events.iter().filter(|(_, it)| (it.includes)(operation)) {
            out.u32(kind::SAMPLE).u16(mode | Events::DECODED_FLAG).u16(size).u64(*position);
            out.u64(operation.ip).u32(at.pid.cast_unsigned()).u32(at.tid.cast_unsigned());
            if self.has_times {
                out.u64(at.time);
            }
            let is_target = event.has_branch_targets();
            out.u64(if is_target { operation.branch_target } else { operation.data_address });
            out.u32(at.cpu.cast_unsigned()).u32(0).u64(self.period).counted(&simd);
            out.u64(operation.latency).u64(at.data_source).u64(operation.physical_address);
            count += 1;
        }
        count
    }
}
