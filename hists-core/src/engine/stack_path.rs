//! A path through the tree of stacks, which is moved from one row's stack to the next.
//!
//! Walking every stack in full would cost rows times depth. Rows that were sampled close together
//! share most of their stacks, so moving the path takes about one step for each node of the tree.

use std::hint::select_unpredictable;

use crate::model::{Id, LocationId, StackId, StackNode};
use crate::prefetch::prefetch;

/// The size of [`StackPath::depths`]. Stacks whose ids differ by a multiple of this share a slot.
const DEPTH_CACHE_SLOTS: usize = 4096;

/// A path from the root of the stack tree. The user keeps a `T` for each frame.
pub(super) struct StackPath<'a, T> {
    stacks: &'a [StackNode],
    /// The frames on the path, outermost first.
    frames: Vec<(StackId, T)>,
    /// A cache of each stack node's position in `frames` when it was last entered. If another node
    /// has taken its slot, the node is just left and entered again.
    depths: Box<[u32; DEPTH_CACHE_SLOTS]>,
    /// The frames that are yet to be entered, the outermost last.
    to_enter: Vec<(StackId, LocationId)>,
    /// How many of `frames` the target has too.
    shared: usize,
}

impl<'a, T> StackPath<'a, T> {
    pub fn new(stacks: &'a [StackNode]) -> Self {
        let depths = Box::new([0; DEPTH_CACHE_SLOTS]);
        Self { stacks, frames: Vec::new(), depths, to_enter: Vec::new(), shared: 0 }
    }

    /// Prefetches the nodes at which a later move to `stack` will start.
    #[inline]
    pub fn prefetch(&self, stack: StackId) {
        // The nodes that were added together with a stack have the ids just below it.
        for back in [0, 8, 16] {
            prefetch(self.stacks, stack.index().wrapping_sub(back));
        }
    }

    /// Starts a move. Complete it with [`enter`](Self::enter), after [`leave`](Self::leave) if the
    /// frames that are left matter.
    #[inline(never)]
    pub fn aim_at(&mut self, mut stack: StackId) {
        let (stacks, frames, depths) = (self.stacks, &self.frames[..], &*self.depths);
        self.shared = 0;
        while stack != StackId::EMPTY {
            let depth = depths[stack.index() % DEPTH_CACHE_SLOTS] as usize;
            // A branch on whether a stale depth is in bounds would often be mispredicted.
            let depth = select_unpredictable(depth < frames.len(), depth, 0);
            if frames.get(depth).is_some_and(|&(its_stack, _)| its_stack == stack) {
                self.shared = depth + 1;
                return;
            }
            let node = stacks[stack.index()];
            self.to_enter.push((stack, node.location));
            stack = node.caller;
        }
    }

    /// Takes off the frames that the target lacks, the innermost first.
    #[inline]
    pub fn leave(&mut self) -> impl Iterator<Item = T> {
        self.frames.drain(self.shared..).rev().map(|(_, frame)| frame)
    }

    /// Adds the target's remaining frames, outermost first. `entered` gets each frame's location
    /// and its caller's `T`, and returns the frame's own.
    #[inline]
    pub fn enter(&mut self, mut entered: impl FnMut(LocationId, Option<T>) -> T)
    where
        T: Copy,
    {
        self.frames.truncate(self.shared);
        let mut caller = self.frames.last().map(|&(_, frame)| frame);
        let (depths, mut depth) = (&mut *self.depths, self.shared as u32);
        self.frames.extend(self.to_enter.iter().rev().map(move |&(stack, location)| {
            depths[stack.index() % DEPTH_CACHE_SLOTS] = depth;
            depth += 1;
            let frame = entered(location, caller);
            caller = Some(frame);
            (stack, frame)
        }));
        self.to_enter.clear();
    }

    #[inline]
    pub fn innermost(&mut self) -> Option<&mut T> {
        self.frames.last_mut().map(|(_, frame)| frame)
    }

    pub fn depth(&self) -> usize {
        self.frames.len()
    }
}
