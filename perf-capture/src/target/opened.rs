//! The events that are open: each of the plan's, for each thread, on each processor.

use std::io;

use rustc_hash::FxHashMap;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::events::Counter;
use crate::kernel::attribute::Attribute;
use crate::kernel::buffers::{Buffers, Channel};
use crate::kernel::calls::OpenEvent;
use crate::kernel::rights::ANY_CPU;
use crate::plan::{Plan, Subscription};
use crate::record::Record;

#[derive(Default)]
pub struct Opened {
    events: Vec<(OpenEvent, Channel)>,
    /// From the kernel's id of each event to the position of its subscription in the plan.
    subscriptions: FxHashMap<u64, usize>,
    /// For each thread that may still live, the position of one of its events.
    exit_probes: Vec<usize>,
    uninherited: Option<OpenEvent>,
}

impl Opened {
    /// Opens all events on a running thread. Only the side band is enabled, to tell of new threads.
    pub fn add_thread(&mut self, tid: i32, plan: &Plan, buffers: &Buffers) -> io::Result<()> {
        let first = self.events.len();
        self.add(tid, plan, buffers, |_| {})?;
        let mut side_band = self.events[first..].iter().filter(|it| it.1 == Channel::SideBand);
        side_band.try_for_each(|(event, _)| event.set_enabled(true))
    }

    /// Opens all events on the thread that is about to start the command, whose exec enables them.
    pub fn add_launcher(&mut self, tid: i32, plan: &Plan, buffers: &Buffers) -> io::Result<()> {
        // If a child has inherited all of its parent's events, the kernel may swap the two sets at
        // a context switch. It would then not report the command's count at its exit. One event
        // that is not inherited prevents the swap.
        let uninherited = Attribute::new(Counter::DUMMY).in_user_space_only();
        self.uninherited = Some(OpenEvent::open(uninherited, tid, ANY_CPU)?);
        self.add(tid, plan, buffers, |attribute| attribute.0.set_enable_on_exec(1))
    }

    fn add(
        &mut self,
        tid: i32,
        plan: &Plan,
        buffers: &Buffers,
        change: fn(&mut Attribute),
    ) -> io::Result<()> {
        let first = self.events.len();
        for (position, subscription) in plan.subscriptions.iter().enumerate() {
            let &Subscription { mut attribute, channel, ref cpus, .. } = subscription;
            change(&mut attribute);
            let is_wanted = |cpu| cpus.as_ref().is_none_or(|cpus| cpus.contains(&cpu));
            for ring in buffers[channel].iter().filter(|ring| is_wanted(ring.cpu)) {
                let event = OpenEvent::open(attribute, tid, ring.cpu)?;
                event.write_to(&ring.owner)?;
                self.subscriptions.insert(event.id()?, position);
                self.events.push((event, channel));
            }
        }
        self.exit_probes.push(first);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.exit_probes.is_empty()
    }

    /// Starts or stops all events, also in the threads that have inherited them.
    pub fn set_enabled(&self, is_enabled: bool) {
        // This fails only for the events of a thread that has ended.
        self.events.iter().for_each(|(event, _)| _ = event.set_enabled(is_enabled));
    }

    /// The position in the plan of the subscription that a record is from.
    pub fn subscription_of(&self, record: Record) -> Option<usize> {
        self.subscriptions.get(&record.id()).copied()
    }

    /// Whether all threads have ended, and all that inherited events from them.
    pub fn have_all_ended(&mut self) -> bool {
        let has_ended = |witness: &mut usize| {
            let mut asked = [PollFd::new(&self.events[*witness].0, PollFlags::empty())];
            poll(&mut asked, Some(&Timespec::default())).is_ok()
                && asked[0].revents().contains(PollFlags::HUP)
        };
        while self.exit_probes.pop_if(has_ended).is_some() {}
        self.exit_probes.is_empty()
    }

    /// How many records have found no room in their rings, as far as the kernel can tell.
    pub fn lost_records(&self) -> u64 {
        // The budget drops the stacks of waits on purpose.
        let counted = self.events.iter().filter(|(_, channel)| *channel != Channel::WaitStacks);
        counted.filter_map(|(event, _)| event.lost_records()).sum()
    }
}
