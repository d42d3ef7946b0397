//! The wording of the trust summary, and its thresholds. docs/trust.md lists them too.

use std::collections::BTreeSet;

use hists_core::model::{Level, Note};
use hists_symbols::{Cause, Reason, Runtime};
use rustc_hash::FxHashSet;

use super::counts::{FoldedFunction, ReasonId, TrustCounts, UnresolvedReason};
use super::cuts;
use super::heaviest::Heaviest;
use super::loss::Loss;
use super::shares::{CostUnit, LISTED_OBJECTS, Share, Totals, WORTH_A_LINE};
use crate::format::{Attribute, Events, event_type};
use crate::input::{Damage, Incidents};
use crate::tracepoint::PayloadFault;
use crate::wording::{counted, percentage};

/// From this percentage on, stacks that skip a caller get a line. It is high, because every program
/// is sampled in some prologues and system call wrappers, which skip a caller too.
const MANY_SKIPPED_CALLERS: f64 = 10.0;
/// From this percentage on, a Python interpreter that names no functions gets a line. It is high,
/// because many programs are started or helped by a short script that is of no interest.
const MUCH_INTERPRETED: f64 = 10.0;
const SEVERE_UNRESOLVED: f64 = 10.0;
const SEVERE_CHANGED: f64 = 1.0;
const SEVERE_LOST: f64 = 1.0;

/// The most names that the line about a folded function lists.
const LISTED_NAMES: usize = 8;

const PAYLOAD_FAULTS: [(PayloadFault, &str); 3] = [
    (
        PayloadFault::NoFormat,
        "the tracepoint's format is missing or damaged, so there are no fields; \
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

struct Notes<'a> {
    samples: u64,
    totals: Totals<'a>,
    list: Vec<Note>,
}

/// A reason why names are missing, with its share.
type UnnamedShare<'a> = (Share, ReasonId, &'a UnresolvedReason);

/// All lines of the trust summary, the gravest first.
pub fn notes(
    incidents: &Incidents,
    events: &Events,
    counts: &TrustCounts,
    unit: CostUnit,
) -> Vec<Note> {
    let totals = Totals::new(unit, &counts.totals);
    let mut notes = Notes { samples: counts.samples, totals, list: Vec::new() };
    notes.on_the_file(incidents, counts);
    notes.on_the_recorder(incidents, events, unit);
    if let CostUnit::Periods(events) = unit {
        notes.on_heavy_samples(counts, events);
    }
    notes.on_payloads(counts);
    notes.on_names(counts);
    notes.on_interpreters(counts);
    notes.on_folded_functions(counts);
    notes.list.extend(cuts::notes(counts, &notes.totals));
    notes.on_skipped_callers(counts);
    notes.list
}

impl Notes<'_> {
    fn add(&mut self, kind: &str, severe: bool, text: String) {
        self.list.push(Note { kind: kind.into(), text, severe });
    }

    fn percent(&self, count: u64) -> f64 {
        100.0 * count as f64 / self.samples.max(1) as f64
    }

    fn on_the_file(&mut self, incidents: &Incidents, counts: &TrustCounts) {
        if incidents.unfinished {
            let text = "the recording is unfinished, as its recorder was killed or still runs; \
                        every whole sample is reported, but build ids and event names are missing";
            self.add("unfinished", true, text.into());
        }
        if incidents.ends_early {
            let text = "the recording is unfinished: its recorder was killed, ran out of space or \
                        still runs, or it was shrunk from a damaged file; all that it has is reported";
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
        for (found, noun) in [(counts.faults.malformed, "sample"), (incidents.malformed, "record")]
        {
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

    fn on_the_recorder(&mut self, incidents: &Incidents, events: &Events, unit: CostUnit) {
        if let Some(Loss { records, percent }) = Loss::of(incidents, events, self.samples) {
            // A rate would misrepresent events that come in bursts, and would break up waits and
            // calls.
            let remedy = match unit {
                CostUnit::Time => "smaller samples (--call-graph fp)",
                CostUnit::Periods(events) if events.any(Attribute::is_by_frequency) => {
                    "a lower rate (-F)"
                }
                CostUnit::Periods(_) => "a longer period (-c)",
            };
            let what = match percent {
                Some(percent) => {
                    format!("{} ({})", counted(records, "sample"), percentage(percent))
                }
                None => counted(records, "record"),
            };
            let text = format!(
                "lost {what} while recording; record with a larger buffer (-m) or {remedy}"
            );
            self.add("lost", percent.is_none_or(|percent| percent >= SEVERE_LOST), text);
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

    fn on_heavy_samples(&mut self, counts: &TrustCounts, events: &Events) {
        let mut heaviest = Heaviest::default();
        heaviest.merge(&counts.faults.heaviest, |event| self.totals.counted_as(event));
        let majority = |(event, total)| Some((event, total, heaviest.majority(event, total)?));
        let carried = self.totals.events().into_iter().filter_map(majority);
        for (event, total, (samples, cost)) in carried.take(LISTED_OBJECTS) {
            let event = &events.list()[usize::from(event)];
            // Software events and tracepoints are rare enough to take a sample of each.
            let remedy = match event.attribute.kind {
                event_type::SOFTWARE | event_type::TRACEPOINT => "count every event, with -c 1",
                _ => "record for longer, or with a shorter period (-c)",
            };
            let text = format!(
                "{} of {} rests on {}, so its shares are mostly chance; {remedy}",
                percentage(100.0 * cost as f64 / total as f64),
                event.name,
                counted(samples, "sample")
            );
            self.add("few-samples", false, text);
        }
    }

    fn on_payloads(&mut self, counts: &TrustCounts) {
        for (fault, what) in PAYLOAD_FAULTS {
            let count = counts.faults.payloads[fault as usize];
            if count > 0 {
                let (samples, share) = (counted(count, "sample"), percentage(self.percent(count)));
                let text = format!("in {samples} ({share}), {what}");
                self.add("payload", fault != PayloadFault::NoPrintFormat, text);
            }
        }
    }

    fn on_names(&mut self, counts: &TrustCounts) {
        let shares = self.totals.shares(&counts.unnamed, |&id| Some(id));
        let share = |id| shares.get(id).copied().unwrap_or_default();
        let mut all: Vec<UnnamedShare> =
            counts.ids.iter().map(|(unnamed, id)| (share(id), *id, unnamed)).collect();
        all.sort_by(|a, b| b.0.percent.total_cmp(&a.0.percent).then(a.1.cmp(&b.1)));
        let (changed, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|(.., unnamed)| {
            matches!(unnamed, UnresolvedReason::Unnamed { reason: Some(cause), .. } if cause.reason.is_changed_file())
        });

        let severe = self.share_of(&changed, counts).percent >= SEVERE_CHANGED;
        let (listed, rest) = changed.split_at(changed.len().min(LISTED_OBJECTS));
        for &(share, _, unnamed) in listed {
            self.add("changed", severe, self.unnamed_text(share, unnamed));
        }
        if !rest.is_empty() {
            let files = counted(rest.len() as u64, "more file");
            let share = self.totals.describe(self.share_of(rest, counts), "samples");
            self.add("changed", severe, format!("{files} changed, with {share}"));
        }

        let severe = self.totals.share(&counts.unnamed, |_| true).percent >= SEVERE_UNRESOLVED;
        let heavy = others.iter().take_while(|(share, ..)| share.percent >= WORTH_A_LINE).count();
        let (listed, rest) = others.split_at(heavy.min(LISTED_OBJECTS));
        for &(share, _, unnamed) in listed {
            let hidden = matches!(
                unnamed,
                UnresolvedReason::Unmapped(Level::Kernel)
                    | UnresolvedReason::Unnamed {
                        reason: Some(Cause { reason: Reason::HiddenKernelAddresses, .. }),
                        ..
                    }
            );
            let kind = if hidden { "hidden-kernel" } else { "unresolved" };
            self.add(kind, severe, self.unnamed_text(share, unnamed));
        }
        let share = self.share_of(rest, counts);
        if share.percent >= WORTH_A_LINE {
            let objects = rest.iter().filter(|(share, ..)| share.percent > 0.0).count();
            let text = format!(
                "{} have no name in {}; list them with --sort dso,sym",
                self.totals.describe(share, "samples"),
                counted(objects as u64, "other object")
            );
            self.add("unresolved", severe, text);
        }
    }

    fn share_of(&self, all: &[UnnamedShare], counts: &TrustCounts) -> Share {
        let ids = FxHashSet::from_iter(all.iter().map(|&(_, id, _)| id));
        self.totals.share(&counts.unnamed, |id| ids.contains(id))
    }

    fn unnamed_text(&self, share: Share, unnamed: &UnresolvedReason) -> String {
        let share = match share.percent > 0.0 {
            true => self.totals.describe(share, "samples"),
            false => "some callers".to_owned(),
        };
        match unnamed {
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

    fn on_interpreters(&mut self, counts: &TrustCounts) {
        for name in BTreeSet::from_iter(counts.interpreted.keys().map(|(name, _)| name)) {
            let share = self.totals.share(&counts.interpreted, |other| other == name);
            if share.percent >= MUCH_INTERPRETED {
                let text = format!(
                    "{} are in {name}, which does not tell the Python functions that it runs; {}",
                    self.totals.describe(share, "samples"),
                    Runtime::remedy_for_interpreter(name)
                );
                self.add("interpreter", false, text);
            }
        }
    }

    fn on_skipped_callers(&mut self, counts: &TrustCounts) {
        let share = self.totals.share(&counts.skipped_callers, |()| true);
        if share.percent >= MANY_SKIPPED_CALLERS {
            let text = format!(
                "{} lack a caller, whose Children is then too low, because the function that it \
                 called sets up no frame pointer; record with --call-graph dwarf, which has every \
                 caller",
                self.totals.describe(share, "stacks")
            );
            self.add("skipped-caller", false, text);
        }
    }

    fn on_folded_functions(&mut self, counts: &TrustCounts) {
        let shares = self.totals.shares(&counts.folded, |&id| Some(id));
        let functions =
            counts.folded_ids.iter().filter_map(|(it, id)| Some((*shares.get(id)?, id, it)));
        let mut functions = Vec::from_iter(functions.filter(|it| it.0.percent >= WORTH_A_LINE));
        functions.sort_by(|a, b| b.0.percent.total_cmp(&a.0.percent).then(a.1.cmp(b.1)));
        for (share, _, FoldedFunction { shown, names }) in
            functions.into_iter().take(LISTED_OBJECTS)
        {
            let more = if names.len() > LISTED_NAMES { ", ..." } else { "" };
            let text = format!(
                "{} are in {shown}, which stands for {} functions whose equal code \
                 was folded into one: {}{more}; tell them apart by their callers, or build with \
                 -Wl,--icf=none, and GCC's -fno-ipa-icf or rustc's -Zmerge-functions=disabled",
                self.totals.describe(share, "samples"),
                names.len(),
                names[..names.len().min(LISTED_NAMES)].join(", ")
            );
            self.add("folded", false, text);
        }
    }
}
