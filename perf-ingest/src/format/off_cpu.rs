//! The samples of `perf record --off-cpu`.
//!
//! Until perf 6.15 they are ordinary samples. Since then BPF writes some of them, and all have
//! what matters in their payload: the sample's own fields are those of whichever thread ran.

use super::{Cursor, Words};

/// What perf calls the event.
pub(super) const EVENT: &str = "offcpu-time";

/// From this time on, samples are the sums that perf writes when the recording ends.
pub const OFF_CPU_SUMMARY_TIME: u64 = u64::MAX << 32;

pub(super) struct Payload<'a> {
    pub pid: i32,
    pub tid: i32,
    pub nanoseconds: u64,
    /// The marker of user space, and then its frames.
    pub chain: Words<'a>,
    pub cgroup: u64,
}

impl<'a> Payload<'a> {
    pub fn parse(mut payload: Cursor<'a>) -> Option<Self> {
        Some(Self {
            pid: payload.i32()?,
            tid: payload.i32()?,
            nanoseconds: payload.u64()?,
            chain: payload.counted_words()?,
            cgroup: payload.u64()?,
        })
    }

    /// The innermost frame.
    pub fn ip(&self) -> u64 {
        self.chain.iter().nth(1).unwrap_or(0)
    }
}
