//! The wording of the trust summary, and its thresholds. docs/recordings.md lists them too.

use std::cmp::Reverse;

use hists_core::model::{Level, Note};
use hists_core::objects::{Cause, Unavailable};

use super::{FoldedFunction, Truncation, TrustCounts, UnresolvedReason};
use crate::input::{Damage, Incidents};
use crate::tracepoint::PayloadFault;

/// Below this percentage of the samples, missing names and cut stacks are not worth a line.
const WORTH_A_LINE: f64 = 1.0;
const SEVERE_UNRESOLVED: f64 = 10.0;
const SEVERE_CHANGED: f64 = 1.0;
const SEVERE_CUT: f64 = 10.0;
const SEVERE_LOST: f64 = 1.0;
/// Of each kind, only the heaviest objects get a line of their own.
const LISTED_OBJECTS: usize = 5;

/// A folded function's line has no more of its names.
const LISTED_NAMES: usize = 8;

/// The default of kernel.perf_event_max_stack.
const USUAL_CHAIN_LIMIT: usize = 127;

const CUTS: [(Truncation, &str); 8] = [
    (
        Truncation::CopyTooSmall,
        "where the recorded copy of the stack ends; record with --call-graph dwarf,65528, or for \
         stacks beyond 64 KiB build with -fno-omit-frame-pointer and record with --call-graph fp",
    ),
    (
        Truncation::TooDeepToCopy,
        "where the recorded copy of the stack ends, and perf can copy no more; build with \
         -fno-omit-frame-pointer, and record with --call-graph fp",
    ),
    (
        Truncation::CopyIncomplete,
        "at a page of the stack that the kernel could not copy, as it was not yet touched; build \
         with -fno-omit-frame-pointer, and record with --call-graph fp",
    ),
    (
        Truncation::NoUnwindRules,
        "in code that has neither unwind tables nor frame pointers; build it with \
         -fasynchronous-unwind-tables, or have its JIT keep frame pointers",
    ),
    (
        Truncation::Astray,
        "where the unwind tables lead nowhere, as when code switches stacks; build with \
         -fno-omit-frame-pointer, and record with --call-graph fp",
    ),
    (
        Truncation::UnsupportedArchitecture,
        "because only x86-64 and aarch64 code can be unwound; record with --call-graph fp",
    ),
    (
        Truncation::DeferredChainMissing,
        "at the kernel's edge, as their deferred user part was not recorded; record without defer",
    ),
    (Truncation::UnknownMarker, "to nothing, as their call chains are a guest's or are damaged"),
];

const PAYLOAD_FAULTS: [(PayloadFault, &str); 3] = [
    (
        PayloadFault::NoFormat,
        "the tracepoint's format is missing or makes no sense, so there are no fields; \
         record it again, and let perf record finish",
    ),
    (
        PayloadFault::TooShort,
        "the payload is shorter than its tracepoint's format, so fields are missing; \
         record it again",
    ),
    (
        PayloadFault::NoPrintFormat,
        "the tracepoint's print format cannot be evaluated, so `trace` shows the bare fields",
    ),
];

struct Notes {
    samples: u64,
    list: Vec<Note>,
}

/// Everything that there is to say, the gravest first.
pub fn notes(incidents: &Incidents, tally: &TrustCounts) -> Vec<Note> {
    let mut notes = Notes { samples: tally.samples, list: Vec::new() };
    notes.on_the_file(incidents, tally);
    notes.on_the_recorder(incidents);
    notes.on_payloads(tally);
    notes.on_names(tally);
    notes.on_folded_functions(tally);
    notes.on_stacks(tally);
    notes.list
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A percentage. One that would round to zero must not read as none.
fn worded(share: f64) -> String {
    if share > 0.0 && share < 0.05 { "under 0.1%".into() } else { format!("{share:.1}%") }
}

/// With the limit in `--call-graph`, the next recording tells it, and so is checked against it.
fn cut_by_kernel(limit: usize) -> String {
    let remedy = match 4 * limit {
        _ if limit < USUAL_CHAIN_LIMIT => {
            format!("record with --call-graph fp,{USUAL_CHAIN_LIMIT}")
        }
        more => format!(
            "run `sysctl kernel.perf_event_max_stack={more}`, and record with --call-graph fp,{more}"
        ),
    };
    format!("at the kernel's limit of {limit} frames; {remedy}")
}

/// A file that only callers are in has no line of its own, so it is named here.
fn cut_by_missing_files(tally: &TrustCounts) -> String {
    let mut files = Vec::from_iter(tally.ids.iter().filter_map(|(gap, id)| match gap {
        UnresolvedReason::Unnamed { object, reason: Some(cause) } if cause.lacks_user_code() => {
            Some((Reverse(tally.unnamed[id.0 as usize]), object.as_str(), cause))
        }
        _ => None,
    }));
    files.sort_by_key(|&(samples, object, _)| (samples, object));
    let names = Vec::from_iter(files.iter().take(LISTED_OBJECTS).map(|file| file.1)).join(", ");
    let more = if files.len() > LISTED_OBJECTS { ", ..." } else { "" };
    match files.first() {
        Some((_, _, cause)) => {
            format!(
                "in code whose file is missing or has changed ({names}{more}); {}",
                cause.remedy()
            )
        }
        None => "in code that has no file; record with --call-graph fp".into(),
    }
}

impl Notes {
    fn add(&mut self, kind: &str, severe: bool, text: String) {
        self.list.push(Note { kind: kind.into(), text, severe });
    }

    fn percent(&self, count: u64) -> f64 {
        100.0 * count as f64 / self.samples.max(1) as f64
    }

    fn on_the_file(&mut self, incidents: &Incidents, tally: &TrustCounts) {
        if incidents.unfinished {
            let text = "the recording is unfinished, as its recorder was killed or still runs; \
                        every whole sample is reported, but build ids and event names are missing";
            self.add("unfinished", true, text.into());
        }
        for Damage { file, offset, cause } in incidents.damage.iter().take(LISTED_OBJECTS) {
            let file = file.as_ref().map(|file| format!(" of {file}")).unwrap_or_default();
            let text = format!(
                "the recording is damaged at offset {offset}{file}: {cause}; \
                 only the samples before that are reported, so copy or record it again"
            );
            self.add("damaged", true, text);
        }
        if let Some(offset) = incidents.broken_feature {
            let text = format!(
                "the description at offset {offset} is cut or damaged; \
                 build ids or event names may be missing, so copy or record it again"
            );
            self.add("damaged", true, text);
        }
        for (found, noun) in [(tally.faults.malformed, "sample"), (incidents.malformed, "record")] {
            if let Some((count, offset)) = found {
                let count = counted(count, &format!("malformed {noun}"));
                let text = format!("skipped {count}, from offset {offset} on; record it again");
                self.add("damaged", true, text);
            }
        }
        if incidents.interrupted {
            let text = "interrupted; only the samples that had been read by then are reported";
            self.add("interrupted", true, text.into());
        }
    }

    fn on_the_recorder(&mut self, incidents: &Incidents) {
        // perf reports one loss in both ways, where the kernel lets it.
        let lost = incidents.lost_samples.max(incidents.lost_records);
        if lost > 0 {
            let share = 100.0 * lost as f64 / (lost as f64 + self.samples as f64);
            let text = format!(
                "lost {} ({}) while recording; \
                 record with a larger buffer (-m) or a lower rate (-F)",
                counted(lost, "sample"),
                worded(share)
            );
            self.add("lost", share >= SEVERE_LOST, text);
        }
        if incidents.throttles > 0 {
            let text = format!(
                "the kernel throttled sampling {}, so busy moments have too few samples; \
                 record at a lower rate (-F)",
                counted(incidents.throttles, "time")
            );
            self.add("throttled", false, text);
        }
        if incidents.trace_bytes > 0 {
            let text = format!(
                "skipped {} of hardware trace; turn it into samples with `perf inject --itrace`, \
                 on a machine that has its binaries",
                counted(incidents.trace_bytes, "byte")
            );
            self.add("trace", true, text);
        }
    }

    fn on_payloads(&mut self, tally: &TrustCounts) {
        for (fault, what) in PAYLOAD_FAULTS {
            let count = tally.faults.payloads[fault as usize];
            if count > 0 {
                let (samples, share) = (counted(count, "sample"), worded(self.percent(count)));
                let text = format!("in {samples} ({share}), {what}");
                self.add("payload", fault != PayloadFault::NoPrintFormat, text);
            }
        }
    }

    fn on_names(&mut self, tally: &TrustCounts) {
        let mut gaps: Vec<_> = tally.ids.iter().map(|(gap, id)| (id.0 as usize, gap)).collect();
        gaps.sort_by_key(|&(id, _)| (Reverse(tally.unnamed[id]), id));
        let (changed, others): (Vec<_>, Vec<_>) =
            gaps.into_iter().map(|(id, gap)| (tally.unnamed[id], gap)).partition(|(_, gap)| {
                matches!(gap, UnresolvedReason::Unnamed { reason: Some(reason), .. } if reason.reason.is_changed_file())
            });
        let total = |gaps: &[(u64, &UnresolvedReason)]| gaps.iter().map(|gap| gap.0).sum();

        let severe = self.percent(total(&changed)) >= SEVERE_CHANGED;
        let (listed, rest) = changed.split_at(changed.len().min(LISTED_OBJECTS));
        for &(count, gap) in listed {
            self.add("changed", severe, self.gap_text(count, gap));
        }
        if !rest.is_empty() {
            let (files, share) =
                (counted(rest.len() as u64, "more file"), self.percent(total(rest)));
            self.add(
                "changed",
                severe,
                format!("{files} changed, with {} of the samples", worded(share)),
            );
        }

        let severe = self.percent(tally.unnamed.iter().sum()) >= SEVERE_UNRESOLVED;
        let heavy = others.iter().take_while(|gap| self.percent(gap.0) >= WORTH_A_LINE).count();
        let (listed, rest) = others.split_at(heavy.min(LISTED_OBJECTS));
        for &(count, gap) in listed {
            let hidden = matches!(
                gap,
                UnresolvedReason::Unmapped(Level::Kernel)
                    | UnresolvedReason::Unnamed {
                        reason: Some(Cause { reason: Unavailable::HiddenKernelAddresses, .. }),
                        ..
                    }
            );
            let kind = if hidden { "hidden-kernel" } else { "unresolved" };
            self.add(kind, severe, self.gap_text(count, gap));
        }
        let share = self.percent(total(rest));
        if share >= WORTH_A_LINE {
            let objects =
                counted(rest.iter().filter(|gap| gap.0 > 0).count() as u64, "other object");
            let text = format!(
                "{share:.1}% of the samples have no name in {objects}; \
                 list them with --sort dso,sym"
            );
            self.add("unresolved", severe, text);
        }
    }

    fn gap_text(&self, count: u64, gap: &UnresolvedReason) -> String {
        let share = match count {
            0 => "some callers".to_owned(),
            _ => format!("{} of the samples", worded(self.percent(count))),
        };
        match gap {
            UnresolvedReason::Unnamed { object, reason: Some(reason) } => {
                format!("{share} have no name in {object}: {reason}; {}", reason.remedy())
            }
            UnresolvedReason::Unnamed { object, reason: None } => format!(
                "{share} have no name in {object}: no symbol covers their addresses; \
                 supply fuller symbols, such as a debug package or a JIT's map"
            ),
            UnresolvedReason::Unmapped(Level::Kernel) => format!(
                "{share} are in kernel code whose addresses were hidden from the recorder; \
                 record as root, or with kernel.kptr_restrict=0"
            ),
            UnresolvedReason::Unmapped(Level::User) => format!(
                "{share} are outside every recorded mapping; \
                 record again with a larger buffer (-m) and --proc-map-timeout"
            ),
            UnresolvedReason::Unmapped(Level::Hypervisor | Level::Guest) => format!(
                "{share} are in a guest or the hypervisor, and get no name; record inside the guest"
            ),
        }
    }

    fn on_folded_functions(&mut self, tally: &TrustCounts) {
        let mut functions =
            Vec::from_iter(tally.folded_ids.iter().map(|(it, id)| (id.0 as usize, it)));
        functions.retain(|&(id, _)| self.percent(tally.folded[id]) >= WORTH_A_LINE);
        functions.sort_by_key(|&(id, _)| (Reverse(tally.folded[id]), id));
        for (id, FoldedFunction { shown, names }) in functions.into_iter().take(LISTED_OBJECTS) {
            let more = if names.len() > LISTED_NAMES { ", ..." } else { "" };
            let text = format!(
                "{} of the samples are in {shown}, which stands for {} functions whose equal code \
                 was folded into one: {}{more}; tell them apart by their callers, or build with \
                 -Wl,--icf=none, and GCC's -fno-ipa-icf or rustc's -Zmerge-functions=disabled",
                worded(self.percent(tally.folded[id])),
                names.len(),
                names[..names.len().min(LISTED_NAMES)].join(", ")
            );
            self.add("folded", false, text);
        }
    }

    fn on_stacks(&mut self, tally: &TrustCounts) {
        let faults = &tally.faults;
        let (at_limit, limit) = if faults.beyond_limit { (0, 0) } else { faults.at_limit };
        let (by_kernel, by_files) = (cut_by_kernel(limit), cut_by_missing_files(tally));
        let worded_here = [
            (at_limit, by_kernel.as_str()),
            (faults.cuts[Truncation::NoBinary as usize], by_files.as_str()),
        ];
        let cuts = CUTS.map(|(cut, why)| (faults.cuts[cut as usize], why));
        let cuts = || worded_here.into_iter().chain(cuts);
        let severe = self.percent(cuts().map(|cut| cut.0).sum()) >= SEVERE_CUT;
        for (count, why) in cuts() {
            let share = self.percent(count);
            if share >= WORTH_A_LINE {
                self.add("cut", severe, format!("{share:.1}% of the stacks were cut {why}"));
            }
        }
    }
}
