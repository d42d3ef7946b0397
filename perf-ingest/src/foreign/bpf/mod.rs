//! The stacks that bpftrace and the tools of bcc print: a frame on each line, innermost first, and
//! then a number.

pub mod bcc;
pub mod bpftrace;
mod frames;
