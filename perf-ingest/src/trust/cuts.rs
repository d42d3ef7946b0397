//! The trust summary's lines about stacks that lack their outer frames.

use hists_core::model::Note;

use super::counts::{TrustCounts, UnresolvedReason};
use super::shares::{LISTED_OBJECTS, Totals, WORTH_A_LINE};
use super::truncation::{DEFERRED_CHAIN_LIMIT, Truncation, USUAL_CHAIN_LIMIT};

/// From this percentage on, cut stacks fail `--strict`.
const SEVERE_CUT: f64 = 10.0;

const USE_FRAME_POINTERS: &str =
    "build with -fno-omit-frame-pointer, and record with --call-graph fp";

pub fn notes(counts: &TrustCounts, totals: &Totals) -> Vec<Note> {
    let is_real = |reason: Truncation| match reason {
        Truncation::UnstatedLimit(frames) => frames == counts.faults.longest_chain,
        _ => true,
    };
    let severe = totals.share(&counts.cuts, |cut| is_real(cut.0)).percent >= SEVERE_CUT;
    let shares = totals.shares(&counts.cuts, |cut| is_real(cut.0).then_some(cut.0));
    let mut shares = Vec::from_iter(shares.into_iter().filter(|it| it.1.percent >= WORTH_A_LINE));
    shares.sort_by_key(|&(reason, _)| reason);
    let note = |(reason, share)| {
        let (share, why) = (totals.describe(share, "stacks"), explanation(reason, counts, totals));
        Note { kind: "cut".into(), text: format!("{share} were cut {why}"), severe }
    };
    shares.into_iter().map(note).collect()
}

/// Where the stacks were cut, and the remedy.
fn explanation(reason: Truncation, counts: &TrustCounts, totals: &Totals) -> String {
    match reason {
        Truncation::NoFramePointer => format!(
            "at functions that keep no frame pointer (in {}); record with --call-graph dwarf, or \
             build the program and its libraries with -fno-omit-frame-pointer",
            objects_without_frame_pointers(counts, totals)
        ),
        Truncation::StatedLimit(limit) | Truncation::UnstatedLimit(limit) => at_kernel_limit(limit),
        Truncation::DeferredLimit => format!(
            "at the kernel's limit of {DEFERRED_CHAIN_LIMIT} frames for deferred chains; record \
             without defer, and {}",
            raise_limit(4 * DEFERRED_CHAIN_LIMIT)
        ),
        Truncation::NoBinary => in_missing_files(counts, totals),
        Truncation::CopyTooSmall => "where the recorded copy of the stack ends; record with \
             --call-graph dwarf,65528, or for stacks beyond 64 KiB build with -fno-omit-frame-pointer \
             and record with --call-graph fp"
            .into(),
        Truncation::TooDeepToCopy => format!(
            "where the recorded copy of the stack ends, and perf can copy no more; {USE_FRAME_POINTERS}"
        ),
        Truncation::CopyIncomplete => format!(
            "at a page of the stack that the kernel could not copy, as it was not yet touched; \
             {USE_FRAME_POINTERS}"
        ),
        Truncation::NoUnwindRules => "in code that has neither unwind tables nor frame pointers; build \
             it with -fasynchronous-unwind-tables, or have its JIT keep frame pointers, as \
             java -XX:+PreserveFramePointer does"
            .into(),
        Truncation::Astray => format!(
            "where the unwind tables lead nowhere, as when code switches stacks; {USE_FRAME_POINTERS}"
        ),
        Truncation::UnsupportedArchitecture => format!(
            "because only x86-64 and aarch64 code can be unwound, and no 32-bit process; \
             {USE_FRAME_POINTERS}"
        ),
        Truncation::DeferredChainMissing => "at the kernel's edge, as their deferred user part was not \
             recorded; record without defer"
            .into(),
        Truncation::UnknownMarker => {
            "to nothing, as their call chains are a guest's or are damaged".into()
        }
    }
}

fn at_kernel_limit(limit: usize) -> String {
    let remedy = match limit < USUAL_CHAIN_LIMIT {
        true => format!(
            "record with --call-graph fp,{USUAL_CHAIN_LIMIT}, if kernel.perf_event_max_stack allows that"
        ),
        false => raise_limit(4 * limit),
    };
    format!("at the kernel's limit of {limit} frames; {remedy}")
}

/// With the limit in `--call-graph`, the next recording states it.
fn raise_limit(limit: usize) -> String {
    format!(
        "run `sysctl kernel.perf_event_max_stack={limit}`, and record with --call-graph fp,{limit}"
    )
}

fn objects_without_frame_pointers(counts: &TrustCounts, totals: &Totals) -> String {
    let shares = totals.shares(&counts.cuts, |cut| cut.1);
    let objects = counts.cut_objects.iter().map(|(name, id)| (shares[id].percent, name.as_str()));
    let mut objects = Vec::from_iter(objects);
    objects.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    let heavy = objects.iter().take_while(|object| object.0 >= WORTH_A_LINE).count();
    listed(objects[..heavy.max(1)].iter().map(|object| object.1))
}

/// A file that only callers are in has no line of its own, so it is named here.
fn in_missing_files(counts: &TrustCounts, totals: &Totals) -> String {
    let shares = totals.shares(&counts.unnamed, |&id| Some(id));
    let mut files = Vec::from_iter(counts.ids.iter().filter_map(|(unnamed, id)| match unnamed {
        UnresolvedReason::Unnamed { object, reason: Some(cause) } if cause.lacks_user_code() => {
            Some((shares.get(id).map_or(0.0, |share| share.percent), object.as_str(), cause))
        }
        _ => None,
    }));
    files.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    match files.first() {
        Some((_, _, cause)) => format!(
            "in code whose file is missing or has changed ({}); {}",
            listed(files.iter().map(|file| file.1)),
            cause.remedy()
        ),
        None => "in code that has no file; record with --call-graph fp".into(),
    }
}

fn listed<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = if names.len() > LISTED_OBJECTS { ", ..." } else { "" };
    Vec::from_iter(names.take(LISTED_OBJECTS)).join(", ") + more
}
