//! perf's pipe format, as far as this stage reads and writes it. All numbers are in this machine's
//! byte order.

pub mod header;
pub mod sample;
pub mod side_band;
mod tracing_data;
