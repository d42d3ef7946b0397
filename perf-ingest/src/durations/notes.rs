//! The lines of the trust summary about waits and calls.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hists_core::model::Note;
use hists_core::units;

use super::marks::Callee;
use super::plan::{EventRole, Timing, TimingPlan};
use super::rows::callee_name;
use super::{spans, wall};
use crate::wording::{counted, percentage};

/// The thresholds for a line and for a severe line, as percentages of all the threads' time.
const WORTH_A_LINE: f64 = 1.0;
const SEVERE_UNACCOUNTED: f64 = 1.0;
const LISTED_CALLS: usize = 4;

fn note(kind: &str, severe: bool, text: String) -> Note {
    Note { kind: kind.into(), text, severe }
}

fn time(nanoseconds: u128) -> String {
    units::time(nanoseconds as f64)
}

pub fn of_wall(ledger: &wall::TimeLedger, plan: &TimingPlan) -> Vec<Note> {
    let all = (ledger.accounted + ledger.unaccounted).max(1) as f64;
    let percent = |part: u128| 100.0 * part as f64 / all;
    let mut notes = Vec::new();
    if ledger.unaccounted > 0 {
        let (share, amount) = (percent(ledger.unaccounted), time(ledger.unaccounted));
        let remedy = match plan.timing {
            Timing::SwitchRecords => "record with a larger buffer (-m)",
            _ => "record with --switch-events",
        };
        let share_text = percentage(share);
        let text = format!(
            "{amount} of the threads' time ({share_text}) is unaccounted for and left out, \
             as switches are missing; {remedy}"
        );
        notes.push(note("unaccounted", share >= SEVERE_UNACCOUNTED, text));
    }
    let (late_threads, before_first) = ledger.late_threads;
    let mut unseen = Vec::new();
    if percent(before_first) >= WORTH_A_LINE {
        let threads = counted(late_threads, "thread");
        unseen.push(format!("{} before {threads} first ran", time(before_first)));
    }
    if ledger.idle_threads > 0 {
        unseen.push(format!("{} that never ran", counted(ledger.idle_threads, "thread")));
    }
    if !unseen.is_empty() {
        let text = format!(
            "waits that began before the recording have no state or stack, and are left out: {}; \
             start recording before them",
            unseen.join(", and ")
        );
        notes.push(note("unobserved", false, text));
    }
    let has_samples = plan.has(|role| matches!(role, EventRole::Running(_)));
    if percent(ledger.unsampled) >= WORTH_A_LINE {
        let remedy = match has_samples {
            false => "add -e cpu-clock",
            true if plan.clock.most_per_sample < plan.clock.most_kept => "sample the kernel too",
            true => "sample at a higher rate",
        };
        let text = format!(
            "{:.1}% of the time was running that no sample caught, shown as [unsampled]; {remedy}",
            percent(ledger.unsampled)
        );
        notes.push(note("unsampled", false, text));
    }
    if let (waits @ 1.., time) = ledger.added_up {
        let text = format!(
            "{} ({:.1}% of the time) were added up while recording: their totals are exact, their \
             stacks are those of similar waits, and percentiles count each at its group's mean; \
             a larger `record --wait-budget` keeps more of them one by one",
            counted(waits, "short wait"),
            percent(time)
        );
        notes.push(note("added-up", false, text));
    }
    notes.extend(of_wall_events(ledger, plan));
    if ledger.accounted == 0 {
        notes.push(note("empty", true, "no thread ran while recording; record for longer".into()));
    }
    notes
}

/// The line about what the recording's events cannot tell.
pub fn of_wall_events(ledger: &wall::TimeLedger, plan: &TimingPlan) -> Option<Note> {
    let has_samples = plan.has(|role| matches!(role, EventRole::Running(_)));
    let lack = match plan.timing {
        _ if plan.is_thinned => {
            let text = "a rate (-F, -c) has thinned out the scheduler's samples, so waits may \
                        lack their stack, state or waker; record with `perf-hists record --wall`, \
                        which gives the rate to the clock alone"
                .to_owned();
            return Some(note("waits", true, text));
        }
        Timing::OffCpuSamples if !has_samples || ledger.untimed_samples > 0 => {
            let text = "running time is left out, as its samples do not say how long they stand \
                        for; record with -e cpu-clock";
            return Some(note("unaccounted", true, text.into()));
        }
        Timing::OffCpuSamples => {
            "off-cpu samples leave out waits for a processor, and `sleeping` includes `blocked`"
        }
        _ if plan.has(|role| matches!(role, EventRole::Switch { .. })) => return None,
        _ if plan.has(|role| matches!(role, EventRole::SwitchStack)) => {
            "waits have no waker, and `sleeping` includes `blocked`"
        }
        _ if plan.has(|role| matches!(role, EventRole::WaitNotes)) => {
            let text = "waits have no waker, `sleeping` includes `blocked`, and only sleeps of a \
                        few milliseconds or more are sure to have a stack; for more, record as \
                        root";
            return Some(note("waits", false, text.into()));
        }
        _ => "with switch records alone, waits have no stack, and `sleeping` includes `blocked`",
    };
    Some(note("waits", false, format!("{lack}; for more, run `perf-hists record --wall` as root")))
}

pub fn of_spans(ledger: &spans::CallLedger, plan: &TimingPlan) -> Vec<Note> {
    let mut notes = Vec::new();
    let lacking =
        [(&ledger.without_exit, "never returned"), (&ledger.without_entry, "had no entry")];
    for (calls, lack) in lacking.into_iter().filter(|(calls, _)| !calls.is_empty()) {
        let (count, names) = (counted(calls.values().sum(), "call"), listed(calls, plan));
        let text = format!("left out {count} that {lack} within the recording: {names}");
        notes.push(note("unpaired", false, text));
    }
    if ledger.too_deep > 0 {
        let text = format!(
            "the kernel follows 64 nested calls with return probes, which was exceeded {}; \
             probe a function that does not recurse",
            counted(ledger.too_deep, "time")
        );
        notes.push(note("unpaired", true, text));
    }
    if ledger.paired == 0 {
        notes.push(note(
            "empty",
            true,
            "no call returned while recording; record for longer".into(),
        ));
    }
    notes
}

fn listed(calls: &BTreeMap<Callee, u64>, plan: &TimingPlan) -> String {
    let mut calls: Vec<_> = calls.iter().collect();
    calls.sort_by_key(|&(_, count)| Reverse(count));
    let item =
        |&(&callee, count): &(&Callee, _)| format!("{} ({count})", callee_name(callee, plan));
    let names: Vec<_> = calls.iter().take(LISTED_CALLS).map(item).collect();
    names.join(", ") + if calls.len() > LISTED_CALLS { " and others" } else { "" }
}

pub fn of_late_records(count: u64) -> Option<Note> {
    let text = format!(
        "{} came too late to be put in order, so times around them may be misjudged; \
         record into a file, without -z",
        counted(count, "record")
    );
    (count > 0).then(|| note("late", false, text))
}
