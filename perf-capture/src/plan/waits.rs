//! The events of `--wall`: the best that this user may record.
//!
//! | Rights | At each switch the kernel tells |
//! |---|---|
//! | tracepoints | the state, the kernel's frames, the registers, and who woke the thread |
//! | samples in the kernel | the kernel's frames and the registers |
//! | neither | only the time |

use hists_core::Result;
use hists_core::captured::SHORT_WAITS_EVENT;
use hists_core::durations::WAIT_STACKS_EVENT;

use super::model::{SwitchSamples, WaitPlan, WakeSamples};
use super::planner::{LEAST_HERTZ, Planner, counter_of, full_name, request};
use crate::call_graph::{CallGraph, LARGEST_STACK_COPY};
use crate::events::tracefs::{self, Tracepoint};
use crate::events::{Counter, Rate, Request};
use crate::kernel::attribute::{Attribute, Field, RegisterSet};
use crate::kernel::buffers::Channel;
use crate::kernel::machine;
use crate::options::WaitBudget;
use crate::record::EventId;

/// The kernel keeps room for a whole copy, so smaller ones let a ring hold a burst of switches.
const WAIT_STACK_BYTES: u32 = 32768;
/// The most clock samples in a second, on all processors together.
const MOST_SAMPLES_BESIDE_WAITS: u64 = 4000;
const USUAL_BUDGET: u64 = 1000;
/// The clock's rate for a process that is running already, which may be a server at work. The
/// kernel sets a timer at every switch, and that costs microseconds whenever it is due before the
/// next tick.
const GENTLE_HERTZ: u64 = 99;

impl Planner<'_> {
    pub(super) fn add_wall(&mut self) -> Result<()> {
        let options = self.options;
        let share = MOST_SAMPLES_BESIDE_WAITS / machine::online_cpus().len() as u64;
        let share = if options.attaches() { share.min(GENTLE_HERTZ) } else { share };
        let usual =
            self.usual_hertz(options.call_graph.unwrap_or(CallGraph::Copy(LARGEST_STACK_COPY)));
        let hertz =
            options.freq.map_or(usual.min(share.max(LEAST_HERTZ) | 1), |it| it.get().into());
        self.add(&Request { rate: Some(Rate::Hertz(hertz)), ..request("cpu-clock") })?;
        self.subscribe_to_switches(Channel::Switches);

        let call_graph = options.call_graph.unwrap_or(CallGraph::Copy(WAIT_STACK_BYTES));
        let tracepoint =
            |name| tracefs::tracepoints(name).ok()?.pop().filter(|_| self.plan.samples_kernel);
        let (switch, waking) = (tracepoint("sched:sched_switch"), tracepoint("sched:sched_waking"));
        let switches = self.plan.samples_kernel.then(|| self.add_switches(switch, call_graph));
        let wakes = waking.and_then(|tracepoint| self.add_wakes(tracepoint));
        let copied = switches.map(|it| it.declared.1).filter(|declared| declared.has(Field::Stack));
        let stack_copies = copied.map(|declared| self.add_stack_copies(declared));

        let from_outside = made_up(match (call_graph, RegisterSet::of_this_machine()) {
            (CallGraph::None, _) | (_, None) => every(Counter::PROGRAM_OUTPUT),
            (call_graph, Some(registers)) => {
                let bytes =
                    if let CallGraph::Copy(bytes) = call_graph { bytes } else { WAIT_STACK_BYTES };
                every(Counter::PROGRAM_OUTPUT)
                    .with_stack_copy(registers.pointers(), bytes)
                    .in_user_space_only()
            }
        });
        let outside_stacks =
            (self.declare(WAIT_STACKS_EVENT.into(), from_outside, None), from_outside);
        let mut of_totals = switches.map_or(from_outside, |switches| made_up(switches.declared.1));
        // Readers treat events with the same type and config as one event, so this one must differ.
        of_totals.0.config1 = 1;
        let totals = (self.declare(SHORT_WAITS_EVENT.into(), of_totals, None), of_totals);

        let budget = match options.wait_budget {
            None => Some(USUAL_BUDGET),
            Some(WaitBudget::PerSecond(waits)) => Some(waits.get().into()),
            Some(WaitBudget::All) => None,
        };
        let adds_up = budget.is_some() && !options.switch_events;
        self.plan.waits = Some(WaitPlan {
            switches,
            wakes,
            stack_copies,
            outside_stacks,
            totals,
            budget,
            adds_up,
        });
        Ok(())
    }

    fn add_switches(
        &mut self,
        tracepoint: Option<Tracepoint>,
        call_graph: CallGraph,
    ) -> SwitchSamples {
        let fields = tracepoint
            .as_ref()
            .and_then(|it| Some([it.field("prev_pid")?, it.field("prev_state")?]));
        let tracepoint = tracepoint.filter(|_| fields.is_some());
        let (name, attribute) = match &tracepoint {
            Some(tracepoint) => {
                (full_name(tracepoint), every(counter_of(tracepoint)).with(Field::Payload))
            }
            None => ("context-switches".into(), every(Counter::CONTEXT_SWITCHES)),
        };
        let attribute = self.with_stacks(attribute, call_graph);
        let (event, taken) =
            (self.declare(name, attribute, tracepoint), attribute.without_stack_copy());
        self.subscribe(taken, Channel::Switches, event);
        SwitchSamples { taken, declared: (event, attribute), fields }
    }

    fn add_wakes(&mut self, tracepoint: Tracepoint) -> Option<WakeSamples> {
        let fields = [tracepoint.field("pid")?, tracepoint.field("common_flags")?];
        let attribute = every(counter_of(&tracepoint)).with(Field::Payload);
        let event = self.declare(full_name(&tracepoint), attribute, Some(tracepoint));
        let subscription = self.plan.subscriptions.len();
        self.subscribe(attribute, Channel::Switches, event);
        Some(WakeSamples { subscription, declared: (event, attribute), fields })
    }

    /// This event has no call chain, so that a sample costs next to nothing while its ring is
    /// paused.
    fn add_stack_copies(&mut self, declared: Attribute) -> (usize, Attribute) {
        let (registers, bytes) = (declared.0.sample_regs_user, declared.0.sample_stack_user);
        let attribute = every(Counter::CONTEXT_SWITCHES).with_stack_copy(registers, bytes);
        let attribute = attribute.without(Field::CallChain);
        self.subscribe(attribute, Channel::WaitStacks, EventId::FIRST);
        (self.plan.subscriptions.len() - 1, attribute)
    }
}

fn every(counter: Counter) -> Attribute {
    Attribute::new(counter).with_rate(Rate::Period(1))
}

/// An event with the fields of `attribute`, whose samples this stage makes.
fn made_up(mut attribute: Attribute) -> Attribute {
    let Counter { kind, config } = Counter::PROGRAM_OUTPUT;
    (attribute.0.type_, attribute.0.config) = (kind, config);
    attribute.with(Field::Payload)
}
