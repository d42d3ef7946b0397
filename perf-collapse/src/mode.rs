//! Chooses what the report counts: samples, their branches, or their memory latencies.

use hists_core::model::{BranchesId, Profile, Row};
use hists_core::report::{Key, Mode};
use hists_core::{Error, Result};
use rustc_hash::FxHashMap;

use crate::options::Options;

/// Returns the mode, given the sort keys that the user `named`, and any warning about that choice.
pub fn choose(
    options: &Options,
    profile: &Profile,
    named: &[Key],
) -> Result<(Mode, Option<String>)> {
    let meta = &profile.meta;
    if options.mem_mode && meta.column_named("mem").is_none() {
        return Err(Error::usage("--mem-mode needs memory samples; record with `perf mem record`"));
    }
    if options.branch_stack && !meta.has_branch_stacks() {
        return Err(Error::usage(
            "--branch-stack needs branch stacks; record with `perf record -b`",
        ));
    }
    if options.mem_mode {
        return Ok((Mode::Memory, None));
    }
    let is_asked = options.branch_stack || named.iter().any(|key| key.needs_branches());
    // As in perf, a diff counts samples unless its keys need branches.
    let is_usual = meta.sides.is_empty()
        && options.weight.is_none()
        && !crate::latency::is_asked(options, meta);
    if !meta.has_branch_stacks() || options.no_branch_stack || !(is_asked || is_usual) {
        return Ok((Mode::Samples, None));
    }
    Ok(match samples_without_branch_stacks(profile) {
        0 => (Mode::Branches, None),
        lacking if is_asked || meta.is_one_recording() => {
            let warning = format!(
                "{lacking} samples were recorded without branch stacks, and are left out; \
                 --no-branch-stack counts all samples"
            );
            (Mode::Branches, Some(warning))
        }
        _ => {
            let warning = "only some runs have branch stacks, so samples are counted; \
                           --branch-stack counts the branches of those";
            (Mode::Samples, Some(warning.into()))
        }
    })
}

/// Counts the samples of each event that has no branches at all in its run. If runs have been
/// merged and cannot be told apart, every sample without a branch counts.
fn samples_without_branch_stacks(profile: &Profile) -> u64 {
    let mut parts: FxHashMap<_, (u64, bool)> = FxHashMap::default();
    for &Row { series, thread, branches, count, .. } in &profile.rows.rows {
        let run = profile.tables.threads[thread].run;
        let (lacking, is_recorded) = parts.entry((run, series)).or_default();
        *lacking = lacking.saturating_add(if branches == BranchesId::NONE { count } else { 0 });
        *is_recorded |= branches != BranchesId::NONE && run.is_some();
    }
    let lacking = parts.into_values().filter(|(_, is_recorded)| !is_recorded);
    lacking.fold(0, |sum, (count, _)| sum.saturating_add(count))
}
