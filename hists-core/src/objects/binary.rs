//! One interface to every source of names and code, in the addresses that profiles use.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use object::elf;

use super::elf_object::ElfObject;
use super::jitdump::JitDump;
use super::perf_map::PerfMap;
use super::symbols::SymbolTable;
use super::{CallFrameEntry, JitLoad, Unavailable};

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// x86-64.
    X86_64,
    /// 32-bit x86.
    I386,
    /// 64-bit ARM.
    Aarch64,
    /// 32-bit ARM.
    Arm,
    /// Any other, by its ELF machine number.
    Other(u16),
}

impl Architecture {
    pub(super) fn from_machine(machine: u16) -> Self {
        match elf::Machine(machine) {
            elf::EM_X86_64 => Self::X86_64,
            elf::EM_386 => Self::I386,
            elf::EM_AARCH64 => Self::Aarch64,
            elf::EM_ARM => Self::Arm,
            _ => Self::Other(machine),
        }
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::X86_64 => f.write_str("x86-64"),
            Self::I386 => f.write_str("i386"),
            Self::Aarch64 => f.write_str("aarch64"),
            Self::Arm => f.write_str("32-bit ARM"),
            Self::Other(machine) => write!(f, "ELF machine {machine}"),
        }
    }
}

/// A symbol. Within one [`Binary`], its start identifies it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function<'a> {
    /// Its name, still mangled.
    pub name: Cow<'a, str>,
    /// Its first address.
    pub start: u64,
    /// Its length in bytes.
    pub size: u64,
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFrame {
    /// The function, still mangled.
    pub function: Option<String>,
    /// The file's full path at the time of compiling.
    pub file: Option<String>,
    /// The line, counted from 1.
    pub line: Option<u32>,
}

/// An opened object. Its symbols and debug data are parsed when they are first needed.
pub struct Binary {
    serial: u64,
    path: PathBuf,
    source: Source,
    placement: Placement,
}

pub(super) enum Source {
    Elf(Box<ElfObject>),
    Kallsyms(SymbolTable),
    PerfMap(PerfMap),
    JitDump(JitDump),
}

/// How a profile's addresses become those of the source.
#[derive(Clone, Copy)]
pub(super) enum Placement {
    /// They are offsets into an ELF file.
    FileOffset,
    /// By adding this, wrapping.
    Shifted(u64),
}

impl Binary {
    pub(super) fn new(path: PathBuf, source: Source, placement: Placement) -> Self {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        Self { serial: OPENED.fetch_add(1, Ordering::Relaxed), path, source, placement }
    }

    pub(super) fn from_image(image: ElfObject, placement: Placement) -> Self {
        Self::new(image.binary.path.clone(), Source::Elf(Box::new(image)), placement)
    }

    /// A number that no other `Binary` of this process has, to key caches with.
    #[inline]
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// The file that was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// When that file was last written.
    pub fn modified(&self) -> Option<SystemTime> {
        self.path.metadata().ok()?.modified().ok()
    }

    /// That file's build id. Empty if it has none.
    pub fn build_id(&self) -> &[u8] {
        self.image().map_or(&[], |image| &image.binary.build_id)
    }

    /// Whether [`Self::code`] has anything to give.
    pub fn has_code(&self) -> bool {
        match &self.source {
            Source::Elf(image) => image.binary.has_code(),
            Source::JitDump(_) => true,
            Source::Kallsyms(_) | Source::PerfMap(_) => false,
        }
    }

    /// Why some names may be missing. Damage is known only once a lookup has met it.
    pub fn shortcoming(&self) -> Option<Unavailable> {
        match &self.source {
            Source::Elf(image) => image.shortcoming(),
            Source::JitDump(dump) => dump.damage.clone(),
            Source::Kallsyms(_) | Source::PerfMap(_) => None,
        }
    }

    /// The instruction set of its code. kallsyms and perf maps do not say.
    pub fn architecture(&self) -> Option<Architecture> {
        match &self.source {
            Source::Elf(image) => Some(image.binary.architecture),
            Source::JitDump(dump) => Some(dump.architecture),
            Source::Kallsyms(_) | Source::PerfMap(_) => None,
        }
    }

    /// The symbol that holds an address.
    pub fn symbol_at(&self, address: u64) -> Option<Function<'_>> {
        if let Source::JitDump(dump) = &self.source {
            return dump.at(address);
        }
        let link_address = self.link_address(address)?;
        let found = self.own_symbol_at_link(link_address)?;
        Some(Function { start: address.checked_sub(link_address - found.start)?, ..found })
    }

    /// Names the target of a call or of a data reference. A GOT entry is called `NAME@got`.
    /// The result's start is a link address too.
    pub fn symbol_at_link(&self, link_address: u64) -> Option<Function<'_>> {
        let got_entry = self.image().and_then(|image| image.got_entry_at(link_address));
        got_entry.or_else(|| self.own_symbol_at_link(link_address))
    }

    fn own_symbol_at_link(&self, link_address: u64) -> Option<Function<'_>> {
        match &self.source {
            Source::Elf(image) => image.symbol_at(link_address),
            Source::Kallsyms(table) => table.at(link_address),
            Source::PerfMap(map) => map.at(link_address),
            Source::JitDump(dump) => {
                let offset = dump.offset_of(link_address)?;
                let found = dump.at(offset)?;
                Some(Function { start: link_address - (offset - found.start), ..found })
            }
        }
    }

    /// The source of an address: any inlined functions, innermost first, and last the function
    /// that contains them. Empty without debug data. Calls on one `Binary` take turns.
    pub fn source_frames(&self, address: u64) -> Vec<SourceFrame> {
        match &self.source {
            Source::JitDump(dump) => Vec::from_iter(dump.source_frame(address)),
            _ => self.dwarf_frames(address, true).unwrap_or_default(),
        }
    }

    /// The line that declares the function of one of the [`source_frames`](Self::source_frames)
    /// that were found for an address.
    #[doc(hidden)]
    pub fn first_line(&self, address: u64, depth: usize) -> Option<u32> {
        self.image()?.first_line(self.link_address(address)?, depth)
    }

    /// The mangled names of the functions that are inlined at an address, innermost first.
    pub fn inlined_at(&self, address: u64) -> Vec<String> {
        let mut frames = self.dwarf_frames(address, false).unwrap_or_default();
        frames.pop();
        frames.into_iter().filter_map(|frame| frame.function).collect()
    }

    fn dwarf_frames(&self, address: u64, with_lines: bool) -> Option<Vec<SourceFrame>> {
        self.image()?.source_frames(self.link_address(address)?, with_lines)
    }

    /// Where the rules for unwinding from a link address are.
    pub fn call_frame_entry(&self, link_address: u64) -> Option<CallFrameEntry<'_>> {
        self.image()?.call_frame_entry(link_address)
    }

    /// The link address at which it starts to run, if it is a program.
    pub fn entry_point(&self) -> Option<u64> {
        Some(self.image()?.binary.entry_point).filter(|&entry| entry != 0)
    }

    /// The machine code in a range of addresses.
    pub fn code(&self, start: u64, size: u64) -> Option<&[u8]> {
        if let Source::JitDump(dump) = &self.source {
            return dump.code(start, size);
        }
        let binary = Some(&self.image()?.binary).filter(|binary| binary.has_code())?;
        binary.loaded_from(self.link_address(start)?)?.get(..usize::try_from(size).ok()?)
    }

    /// The address for which the code at `address` was linked or generated.
    pub fn link_address(&self, address: u64) -> Option<u64> {
        match (&self.source, self.placement) {
            (Source::JitDump(dump), _) => dump.address_of(address),
            (_, Placement::Shifted(shift)) => Some(address.wrapping_add(shift)),
            (_, Placement::FileOffset) => {
                self.image()?.binary.segments.iter().find_map(|segment| segment.address_of(address))
            }
        }
    }

    /// The reverse of [`Self::link_address`].
    pub fn address_of_link(&self, link_address: u64) -> Option<u64> {
        match (&self.source, self.placement) {
            (Source::JitDump(dump), _) => dump.offset_of(link_address),
            (_, Placement::Shifted(shift)) => Some(link_address.wrapping_sub(shift)),
            (_, Placement::FileOffset) => {
                let segments = &self.image()?.binary.segments;
                segments.iter().find_map(|segment| segment.offset_of(link_address))
            }
        }
    }

    /// A jitdump's loads and moves, oldest first. Each acts like a mapping of the dump.
    pub fn jit_loads(&self) -> &[JitLoad] {
        match &self.source {
            Source::JitDump(dump) => &dump.loads,
            _ => &[],
        }
    }

    fn image(&self) -> Option<&ElfObject> {
        match &self.source {
            Source::Elf(image) => Some(image),
            _ => None,
        }
    }
}
