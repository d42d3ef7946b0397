//! What a plan consists of.
//!
//! What the kernel is asked for ([`Subscription`]) is not quite what the recording declares
//! ([`Event`]). Some subscriptions only feed this stage, and some events have only samples that
//! this stage makes.

use crate::events::tracefs::Tracepoint;
use crate::kernel::attribute::Attribute;
use crate::kernel::buffers::Channel;
use crate::record::EventId;

/// An event as the recording declares it.
pub struct Event {
    pub name: String,
    pub attribute: Attribute,
    pub tracepoint: Option<Tracepoint>,
}

/// An event as the kernel is asked for it.
pub struct Subscription {
    pub attribute: Attribute,
    pub channel: Channel,
    /// The processors that have this counter, if not all do.
    pub cpus: Option<Vec<i32>>,
    /// The declared event that its records are written as.
    pub event: EventId,
    /// Whether it samples only user space, and [`Plan::kernel_time`] makes up for the rest.
    pub lacks_kernel_time: bool,
}

#[derive(Default)]
pub struct Plan {
    pub events: Vec<Event>,
    /// The side band's subscription is opened last, so a thread whose fork is recorded has also
    /// inherited all the other subscriptions.
    pub subscriptions: Vec<Subscription>,
    pub waits: Option<WaitPlan>,
    /// The event to which unsampled time in the kernel is added, if any.
    pub kernel_time: Option<(EventId, Attribute)>,
    pub samples_kernel: bool,
}

/// The offset and the size of a field in a tracepoint's payload.
pub type PayloadField = (usize, usize);

/// An event whose samples come at each switch.
#[derive(Clone, Copy)]
pub struct SwitchSamples {
    /// What the kernel is asked for, which has no copy of the stack.
    pub taken: Attribute,
    pub declared: (EventId, Attribute),
    /// The fields `prev_pid` and `prev_state`, if the event is `sched:sched_switch`.
    pub fields: Option<[PayloadField; 2]>,
}

#[derive(Clone, Copy)]
pub struct WakeSamples {
    pub subscription: usize,
    pub declared: (EventId, Attribute),
    /// The fields `pid` and `common_flags`.
    pub fields: [PayloadField; 2],
}

#[derive(Clone, Copy)]
pub struct WaitPlan {
    pub switches: Option<SwitchSamples>,
    pub wakes: Option<WakeSamples>,
    /// The subscription that copies the stack at a switch, and its position.
    pub stack_copies: Option<(usize, Attribute)>,
    /// The event for stacks that are read through `/proc`, when the kernel took no sample at the
    /// switch.
    pub outside_stacks: (EventId, Attribute),
    /// The event of the totals of short waits.
    pub totals: (EventId, Attribute),
    /// The stacks that may be taken in a second, if there is a limit.
    pub budget: Option<u64>,
    /// Whether short waits beyond the budget are added up.
    pub adds_up: bool,
}
