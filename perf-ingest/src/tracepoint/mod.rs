//! The payloads of tracepoints, kprobes and uprobes, as sample fields.

pub mod print;
