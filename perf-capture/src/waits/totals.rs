//! Adds up the short waits of one thread.
//!
//! Every wait is timed, so the totals are exact. But only some have a stack. Waits are therefore
//! grouped by what is known of all of them, which is their [`Signature`] and their
//! rough length, and each group is written with the stack of one of its members.

use std::hash::BuildHasher;

use hists_core::captured::{WaitNote, WaitState, WaitTotal, Waker};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::wait::{NO_STACK, Signature, Site, Wait, write_sample};
use crate::format::sample::Sample;
use crate::plan::WaitPlan;
use crate::record::Stamp;

/// Once a thread has this many totals, any new total leaves out the waker.
const MOST_TOTALS_WITH_WAKERS: usize = 48;
/// Beyond this many groups, those without a recent wait are forgotten.
const MOST_IDLE_GROUPS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Group {
    signature: Signature,
    /// The lengths within one class differ by a factor of four at most.
    length_class: u32,
}

/// The wait that lends its stack to a group.
#[derive(Default)]
struct Example {
    site: Site,
    /// The total length of the waits with stacks that it was drawn from.
    drawn_from: u64,
    is_recent: bool,
}

#[derive(Default)]
struct Sum {
    time: u64,
    count: u64,
    longest: u64,
}

#[derive(Default)]
pub struct Totals {
    sums: FxHashMap<(Group, WaitState, Option<Waker>), Sum>,
    examples: FxHashMap<Group, Example>,
}

impl Totals {
    pub fn is_empty(&self) -> bool {
        self.sums.is_empty()
    }

    /// Whether some earlier wait could lend its stack to a wait at this site.
    pub fn has_stack_for(&self, site: &Site, plan: &WaitPlan) -> bool {
        let pointers = site.signature(plan).pointers;
        self.examples.iter().any(|(group, example)| {
            group.signature.pointers == pointers && !example.site.stack.is_empty()
        })
    }

    pub fn add(&mut self, wait: &Wait, site: &Site, end: u64, plan: &WaitPlan, out: &mut Vec<u8>) {
        if self.sums.is_empty() {
            write_note(
                WaitNote::TotalsBegin,
                Sample { stamp: wait.start, ..NO_STACK.sample() },
                plan,
                out,
            );
        }
        let (start, length) = (wait.start.time, end - wait.start.time);
        let group =
            Group { signature: site.signature(plan), length_class: length.max(1).ilog2() / 2 };
        match wait.woken {
            Some((woken, waker)) => {
                let waker = Some(waker).filter(|_| {
                    self.sums.len() < MOST_TOTALS_WITH_WAKERS
                        || self.sums.contains_key(&(group, wait.state, Some(waker)))
                });
                // Another processor's buffer can deliver a wake-up that belongs to an earlier wait.
                let woken = woken.clamp(start, end);
                self.add_part(group, wait.state, waker, woken - start);
                self.add_part(group, WaitState::Runnable, None, end - woken);
            }
            None => self.add_part(group, wait.state, None, length),
        }
        let example = self.examples.entry(group).or_default();
        example.is_recent = true;
        let is_drawn = if site.is_complete(plan) {
            // Each wait's chance is its share of the time, so no stack is favoured in the long run.
            example.drawn_from += length.max(1);
            FxBuildHasher.hash_one(end) % example.drawn_from < length.max(1)
        } else {
            example.site.switch.is_empty() && example.site.stack.is_empty()
        };
        if is_drawn {
            example.site.clone_from(site);
        }
    }

    fn add_part(&mut self, group: Group, state: WaitState, waker: Option<Waker>, length: u64) {
        let sum = self.sums.entry((group, state, waker)).or_default();
        *sum =
            Sum { time: sum.time + length, count: sum.count + 1, longest: sum.longest.max(length) };
    }

    /// The sample of the group's example. If that has no stack, it borrows one from the group of
    /// the nearest length that left user space at the same place.
    fn sample_of(&self, group: Group, plan: &WaitPlan) -> Sample<'_> {
        let (own, pointers) = (self.examples[&group].site.sample(plan), group.signature.pointers);
        if !own.stack.is_empty() || pointers == [0; 2] {
            return own;
        }
        let lenders = self.examples.iter().filter(|(other, example)| {
            other.signature.pointers == pointers && !example.site.stack.is_empty()
        });
        let nearest =
            lenders.min_by_key(|(other, _)| other.length_class.abs_diff(group.length_class));
        let Sample { registers, stack, .. } = nearest.map_or(own, |(_, it)| it.site.sample(plan));
        Sample { registers, stack, ..own }
    }

    /// Appends the totals and starts afresh. Returns how many there were.
    pub fn write(&mut self, stamp: Stamp, plan: &WaitPlan, out: &mut Vec<u8>) -> usize {
        let count = self.sums.len();
        for (number, (&(group, state, waker), sum)) in (1..).zip(&self.sums) {
            let total = WaitTotal {
                state,
                waker,
                count: sum.count,
                longest: sum.longest,
                is_last: number == count,
            };
            // Records of the same time may be read in any order.
            let stamp = Stamp { time: stamp.time - u64::from(!total.is_last), ..stamp };
            let sample = Sample { stamp, period: sum.time, ..self.sample_of(group, plan) };
            write_note(WaitNote::Total(total), sample, plan, out);
        }
        self.sums.clear();
        let keeps_idle = self.examples.len() <= MOST_IDLE_GROUPS;
        self.examples.retain(|_, example| {
            example.drawn_from = 0;
            std::mem::take(&mut example.is_recent) || keeps_idle
        });
        count
    }
}

fn write_note(note: WaitNote, sample: Sample, plan: &WaitPlan, out: &mut Vec<u8>) {
    write_sample(Sample { payload: &note.to_bytes(), ..sample }, plan.totals, out);
}
