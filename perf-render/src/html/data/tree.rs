//! A section's stacks, merged into one tree that fits in a page.
//!
//! Most recordings fit whole. Otherwise each stack keeps its sampled frame, and those outer frames
//! that carry enough cost, with a gap in between. Self stays exact. Any other sum can then only be
//! too low, and the page says so.

use hists_core::engine::call_graph::{FlatTree, FrameId, TreeBuilder, Weight};
use hists_core::model::Id;
use hists_core::report::percent;

use super::stacks::{PageSample, Stacks};

pub struct PageTree {
    /// Has a chain for each of the section's samples. A root's frame id is the root's index.
    pub flat: FlatTree,
    /// The percentage of the cost whose stacks have a gap.
    pub thinned: f64,
}

impl PageTree {
    /// Merges the stacks into about `limit` nodes at most, or into as few as possible.
    pub fn new(stacks: &Stacks<'_>, limit: usize) -> Self {
        let Stacks { profile, samples, frames, .. } = stacks;
        let mut builder = TreeBuilder::new(&profile.tables, samples.len());
        for alike in samples.chunk_by(|one, other| one.root == other.root) {
            builder.start_root(0, []);
            for &PageSample { row, period, last, .. } in alike {
                builder.add(row.stack, |it| frames.at(it), last, Weight { period, samples: 0 });
            }
        }
        let mut with_gap = 0_u64;
        if builder.node_count() > limit {
            // Half of the limit is reserved for the gaps and the sampled frames after them.
            builder.thin(limit / 2, |at| {
                with_gap = with_gap.saturating_add(samples[at].period);
                [frames.gap, frames.at(samples[at].row.location)]
            });
        }
        let (mut flat, mut node) = (builder.flatten(), 0);
        for root in 0..stacks.roots.len() {
            flat.frames[node] = FrameId::at(root);
            node = flat.subtree_ends[node] as usize;
        }
        let whole = samples.iter().fold(0, |sum, sample| sample.period.saturating_add(sum));
        Self { flat, thinned: percent(with_gap, whole) }
    }
}
