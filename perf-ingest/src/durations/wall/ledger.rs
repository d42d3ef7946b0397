//! The totals from which the trust summary tells how much of the threads' time is explained.

/// Where the threads' time has gone. All times are nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimeLedger {
    /// The time that is in intervals.
    pub accounted: u128,
    /// The part of `accounted` that was running time which no sample locates.
    pub unsampled: u128,
    /// The time between records that contradict each other, as when a switch was lost.
    pub unaccounted: u128,
    /// The number of threads that were not running when the recording began, and their total time
    /// until they ran.
    pub late_threads: (u64, u128),
    /// The number of threads that never ran.
    pub idle_threads: u64,
    /// The samples of running threads that do not say how long they stand for. With off-cpu
    /// samples, their running time is then unknown.
    pub untimed_samples: u64,
    /// The number of waits that were recorded only as totals, and their time.
    pub added_up: (u64, u128),
    pub ended_waits: u64,
}
