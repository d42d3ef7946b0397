//! Everything that reads binaries: ELF, DWARF, kallsyms and the files that JIT compilers write.
//!
//! A [`Finder`] turns what a recording says about an object, a [`ObjectIdentity`], into a [`Binary`] or
//! into the reason why there is none, an [`Unavailable`]. It follows one chain of sources, and
//! never guesses: a file that is not the one that ran lends no names.
//!
//! Addresses are in the terms of the object's [`ObjectKind`](hists_core::model::ObjectKind), unless
//! they are called *link addresses*, which are those that symbols and debug data speak of.

mod archive;
mod backing_file;
mod binary;
pub mod bytes;
mod call_frames;
mod cause;
mod codec;
mod debug_file;
mod declarations;
mod dwarf;
mod elf;
mod elf_object;
mod elf_symbols;
mod finder;
mod folded;
mod generated;
mod go;
mod identity;
mod inlines;
mod jitdump;
mod kallsyms;
mod kernel;
pub mod location_hints;
mod mapped_file;
mod missing_inlines;
mod names;
mod object_identity;
mod origin;
mod perf_map;
mod placement;
mod plt;
mod ranges;
mod sources;
mod supplementary;
mod symbols;
mod unavailable;

pub use binary::{Architecture, Binary, Function, SourceFrame};
pub use call_frames::{CallFrameEntry, CallFrameFormat};
pub use finder::Finder;
pub use jitdump::{JitLoad, is_jitdump};
pub use missing_inlines::MissingInlines;
pub use object_identity::{CodeMapping, ObjectIdentity, Search};
pub use unavailable::Unavailable;
pub use {
    archive::{Archive, Item, Packer},
    cause::{Cause, Circumstance},
    generated::perf_map_path,
    kallsyms::SharedKallsyms,
    names::{LazyFunction, LazyName},
    origin::{Origin, ProcessMapping, Provenance, undeleted},
    sources::{Contents, Debuginfod, uptime},
};

/// The most bytes of one function that are disassembled. Real ones reach a few hundred kilobytes.
pub const LARGEST_FUNCTION: u64 = 8 << 20;

/// The most bytes of a source file that is shown or packed. Amalgamated ones reach a tenth of it.
pub const LARGEST_SOURCE: u64 = 128 << 20;
