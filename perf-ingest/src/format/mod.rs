//! The perf.data format: headers, attributes, features and records.
//!
//! Everything here parses borrowed bytes and does no I/O. A parser returns `None` when its
//! bytes end early, and never allocates by a length that it has not checked against them.

mod attribute;
mod cursor;
mod events;
mod facts;
pub mod feature;
mod features;
mod header;
mod off_cpu;
mod record;
mod sample;
mod sideband;
mod streak;
mod tracepoint;
mod tracing;

pub use attribute::{Attribute, Field};
pub use cursor::{Cursor, Order, Words};
pub use events::{Event, Events};
pub use features::Features;
pub use header::{FileHeader, Form, PIPE_HEADER_SIZE};
pub use off_cpu::OFF_CPU_SUMMARY_TIME;
pub use record::{Mode, Record, kind};
pub use sample::{Head, Sample};
pub use sideband::{Change, Mmap, ThreadEvent};
pub use streak::Streak;
pub use tracepoint::{IntegerType, PayloadField, Shape, Tracepoint};
pub use tracing::TracingData;
