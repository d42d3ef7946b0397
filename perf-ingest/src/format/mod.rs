//! The perf.data format: headers, attributes, features and records.
//!
//! Everything here parses borrowed bytes or builds new ones, and does no I/O. A parser returns
//! `None` when its bytes end early, and never allocates by a length that it has not checked against
//! them.

mod attribute;
mod build_ids;
mod builder;
mod cursor;
mod event_kind;
mod events;
mod facts;
pub mod feature;
mod features;
mod field;
mod header;
mod kept_files;
mod off_cpu;
mod record;
mod sample;
mod sideband;
mod simpleperf;
mod stack_fields;
mod streak;
mod tracepoint;
mod tracing;

pub use attribute::Attribute;
pub use build_ids::BuildIdEntry;
pub use builder::Builder;
pub use cursor::{Cursor, Order, Words};
pub use event_kind::event_type;
pub use events::{Event, Events};
pub use features::Features;
pub use field::Field;
pub use header::{ENDS_EARLY, FILE_HEADER_SIZE, FileHeader, Form, SECTION_SIZE};
pub use hists_core::perf_data::{MAGIC, PIPE_HEADER_SIZE, marker};
pub use kept_files::{Inode, KeptFile, KeptFiles};
pub use off_cpu::OFF_CPU_SUMMARY_TIME;
pub use record::{Mode, Record, kind, kind_name};
pub use sample::{Head, Sample, read_counters};
pub use sideband::{Change, Mmap, ThreadEvent, without_arguments};
pub use stack_fields::StackFields;
pub use streak::Streak;
pub use tracepoint::{IntegerType, PayloadField, Shape, Tracepoint};
pub use tracing::TracingData;
