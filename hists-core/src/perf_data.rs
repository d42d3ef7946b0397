//! The numbers of perf's file format, which `perf-capture` writes and `perf-ingest` reads.
//!
//! A recording is a header and a sequence of records. Each record starts with its [`kind`], some
//! [`flag`]s and its size. The header's [`feature`]s describe the machine and the events. In the
//! *pipe format* the header is empty, and the events and the features are records too.

/// The first word of a recording, in the byte order of the machine that wrote it.
pub const MAGIC: u64 = u64::from_le_bytes(*crate::magic::RECORDING);
/// The size of the pipe format's header, which has only [`MAGIC`] and this number.
pub const PIPE_HEADER_SIZE: usize = 16;
/// The size of a record's kind, flags and size together.
pub const RECORD_HEADER_SIZE: usize = 8;
/// Starts an [`EVENT_UPDATE`](kind::EVENT_UPDATE) that gives an event its name.
pub const UPDATE_OF_NAME: u64 = 2;
/// Comes before a sample's registers if they are those of a 64-bit process.
pub const REGISTERS_ARE_64_BIT: u64 = 2;

/// The types of record.
pub mod kind {
    /// A file was mapped. Newer kernels write [`MMAP2`].
    pub const MMAP: u32 = 1;
    /// The kernel had no room for some records.
    pub const LOST: u32 = 2;
    /// A thread got a new name.
    pub const COMM: u32 = 3;
    /// A thread ended.
    pub const EXIT: u32 = 4;
    /// The kernel paused sampling, as it took too long.
    pub const THROTTLE: u32 = 5;
    /// The kernel resumed sampling.
    pub const UNTHROTTLE: u32 = 6;
    /// A thread began.
    pub const FORK: u32 = 7;
    /// The value of a thread's counter.
    pub const READ: u32 = 8;
    /// A sample.
    pub const SAMPLE: u32 = 9;
    /// A file was mapped, with its inode or its build id.
    pub const MMAP2: u32 = 10;
    /// A hardware trace has new data.
    pub const AUX: u32 = 11;
    /// Some samples were dropped.
    pub const LOST_SAMPLES: u32 = 13;
    /// A recorded thread got or left its processor.
    pub const SWITCH: u32 = 14;
    /// The same for any thread, with the thread on the other side.
    pub const SWITCH_CPU_WIDE: u32 = 15;
    /// A thread's namespaces.
    pub const NAMESPACES: u32 = 16;
    /// The kernel generated or removed a function.
    pub const KSYMBOL: u32 = 17;
    /// A BPF program was loaded or unloaded.
    pub const BPF_EVENT: u32 = 18;
    /// A control group was made.
    pub const CGROUP: u32 = 19;
    /// The kernel changed its own code.
    pub const TEXT_POKE: u32 = 20;
    /// The user frames of earlier samples.
    pub const CALLCHAIN_DEFERRED: u32 = 22;
    /// In the pipe format, an event. This is the first of the types that perf adds.
    pub const ATTRIBUTE: u32 = 64;
    /// In the pipe format, the formats of the tracepoints.
    pub const TRACING_DATA: u32 = 66;
    /// In the pipe format, the build id of a file.
    pub const BUILD_ID: u32 = 67;
    /// The recorder has emptied each of its buffers once more.
    pub const FINISHED_ROUND: u32 = 68;
    /// What kind of hardware trace follows.
    pub const AUXTRACE_INFO: u32 = 70;
    /// A part of a hardware trace.
    pub const AUXTRACE: u32 = 71;
    /// A further fact about an event, such as its name.
    pub const EVENT_UPDATE: u32 = 78;
    /// How to turn the hardware's timestamps into times.
    pub const TIME_CONV: u32 = 79;
    /// In the pipe format, a [feature](super::feature).
    pub const FEATURE: u32 = 80;
    /// Records that are compressed with zstd.
    pub const COMPRESSED: u32 = 81;
    /// The same, with their length, as newer versions of perf write them.
    pub const COMPRESSED2: u32 = 83;
}

/// The bits of a record's field `misc`. What the high ones mean depends on the record's type.
pub mod flag {
    /// The record is about the kernel.
    pub const IN_KERNEL: u16 = 1;
    /// The record is about user space.
    pub const IN_USER: u16 = 2;
    /// The mapping holds data, and no code.
    pub const MMAP_IS_DATA: u16 = 1 << 13;
    /// The mapping has a build id in place of its device and inode.
    pub const MMAP_HAS_BUILD_ID: u16 = 1 << 14;
    /// The thread got its name by starting a new program.
    pub const COMM_BY_EXEC: u16 = 1 << 13;
    /// The thread was there before the recording.
    pub const FORK_WAS_FOUND: u16 = 1 << 13;
    /// The thread left its processor.
    pub const SWITCH_OUT: u16 = 1 << 13;
    /// The thread that left its processor was preempted, and is still runnable.
    pub const SWITCH_PREEMPTED: u16 = 1 << 14;
    /// The user's BPF filter dropped the samples on purpose.
    pub const LOST_BY_FILTER: u16 = 1 << 15;
    /// The build id comes with its length.
    pub const BUILD_ID_HAS_SIZE: u16 = 1 << 15;
}

/// The optional parts of a header.
pub mod feature {
    /// The formats of the tracepoints.
    pub const TRACING_DATA: u64 = 1;
    /// The build ids of the sampled files.
    pub const BUILD_IDS: u64 = 2;
    /// The machine's name.
    pub const HOST_NAME: u64 = 3;
    /// The kernel's release.
    pub const OS_RELEASE: u64 = 4;
    /// The recorder's version.
    pub const VERSION: u64 = 5;
    /// The architecture, as `uname -m` spells it.
    pub const ARCH: u64 = 6;
    /// How many processors there are, and how many are online.
    pub const CPU_COUNT: u64 = 7;
    /// The processor's model name.
    pub const CPU_DESCRIPTION: u64 = 8;
    /// The processor's vendor, family and model.
    pub const CPU_ID: u64 = 9;
    /// The machine's memory, in KiB.
    pub const TOTAL_MEMORY: u64 = 10;
    /// The recorder's command line.
    pub const COMMAND_LINE: u64 = 11;
    /// The events, with their names.
    pub const EVENT_NAMES: u64 = 12;
    /// The core and the socket of each processor.
    pub const CPU_TOPOLOGY: u64 = 13;
    /// The name and the number of each source of events.
    pub const PMU_MAPPINGS: u64 = 16;
    /// The event groups.
    pub const GROUPS: u64 = 17;
    /// Where the parts of a hardware trace are.
    pub const TRACE_INDEX: u64 = 18;
    /// The times of the first and the last sample.
    pub const SAMPLE_TIMES: u64 = 21;
    /// Marks a recording that is a folder, from `perf record --threads`.
    pub const DIRECTORY: u64 = 24;
    /// How the records are compressed.
    pub const COMPRESSED: u64 = 27;
    /// What the processor's counters can do.
    pub const CPU_CAPABILITIES: u64 = 28;
    /// One moment, as the time of day and on the records' clock.
    pub const CLOCK: u64 = 29;
}

/// The `PERF_CONTEXT_*` words of a call chain, which say where the addresses after them are.
pub mod marker {
    /// In the hypervisor.
    pub const HYPERVISOR: u64 = -32_i64 as u64;
    /// In the kernel.
    pub const KERNEL: u64 = -128_i64 as u64;
    /// In user space.
    pub const USER: u64 = -512_i64 as u64;
    /// In a later record, which the next word identifies.
    pub const DEFERRED: u64 = -640_i64 as u64;
    /// Every word from this one up is a marker, and no address.
    pub const LOWEST: u64 = -4095_i64 as u64;
}
