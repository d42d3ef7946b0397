//! The numbers of the header's features that this stage reads.

pub const TRACING_DATA: u64 = 1;
pub const BUILD_IDS: u64 = 2;
pub const HOST_NAME: u64 = 3;
pub const OS_RELEASE: u64 = 4;
pub const VERSION: u64 = 5;
pub const ARCH: u64 = 6;
pub const CPU_COUNT: u64 = 7;
pub const CPU_DESCRIPTION: u64 = 8;
pub const CPU_ID: u64 = 9;
pub const TOTAL_MEMORY: u64 = 10;
pub const COMMAND_LINE: u64 = 11;
pub const EVENT_NAMES: u64 = 12;
pub const CPU_TOPOLOGY: u64 = 13;
pub const PMU_MAPPINGS: u64 = 16;
pub const GROUPS: u64 = 17;
pub const TRACE_INDEX: u64 = 18;
pub const SAMPLE_TIMES: u64 = 21;
pub const DIRECTORY: u64 = 24;
pub const COMPRESSED: u64 = 27;
pub const CPU_CAPABILITIES: u64 = 28;
pub const CLOCK: u64 = 29;
/// Our own, far above those of perf.
pub const KEPT_FILES: u64 = 63;
// simpleperf numbers its own features from 128.
pub const FILES: u64 = 128;
pub const META_INFO: u64 = 129;
pub const FILES2: u64 = 132;
