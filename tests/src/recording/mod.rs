//! Builds perf.data files with known contents.
//!
//! Add records in the order in which the file is to hold them. Each takes its time from a clock
//! that advances by a millisecond, and that [`Recording::at`] sets. Then ask for one of the forms:
//! [`file`](Recording::file), [`pipe`](Recording::pipe) or [`directory`](Recording::directory).
//!
//! ```
//! use hists_tests::{Event, Mapping, Recording, Sample};
//!
//! let mut recording = Recording::new([Event::new("cycles").with_call_chains()]);
//! recording.comm(7, 7, "app").map(Mapping::new(7, 0x1000, 0x1000, "/bin/app"));
//! recording.sample(Sample::in_stack(&[0x1010, 0x1200]).thread(7, 7).period(50));
//! recording.named("main;kernel`schedule", |sample| sample.thread(7, 8).period(5));
//! assert!(recording.file().starts_with(b"PERFILE2"));
//! ```

pub mod abi;
mod container;
mod event;
mod fields;
mod mapping;
mod names;
mod sample;
pub mod spe;
mod tracing;

use std::collections::BTreeMap;
use std::ops::Range;

use abi::{feature, flag, misc, record};
pub use container::Compression;
pub use event::{Event, event_id};
pub use fields::{ByteOrder, Fields};
pub use mapping::Mapping;
pub use sample::{Branch, Sample};

/// The process and thread of a sample that names no other. It is above the kernel's greatest
/// process id, so no real program's perf map can be taken for its own.
pub const PID: i32 = 4_200_000;

const MILLISECOND: u64 = 1_000_000;

/// A recording under construction.
#[derive(Clone, Debug)]
pub struct Recording {
    /// The order of its bytes.
    pub byte_order: ByteOrder,
    /// The size of each attribute. It starts as 136, that of Linux 6.3 and later.
    pub attribute_size: usize,
    /// Whether records are compressed, as by `perf record -z`.
    pub compression: Option<Compression>,
    /// Whether the event-description feature is written. It starts as true.
    pub names_events: bool,
    events: Vec<Event>,
    groups: Vec<(String, Range<u32>)>,
    features: BTreeMap<u64, Fields>,
    build_ids: Vec<Fields>,
    /// The records of `data`, then those of each `data.N`.
    streams: Vec<Vec<Fields>>,
    stream: usize,
    clock: u64,
    names: names::Names,
}

impl Default for Recording {
    /// An empty recording of `cpu-clock`, without call chains.
    fn default() -> Self {
        Self::new([Event::new("cpu-clock")])
    }
}

impl Recording {
    /// An empty recording of these events, on an x86-64 machine called `testhost`.
    pub fn new(events: impl IntoIterator<Item = Event>) -> Self {
        let mut recording = Self {
            byte_order: ByteOrder::Little,
            attribute_size: 136,
            compression: None,
            names_events: true,
            events: events.into_iter().collect(),
            groups: Vec::new(),
            features: BTreeMap::new(),
            build_ids: Vec::new(),
            streams: vec![Vec::new()],
            stream: 0,
            clock: 1000 * MILLISECOND,
            names: names::Names::default(),
        };
        recording.hostname("testhost").arch("x86_64");
        recording.feature(feature::NRCPUS, Fields::new().u32(8).u32(8));
        recording
    }

    /// A recording of `cpu-clock` with call chains, in which the command `app` has one sample
    /// for each stack and period. See [`named`](Self::named) for how stacks are spelled.
    pub fn of_stacks(stacks: &[(&str, u64)]) -> Self {
        let mut recording = Self::new([Event::new("cpu-clock").with_call_chains()]);
        recording.comm(PID, PID, "app");
        for &(stack, period) in stacks {
            recording.named(stack, |sample| sample.period(period));
        }
        recording
    }

    /// Makes a group of the events at these positions. perf's name for most is `{anon_group}`.
    pub fn group(&mut self, name: &str, members: Range<u32>) -> &mut Self {
        self.groups.push((name.to_owned(), members));
        self
    }

    /// Sets any feature of the header.
    pub fn feature(&mut self, feature: u64, contents: Fields) -> &mut Self {
        self.features.insert(feature, contents);
        self
    }

    /// Sets the machine's name.
    pub fn hostname(&mut self, name: &str) -> &mut Self {
        self.feature(feature::HOSTNAME, Fields::new().sized_text(name))
    }

    /// Sets the machine's architecture.
    pub fn arch(&mut self, name: &str) -> &mut Self {
        self.feature(feature::ARCH, Fields::new().sized_text(name))
    }

    /// Adds a file to the header's table of build ids.
    pub fn build_id(&mut self, path: &str, id: &[u8]) -> &mut Self {
        let of_kernel = path.starts_with("[kernel") || path.contains(".ko");
        let level = if of_kernel { misc::KERNEL } else { misc::USER };
        let fields = Fields::new().i32(-1).padded(id, 20).padded(&[id.len() as u8], 4).text(path);
        let entry = fields.into_record(record::HEADER_BUILD_ID, level | misc::BUILD_ID_SIZE);
        self.build_ids.push(entry);
        self
    }

    /// Sets the time of the next record, in nanoseconds. It may go backwards.
    pub fn at(&mut self, time: u64) -> &mut Self {
        self.clock = time;
        self
    }

    /// Sends the next records to `data.N` of the directory form. In the other forms, each such
    /// part follows the one before.
    pub fn part(&mut self, number: usize) -> &mut Self {
        self.stream = number + 1;
        self.streams.resize(self.streams.len().max(number + 2), Vec::new());
        self
    }

    /// Adds a sample.
    pub fn sample(&mut self, sample: Sample) -> &mut Self {
        let time = self.tick();
        self.raw(record::SAMPLE, sample.mode, sample.fields(&self.events[sample.event], time))
    }

    /// Supplies the user frames of a sample that was [`deferred`](Sample::deferred).
    pub fn deferred(&mut self, pid: i32, tid: i32, cookie: u64, frames: &[u64]) -> &mut Self {
        let fields = Fields::new().u64(cookie).counted(frames);
        self.stamped(record::CALLCHAIN_DEFERRED, misc::USER, (pid, tid), fields)
    }

    /// Maps a file.
    pub fn map(&mut self, mapping: Mapping) -> &mut Self {
        let (kind, misc, fields) = mapping.record();
        self.stamped(kind, misc, (mapping.pid, mapping.pid), fields)
    }

    /// Names a thread.
    pub fn comm(&mut self, pid: i32, tid: i32, name: impl AsRef<[u8]>) -> &mut Self {
        self.stamped(record::COMM, 0, (pid, tid), Fields::new().i32(pid).i32(tid).text(name))
    }

    /// Makes a process run another program.
    pub fn exec(&mut self, pid: i32, name: &str) -> &mut Self {
        let fields = Fields::new().i32(pid).i32(pid).text(name);
        self.stamped(record::COMM, misc::COMM_EXEC, (pid, pid), fields)
    }

    /// Starts a thread or a process. Both are given as a pid and a tid.
    pub fn fork(&mut self, parent: (i32, i32), child: (i32, i32)) -> &mut Self {
        self.task(record::FORK, 0, parent, child)
    }

    /// As [`fork`](Self::fork), for one that was running before the recording began.
    pub fn synthesized_fork(&mut self, parent: (i32, i32), child: (i32, i32)) -> &mut Self {
        self.task(record::FORK, misc::FORK_EXEC, parent, child)
    }

    /// Ends a thread.
    pub fn exit(&mut self, pid: i32, tid: i32) -> &mut Self {
        self.task(record::EXIT, 0, (pid, pid), (pid, tid))
    }

    /// Loads a BPF program.
    pub fn ksymbol(&mut self, start: u64, size: u32, name: &str) -> &mut Self {
        let fields = Fields::new().u64(start).u32(size).u16(1).u16(0).text(name);
        self.stamped(record::KSYMBOL, 0, (0, 0), fields)
    }

    /// Unloads a BPF program.
    pub fn remove_ksymbol(&mut self, start: u64, size: u32, name: &str) -> &mut Self {
        let fields = Fields::new().u64(start).u32(size).u16(1).u16(1).text(name);
        self.stamped(record::KSYMBOL, 0, (0, 0), fields)
    }

    /// Names a control group.
    pub fn cgroup(&mut self, id: u64, path: &str) -> &mut Self {
        self.stamped(record::CGROUP, 0, (0, 0), Fields::new().u64(id).text(path))
    }

    /// Says that the ring buffer overflowed.
    pub fn lost_records(&mut self, count: u64) -> &mut Self {
        self.stamped(record::LOST, 0, (0, 0), Fields::new().u64(event_id(0)).u64(count))
    }

    /// Says that samples were lost.
    pub fn lost_samples(&mut self, count: u64) -> &mut Self {
        self.stamped(record::LOST_SAMPLES, 0, (0, 0), Fields::new().u64(count))
    }

    /// Ends a round.
    pub fn round(&mut self) -> &mut Self {
        self.raw(record::FINISHED_ROUND, 0, Fields::new())
    }

    /// Adds hardware trace data, which follows its record.
    pub fn auxtrace(&mut self, trace: &[u8]) -> &mut Self {
        let fields = Fields::new().u64(trace.len() as u64).padded(&[], 32);
        self.unframed(fields.into_record(record::AUXTRACE, 0).bytes(trace))
    }

    /// Adds any record, with nothing after `fields`.
    pub fn raw(&mut self, kind: u32, misc: u16, fields: Fields) -> &mut Self {
        self.unframed(fields.into_record(kind, misc))
    }

    /// Adds bytes without a record header: a trailing payload, or damage.
    pub fn unframed(&mut self, fields: Fields) -> &mut Self {
        self.streams[self.stream].push(fields);
        self
    }

    /// Adds any record of the kernel's, with the trailer that `sample_id_all` asks for.
    pub fn stamped(&mut self, kind: u32, misc: u16, who: (i32, i32), fields: Fields) -> &mut Self {
        use abi::sample::*;
        let (time, id) = (self.tick(), Fields::new().u64(event_id(0)));
        let trailer = [
            (TID, Fields::new().i32(who.0).i32(who.1)),
            (TIME, Fields::new().u64(time)),
            (ID, id.clone()),
            (STREAM_ID, id.clone()),
            (CPU, Fields::new().u64(0)),
            (IDENTIFIER, id),
        ];
        let event = &self.events[0];
        let wanted = if event.flags & flag::SAMPLE_ID_ALL != 0 { event.sample_type } else { 0 };
        self.raw(kind, misc, fields.and(sample::selected(wanted, trailer)))
    }

    fn task(&mut self, kind: u32, misc: u16, parent: (i32, i32), own: (i32, i32)) -> &mut Self {
        let ids = Fields::new().i32(own.0).i32(parent.0).i32(own.1).i32(parent.1);
        self.stamped(kind, misc, own, ids.u64(self.clock))
    }

    fn tick(&mut self) -> u64 {
        let now = self.clock;
        self.clock = now.saturating_add(MILLISECOND);
        now
    }
}
