//! The two sides that are compared.

use hists_core::model::Meta;

/// The index of the baseline in every array that has an item for each side.
pub const OLD: usize = 0;
/// The index of the later side.
pub const NEW: usize = 1;

/// How many recordings a side has.
pub fn runs(meta: &Meta, side: usize) -> usize {
    meta.runs.iter().filter(|run| run.side as usize == side).count().max(1)
}
