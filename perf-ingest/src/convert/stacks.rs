//! Gives each sample's stack its id in the tree of stacks, and grows that tree.
//!
//! The tree can have millions of nodes, so each look-up in its hash table is a cache miss. Two
//! things avoid most look-ups. A stack starts from the frames that it shares with its thread's last
//! stack. And when new frames are appended, each directly follows its caller in the table, so it is
//! found at the next id without hashing. Only the other nodes, the *later children*, are in the
//! hash table.

use hists_core::index::Index;
use hists_core::model::{Id, StackId, StackNode};
use rayon::prelude::*;

use super::decoded::Decoded;
use super::new_stacks::{Gap, Gaps, NewNodes, Nodes, key};
use super::sites::{PackedLocation, Sites};
use super::{DecodeContext, false_frames};

#[derive(Default)]
pub struct Stacks {
    later_children: Index<2>,
    new_nodes: NewNodes,
}

/// A thread's last stack.
#[derive(Clone, Default)]
struct LastPath {
    /// For each of the outer frames that the tree has, the stack that ends in it.
    known: Vec<StackId>,
    /// If the tree lacks the inner frames, their start in [`Gaps::frames`].
    missing: usize,
}

impl Stacks {
    /// Finds every stack of a batch as far as the tree has it, in parallel. The gaps of the previous
    /// batch must have been filled.
    pub fn find_all(
        &self,
        batch: &mut [Decoded],
        sites: &Sites,
        nodes: &Nodes,
        context: DecodeContext,
    ) {
        batch.iter_mut().for_each(|decoded| decoded.stacks.clear());
        let with_stacks = batch.iter_mut().filter(|decoded| !decoded.frames.found.is_empty());
        Vec::from_iter(with_stacks).into_par_iter().with_max_len(1).for_each(|decoded| {
            decoded.frames.copy_repeats();
            if sites.has_facts() {
                false_frames::mend(decoded, sites, context);
            }
            self.find(decoded, sites, nodes);
        });
    }

    /// Adds the nodes that [`find_all`](Self::find_all) did not find to the tree. Every sample of
    /// the batch then has the id of its whole stack.
    pub fn fill_gaps(&mut self, batch: &mut [Decoded], sites: &Sites, nodes: &mut Nodes) {
        self.new_nodes.restart(nodes);
        for Decoded { gaps, stacks, .. } in batch {
            self.new_nodes.fill(gaps, stacks, sites, nodes);
        }
        self.new_nodes.finish(nodes, &mut self.later_children);
    }

    /// Finds each stack as far as the tree has it, and notes the rest as a gap.
    #[inline(never)]
    fn find(&self, decoded: &mut Decoded, sites: &Sites, nodes: &Nodes) {
        let mut paths = vec![LastPath::default(); decoded.threads.len()];
        let mut frames = &decoded.frames.found[..];
        decoded.stacks.extend(decoded.samples.iter().enumerate().map(|(position, sample)| {
            let mut fresh = frames.split_off(..sample.fresh.into()).unwrap_or_default();
            let (path, kept) =
                (&mut paths[usize::from(sample.thread_index)], usize::from(sample.kept));
            if kept + fresh.len() == 0 {
                return StackId::EMPTY;
            }
            let still_missing = kept.saturating_sub(path.known.len());
            if still_missing == 0 {
                path.known.truncate(kept);
                fresh = self.descend(&mut path.known, fresh, sites, nodes.items());
            }
            let stack = path.known.last().copied().unwrap_or(StackId::EMPTY);
            if still_missing + fresh.len() == 0 {
                return stack;
            }
            let Gaps { list, frames } = &mut decoded.gaps;
            let earlier = std::mem::replace(&mut path.missing, frames.len());
            frames.extend_from_within(earlier..earlier + still_missing);
            frames.extend_from_slice(fresh);
            let frames = (still_missing + fresh.len()) as u32;
            list.push(Gap { sample: position as u32, stack, frames });
            stack
        }));
    }

    /// Extends `path` by those of `frames` that the tree has, and returns the others.
    #[inline(always)]
    fn descend<'a>(
        &self,
        path: &mut Vec<StackId>,
        mut frames: &'a [PackedLocation],
        sites: &Sites,
        nodes: &[StackNode],
    ) -> &'a [PackedLocation] {
        let mut caller = path.last().copied().unwrap_or(StackId::EMPTY);
        while let [frame, rest @ ..] = frames {
            let (node, next) = (StackNode { caller, location: frame.frame() }, caller.index() + 1);
            let child = match nodes.get(next) == Some(&node) {
                true => Some(StackId::at(next)),
                false => self.later_children.get(key(node)).map(StackId),
            };
            let Some(child) = child else { break };
            (caller, frames) = (sites.innermost(child, *frame), rest);
            path.push(caller);
        }
        frames
    }
}
