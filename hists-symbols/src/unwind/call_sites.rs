//! Checks that a word from the stack is a return address, once for each distinct address.

use rustc_hash::FxHashMap;

use super::code::{Binaries, Code};
use super::machine_code::MachineCode;
use super::rule_cache::MAX_ADDRESSES;

#[derive(Default)]
pub struct CallSites(FxHashMap<(u32, u64), Option<bool>>);

impl CallSites {
    /// Whether a call ends with the byte at `last`. `None` if the machine code is not at hand.
    pub fn is_call(&mut self, binaries: &impl Binaries, last: Code) -> Option<bool> {
        if self.0.len() == MAX_ADDRESSES {
            self.0.clear();
        }
        *self.0.entry((last.dso, last.offset)).or_insert_with(|| {
            let binary = binaries.binary(last.dso)?;
            Some(MachineCode::of(&binary)?.is_return_address(last.offset.checked_add(1)?))
        })
    }
}
