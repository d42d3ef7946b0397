//! What the analysis says about an instruction: the data that it touches, or why that is unknown.

use std::sync::Arc;

use super::Type;

/// Where an event's samples land, relative to the instruction that caused them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Landing {
    /// On the instruction itself: precise events, page faults, and watchpoints on aarch64.
    Exact,
    /// On the instruction that runs next: clocks, and counters that are not precise.
    AfterInstruction,
    /// On the instruction that runs after one that touched memory: watchpoints on x86.
    AfterAccess,
}

/// Whether an instruction reads or writes memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    /// It reads. Prefetches count as reads.
    Load,
    /// It writes.
    Store,
    /// It reads and then writes, as an increment does.
    Update,
}

/// An instruction, and what it touches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// The instruction's address, as profiles hold addresses. If no instruction can be charged for
    /// a sample, it is the sample's own address.
    pub address: u64,
    /// `None` if the instruction touches no memory, or is not known.
    pub direction: Option<Direction>,
    /// The memory that it touches.
    pub target: Target,
}

/// The memory that an instruction touches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// Bytes of an object whose type is known.
    Data(Data),
    /// A part of the stack that is no variable: a return address, a saved register or a temporary.
    Stack,
    /// The value that guards the stack against overflows.
    Canary,
    /// No memory at all.
    Nothing,
    /// Memory whose type is not certain.
    Unknown(Unknown),
}

/// Some bytes of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    /// The outermost type that is known to hold the bytes. It is never an array: an element stands
    /// for its array.
    pub ty: Arc<Type>,
    /// The offset of the first byte. It may pass the type's size within a flexible array.
    pub offset: u64,
    /// How many bytes are touched.
    pub size: u64,
    /// Whether the bytes are in an array within the type, at an index that varies. `offset` is then
    /// that of the first element.
    pub is_indexed: bool,
    /// The bits that matter, from the lowest bit of the first byte, if the instruction has a mask.
    pub mask: Option<u64>,
}

/// Why the type of an access is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unknown {
    /// The binary or its machine code was not found.
    NoCode,
    /// The instruction set is neither x86-64 nor aarch64, or the instruction cannot be decoded.
    UnsupportedCode,
    /// No debug data describes the function's variables.
    NoDebugData,
    /// The sample landed where several paths join, so the instruction before it is not known.
    SeveralPaths,
    /// The sample landed on a function's first instruction, after a call that may have read memory.
    AfterCall,
    /// No variable leads to the address.
    NoVariable,
    /// The address comes from a `void*`, from an integer, or from a pointer to an undefined type.
    UntypedPointer,
    /// The address was computed in a way that may have moved it to another field.
    Arithmetic,
    /// Paths or variables disagree about the type.
    Conflict,
    /// The offset lies outside the type, as it does after a cast.
    OutsideType,
    /// The address is that of a global variable that has no debug data.
    UnnamedGlobal,
    /// The address is that of something that the compiler made: a literal, a jump table or the GOT.
    Constant,
    /// The address comes from a union that has pointers to several types.
    Union,
    /// The instruction copies, fills or gathers many places.
    Block,
    /// Several functions share the code, so it serves several types.
    Folded,
}

impl Access {
    /// An access of which nothing is known.
    pub fn unknown(address: u64, cause: Unknown) -> Self {
        Self { address, direction: None, target: Target::Unknown(cause) }
    }
}

impl Unknown {
    /// The cause in a few words, for a table.
    pub fn describe(self) -> &'static str {
        match self {
            Self::NoCode => "the machine code was not found",
            Self::UnsupportedCode => "the machine code is not supported",
            Self::NoDebugData => "the function has no debug data for variables",
            Self::SeveralPaths => "several instructions could have run before the sample",
            Self::AfterCall => "the instruction before the sample is a call in another function",
            Self::NoVariable => "no variable leads to the address",
            Self::UntypedPointer => "the pointer has no type, or its type has no definition",
            Self::Arithmetic => "the address is computed in a way that hides the field",
            Self::Conflict => "paths or variables disagree about the type",
            Self::OutsideType => "the offset is outside the type",
            Self::UnnamedGlobal => "the global variable has no debug data",
            Self::Constant => "a literal, a jump table or the GOT, which have no type",
            Self::Union => "the pointer comes from a union of pointers",
            Self::Block => "the instruction copies, fills or gathers many places",
            Self::Folded => "several functions share the code",
        }
    }
}
