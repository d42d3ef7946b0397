//! A section's stacks, merged into one tree that fits in a page.
//!
//! Most recordings fit whole. Otherwise each stack keeps its sampled frame, and those outer frames
//! that carry enough cost, with a gap in between. Self stays exact. Any other sum can then only be
//! too low, and the page says so.

use hists_core::Result;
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
    pub fn new(stacks: &Stacks<'_>, limit: usize) -> Result<Self> {
        let whole = merge(stacks, |_| None)?;
        if whole.frames.len() <= limit {
            return Ok(Self { flat: whole, thinned: 0.0 });
        }
        // Half of the limit is reserved for the gaps and the sampled frames after them.
        let depths = kept_depths(&whole, stacks, limit / 2);
        let gap_after = |sample: usize| depths[whole.chain_nodes[sample] as usize];
        let period = |has_gap: bool| {
            let samples = stacks.samples.iter().enumerate();
            let chosen = samples.filter(|&(at, _)| gap_after(at).is_some() == has_gap);
            chosen.fold(0, |sum, (_, sample)| sample.period.saturating_add(sum))
        };
        let thinned = percent(period(true), period(true).saturating_add(period(false)));
        Ok(Self { flat: merge(stacks, gap_after)?, thinned })
    }
}

/// `gap_after` maps a sample's index to the number of outer frames to keep, or `None` to keep all.
fn merge(stacks: &Stacks<'_>, gap_after: impl Fn(usize) -> Option<u32>) -> Result<FlatTree> {
    let Stacks { profile, samples, frames, .. } = stacks;
    let mut builder = TreeBuilder::new(&profile.tables, samples.len());
    let mut chain: Vec<FrameId> = Vec::new();
    for (at, &PageSample { row, root, last, .. }) in samples.iter().enumerate() {
        if at == 0 || samples[at - 1].root != root {
            builder.start_root(0, []);
        }
        let kept = gap_after(at);
        if last.is_none() && kept.is_none() {
            builder.add_stack(row.stack, Weight::default(), |location| frames.at(location));
            continue;
        }
        chain.extend(profile.tables.frames(row.stack).map(|location| frames.at(location)));
        chain.reverse();
        match kept {
            Some(kept) => {
                chain.truncate(kept as usize);
                chain.extend([frames.gap, frames.at(row.location)]);
            }
            None => chain.extend(last),
        }
        builder.add_frames(chain.drain(..), Weight::default());
    }
    let mut flat = builder.flatten()?;
    let mut node = 0;
    for root in 0..stacks.roots.len() {
        flat.frames[node] = FrameId::at(root);
        node = flat.subtree_ends[node] as usize;
    }
    Ok(flat)
}

/// For each node, how many frames of its path are among the `kept` costliest nodes. The result is
/// `None` if a gap after those frames would replace nothing.
fn kept_depths(tree: &FlatTree, stacks: &Stacks<'_>, kept: usize) -> Vec<Option<u32>> {
    let count = tree.frames.len();
    let mut before = vec![0_u128; count + 1];
    for (&node, sample) in tree.chain_nodes.iter().zip(&stacks.samples) {
        before[node as usize + 1] += u128::from(sample.period);
    }
    (0..count).for_each(|node| before[node + 1] += before[node]);
    let cost = |node: usize| before[tree.subtree_ends[node] as usize] - before[node];
    let mut costs: Vec<u128> = (0..count).map(cost).collect();
    let (_, &mut too_light, _) = costs.select_nth_unstable(count - 1 - kept);

    // For each ancestor of the current node: its subtree's end, and the frames kept down to it.
    let mut path: Vec<(u32, u32)> = Vec::new();
    let depth = |node: usize| {
        while path.pop_if(|(end, _)| *end as usize <= node).is_some() {}
        let kept = path.last().map_or(0, |&(_, kept)| kept + u32::from(cost(node) > too_light));
        path.push((tree.subtree_ends[node], kept));
        // The path holds the root and the node itself, which both stay.
        (path.len() > kept as usize + 2).then_some(kept)
    };
    (0..count).map(depth).collect()
}
