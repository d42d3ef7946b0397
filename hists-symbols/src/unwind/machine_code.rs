//! Reads and decodes the instructions of a binary, by file offset.

use super::instruction::{Flow, Instruction};
use super::registers::Isa;
use super::{aarch64, x86_64};
use crate::Binary;

/// The machine code of a binary whose instruction set can be unwound.
#[derive(Clone, Copy)]
pub struct MachineCode<'a> {
    pub(super) isa: Isa,
    pub(super) binary: &'a Binary,
}

impl<'a> MachineCode<'a> {
    /// `None` for another instruction set, and for a file that has only names or debug data.
    pub fn of(binary: &'a Binary) -> Option<Self> {
        let isa = binary.architecture().and_then(Isa::of)?;
        binary.has_code().then_some(Self { isa, binary })
    }

    pub(super) fn instruction(self, offset: u64) -> Option<Instruction> {
        match self.isa {
            Isa::X86_64 => {
                // Near the end of a segment there are fewer bytes than the longest instruction has.
                let mut sizes = (1..=x86_64::LONGEST_INSTRUCTION).rev();
                x86_64::decode(sizes.find_map(|size| self.binary.code(offset, size))?, offset)
            }
            Isa::Aarch64 => {
                let word = u32::from_le_bytes(*self.binary.code(offset, 4)?.first_chunk()?);
                Some(aarch64::decode(word, offset))
            }
        }
    }

    /// The call instruction that ends at `offset`, if there is one.
    pub fn call_before(self, offset: u64) -> Option<Flow> {
        // An x86 instruction cannot be decoded backwards, so each length of a call is tried, the
        // commonest first.
        let lengths: &[u64] = if self.isa == Isa::X86_64 { &[5, 2, 6, 3, 7, 4] } else { &[4] };
        lengths.iter().find_map(|&length| {
            let call = self.instruction(offset.checked_sub(length)?)?;
            (call.length == length && matches!(call.flow, Flow::Call(_))).then_some(call.flow)
        })
    }

    /// Whether the code at `offset` calls `rt_sigreturn`. A signal handler returns to such code.
    pub fn is_signal_trampoline(self, offset: u64) -> bool {
        let call = if self.isa == Isa::X86_64 { x86_64::SIGRETURN } else { aarch64::SIGRETURN };
        self.binary.code(offset, call.len() as u64) == Some(call)
    }

    /// Whether a function can return to `offset`. Other words on the stack are no callers.
    pub(super) fn is_return_address(self, offset: u64) -> bool {
        // Go's runtime starts each goroutine with a made-up return address in `goexit`.
        let is_in_goexit = || {
            let symbol = self.binary.symbol_at(offset);
            symbol.is_some_and(|symbol| symbol.name.bytes().starts_with(b"runtime.goexit"))
        };
        self.call_before(offset).is_some() || self.is_signal_trampoline(offset) || is_in_goexit()
    }
}
