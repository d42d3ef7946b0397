//! What debug data says about one function: where its code and its variables are.

use std::ops::Range;

use super::code::instruction::Register;
use super::model::TypeId;

/// All addresses here are link addresses.
#[derive(Default)]
pub struct Function {
    pub entry: u64,
    /// The code, in the order of addresses.
    pub ranges: Vec<Range<u64>>,
    pub variables: Vec<Variable>,
    pub result: Option<TypeId>,
    /// The callees that are known, by the address that they return to, in that order.
    pub calls: Vec<(u64, Callee)>,
    /// The unit of DWARF that describes the function's variables.
    pub unit: Option<usize>,
    pub is_rust: bool,
}

/// Where a variable, or a piece of it, is during some of the code.
pub struct Variable {
    pub code: Range<u64>,
    pub ty: TypeId,
    /// The bytes of the variable that are meant, if not all.
    pub piece: Option<Range<u64>>,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Location {
    /// The value is that of a register, plus a constant.
    Register(Register, i64),
    /// The variable is in memory, at an offset.
    Memory(Origin, i64),
    /// The variable's address is in memory, at an offset.
    Indirect(Origin, i64),
}

/// What a location in memory counts from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// DWARF's CFA.
    FrameAddress,
    /// The value that a register has once the prologue is done.
    FrameBase(Register),
    Register(Register),
}

#[derive(Clone, Copy, Default)]
pub struct Callee {
    pub result: Option<TypeId>,
    pub never_returns: bool,
}

/// The addresses that variables outside the stack can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    /// Link addresses.
    Global,
    /// Offsets in the binary's block of thread-local variables.
    ThreadLocal,
    /// Offsets from the thread pointer.
    Thread,
    /// Offsets in the kernel's area for each CPU.
    PerCpu,
}
