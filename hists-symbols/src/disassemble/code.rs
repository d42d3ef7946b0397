//! What the disassemblers of all architectures take and give: bytes of code, and decoded
//! instructions.

use std::ops::Range;

/// The value of [`Code::wanted`] for a whole function.
pub const WHOLE: &[Range<u64>] = std::slice::from_ref(&(0..u64::MAX));

/// The mnemonic that stands for instructions that were not wanted.
const OMITTED: &str = "...";

/// The spellings of x86 instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Syntax {
    /// mov %rax,%rbx
    Att,
    /// mov rbx,rax
    Intel,
}

/// A function's machine code, and a way to name what it refers to. Addresses are link addresses.
pub struct Code<'a> {
    /// The function's bytes.
    pub bytes: &'a [u8],
    /// The address of the first byte.
    pub start: u64,
    /// Whether references to other symbols are still blank, as in a kernel module's file.
    pub unrelocated: bool,
    /// The offsets whose instructions are wanted, in order. Each stretch of other instructions
    /// becomes one that is [omitted](Decoded::is_omitted).
    pub wanted: &'a [Range<u64>],
    /// The name and the start of the symbol that holds an address.
    pub symbol_at: &'a dyn Fn(u64) -> Option<(String, u64)>,
}

/// One instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decoded {
    /// The offset from the start of the function.
    pub offset: u64,
    /// The mnemonic, with any prefixes.
    pub mnemonic: String,
    /// The operands. A jump within the function shows the target's offset, in hexadecimal.
    pub operands: String,
    /// The name of the data that the instruction refers to.
    pub comment: Option<String>,
    /// The name of the function that the instruction calls or jumps to.
    pub callee: Option<String>,
    /// Where execution goes next.
    pub flow: Flow,
}

impl Decoded {
    /// Whether this is a placeholder for a stretch of instructions that were not [`Code::wanted`].
    /// The stretch ends at the next decoded instruction.
    pub fn is_omitted(&self) -> bool {
        self.mnemonic == OMITTED
    }
}

/// Where execution goes after an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    /// To the next instruction.
    #[default]
    Next,
    /// A jump, conditional or not, to this offset in the function.
    Jump(u64),
    /// A jump, conditional or not, to an address outside the function. `None` if the target is
    /// computed.
    Leave(Option<u64>),
    /// A call. `None` if the target is computed.
    Call(Option<u64>),
    /// To the caller.
    Return,
}

impl Code<'_> {
    /// Whether the instruction at `offsets` is omitted, in which case `found` now ends with the
    /// stand-in for it.
    pub(super) fn omits(&self, offsets: Range<u64>, found: &mut Vec<Decoded>) -> bool {
        let next = self.wanted.get(self.wanted.partition_point(|it| it.end <= offsets.start));
        let is_omitted = next.is_none_or(|next| next.start >= offsets.end);
        if is_omitted && !found.last().is_some_and(Decoded::is_omitted) {
            let mnemonic = OMITTED.to_owned();
            found.push(Decoded { offset: offsets.start, mnemonic, ..Decoded::default() });
        }
        is_omitted
    }

    /// `name` or `name+0x10`, if a symbol holds the address.
    pub(super) fn name(&self, address: u64) -> Option<String> {
        let (name, start) = (self.symbol_at)(address).filter(|_| !self.unrelocated)?;
        Some(match address.wrapping_sub(start) {
            0 => name,
            offset => format!("{name}+{offset:#x}"),
        })
    }

    /// The flow and the operand of a direct jump.
    pub(super) fn jump(&self, target: u64) -> (Flow, String) {
        match target.wrapping_sub(self.start) {
            offset if offset < self.bytes.len() as u64 => {
                (Flow::Jump(offset), format!("{offset:x}"))
            }
            _ => (Flow::Leave(Some(target)), self.name_or_number(target)),
        }
    }

    /// The flow and the operand of a direct call.
    pub(super) fn call(&self, target: u64) -> (Flow, String) {
        (Flow::Call(Some(target)), self.name_or_number(target))
    }

    fn name_or_number(&self, address: u64) -> String {
        self.name(address).unwrap_or_else(|| format!("{address:#x}"))
    }
}

/// The flow and the operand of a branch whose target the loader has yet to fill in.
pub(super) fn blank_target(is_call: bool) -> (Flow, String) {
    (if is_call { Flow::Call(None) } else { Flow::Leave(None) }, "(set when loaded)".to_owned())
}
