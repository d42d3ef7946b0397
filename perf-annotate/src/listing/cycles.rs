//! Cycles and IPC, from the block runs of branch stacks.
//!
//! A block run is the straight code from one taken branch's target to the next taken branch. An
//! instruction's IPC is the instructions over the cycles of all the runs that cover it.

use super::instruction::BlockRuns;
use super::model::Listing;
use crate::hits::Histogram;

impl Listing {
    /// The percentage of the instructions that some block run covers.
    pub fn coverage(&self) -> f64 {
        let covered = self.instructions.iter().filter(|it| it.runs.ipc().is_some()).count();
        hists_core::report::percent(covered as u64, self.instructions.len() as u64)
    }

    /// Gives each instruction its branches and block runs.
    pub(super) fn add_branches(&mut self, histogram: &Histogram) {
        for (&offset, &branches) in &histogram.branches {
            if let Some(at) = self.starting_at(offset) {
                self.instructions[at].branches = branches;
            }
        }
        // Without code, a listing has only the sampled offsets, so a run's instructions cannot be
        // counted off.
        for (&(end, length), runs) in histogram.runs.iter().filter(|_| self.address.is_some()) {
            let last = self.instructions.binary_search_by_key(&end, |it| it.code.offset);
            let Ok(last) = last else { continue };
            let Some(first) = (last + 1).checked_sub(length as usize) else { continue };
            if self.instructions[first..=last].iter().any(|it| it.code.is_omitted()) {
                continue;
            }
            let these =
                BlockRuns { instructions: runs.timed * u128::from(length), cycles: runs.cycles };
            self.runs.add(these);
            self.instructions[first..=last].iter_mut().for_each(|it| it.runs.add(these));
        }
    }
}
