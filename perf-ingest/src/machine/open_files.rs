//! A cache of open binaries, with second-chance eviction.
//!
//! The number of open binaries must be limited. Each takes some of the 65,530 mappings that a
//! process may have, and `perf inject --jit` makes a binary for every function.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use hists_core::locks::locked;
use hists_symbols::{Binary, Cause};

const MOST_OPEN: usize = 4096;

pub type Opened = Result<Arc<Binary>, Cause>;

/// Holds the result of opening one DSO's file, until the cache evicts it.
#[derive(Default)]
pub struct BinarySlot(Arc<Mutex<SlotState>>);

#[derive(Default)]
struct SlotState {
    opened: Option<Opened>,
    was_asked_for: bool,
    /// Whether the binary was used since it was last considered for eviction.
    was_reused: bool,
}

impl BinarySlot {
    pub fn was_asked_for(&self) -> bool {
        locked(&self.0).was_asked_for
    }

    /// The binary, if it is open now.
    pub fn binary(&self) -> Option<Arc<Binary>> {
        locked(&self.0).opened.clone()?.ok()
    }

    /// Empties the slot unless its content `is_current`, so that the next use opens the file again.
    pub fn retain(&mut self, is_current: impl FnOnce(&Opened) -> bool) {
        locked(&self.0).opened.take_if(|opened| !is_current(opened));
    }
}

/// The slots that hold a binary, the next to be closed first.
#[derive(Default)]
pub struct OpenFiles(Mutex<VecDeque<Weak<Mutex<SlotState>>>>);

impl OpenFiles {
    /// The content of `slot`, which `open` supplies if the slot is empty. An evicted binary stays
    /// valid for those who still hold it.
    pub fn get(&self, slot: &BinarySlot, open: impl FnOnce() -> Result<Binary, Cause>) -> Opened {
        let mut state = locked(&slot.0);
        if let Some(opened) = state.opened.clone() {
            state.was_reused = true;
            return opened;
        }
        state.was_asked_for = true;
        let opened = state.opened.insert(open().map(Arc::new)).clone();
        drop(state);
        if opened.is_ok() {
            drop(self.admit(slot));
        }
        opened
    }

    /// Adds `slot` to the queue. Returns any evicted binary, so that it is closed outside the lock.
    fn admit(&self, slot: &BinarySlot) -> Option<Opened> {
        let mut queue = locked(&self.0);
        let mut closed = None;
        while queue.len() >= MOST_OPEN {
            let Some(oldest) = queue.pop_front()?.upgrade() else { continue };
            let mut state = locked(&oldest);
            if std::mem::take(&mut state.was_reused) {
                queue.push_back(Arc::downgrade(&oldest));
            } else {
                closed = state.opened.take();
            }
        }
        queue.push_back(Arc::downgrade(&slot.0));
        closed
    }
}
