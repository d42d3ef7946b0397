//! Merges stacks by frame, and puts the resulting tree in preorder.
//!
//! The tree has millions of nodes, so it is kept as lists of numbers, and each is used again once
//! its contents are spent.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::marks::{MarkId, Marks};
use crate::model::{Id, StackId};

/// The caller of a root.
pub(super) const NO_NODE: u32 = u32::MAX;

/// A tree in which each node comes after its caller, and each root's subtree is in one piece.
pub(super) struct Growing {
    callers: Vec<u32>,
    marks: Vec<MarkId>,
    /// The nodes that do not directly follow their caller.
    later_callees: HashTable<u32>,
    /// For each node of the profile's stacks, its node here. Stale if it is before the root.
    merged: Vec<u32>,
    ahead: Vec<StackId>,
}

/// The same tree in preorder.
pub(super) struct Preorder {
    /// The position of each node of the growing tree.
    pub positions: Vec<u32>,
    /// The position after each subtree.
    pub ends: Vec<u32>,
    pub marks: Vec<MarkId>,
}

impl Growing {
    /// For so many chains in a table of so many stack nodes.
    pub fn new(stacks: usize, chains: usize) -> Self {
        Self {
            callers: Vec::with_capacity(stacks),
            marks: Vec::with_capacity(stacks),
            later_callees: HashTable::with_capacity(chains),
            merged: vec![0; stacks],
            ahead: Vec::new(),
        }
    }

    pub fn push(&mut self, caller: u32, mark: MarkId) -> u32 {
        self.callers.push(caller);
        self.marks.push(mark);
        self.marks.len() as u32 - 1
    }

    /// Adds a stack under the latest root, and returns its innermost node.
    pub fn insert(&mut self, root: u32, mut stack: StackId, marks: &mut Marks<'_>) -> u32 {
        let stacks = &marks.classifier.profile.tables.stacks;
        while stack != StackId::EMPTY && self.merged[stack.index()] <= root {
            self.ahead.push(stack);
            stack = stacks[stack].caller;
        }
        let mut node = self.merged[stack.index()].max(root);
        while let Some(stack) = self.ahead.pop() {
            node = self.callee(node, marks.of(stacks[stack].location));
            self.merged[stack.index()] = node;
        }
        node
    }

    #[inline]
    fn callee(&mut self, caller: u32, mark: MarkId) -> u32 {
        let (wanted, next) = ((caller, mark), self.marks.len() as u32);
        let key = |&node: &u32| (self.callers[node as usize], self.marks[node as usize]);
        let node = if caller + 1 == next || key(&(caller + 1)) == wanted {
            caller + 1
        } else {
            let (hash, rehash) =
                (FxBuildHasher.hash_one(wanted), |node: &u32| FxBuildHasher.hash_one(key(node)));
            *self
                .later_callees
                .entry(hash, |node| key(node) == wanted, rehash)
                .or_insert(next)
                .get()
        };
        if node == next { self.push(caller, mark) } else { node }
    }

    pub fn into_preorder(self) -> Preorder {
        let Self { callers: mut positions, marks: grown_marks, merged: mut sizes, .. } = self;
        sizes.clear();
        sizes.resize(positions.len(), 1);
        for (node, &caller) in positions.iter().enumerate().rev().filter(|(_, it)| **it != NO_NODE)
        {
            sizes[caller as usize] += sizes[node];
        }
        // As a node is placed, its caller gives way to its position, and its size to the position
        // of its next callee.
        let mut ends = vec![0; positions.len()];
        for (node, slot) in positions.iter_mut().enumerate() {
            let size = sizes[node];
            *slot = match sizes.get_mut(*slot as usize) {
                Some(next_callee) => std::mem::replace(next_callee, *next_callee + size),
                None => node as u32,
            };
            (sizes[node], ends[*slot as usize]) = (*slot + 1, *slot + size);
        }
        let mut marks: Vec<MarkId> = sizes.into_iter().map(MarkId).collect();
        for (&position, mark) in positions.iter().zip(grown_marks) {
            marks[position as usize] = mark;
        }
        Preorder { positions, ends, marks }
    }
}
