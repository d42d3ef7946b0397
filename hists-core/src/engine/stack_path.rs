//! A path through the tree of stacks, which is moved from one row's stack to the next.
//!
//! Walking every stack in full would cost rows times depth. Rows that were sampled close together
//! share most of their stacks, so moving the path takes about one step for each node of the tree.

use crate::model::{Id, LocationId, StackId, StackNode};

/// Each frame of the path has a `T`.
pub(super) struct StackPath<'a, T> {
    stacks: &'a [StackNode],
    /// From the outermost in, and so with rising ids.
    frames: Vec<(StackId, T)>,
    /// The frames that are yet to be entered, the outermost last.
    ahead: Vec<(StackId, LocationId)>,
    /// How many of `frames` the target has too.
    shared: usize,
}

impl<'a, T> StackPath<'a, T> {
    pub fn new(stacks: &'a [StackNode]) -> Self {
        Self { stacks, frames: Vec::new(), ahead: Vec::new(), shared: 0 }
    }

    /// Brings into the cache where some moves will start.
    #[inline]
    pub fn warm(&self, targets: impl Iterator<Item = StackId>) {
        // A stack's new frames lie just before it.
        let lines = |it: StackId| [0, 8, 16].map(|back| it.index().saturating_sub(back));
        let nodes = targets.flat_map(lines).map(|at| self.stacks[at]);
        std::hint::black_box(nodes.fold(0, |sum, node| sum ^ node.caller.0));
    }

    /// Starts a move. Complete it with [`enter`](Self::enter), after [`leave`](Self::leave) if the
    /// frames that are left matter.
    #[inline(never)]
    pub fn aim_at(&mut self, mut stack: StackId) {
        // As a local, its length stays in a register.
        let (mut shared, mut ahead) = (&self.frames[..], std::mem::take(&mut self.ahead));
        let stacks = self.stacks;
        // A caller has a smaller id than its callee, so the greater of two ids is not shared.
        loop {
            while let [outer @ .., (innermost, _)] = shared
                && *innermost > stack
            {
                shared = outer;
            }
            let innermost = shared.last().map_or(StackId::EMPTY, |&(innermost, _)| innermost);
            if stack == innermost {
                break;
            }
            while stack > innermost {
                let node = stacks[stack.index()];
                ahead.push((stack, node.location));
                stack = node.caller;
            }
        }
        (self.shared, self.ahead) = (shared.len(), ahead);
    }

    /// Takes off the frames that the target lacks, the innermost first.
    #[inline]
    pub fn leave(&mut self) -> impl Iterator<Item = T> {
        self.frames.drain(self.shared..).rev().map(|(_, frame)| frame)
    }

    /// Adds the target's other frames, the outermost first, each with its caller.
    #[inline]
    pub fn enter(&mut self, mut entered: impl FnMut(LocationId, Option<T>) -> T)
    where
        T: Copy,
    {
        self.frames.truncate(self.shared);
        let mut caller = self.frames.last().map(|&(_, frame)| frame);
        self.frames.extend(self.ahead.iter().rev().map(move |&(stack, location)| {
            let frame = entered(location, caller);
            caller = Some(frame);
            (stack, frame)
        }));
        self.ahead.clear();
    }

    #[inline]
    pub fn innermost(&mut self) -> Option<&mut T> {
        self.frames.last_mut().map(|(_, frame)| frame)
    }

    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    pub fn clear(&mut self) {
        self.frames.clear();
    }
}
