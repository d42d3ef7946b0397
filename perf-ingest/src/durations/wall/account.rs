//! What a thread's state machine is given with each mark.

use super::ledger::TimeLedger;
use crate::durations::interval::Interval;
use crate::durations::plan::Clock;

/// The context of one mark, and the places to which a thread's time is added.
pub struct Account<'a> {
    /// The mark's time, but never before the time up to which the thread is accounted for.
    pub now: u64,
    pub cpu: i32,
    /// When the recording began.
    pub start: u64,
    pub clock: Clock,
    /// Whether every thread was recorded.
    pub sees_all: bool,
    /// Whether each thread has a record of its own for getting a processor.
    pub sees_arrivals: bool,
    /// Whether time that is unaccounted for becomes intervals too.
    pub shows_gaps: bool,
    pub ledger: &'a mut TimeLedger,
    pub out: &'a mut Vec<Interval>,
}
