//! From an address to its meaning: its function, its source line, its machine code and its caller.
//! The crate reads ELF, DWARF, Go's tables, kallsyms, and the files that JIT compilers write.
//!
//! A [`Finder`] takes an [`ObjectIdentity`], which is what a recording says about an object. It
//! returns a [`Binary`] to look addresses up in, or the [`Cause`] why there is none. It never
//! guesses: names are not taken from a file that is not the one that ran.
//!
//! Two kinds of address occur. A plain *address* is what a profile holds, and depends on the
//! [`ObjectKind`](hists_core::model::ObjectKind): in a user's binary it is a file offset. A *link
//! address* is what symbols and debug data use, and what `objdump` prints. For example, `main` may
//! be at the offset `0x1130` in a program that was linked to have it at `0x401130`.

mod aarch64;
mod architecture;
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
pub mod keep;
mod kernel;
mod locate;
mod object_identity;
mod runtime;
mod source_frame;
mod sources;
mod symbols;
pub mod types;
pub mod unwind;

pub use architecture::Architecture;
pub use archive::{Archive, ListedFile, Outcome, Packer};
pub use binary::Binary;
pub use cause::{Cause, Circumstance, Reason};
pub use dwarf::missing_inlines::MissingInlines;
pub use files::{Contents, uptime};
pub use jit::jitdump::{JitLoad, is_jitdump};
pub use jit::tier::split_tier;
pub use kernel::kallsyms::SharedKallsyms;
pub use kernel::kcore::is_kcore_folder;
pub use locate::embedded::{EmbeddedSymbol, EmbeddedSymbols, EmbeddedTable};
pub use locate::finder::Finder;
pub use locate::jit::perf_map_path;
pub use locate::options::{RecordingContext, SearchOptions};
pub use object_identity::{CodeMapping, ObjectIdentity, Origin, ProcessMapping};
pub use runtime::Runtime;
pub use source_frame::SourceFrame;
pub use sources::Debuginfod;
pub use symbols::names::{SymbolName, SymbolRef};

/// The size in bytes of the largest function that is disassembled. Real functions reach a few
/// hundred kilobytes.
pub const LARGEST_FUNCTION: u64 = 8 << 20;

/// The size in bytes of the largest source file that is shown or packed. Amalgamated sources reach
/// a tenth of this.
pub const LARGEST_SOURCE: u64 = 128 << 20;
