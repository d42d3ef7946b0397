//! An interval of one thread's time, which will become a row.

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
    /// A part that is not the last. It does not count as a sample.
    Part,
    /// The running time of one sample, or a wait whose end was not seen.
    Untimed,
    /// The whole wait or call, or its last part. The value is the length of the whole, in
    /// nanoseconds.
    Timed(u64),
    /// The first part of a call that took `whole` nanoseconds, `nested` of them in other calls.
    Outer { whole: u64, nested: u64 },
    /// A later part of such a call, with the call's whole length. It does not count as a sample.
    Resumed(u64),
    /// This many short waits, of which only the sum and the longest are known.
    Total { count: u32, longest: u32 },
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
