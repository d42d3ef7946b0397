//! Everything that reads binaries: ELF, DWARF, kallsyms and the files that JIT compilers write.
//!
//! A [`Finder`] turns what a recording says about an object, a [`ObjectIdentity`], into a [`Binary`] or
//! into the reason why there is none, an [`Unavailable`]. It follows one chain of sources, and
//! never guesses: a file that is not the one that ran lends no names.
//!
//! Addresses are in the terms of the object's [`ObjectKind`](hists_core::model::ObjectKind), unless
//! they are called *link addresses*, which are those that symbols and debug data speak of.

mod archive;
mod binary;
pub mod bytes;
mod cause;
#[cfg(feature = "disassemble")]
pub mod disassemble;
mod dwarf;
mod elf;
mod files;
mod go;
mod jit;
mod kernel;
mod locate;
mod object_identity;
mod origin;
mod sources;
mod symbols;
mod unavailable;
pub mod unwind;

pub use archive::{Archive, Item, Packer};
pub use binary::{Architecture, Binary, Function, SourceFrame};
pub use cause::{Cause, Circumstance};
pub use dwarf::call_frames::{CallFrameEntry, CallFrameFormat};
pub use dwarf::missing_inlines::MissingInlines;
pub use files::{Contents, uptime};
pub use jit::jitdump::{JitLoad, is_jitdump};
pub use kernel::kallsyms::SharedKallsyms;
pub use locate::finder::Finder;
pub use locate::hints as location_hints;
pub use locate::jit::perf_map_path;
pub use object_identity::{CodeMapping, ObjectIdentity, Search};
pub use origin::{Origin, ProcessMapping, Provenance, undeleted};
pub use sources::Debuginfod;
pub use symbols::names::{LazyFunction, LazyName};
pub use unavailable::Unavailable;

/// The most bytes of one function that are disassembled. Real ones reach a few hundred kilobytes.
pub const LARGEST_FUNCTION: u64 = 8 << 20;

/// The most bytes of a source file that is shown or packed. Amalgamated ones reach a tenth of it.
pub const LARGEST_SOURCE: u64 = 128 << 20;
