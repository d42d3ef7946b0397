//! From the options, and what this user may do on this machine, to the events that are recorded.

mod cores;
mod model;
mod planner;
mod waits;

use hists_core::Result;

pub use self::model::{Event, PayloadField, Plan, Subscription, WaitPlan};
use self::planner::Planner;
use crate::events;
use crate::kernel::buffers::Channel;
use crate::kernel::rights;
use crate::options::Options;

impl Plan {
    /// `ring_bytes` is the size of each processor's ring for samples.
    pub fn new(options: &Options, ring_bytes: usize) -> Result<Self> {
        let plan = Self { samples_kernel: rights::may_sample_kernel(), ..Self::default() };
        let mut planner = Planner { options, ring_bytes: ring_bytes as u64, plan };
        let requests = events::parse_lists(&options.event)?;
        if options.wall {
            planner.add_wall()?;
        }
        if options.spans {
            planner.add_spans()?;
        }
        if requests.is_empty() && planner.plan.events.is_empty() {
            planner.add_default()?;
        }
        requests.iter().try_for_each(|request| planner.add(request))?;
        if options.switch_events && !options.wall {
            planner.subscribe_to_switches(Channel::Samples);
        }
        Ok(planner.finish())
    }
}
