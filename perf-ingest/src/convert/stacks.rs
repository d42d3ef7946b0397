//! Grows the tree of call stacks.
//!
//! The tree has millions of nodes, so each visit to its hash table is a cache miss. Most are
//! avoided: a stack starts from the frames that it shares with its thread's last, and a child that
//! directly follows its parent in the table, as all do below a new node, is never hashed.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hists_core::model::{Id, LocationId, StackId, StackNode, Table};
use rustc_hash::FxBuildHasher;

type Nodes = Table<StackId, StackNode>;

#[derive(Default)]
pub struct Stacks {
    later_children: HashTable<(StackNode, StackId)>,
    /// For each thread of the chunk, its last stack as it was after each frame.
    paths: Vec<Vec<StackId>>,
}

impl Stacks {
    pub fn start_chunk(&mut self, threads: usize) {
        self.paths.resize_with(threads.max(self.paths.len()), Vec::new);
    }

    /// The stack of the `kept` outer frames of a thread's last, and then the `fresh` ones. With
    /// inlining, a frame is several locations.
    #[inline]
    pub fn next(
        &mut self,
        thread: usize,
        kept: u16,
        fresh: impl Iterator<Item = impl Iterator<Item = LocationId>>,
        nodes: &mut Nodes,
    ) -> StackId {
        let path = &mut self.paths[thread];
        path.truncate(kept.into());
        let mut stack = path.last().copied().unwrap_or(StackId::EMPTY);
        for frame in fresh {
            for location in frame {
                stack =
                    child(&mut self.later_children, StackNode { caller: stack, location }, nodes);
            }
            path.push(stack);
        }
        stack
    }
}

#[inline]
fn child(
    index: &mut HashTable<(StackNode, StackId)>,
    node: StackNode,
    nodes: &mut Nodes,
) -> StackId {
    let next = node.caller.index() + 1;
    match nodes.items().get(next) {
        None => nodes.push(node),
        Some(&follower) if follower == node => StackId::at(next),
        Some(_) => {
            let hash = |node: StackNode| {
                FxBuildHasher.hash_one(u64::from(node.caller.0) << 32 | u64::from(node.location.0))
            };
            let entry = index.entry(hash(node), |entry| entry.0 == node, |entry| hash(entry.0));
            entry.or_insert_with(|| (node, nodes.push(node))).get().1
        }
    }
}
