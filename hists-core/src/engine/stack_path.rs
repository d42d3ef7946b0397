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

    /// Starts a move. Complete it with [`leave`](Self::leave) and then [`enter`](Self::enter).
    #[inline]
    pub fn aim_at(&mut self, mut stack: StackId) {
        let mut shared = self.frames.len();
        // A caller has a smaller id than its callee, so the greater of two ids is not shared.
        loop {
            while shared > 0 && self.frames[shared - 1].0 > stack {
                shared -= 1;
            }
            if stack == shared.checked_sub(1).map_or(StackId::EMPTY, |last| self.frames[last].0) {
                break;
            }
            let node = self.stacks[stack.index()];
            self.ahead.push((stack, node.location));
            stack = node.caller;
        }
        self.shared = shared;
    }

    /// Takes off the frames that the target lacks, the innermost first, each with its caller.
    #[inline]
    pub fn leave(&mut self, mut left: impl FnMut(T, Option<&mut T>)) {
        while self.frames.len() > self.shared
            && let Some((_, frame)) = self.frames.pop()
        {
            left(frame, self.innermost());
        }
    }

    /// Adds the target's other frames, the outermost first, each with its caller.
    #[inline]
    pub fn enter(&mut self, mut entered: impl FnMut(LocationId, Option<&T>) -> T) {
        while let Some((stack, location)) = self.ahead.pop() {
            let frame = entered(location, self.frames.last().map(|(_, caller)| caller));
            self.frames.push((stack, frame));
        }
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
