//! One interface to every source of names and code, in the addresses that profiles use.

mod debug_file;
pub mod elf_object;
pub mod placement;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use hists_core::segments::CodeSegment;
use object::elf;

use self::elf_object::ElfObject;
use self::placement::Placement;
use crate::elf::Segment;
use crate::files::backing_file::BackingFile;
use crate::files::{Contents, Place};
use crate::jit::jitdump::JitDump;
use crate::jit::perf_map::PerfMap;
use crate::sources::{Artifact, Chain};
use crate::symbols::table::SymbolTable;
use crate::{CallFrameEntry, JitLoad, LazyFunction, MissingInlines, Unavailable};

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
    pub(crate) fn from_machine(machine: u16) -> Self {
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
    /// The file that was opened.
    file: BackingFile,
    path: PathBuf,
    source: Source,
    placement: Placement,
}

pub(crate) enum Source {
    Elf(Box<ElfObject>),
    Kallsyms(Arc<SymbolTable>),
    PerfMap(PerfMap),
    /// With the chain for its source files.
    JitDump(JitDump, Chain),
}

impl Binary {
    fn new(file: BackingFile, source: Source, placement: Placement) -> Self {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let serial = OPENED.fetch_add(1, Ordering::Relaxed);
        Self { serial, path: file.place.full_path(), file, source, placement }
    }

    pub(crate) fn from_elf(object: ElfObject, placement: Placement) -> Self {
        let file = object.binary.as_part("binary", PathBuf::new());
        Self::new(file, Source::Elf(Box::new(object)), placement)
    }

    /// For any source but ELF.
    pub(crate) fn from_listing(
        place: Place,
        contents: Contents,
        source: Source,
        placement: Placement,
    ) -> Self {
        let (role, path) = match source {
            Source::Kallsyms(_) => ("kernel symbols", "kallsyms"),
            Source::JitDump(..) => ("jitdump", "jit.dump"),
            _ => ("perf map", "perf.map"),
        };
        Self::new(BackingFile { role, path: path.into(), place, contents }, source, placement)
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
        self.file.contents.modified
    }

    /// That file's build id. Empty if it has none.
    pub fn build_id(&self) -> &[u8] {
        self.elf().map_or(&[], |object| &object.binary.build_id)
    }

    /// Whether [`Self::code`] has anything to give.
    pub fn has_code(&self) -> bool {
        match &self.source {
            Source::Elf(object) => object.binary.has_code(),
            Source::JitDump(..) => true,
            Source::Kallsyms(_) | Source::PerfMap(_) => false,
        }
    }

    /// Why some names may be missing. Damage is known only once a lookup has met it.
    pub fn shortcoming(&self) -> Option<Unavailable> {
        match &self.source {
            Source::Elf(object) => object.shortcoming(),
            Source::JitDump(dump, _) => dump.damage.clone(),
            Source::Kallsyms(_) | Source::PerfMap(_) => None,
        }
    }

    /// Why the look-ups so far may have missed inlined functions.
    pub fn missing_inlines(&self) -> Option<MissingInlines> {
        self.elf()?.missing_inlines()
    }

    /// The instruction set of its code. kallsyms and perf maps do not say.
    pub fn architecture(&self) -> Option<Architecture> {
        match &self.source {
            Source::Elf(object) => Some(object.binary.architecture),
            Source::JitDump(dump, _) => Some(dump.architecture),
            Source::Kallsyms(_) | Source::PerfMap(_) => None,
        }
    }

    /// The symbol that holds an address.
    pub fn symbol_at(&self, address: u64) -> Option<Function<'_>> {
        self.lazy_symbol_at(address).map(Function::from)
    }

    /// The same, for a caller who may know it already.
    pub fn lazy_symbol_at(&self, address: u64) -> Option<LazyFunction<'_>> {
        if let Source::JitDump(dump, _) = &self.source {
            return dump.at(address);
        }
        let link_address = self.link_address(address)?;
        let found = self.own_symbol_at_link(link_address)?;
        Some(LazyFunction { start: address.checked_sub(link_address - found.start)?, ..found })
    }

    /// Names the target of a call or of a data reference. A GOT entry is called `NAME@got`.
    /// The result's start is a link address too.
    pub fn symbol_at_link(&self, link_address: u64) -> Option<Function<'_>> {
        let got_entry = self.elf().and_then(|object| object.got_entry_at(link_address));
        got_entry.or_else(|| self.own_symbol_at_link(link_address)).map(Function::from)
    }

    fn own_symbol_at_link(&self, link_address: u64) -> Option<LazyFunction<'_>> {
        match &self.source {
            Source::Elf(object) => object.symbol_at(link_address),
            Source::Kallsyms(table) => table.at(link_address),
            Source::PerfMap(map) => map.at(link_address),
            Source::JitDump(dump, _) => {
                let offset = dump.offset_of(link_address)?;
                let found = dump.at(offset)?;
                Some(LazyFunction { start: link_address - (offset - found.start), ..found })
            }
        }
    }

    /// The source of an address: any inlined functions, innermost first, and last the function
    /// that contains them. Empty without debug data.
    pub fn source_frames(&self, address: u64) -> Vec<SourceFrame> {
        match &self.source {
            Source::JitDump(dump, _) => Vec::from_iter(dump.source_frame(address)),
            _ => {
                let object = self.elf().zip(self.link_address(address));
                object.and_then(|(object, address)| object.frames(address)).unwrap_or_default()
            }
        }
    }

    /// The line that declares the function of one of the [`source_frames`](Self::source_frames)
    /// that were found for an address.
    pub fn first_line(&self, address: u64, depth: usize) -> Option<u32> {
        self.elf()?.first_line(self.link_address(address)?, depth)
    }

    /// The mangled names of the functions that are inlined at an address, innermost first.
    pub fn inlined_at(&self, address: u64) -> Vec<String> {
        let object = self.elf().zip(self.link_address(address));
        object.and_then(|(object, address)| object.inlined_at(address)).unwrap_or_default()
    }

    /// Look-ups of lines take turns if their addresses have the same shard, and else run at once.
    pub fn shard_of(&self, address: u64) -> usize {
        let object = self.elf().zip(self.link_address(address));
        object.map_or(0, |(object, address)| object.shard_of(address))
    }

    /// The demangled names of the functions that were folded into the one that starts at an
    /// address. Empty if it stands for itself alone.
    pub fn folded_at(&self, start: u64) -> Vec<String> {
        let object = self.elf().zip(self.link_address(start));
        object.map(|(object, start)| object.folded_at(start)).unwrap_or_default()
    }

    /// A source file, by the path that its frames give, if it is at hand without a download.
    pub fn local_source(&self, path: &Path) -> Option<Contents> {
        self.chain()?.source_file(self.build_id(), path)
    }

    /// The same, from the first of all sources that has it.
    pub fn source_text(&self, path: &Path) -> Option<Contents> {
        self.local_source(path).or_else(|| {
            self.chain()?.download(self.build_id(), Artifact::Source(path), path)?;
            self.local_source(path)
        })
    }

    fn chain(&self) -> Option<&Chain> {
        match &self.source {
            Source::Elf(object) => Some(&object.chain),
            Source::JitDump(_, chain) => Some(chain),
            Source::Kallsyms(_) | Source::PerfMap(_) => None,
        }
    }

    /// Its executable segments.
    pub fn code_segments(&self) -> impl Iterator<Item = CodeSegment> {
        let code = self.segments().iter().filter(|segment| segment.executable);
        code.map(|it| CodeSegment { address: it.address, offset: it.offset, size: it.file_size })
    }

    /// Whether the file that ran had its code at other offsets than this file says.
    pub fn has_recorded_offsets(&self) -> bool {
        matches!(self.placement, Placement::RecordedOffset(_))
    }

    /// Its segments, with the offsets of the file that ran.
    fn segments(&self) -> &[Segment] {
        match &self.placement {
            Placement::RecordedOffset(segments) => segments,
            _ => self.elf().map_or(&[], |object| &object.binary.segments),
        }
    }

    /// The file offsets of its executable segments.
    pub fn code_ranges(&self) -> Vec<Range<u64>> {
        self.code_segments().map(|it| it.offset..it.offset.saturating_add(it.size)).collect()
    }

    /// The file names of the libraries that are loaded with it, and so are never unloaded.
    pub fn needed_libraries(&self) -> Vec<String> {
        self.elf().and_then(|object| object.binary.needed_libraries()).unwrap_or_default()
    }

    /// Whether it, or its debug data and sources, can be reached only while a process lives.
    pub fn depends_on_process(&self) -> bool {
        let roots = self.chain().into_iter().flat_map(|chain| &chain.roots);
        roots.chain([&self.file.place]).any(Place::is_in_process)
    }

    /// Whether its file now has another length, as that of a running JIT soon does.
    pub fn is_outdated(&self) -> bool {
        let now = self.file.place.open().ok().and_then(|file| file.metadata().ok());
        now.is_some_and(|now| now.len() != self.file.contents.bytes.len() as u64)
    }

    /// The paths of the files that a function was compiled from. They may repeat.
    pub(crate) fn source_files(&self, function: Range<u64>) -> Vec<String> {
        let in_elf = || {
            let start = self.link_address(function.start)?;
            self.elf()?.source_files(start..start.checked_add(function.end - function.start)?)
        };
        match &self.source {
            Source::JitDump(dump, _) => dump.source_files(function.start),
            _ => in_elf().unwrap_or_default(),
        }
    }

    /// The files that it has needed, its own first.
    pub(crate) fn parts(&self) -> Vec<BackingFile> {
        self.elf().map_or_else(|| vec![self.file.clone()], ElfObject::parts)
    }

    pub(crate) fn is_kallsyms(&self) -> bool {
        matches!(self.source, Source::Kallsyms(_))
    }

    /// Where the rules for unwinding from a link address are.
    pub fn call_frame_entry(&self, link_address: u64) -> Option<CallFrameEntry<'_>> {
        self.elf()?.call_frame_entry(link_address)
    }

    /// The link address at which it starts to run, if it is a program.
    pub fn entry_point(&self) -> Option<u64> {
        Some(self.elf()?.binary.entry_point).filter(|&entry| entry != 0)
    }

    /// The machine code in a range of addresses.
    pub fn code(&self, start: u64, size: u64) -> Option<&[u8]> {
        if let Source::JitDump(dump, _) = &self.source {
            return dump.code(start, size);
        }
        let binary = Some(&self.elf()?.binary).filter(|binary| binary.has_code())?;
        binary.loaded_from(self.link_address(start)?)?.get(..usize::try_from(size).ok()?)
    }

    /// The address for which the code at `address` was linked or generated.
    pub fn link_address(&self, address: u64) -> Option<u64> {
        match (&self.source, &self.placement) {
            (Source::JitDump(dump, _), _) => dump.address_of(address),
            (_, Placement::Shifted(shift)) => Some(address.wrapping_add(*shift)),
            _ => self.segments().iter().find_map(|segment| segment.address_of(address)),
        }
    }

    /// The reverse of [`Self::link_address`].
    pub fn address_of_link(&self, link_address: u64) -> Option<u64> {
        match (&self.source, &self.placement) {
            (Source::JitDump(dump, _), _) => dump.offset_of(link_address),
            (_, Placement::Shifted(shift)) => Some(link_address.wrapping_sub(*shift)),
            _ => self.segments().iter().find_map(|segment| segment.offset_of(link_address)),
        }
    }

    /// A jitdump's loads and moves, oldest first. Each acts like a mapping of the dump.
    pub fn jit_loads(&self) -> &[JitLoad] {
        match &self.source {
            Source::JitDump(dump, _) => &dump.loads,
            _ => &[],
        }
    }

    fn elf(&self) -> Option<&ElfObject> {
        match &self.source {
            Source::Elf(object) => Some(object),
            _ => None,
        }
    }
}
