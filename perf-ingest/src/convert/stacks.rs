//! Grows the tree of call stacks.
//!
//! The tree has millions of nodes, so each visit to its hash table is a cache miss. Most are
//! avoided: a stack starts from the frames that it shares with its thread's last, and a child that
//! directly follows its parent in the table, as all do below a new node, is never hashed.

use hists_core::index::Index;
use hists_core::model::{Id, LocationId, StackId, StackNode, Table};

use super::sites::InlineFrames;

type Nodes = Table<StackId, StackNode>;

#[derive(Default)]
pub struct Stacks {
    later_children: Index<2>,
    /// For each thread of the chunk, its last stack as it was after each frame.
    paths: Vec<Vec<StackId>>,
}

impl Stacks {
    pub fn start_chunk(&mut self, threads: usize) {
        self.paths.resize_with(threads.max(self.paths.len()), Vec::new);
    }

    /// The stack of the `kept` outer frames of a thread's last, and then the `fresh` ones.
    #[inline(always)]
    pub fn next(
        &mut self,
        thread: usize,
        kept: u16,
        fresh: impl Iterator<Item = InlineFrames>,
        nodes: &mut Nodes,
    ) -> StackId {
        let (path, index) = (&mut self.paths[thread], &mut self.later_children);
        path.truncate(kept.into());
        let mut stack = path.last().copied().unwrap_or(StackId::EMPTY);
        for InlineFrames { frame, inlined, .. } in fresh {
            stack = child(index, StackNode { caller: stack, location: frame }, nodes);
            for location in (frame.0 + 1..frame.0 + 1 + inlined).map(LocationId) {
                stack = child(index, StackNode { caller: stack, location }, nodes);
            }
            path.push(stack);
        }
        stack
    }
}

#[inline(always)]
fn child(index: &mut Index<2>, node: StackNode, nodes: &mut Nodes) -> StackId {
    let (next, key) = (node.caller.index() + 1, [node.caller.0, node.location.0]);
    let Some(&follower) = nodes.items().get(next) else { return nodes.push(node) };
    if follower == node {
        return StackId::at(next);
    }
    StackId(index.get_or_insert_with(key, || nodes.push(node).0))
}
