//! Checks that a word from the stack is a return address, once for each distinct address.

use rustc_hash::FxHashMap;

use super::Code;
use super::instruction::MachineCode;
use super::rules::MOST_ADDRESSES;
use crate::machine::{DsoId, Dsos};

#[derive(Default)]
pub struct CallSites(FxHashMap<(DsoId, u64), Option<bool>>);

impl CallSites {
    /// Whether a call ends with the byte at `last`. `None` if the machine code is not at hand.
    pub fn is_call(&mut self, dsos: &Dsos, last: Code) -> Option<bool> {
        if self.0.len() == MOST_ADDRESSES {
            self.0.clear();
        }
        *self.0.entry((last.dso, last.offset)).or_insert_with(|| {
            let binary = dsos.binary(last.dso).ok()?;
            Some(MachineCode::of(&binary)?.is_return_address(last.offset.checked_add(1)?))
        })
    }
}
