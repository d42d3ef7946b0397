//! A stretch of one thread's time, on its way to being a row.

use super::marks::{Callee, SampleSite, Task, Waker};
pub use super::state::State;

/// What the thread was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    State(State, Option<Waker>),
    Call(Callee),
}

/// How much of a wait or a call an interval is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Not its last part. It counts as no sample.
    Part,
    /// A sample, or a wait of which the end was not seen.
    Untimed,
    /// All of it, or its last part. The whole took so many nanoseconds.
    Timed(u64),
    /// The first part of a call that took `whole` nanoseconds, `nested` of them in other calls.
    Outer { whole: u64, nested: u64 },
    /// A later part of such a call, which took so many nanoseconds. It counts as no sample.
    Resumed(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub task: Task,
    pub cpu: i32,
    pub end: u64,
    pub length: u64,
    /// `None` if no record says where the thread was.
    pub site: Option<SampleSite>,
    pub activity: Activity,
    pub extent: Extent,
}
