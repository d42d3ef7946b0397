//! Which thread ran on a processor at each time, by the records of context switches. Only root gets
//! the context packets that would tell this more exactly.

use rustc_hash::FxHashMap;

use crate::format::{Events, Record, ThreadEvent, kind};

/// The switches of one processor.
#[derive(Default)]
struct Schedule {
    /// The thread that ran before the first of `starts`.
    first: Option<i32>,
    /// Each time at which a thread began to run, with its id.
    starts: Vec<(u64, i32)>,
}

#[derive(Default)]
pub struct Schedules(FxHashMap<i32, Schedule>);

impl Schedules {
    pub fn add_switch(&mut self, record: &Record, events: &Events) {
        let own = events.trailer(record);
        // A recording of whole processors also names the switch's other thread.
        let other = record.body.at(4).filter(|_| record.kind == kind::SWITCH_CPU_WIDE);
        let other = other.and_then(|mut field| field.i32());
        let (before, after) = match ThreadEvent::parse(record) {
            Some(ThreadEvent::SwitchedIn) => (other, Some(own.tid)),
            _ => (Some(own.tid), other),
        };
        let schedule = self.0.entry(own.cpu).or_default();
        if schedule.starts.is_empty() {
            schedule.first = schedule.first.or(before);
        }
        schedule.starts.extend(after.map(|tid| (own.time, tid)));
    }

    /// This must follow the last [`add_switch`](Self::add_switch) before any look-up.
    pub fn sort(&mut self) {
        self.0.values_mut().for_each(|schedule| schedule.starts.sort_by_key(|start| start.0));
    }

    pub fn thread_at(&self, cpu: i32, time: u64) -> Option<i32> {
        let Schedule { first, starts } = self.0.get(&cpu)?;
        let passed = starts.partition_point(|start| start.0 <= time);
        starts[..passed].last().map(|start| start.1).or(*first)
    }

    /// Drops the switches that only operations before `time` could need.
    pub fn forget_before(&mut self, cpu: i32, time: u64) {
        if let Some(Schedule { first, starts }) = self.0.get_mut(&cpu) {
            let passed = starts.partition_point(|start| start.0 <= time);
            *first = starts.drain(..passed).next_back().map(|start| start.1).or(*first);
        }
    }
}
