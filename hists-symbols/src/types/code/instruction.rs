//! One instruction, in a form that is the same for every instruction set.
//!
//! An instruction has at most one memory operand, whose address is computed first. Its steps then
//! change the general registers in order. For example, x86's `add 8(%rdi),%rax` loads the operand
//! into [`SCRATCH`], and then sets `rax` to the sum of `rax` and `SCRATCH`.

use crate::types::access::Direction;

/// A general register, by its number in DWARF.
pub type Register = u8;

/// A register that no machine has. It carries a value between the steps of one instruction.
pub const SCRATCH: Register = 32;
pub const REGISTERS: usize = SCRATCH as usize + 1;

/// The size of a pointer in bytes.
pub const WORD: u64 = 8;

#[derive(Debug, Default)]
pub struct Instruction {
    /// The link address.
    pub address: u64,
    pub length: u8,
    pub memory: Option<Memory>,
    pub steps: Vec<Step>,
    pub flow: Flow,
    pub quirk: Quirk,
}

/// What sets an instruction apart, other than its effects.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Quirk {
    #[default]
    None,
    /// It does nothing, and may be there to align the next instruction.
    Padding,
    /// An x86 comparison, which the processor runs as one with a conditional jump that follows it.
    Fusible,
    /// It repeats, and can be interrupted before it is done.
    Repeated,
    /// It compares a register with a constant, as the check before a jump table does.
    Bounds(Register, u32),
    /// It could not be decoded.
    Invalid,
}

/// `base + index * scale + constant`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sum {
    pub base: Option<Register>,
    pub index: Option<Register>,
    pub scale: i64,
    pub constant: i64,
    /// Whether the constant was counted from the program counter, and so is surely a link address.
    pub is_address: bool,
    pub extension: Extension,
}

/// How the low bits of an index are widened before they are scaled.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Extension {
    /// The whole register is used.
    #[default]
    None,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub address: Sum,
    pub segment: Segment,
    pub size: u64,
    pub direction: Direction,
    /// The bits that the instruction tests or changes, if it says.
    pub mask: Option<u64>,
    pub role: Role,
}

/// The x86 segment that an address counts from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Segment {
    None,
    Thread,
    PerCpu,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Operand,
    /// A push, a pop or a return address.
    Stack,
    /// The first of many places, as in a block copy or a gather.
    Block,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Set(Register, Sum),
    /// Keeps only the low 32 bits of a register.
    Narrow(Register),
    /// Loads `size` bytes, from `at` bytes into the memory operand.
    Load {
        to: Register,
        at: u8,
        size: u8,
    },
    /// Stores a whole register, `at` bytes into the memory operand.
    Store {
        from: Register,
        at: u8,
    },
    /// Sets a register to one of two, by a condition.
    Choose(Register, [Register; 2]),
    Multiply(Register, [Register; 2]),
    And {
        to: Register,
        from: Register,
        mask: i64,
    },
    /// Replaces 16 bits of a constant.
    Insert {
        to: Register,
        bits: u16,
        shift: u8,
    },
    ThreadPointer(Register),
    /// Sets a register to a number that is no pointer.
    Number(Register),
    /// Sets a register to anything at all.
    Forget(Register),
}

/// Where the program goes after an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Flow {
    #[default]
    Next,
    Jump(u64),
    /// To this address, or to the next instruction.
    Branch(u64),
    Call(u64),
    IndirectCall(Register),
    IndirectJump(Register),
    /// A return or a trap.
    Stop,
}

impl Instruction {
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.length.into())
    }

    pub fn is_call(&self) -> bool {
        matches!(self.flow, Flow::Call(_) | Flow::IndirectCall(_))
    }

    pub fn is_stack_operation(&self) -> bool {
        self.memory.is_some_and(|memory| memory.role == Role::Stack)
    }

    pub fn writes(&self, register: Register) -> bool {
        self.steps.iter().any(|step| step.written() == Some(register))
    }
}

/// The position of the instruction that starts at an address. `code` is in the order of addresses.
pub fn position(code: &[Instruction], address: u64) -> Option<usize> {
    code.binary_search_by_key(&address, |it| it.address).ok()
}

impl Sum {
    pub fn constant(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn address(address: u64) -> Self {
        Self { is_address: true, ..Self::constant(address.cast_signed()) }
    }

    pub fn offset(base: Register, constant: i64) -> Self {
        Self { base: Some(base), ..Self::constant(constant) }
    }

    pub fn plus(self, index: Register, scale: i64) -> Self {
        Self { index: Some(index), scale, ..self }
    }

    pub fn scaled(index: Register, scale: i64) -> Self {
        Self::default().plus(index, scale)
    }
}

impl Memory {
    pub fn new(address: Sum, size: u64, direction: Direction) -> Self {
        Self { address, segment: Segment::None, size, direction, mask: None, role: Role::Operand }
    }
}

impl Step {
    pub fn written(&self) -> Option<Register> {
        match *self {
            Self::Store { .. } => None,
            Self::Set(to, _) | Self::Choose(to, _) | Self::Multiply(to, _) => Some(to),
            Self::Load { to, .. } | Self::And { to, .. } | Self::Insert { to, .. } => Some(to),
            Self::Narrow(to) | Self::ThreadPointer(to) | Self::Number(to) | Self::Forget(to) => {
                Some(to)
            }
        }
    }
}
