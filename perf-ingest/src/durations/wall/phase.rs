//! What a thread is doing, and what it holds back until later marks have come.

use crate::durations::interval::State;
use crate::durations::marks::{SampleSite, Waker};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    pub state: State,
    pub site: Option<SampleSite>,
    pub began: u64,
    /// Whether a wake-up came while the thread was still on its way to sleep.
    pub woken_early: bool,
    /// The time of a sample that was taken during the wait. It belongs to the switch back in or, if
    /// no such record follows, shows that the thread was running.
    pub sampled: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// No mark has told of the thread yet.
    Unseen,
    /// The thread's records may have been lost.
    Unknown,
    Running,
    Waiting(Wait),
    Exited,
}

pub struct HeldSample {
    pub time: u64,
    pub site: SampleSite,
}

#[derive(Default)]
pub struct OpenTotals {
    pub samples: Vec<HeldSample>,
    /// The waker of the total that comes next.
    pub waker: Option<Waker>,
}
