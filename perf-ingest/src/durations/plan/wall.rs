//! The events that `--wall` uses.

use hists_core::captured::SHORT_WAITS_EVENT;
use hists_core::durations::WAIT_STACKS_EVENT;
use hists_core::{Error, Result};

use super::{Clock, EventRole, TimeMode, Timing, TimingPlan};
use crate::format::{Attribute, Event, Field, PayloadField};
use crate::input::Scanner;

/// A sample stands for at most this many periods. Longer gaps come from throttling.
const LONGEST_GAP: u64 = 10;

pub fn wall_refusal(mode: TimeMode, cause: &str) -> Error {
    Error::failed(format!(
        "{}: {cause}; record with `perf-hists record --wall`, or give `perf record` \
         --switch-events",
        mode.option()
    ))
}

impl TimingPlan {
    /// Gives a role to the first event that `role_of` has one for, and returns that event.
    fn assign_first<'a>(
        &mut self,
        events: &'a [Event],
        role_of: impl Fn(&Event) -> Option<EventRole>,
    ) -> Option<&'a Event> {
        let mut roles = events.iter().zip(&mut self.roles);
        roles.find_map(|(event, role)| role_of(event).map(|found| *role = found).map(|()| event))
    }

    pub(super) fn assign_for_wall(&mut self, mode: TimeMode, scanner: &Scanner) -> Result<()> {
        let events = scanner.events.list();
        let switch = self.assign_first(events, |event| {
            let field = fields_of(event, "sched", "sched_switch")?;
            let (previous, state) = (field("prev_pid")?, field("prev_state")?);
            Some(EventRole::Switch { previous, state, next: field("next_pid")? })
        });
        let counter = |event: &Event| {
            (event.attribute.counts_switches() && !event.attribute.excludes_kernel())
                .then_some(EventRole::SwitchStack)
        };
        let has_stacks = switch.or_else(|| self.assign_first(events, counter)).is_some();
        let has_records = scanner.has_switch_records || scanner.events.any(Attribute::has_switches);
        // Off-cpu samples do not tell in which order the threads ran.
        let takes_off_cpu = self.has_off_cpu && mode != TimeMode::CriticalPath;
        self.timing = match switch {
            _ if has_records && (has_stacks || !takes_off_cpu) => Timing::SwitchRecords,
            Some(event) if event.attribute.samples_every_event() => Timing::SwitchSamples,
            _ if takes_off_cpu => Timing::OffCpuSamples,
            Some(_) => {
                return Err(wall_refusal(mode, "only some context switches were sampled (-F, -c)"));
            }
            None if events.iter().any(lacks_format) => {
                return Err(wall_refusal(
                    mode,
                    "the tracepoints have no formats, as when perf is killed",
                ));
            }
            None => return Err(wall_refusal(mode, "the recording has no context switches")),
        };
        if self.timing == Timing::OffCpuSamples {
            self.roles.fill_with(|| EventRole::Unused);
            self.assign_first(events, |event| {
                event.attribute.is_off_cpu().then_some(EventRole::OffCpu)
            });
        } else if !scanner.events.are_timed() {
            return Err(wall_refusal(mode, "the recording has no times"));
        } else {
            let wake = |event: &Event, name, tells_who: bool| {
                let field = fields_of(event, "sched", name)?;
                let flags = field("common_flags").filter(|_| tells_who);
                Some(EventRole::Wake { target: field("pid")?, flags })
            };
            self.assign_first(events, |event| wake(event, "sched_waking", true))
                .or_else(|| self.assign_first(events, |event| wake(event, "sched_wakeup", false)));
        }
        for (event, role) in events.iter().zip(&mut self.roles) {
            let has_name = [WAIT_STACKS_EVENT, SHORT_WAITS_EVENT].contains(&event.name.as_str());
            if has_name && event.attribute.has(Field::Raw) {
                *role = EventRole::WaitNotes;
            }
        }
        let mut added = events.iter().zip(&self.roles).filter(|(_, role)| {
            matches!(
                role,
                EventRole::Switch { .. } | EventRole::SwitchStack | EventRole::Wake { .. }
            )
        });
        self.is_thinned = added.any(|(event, _)| !event.attribute.samples_every_event());
        self.assign_running(events);
        Ok(())
    }

    /// Chooses the events that sample running threads: a clock if there is one, and otherwise
    /// cycles. A hybrid processor has one cycles event for each kind of core.
    fn assign_running(&mut self, events: &[Event]) {
        let clock = |event: &Event| event.attribute.is_clock().then_some(EventRole::Running(None));
        let mut sampled = self.assign_first(events, clock);
        if sampled.is_none() {
            for (event, role) in events.iter().zip(&mut self.roles) {
                if event.name.contains("cycles") && !event.name.contains("stalled") {
                    *role =
                        EventRole::Running(Some(sampling_interval(&event.attribute).unwrap_or(0)));
                    sampled = Some(event);
                }
            }
        }
        let Some(Event { attribute, .. }) = sampled else { return };
        let interval = sampling_interval(attribute);
        let most_kept = interval.map_or(u64::MAX, |it| it.saturating_mul(LONGEST_GAP));
        // Time in the kernel that went unsampled must not be given to the next sample outside it.
        let is_partial = attribute.excludes_kernel() || attribute.excludes_user();
        self.clock = Clock {
            most_per_sample: interval.filter(|_| is_partial).unwrap_or(most_kept),
            most_kept,
            longest_unsampled: interval.filter(|_| attribute.is_clock() && !is_partial),
            interrupts_switches: !attribute.is_clock(),
        };
    }
}

/// The fields of an event by their names, if it is this tracepoint.
fn fields_of<'a>(
    event: &'a Event,
    system: &str,
    name: &str,
) -> Option<impl Fn(&str) -> Option<PayloadField> + use<'a>> {
    let tracepoint =
        event.tracepoint.as_ref().filter(|it| it.system == system && it.name == name)?;
    Some(|field: &str| tracepoint.field(field).cloned())
}

/// The nanoseconds of running from one sample to the next, as far as the event says.
fn sampling_interval(attribute: &Attribute) -> Option<u64> {
    match attribute.is_by_frequency() {
        true => 1_000_000_000_u64.checked_div(attribute.period),
        false => attribute.is_clock().then_some(attribute.period),
    }
}

fn lacks_format(event: &Event) -> bool {
    event.attribute.tracepoint_id().is_some() && event.tracepoint.is_none()
}
