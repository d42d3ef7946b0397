//! One machine instruction, reduced to what matters for unwinding: how the instruction moves values
//! between general registers and memory, and where execution goes next.
//!
//! Addresses here are file offsets. A relative branch stays within its segment, so the distance
//! between two offsets is the distance in memory.

use gimli::Register;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// `to = from + offset`
    Set { to: Register, from: Register, offset: i64 },
    /// `to = *(base + offset)`
    Load { to: Register, base: Register, offset: i64 },
    /// `*(base + offset) = from`
    Store { from: Register, base: Register, offset: i64 },
    /// The register gets a value that cannot be followed.
    Clobber(Register),
}

impl Effect {
    pub fn written(self) -> Option<Register> {
        match self {
            Self::Set { to, .. } | Self::Load { to, .. } | Self::Clobber(to) => Some(to),
            Self::Store { .. } => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// A call through a register or through memory has no known target.
    Call(Option<u64>),
    /// A conditional jump.
    Branch(u64),
    Jump(u64),
    /// A jump through a table of cases, or a tail call through a pointer.
    IndirectJump,
    /// A return, or a tail call through the GOT, which leaves the function in the same state.
    Return,
    /// A trap.
    Stop,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub length: u64,
    pub flow: Flow,
    effects: [Option<Effect>; 3],
}

impl Instruction {
    /// Takes at most three `effects`, in the order in which they happen.
    pub(super) fn new(length: u64, flow: Flow, effects: impl IntoIterator<Item = Effect>) -> Self {
        let mut effects = effects.into_iter().fuse();
        Self { length, flow, effects: std::array::from_fn(|_| effects.next()) }
    }

    pub fn effects(&self) -> impl Iterator<Item = Effect> {
        self.effects.into_iter().flatten()
    }
}
