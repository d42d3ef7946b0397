//! Everything that reads binaries: ELF, DWARF, kallsyms and the files that JIT compilers write.
//!
//! A [`Finder`] turns what a recording says about an object, a [`Wanted`], into a [`Binary`] or
//! into the reason why there is none, an [`Unavailable`]. It never guesses: a file that is not
//! the one that ran lends no names.
//!
//! Addresses are in the terms of the object's [`ObjectKind`](crate::model::ObjectKind), unless
//! they are called *link addresses*, which are those that symbols and debug data speak of.

mod binary;
mod call_frames;
mod codec;
mod declarations;
mod demangle;
mod dwarf;
mod elf;
mod elf_object;
mod elf_symbols;
mod finder;
mod identity;
mod jitdump;
mod kallsyms;
mod kernel;
mod perf_map;
mod plt;
mod roots;
mod symbols;
mod unavailable;

pub use binary::{Architecture, Binary, Function, SourceFrame};
pub use call_frames::{CallFrameEntry, CallFrameFormat};
pub use demangle::demangle;
#[doc(hidden)]
pub use demangle::{is_cpp, parameters};
pub use finder::{Finder, Search, Wanted};
pub use jitdump::{JitLoad, is_jitdump};
pub use unavailable::Unavailable;

/// The most bytes of one function that are disassembled. Real ones reach a few hundred kilobytes.
pub const LARGEST_FUNCTION: u64 = 8 << 20;
