//! Adds events to a plan, each with the rate, the stacks and the privilege levels that it can have.

use hists_core::{Error, Result};
use perf_event_open_sys::bindings::{PERF_FORMAT_LOST, PERF_TYPE_TRACEPOINT};

use super::cores;
use super::model::{Event, Plan, Subscription};
use crate::call_graph::{CallGraph, LARGEST_STACK_COPY};
use crate::events::tracefs::{self, Tracepoint};
use crate::events::{Counter, EventText, Kind, Rate, Request, Source};
use crate::kernel::attribute::{Attribute, Field, RegisterSet};
use crate::kernel::buffers::Channel;
use crate::kernel::machine::{self, PMU_FOLDER};
use crate::kernel::rights::{self, ANY_CPU};
use crate::options::Options;
use crate::record::EventId;

/// The rates are odd, so that samples do not fall in step with a timer.
const USUAL_HERTZ: u64 = 999;
pub const LEAST_HERTZ: u64 = 49;
/// Samples may fill a ring at most this many times a second, because the reader may be kept from
/// running for the time that one filling takes.
const RINGS_PER_SECOND: u64 = 32;
/// Every system call takes a copy of the stack, so those are smaller than a sample's.
const CALL_STACK_BYTES: u32 = 16384;

pub struct Planner<'a> {
    pub options: &'a Options,
    pub ring_bytes: u64,
    pub plan: Plan,
}

/// A request for one of this stage's own events.
pub fn request(text: &str) -> Request {
    Request::parse(text).expect("this stage has the event")
}

impl Planner<'_> {
    /// Adds the default event, which is cycles if every kind of core can sample them, and else the
    /// clock.
    pub fn add_default(&mut self) -> Result<()> {
        self.add(&request("cycles:P")).or_else(|_| self.add(&request("cpu-clock")))
    }

    pub fn add_spans(&mut self) -> Result<()> {
        if !self.plan.samples_kernel || tracefs::Tracefs::find().is_none() {
            return Err(Error::failed(
                "--spans needs tracepoints, and tracefs cannot be read; run as root, with tracefs \
                 mounted at /sys/kernel/tracing",
            ));
        }
        let of_entry = self.options.call_graph.unwrap_or(CallGraph::Copy(CALL_STACK_BYTES));
        for (text, call_graph) in
            [("raw_syscalls:sys_enter", of_entry), ("raw_syscalls:sys_exit", CallGraph::None)]
        {
            self.add(&Request {
                rate: Some(Rate::Period(1)),
                call_graph: Some(call_graph),
                ..request(text)
            })?;
        }
        Ok(())
    }

    /// Adds all the events that a request stands for, or none.
    pub fn add(&mut self, request: &Request) -> Result<()> {
        let refusal = |error| rights::refusal(&error, &request.text);
        let counter = match &request.source {
            Source::Counter(counter) => *counter,
            Source::Tracepoints(pattern) => {
                for tracepoint in tracefs::tracepoints(pattern)? {
                    let attribute =
                        self.attribute(request, counter_of(&tracepoint)).with(Field::Payload);
                    let name = request.name.clone().unwrap_or_else(|| full_name(&tracepoint));
                    // Closing a tracepoint's last event takes tens of milliseconds, so the trial is
                    // skipped for a user who may sample the kernel.
                    if !self.plan.samples_kernel {
                        rights::try_to_open(attribute, ANY_CPU).map_err(refusal)?;
                    }
                    let event = self.declare(name, attribute, Some(tracepoint));
                    self.subscribe(attribute, Channel::Samples, event);
                }
                return Ok(());
            }
        };
        let attribute = self.attribute(request, counter);
        let is_forced_out_of_kernel =
            !self.plan.samples_kernel && !request.has_levels() && !self.options.all_user;
        let lacks_kernel_time = is_forced_out_of_kernel
            && self.plan.kernel_time.is_none()
            && (counter.is_clock() || counter == Counter::CYCLES);
        let pmus =
            if counter.is_hardware() { machine::pmus(PMU_FOLDER.as_ref()) } else { Vec::new() };
        for on_cores in
            cores::accepted_forms(attribute, request.precision, &pmus, rights::try_to_open)
                .map_err(refusal)?
        {
            let name = name_of(request, &on_cores.attribute, on_cores.pmu.map(|pmu| &*pmu.name));
            let event = self.declare(name, on_cores.attribute, None);
            let subscription = self.subscribe(on_cores.attribute, Channel::Samples, event);
            subscription.cpus = on_cores.pmu.map(|pmu| pmu.cpus.clone());
            subscription.lacks_kernel_time = lacks_kernel_time;
            if lacks_kernel_time {
                self.plan.kernel_time.get_or_insert((event, on_cores.attribute));
            }
        }
        Ok(())
    }

    fn attribute(&self, request: &Request, counter: Counter) -> Attribute {
        let Options { all_user, all_kernel, .. } = *self.options;
        let asked_rate = request.rate.or_else(|| self.common_rate());
        let call_graph =
            request.call_graph.or(self.options.call_graph).unwrap_or(match request.kind {
                // A program can take a million page faults a second, which is too many for any ring
                // to hold a copy of the stack for each.
                Kind::PageFault if matches!(asked_rate, None | Some(Rate::Period(1))) => {
                    CallGraph::FramePointers(None)
                }
                _ => CallGraph::Copy(LARGEST_STACK_COPY),
            });
        let rate = asked_rate.unwrap_or_else(|| match request.kind {
            Kind::Steady => Rate::Hertz(self.usual_hertz(call_graph)),
            _ => Rate::Period(1),
        });
        let mut attribute =
            self.with_stacks(Attribute::new(counter).with_rate(self.allowed(rate)), call_graph);
        let is_kernel_only = !request.in_user || all_kernel;
        attribute.0.set_exclude_user(is_kernel_only.into());
        // Without the right to sample the kernel, an event falls back on user space. If the user
        // has asked for the kernel explicitly, the event is left to be refused.
        let gives_way = !self.plan.samples_kernel && !is_kernel_only && !request.has_levels();
        if !request.in_kernel || all_user || gives_way {
            attribute.in_user_space_only()
        } else {
            attribute
        }
    }

    pub fn with_stacks(&self, attribute: Attribute, call_graph: CallGraph) -> Attribute {
        let mut attribute = attribute.with_call_graph(call_graph);
        attribute.0.set_exclude_callchain_kernel(self.options.user_callchains.into());
        attribute
    }

    /// The rate for all events. With `--wall`, `-F` is for the clock alone.
    fn common_rate(&self) -> Option<Rate> {
        let hertz = self.options.freq.filter(|_| !self.options.wall);
        let period = self.options.count.map(|count| Rate::Period(count.get()));
        hertz.map(|hertz| Rate::Hertz(hertz.get().into())).or(period)
    }

    pub fn usual_hertz(&self, call_graph: CallGraph) -> u64 {
        match (call_graph, RegisterSet::of_this_machine()) {
            (CallGraph::Copy(bytes), Some(_)) => hertz_for_ring(self.ring_bytes, bytes),
            _ => USUAL_HERTZ,
        }
    }

    fn allowed(&self, rate: Rate) -> Rate {
        let (Rate::Hertz(hertz), highest) = (rate, u64::from(rights::highest_rate())) else {
            return rate;
        };
        Rate::Hertz(hertz.min(highest))
    }

    pub fn declare(
        &mut self,
        name: String,
        attribute: Attribute,
        tracepoint: Option<Tracepoint>,
    ) -> EventId {
        self.plan.events.push(Event { name, attribute, tracepoint });
        EventId::at(self.plan.events.len() - 1)
    }

    pub fn subscribe(
        &mut self,
        attribute: Attribute,
        channel: Channel,
        event: EventId,
    ) -> &mut Subscription {
        let subscription =
            Subscription { attribute, channel, cpus: None, event, lacks_kernel_time: false };
        self.plan.subscriptions.push_mut(subscription)
    }

    pub fn subscribe_to_switches(&mut self, channel: Channel) {
        let mut attribute = Attribute::new(Counter::DUMMY).in_user_space_only();
        attribute.0.set_context_switch(1);
        self.subscribe(attribute, channel, EventId::FIRST);
        self.plan.events[0].attribute.0.set_context_switch(1);
    }

    /// Adds the side band, and what all events have in common.
    pub fn finish(mut self) -> Plan {
        let measures_kernel = self.plan.kernel_time.is_some();
        let counter = if measures_kernel { Counter::TASK_CLOCK } else { Counter::DUMMY };
        let mut side_band = Attribute::new(counter).in_user_space_only();
        // The kernel then reports each thread's count at its exit.
        side_band.0.set_inherit_stat(measures_kernel.into());
        let has_build_ids = rights::supports(|attribute| attribute.0.set_build_id(1));
        let has_symbols = self.plan.samples_kernel && rights::supports(|it| it.0.set_ksymbol(1));
        for raw in [&mut side_band.0, &mut self.plan.events[0].attribute.0] {
            raw.set_mmap(1);
            raw.set_mmap2(1);
            raw.set_comm(1);
            raw.set_comm_exec(1);
            raw.set_task(1);
            raw.set_build_id(has_build_ids.into());
            raw.set_ksymbol(has_symbols.into());
        }
        self.subscribe(side_band, Channel::SideBand, EventId::FIRST);

        let lost_format = PERF_FORMAT_LOST as u64;
        let counts_losses = rights::supports(|attribute| attribute.0.read_format = lost_format);
        let inherits = !self.options.no_inherit;
        for Subscription { attribute, .. } in &mut self.plan.subscriptions {
            attribute.0.read_format = if counts_losses { lost_format } else { 0 };
            attribute.0.set_inherit(inherits.into());
        }
        // The stacks of Go programs need the user's part of the call chain beside the copy.
        for Subscription { attribute, channel, .. } in &mut self.plan.subscriptions {
            if *channel == Channel::Samples && attribute.has(Field::Stack) {
                attribute.0.set_exclude_callchain_user(0);
            }
        }
        self.plan
            .events
            .iter_mut()
            .for_each(|event| event.attribute.0.set_inherit(inherits.into()));
        self.warn_of_rates();
        self.plan
    }

    fn warn_of_rates(&self) {
        let highest = rights::highest_rate();
        if self.options.freq.is_some_and(|hertz| hertz.get() > highest) {
            self.options.warn(format!(
                "sampling at {highest} Hz, which is the limit of kernel.perf_event_max_sample_rate"
            ));
        }
    }
}

/// The usual rate, or a lower one if a ring holds only a few samples of this size.
fn hertz_for_ring(ring_bytes: u64, sample_bytes: u32) -> u64 {
    (RINGS_PER_SECOND * ring_bytes / u64::from(sample_bytes)).clamp(LEAST_HERTZ, USUAL_HERTZ) | 1
}

pub fn counter_of(tracepoint: &Tracepoint) -> Counter {
    Counter { kind: PERF_TYPE_TRACEPOINT, config: tracepoint.id }
}

pub fn full_name(tracepoint: &Tracepoint) -> String {
    format!("{}:{}", tracepoint.system, tracepoint.name)
}

/// An event's name as perf would have it, such as `cycles:u` or, on one kind of core,
/// `cpu_atom/cycles/u`.
fn name_of(request: &Request, attribute: &Attribute, pmu: Option<&str>) -> String {
    let EventText { name, terms, modifiers } = EventText::parse(&request.text);
    let is_implied_user = attribute.0.exclude_kernel() == 1 && !modifiers.contains('u');
    let modifiers = format!("{modifiers}{}", if is_implied_user { "u" } else { "" });
    match (&request.name, pmu) {
        (Some(name), _) => name.clone(),
        (None, Some(pmu)) => format!("{pmu}/{name}/{modifiers}"),
        (None, None) if !terms.is_empty() => format!("{name}/{terms}/{modifiers}"),
        (None, None) if !modifiers.is_empty() => format!("{name}:{modifiers}"),
        (None, None) => name.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_small_ring_lowers_the_rate() {
        let rates = [16 << 20, 2 << 20, 512 << 10, 4096].map(|ring| hertz_for_ring(ring, 65528));
        assert_eq!(rates, [999, 999, 257, 49]);
    }

    #[test]
    fn names_tell_the_levels_and_the_kind_of_core() {
        let all = Attribute::new(Counter::CYCLES);
        let user = all.in_user_space_only();
        for (text, attribute, pmu, name) in [
            ("cycles", all, None, "cycles"),
            ("cycles:P", user, None, "cycles:Pu"),
            ("cycles:u", user, Some("cpu_atom"), "cpu_atom/cycles/u"),
            ("cycles/freq=9/", user, None, "cycles/freq=9/u"),
        ] {
            assert_eq!(name_of(&request(text), &attribute, pmu), name);
        }
    }
}
