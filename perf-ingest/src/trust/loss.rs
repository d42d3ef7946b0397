//! How much of a recording found no room in the kernel's buffers.

use hists_core::captured::SHORT_WAITS_EVENT;

use crate::format::Events;
use crate::input::Incidents;

#[derive(Clone, Copy, Debug)]
pub struct Loss {
    pub records: u64,
    /// Their share of the samples. There is none for `perf-capture --wall`, whose lost records are
    /// mostly switches that it would have added up, and so cannot be compared with its samples.
    pub percent: Option<f64>,
}

impl Loss {
    /// The loss, if any, of a recording that has so many `samples`.
    pub fn of(incidents: &Incidents, events: &Events, samples: u64) -> Option<Self> {
        // Where the kernel supports it, perf reports the same loss in both counts.
        let records = incidents.lost_samples.max(incidents.lost_records);
        let adds_up = events.list().iter().any(|event| event.name == SHORT_WAITS_EVENT);
        let percent = 100.0 * records as f64 / (records as f64 + samples as f64);
        (records > 0).then_some(Self { records, percent: (!adds_up).then_some(percent) })
    }
}
