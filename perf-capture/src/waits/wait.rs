//! One wait, while it is not yet known whether it will be kept.

use std::hash::BuildHasher;
use std::io;

use hists_core::captured::{NO_STACK_ADDRESS, WaitNote, WaitState, Waker};
use hists_core::perf_data::REGISTERS_ARE_64_BIT;
use rustc_hash::FxBuildHasher;

use crate::format::sample::{Placeholder, Sample};
use crate::format::side_band;
use crate::kernel::attribute::{Attribute, Field, RegisterSet};
use crate::kernel::calls::now;
use crate::plan::WaitPlan;
use crate::record::{EventId, Put, Record, Stamp, flag};
use crate::target::procfs;

pub static NO_STACK: Placeholder = Placeholder::new("[no stack]", NO_STACK_ADDRESS);

/// Tells most sites of one thread apart without their stacks. Both parts are zero if the kernel
/// gives no sample at a switch.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// A hash of the call chain.
    pub chain: u64,
    /// The stack pointer and the program counter in user space.
    pub pointers: [u64; 2],
}

/// Where a thread waits, as far as that is known. Its buffers are used for one wait after another.
#[derive(Clone, Default)]
pub struct Site {
    /// The kernel's sample at the switch, which has everything but the stack.
    pub switch: Vec<u8>,
    /// Without such a sample: the registers that `/proc` told, as a sample has them.
    pub pointers: Vec<u8>,
    pub stack: Vec<u8>,
}

impl Site {
    pub fn clear(&mut self) {
        self.switch.clear();
        self.pointers.clear();
        self.stack.clear();
    }

    pub fn sample(&self, plan: &WaitPlan) -> Sample<'_> {
        let stack = &self.stack;
        match plan.switches.filter(|_| !self.switch.is_empty()) {
            Some(switches) => {
                Sample { stack, ..Sample::parse(Record(&self.switch), &switches.taken) }
            }
            None if self.pointers.is_empty() => NO_STACK.sample(),
            None => {
                let sample = Sample {
                    misc: flag::IN_USER,
                    registers: &self.pointers,
                    stack,
                    ..Sample::default()
                };
                Sample { ip: sample.register(1), ..sample }
            }
        }
    }

    /// Whether the site has a copy of the stack, or the plan asks for none.
    pub fn is_complete(&self, plan: &WaitPlan) -> bool {
        let (_, attribute) = match plan.switches {
            Some(switches) if !self.switch.is_empty() => switches.declared,
            _ => plan.outside_stacks,
        };
        !self.stack.is_empty() || !attribute.has(Field::Stack)
    }

    pub fn signature(&self, plan: &WaitPlan) -> Signature {
        if self.switch.is_empty() {
            return Signature::default();
        }
        let sample = self.sample(plan);
        let set = RegisterSet::of_this_machine().filter(|_| plan.stack_copies.is_some());
        let pointers = set.map(|set| {
            [set.stack_pointer, set.program_counter].map(|bit| sample.register(set.position(bit)))
        });
        Signature {
            chain: FxBuildHasher.hash_one(sample.chain),
            pointers: pointers.unwrap_or_default(),
        }
    }
}

/// Appends a sample about a wait. If it lacks the stack that its event asks for, `[no stack]` takes
/// the place of the frames in user space, so that it does not pass for a stack that was cut.
pub fn write_sample(sample: Sample, (event, attribute): (EventId, Attribute), out: &mut Vec<u8>) {
    if !attribute.has(Field::Stack) || !sample.stack.is_empty() || sample.ip == NO_STACK_ADDRESS {
        return sample.write(out, event, &attribute);
    }
    let chain = &[sample.chain, NO_STACK.sample().chain].concat();
    Sample { chain, registers: &[], ..sample }.write(out, event, &attribute);
}

/// How far reading a wait's stack from outside has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Untried,
    /// The stack is the wait's only if the thread did not run before this time.
    Unconfirmed(u64),
    Done,
}

#[derive(Clone, Copy, Debug)]
pub struct Wait {
    pub start: Stamp,
    pub state: WaitState,
    /// The flags of the record of the switch, or `None` if the thread was found waiting.
    pub switch_flags: Option<u16>,
    pub woken: Option<(u64, Waker)>,
    pub reading: Reading,
    /// Whether its start is in the recording.
    pub is_written: bool,
}

impl Wait {
    /// Copies the stack of the waiting thread, without disturbing it.
    pub fn read_stack(&mut self, site: &mut Site, plan: &WaitPlan) -> io::Result<()> {
        self.reading = Reading::Done;
        let (task, bytes) = (self.start.task, plan.outside_stacks.1.0.sample_stack_user as usize);
        let stack_pointer = match RegisterSet::of_this_machine() {
            Some(set) if !site.switch.is_empty() => {
                site.sample(plan).register(set.position(set.stack_pointer))
            }
            // `/proc` tells nothing of a thread that waits for a processor.
            _ if self.state == WaitState::Runnable => return Ok(()),
            _ => {
                let Some([stack_pointer, counter]) = procfs::blocked_at(task)? else {
                    return Ok(());
                };
                site.pointers.u64(REGISTERS_ARE_64_BIT).u64(stack_pointer).u64(counter);
                stack_pointer
            }
        };
        let read = procfs::read_memory(task, stack_pointer, bytes, &mut site.stack);
        self.reading = Reading::Unconfirmed(now());
        read
    }

    /// Drops a stack that may have been read after the wait's `end`.
    pub fn confirm_stack(&mut self, site: &mut Site, end: u64) {
        if matches!(self.reading, Reading::Unconfirmed(time) if end < time) {
            site.pointers.clear();
            site.stack.clear();
        }
        self.reading = Reading::Done;
    }

    /// Appends the records of the wait so far. `wake` is the sample of its wake-up, if any.
    pub fn write_start(&mut self, site: &Site, wake: &[u8], plan: &WaitPlan, out: &mut Vec<u8>) {
        if std::mem::replace(&mut self.is_written, true) {
            return;
        }
        let sample = site.sample(plan);
        if let Some(switches) = plan.switches.filter(|_| !site.switch.is_empty()) {
            write_sample(sample, switches.declared, out);
        } else if self.switch_flags.is_none() || !site.pointers.is_empty() {
            let note = if self.switch_flags.is_none() {
                WaitNote::Found(self.state)
            } else {
                WaitNote::Stack
            };
            let sample =
                Sample { stamp: self.start, period: 1, payload: &note.to_bytes(), ..sample };
            write_sample(sample, plan.outside_stacks, out);
        }
        if let Some(flags) = self.switch_flags {
            side_band::switch(out, self.start, flags);
        }
        if let Some(wakes) = plan.wakes.filter(|_| self.woken.is_some()) {
            Record(wake).copy_to(out, wakes.declared.0);
        }
    }
}
