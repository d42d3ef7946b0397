//! `--branch-history`: the branches that led to a sample become the inner frames of its stack.

use hists_core::model::{Branch, BranchesId, Id, LocationId, Profile, StackId};
use hists_core::{Error, Result};

/// Hardware records at most 32 branches, so a longer loop cannot be seen twice.
const LONGEST_LOOP: usize = 16;

pub fn apply(profile: &mut Profile) -> Result<()> {
    if !profile.meta.has_branch_stacks() {
        return Err(Error::usage(
            "--branch-history needs branch stacks; record with `perf record -b`",
        ));
    }
    let tables = &mut profile.tables;
    for row in &mut profile.rows.rows {
        let history = without_loops(&tables.branches[row.branches]);
        let mut stack = StackId::EMPTY;
        if row.stack != StackId::EMPTY {
            stack = tables.stacks.items()[row.stack.index()].caller;
        }
        for &location in history.iter().rev().flatten().chain([&row.location]) {
            stack = tables.intern_frame(stack, location);
        }
        (row.stack, row.branches) = (stack, BranchesId::NONE);
    }
    for series in &mut profile.meta.series {
        series.call_stacks |= std::mem::take(&mut series.branch_stacks);
    }
    Ok(())
}

/// The source and target of each branch, newest first, with each loop reduced to one iteration.
/// Otherwise paths that differ only in their iteration count would not merge.
fn without_loops(branches: &[Branch]) -> Vec<[LocationId; 2]> {
    let mut history = Vec::new();
    for branch in branches {
        history.push([branch.from, branch.to]);
        let end = history.len();
        let repeats = |&turn: &usize| history[end - 2 * turn..end - turn] == history[end - turn..];
        let turn = (1..=LONGEST_LOOP.min(end / 2)).find(repeats);
        history.truncate(end - turn.unwrap_or(0));
    }
    history
}
