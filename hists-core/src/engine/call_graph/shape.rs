//! The nodes of a forest in preorder, in which a subtree is a range of positions.

use std::ops::Range;
use std::sync::OnceLock;

use crate::model::typed_ids;

typed_ids! {
    /// Names the locations that a call tree shows as one.
    FrameId;
}

/// The caller of a root.
pub(super) const NO_NODE: u32 = u32::MAX;

pub(super) struct Shape {
    /// The position after each node's subtree.
    pub ends: Vec<u32>,
    /// Each node's frame. That of a root means nothing.
    pub frames: Vec<FrameId>,
    /// Only paths that lead outwards need them.
    callers: OnceLock<Vec<u32>>,
}

impl Shape {
    /// Puts in preorder a forest in which each node comes after its caller, and each root's subtree
    /// is in one piece. It also returns the position that each node gets.
    pub fn new(callers: &[u32], frames: &[FrameId]) -> (Self, Vec<u32>) {
        let sizes = subtree_sizes(callers);
        let positions = positions(callers, &sizes);
        let mut shape = Self {
            ends: vec![0; callers.len()],
            frames: vec![FrameId(0); callers.len()],
            callers: OnceLock::new(),
        };
        for ((&position, size), &frame) in positions.iter().zip(sizes).zip(frames) {
            shape.ends[position as usize] = position + size;
            shape.frames[position as usize] = frame;
        }
        (shape, positions)
    }

    #[inline]
    pub fn subtree(&self, node: u32) -> Range<u32> {
        node..self.ends[node as usize]
    }

    #[inline]
    pub fn callees(&self, node: u32) -> impl Iterator<Item = u32> {
        let end = self.subtree(node).end;
        let within = move |callee: u32| Some(callee).filter(|&callee| callee < end);
        std::iter::successors(within(node + 1), move |&callee| within(self.subtree(callee).end))
    }

    /// The caller, unless that is a root, which is no frame.
    #[inline]
    pub fn caller(&self, node: u32) -> Option<u32> {
        Some(self.callers.get_or_init(|| self.list_callers())[node as usize])
            .filter(|&caller| caller != NO_NODE)
    }

    fn list_callers(&self) -> Vec<u32> {
        let mut path: Vec<u32> = Vec::new();
        let caller = |node: u32| {
            while path.pop_if(|outer| self.ends[*outer as usize] <= node).is_some() {}
            let caller = if let [_, .., caller] = path[..] { caller } else { NO_NODE };
            path.push(node);
            caller
        };
        (0..self.ends.len() as u32).map(caller).collect()
    }
}

fn subtree_sizes(callers: &[u32]) -> Vec<u32> {
    let mut sizes = vec![1; callers.len()];
    for (node, &caller) in callers.iter().enumerate().rev() {
        if caller != NO_NODE {
            sizes[caller as usize] += sizes[node];
        }
    }
    sizes
}

fn positions(callers: &[u32], sizes: &[u32]) -> Vec<u32> {
    // For each node that has its position, the position of its next callee.
    let mut vacant: Vec<u32> = Vec::with_capacity(callers.len());
    let place = |(node, (&caller, size)): (u32, (&u32, &u32))| {
        let position = match vacant.get_mut(caller as usize) {
            Some(vacant) => std::mem::replace(vacant, *vacant + size),
            None => node,
        };
        vacant.push(position + 1);
        position
    };
    (0..).zip(callers.iter().zip(sizes)).map(place).collect()
}
