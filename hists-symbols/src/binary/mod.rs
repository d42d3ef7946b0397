//! [`Binary`]: one interface to every source of names and code, which takes addresses as profiles
//! hold them.

mod accesses;
mod debug_file;
pub mod elf_object;
pub mod placement;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use hists_core::model::CodeSegment;

use self::elf_object::ElfObject;
use self::placement::Placement;
use crate::dwarf::call_frames::CallFrameEntry;
use crate::elf::Segment;
use crate::files::backing_file::BackingFile;
use crate::files::{Contents, Place};
use crate::jit::jitdump::JitDump;
use crate::jit::perf_map::PerfMap;
use crate::sources::{Artifact, SearchPath};
use crate::symbols::table::SymbolTable;
use crate::types::Analyses;
use crate::{Architecture, SourceFrame};
use crate::{JitLoad, MissingInlines, Reason, SymbolRef};

/// An opened ELF file, kallsyms, perf map or jitdump. Symbols and debug data are parsed when they
/// are first needed.
pub struct Binary {
    serial: u64,
    /// The file that was opened.
    file: BackingFile,
    path: PathBuf,
    format: Format,
    placement: Placement,
    /// A copy of the kernel's memory, which has the code that a kallsyms file names.
    core: Option<Box<crate::elf::Elf>>,
    analyses: Analyses,
}

pub(crate) enum Format {
    Elf(Box<ElfObject>),
    Kallsyms(Arc<SymbolTable>),
    /// A table that came within the recording.
    Embedded(Arc<SymbolTable>),
    PerfMap(PerfMap),
    /// A jitdump, with the search path for the source files that it names.
    JitDump(JitDump, SearchPath),
}

impl Binary {
    fn new(file: BackingFile, format: Format, placement: Placement) -> Self {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let serial = OPENED.fetch_add(1, Ordering::Relaxed);
        let (path, analyses) = (file.place.full_path(), Analyses::default());
        Self { serial, path, file, format, placement, core: None, analyses }
    }

    pub(crate) fn with_core(self, core: crate::elf::Elf) -> Self {
        Self { path: core.place.full_path(), core: Some(Box::new(core)), ..self }
    }

    pub(crate) fn from_elf(object: ElfObject, placement: Placement) -> Self {
        let file = object.binary.as_backing_file("binary", PathBuf::new());
        Self::new(file, Format::Elf(Box::new(object)), placement)
    }

    /// Makes a binary from a kallsyms file, a perf map or a jitdump.
    pub(crate) fn from_symbol_file(
        place: Place,
        contents: Contents,
        format: Format,
        placement: Placement,
    ) -> Self {
        let (role, path) = match format {
            Format::Kallsyms(_) => ("kernel symbols", "kallsyms"),
            Format::JitDump(..) => ("jitdump", "jit.dump"),
            _ => ("perf map", "perf.map"),
        };
        Self::new(BackingFile { role, path: path.into(), place, contents }, format, placement)
    }

    /// Makes a binary from the symbol table that the recording carries for the object at `path`. No
    /// file backs such a binary.
    pub(crate) fn from_embedded(
        path: &Path,
        table: Arc<SymbolTable>,
        placement: Placement,
    ) -> Self {
        let contents = Contents { bytes: Vec::new().into(), modified: None };
        let file = BackingFile {
            role: "symbols",
            path: PathBuf::new(),
            place: Place::default(),
            contents,
        };
        Self { path: path.into(), ..Self::new(file, Format::Embedded(table), placement) }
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

    /// Whether the file holds machine code. Debug files, kallsyms and perf maps do not.
    pub fn has_code(&self) -> bool {
        match &self.format {
            Format::Elf(object) => object.binary.has_code(),
            Format::JitDump(..) => true,
            _ if self.core.is_some() => true,
            Format::Kallsyms(_) | Format::Embedded(_) | Format::PerfMap(_) => false,
        }
    }

    /// Why some names may be missing. Damage is known only once a lookup has met it.
    pub fn shortcoming(&self) -> Option<Reason> {
        match &self.format {
            Format::Elf(object) => object.shortcoming(),
            Format::JitDump(dump, _) => dump.damage.clone(),
            Format::Kallsyms(_) | Format::Embedded(_) | Format::PerfMap(_) => None,
        }
    }

    /// Why the lookups so far may have missed inlined functions.
    pub fn missing_inlines(&self) -> Option<MissingInlines> {
        self.elf()?.missing_inlines()
    }

    /// The instruction set of the code. kallsyms and perf maps do not say.
    pub fn architecture(&self) -> Option<Architecture> {
        match &self.format {
            Format::Elf(object) => Some(object.binary.architecture),
            Format::JitDump(dump, _) => Some(dump.architecture),
            _ if let Some(core) = &self.core => Some(core.architecture),
            Format::Kallsyms(_) | Format::Embedded(_) | Format::PerfMap(_) => None,
        }
    }

    /// The symbol that holds an address.
    #[inline]
    pub fn symbol_at(&self, address: u64) -> Option<SymbolRef<'_>> {
        if let Format::JitDump(dump, _) = &self.format {
            return dump.at(address);
        }
        let link_address = self.link_address(address)?;
        let found = self.own_symbol_at_link(link_address)?;
        Some(SymbolRef { start: address.checked_sub(link_address - found.start)?, ..found })
    }

    /// The addresses that the unwind tables give to the function around an address. Stripping a
    /// binary leaves those tables, so this bounds the functions that have no symbol.
    pub fn function_bounds(&self, address: u64) -> Option<Range<u64>> {
        let link_address = self.link_address(address)?;
        let (start, end) = self.call_frame_entry(link_address)?.code;
        let first = address.checked_sub(link_address.checked_sub(start)?)?;
        Some(first..first.checked_add(end.checked_sub(start)?)?)
    }

    /// Names the target of a call or of a data reference. A GOT entry is called `NAME@got`.
    /// The result's start is a link address too.
    pub fn symbol_at_link(&self, link_address: u64) -> Option<SymbolRef<'_>> {
        let got_entry = self.elf().and_then(|object| object.got_entry_at(link_address));
        got_entry.or_else(|| self.own_symbol_at_link(link_address))
    }

    #[inline]
    fn own_symbol_at_link(&self, link_address: u64) -> Option<SymbolRef<'_>> {
        match &self.format {
            Format::Elf(object) => object.symbol_at(link_address),
            Format::Kallsyms(table) | Format::Embedded(table) => table.at(link_address),
            Format::PerfMap(map) => map.at(link_address),
            Format::JitDump(dump, _) => {
                let offset = dump.offset_of(link_address)?;
                let found = dump.at(offset)?;
                Some(SymbolRef { start: link_address - (offset - found.start), ..found })
            }
        }
    }

    /// The source positions of an address: one for each inlined function, innermost first, and last
    /// one for the function that contains them. Empty without debug data.
    pub fn source_frames(&self, address: u64) -> Vec<SourceFrame> {
        match &self.format {
            Format::JitDump(dump, _) => Vec::from_iter(dump.source_frame(address)),
            _ => {
                let object = self.elf().zip(self.link_address(address));
                object.and_then(|(object, address)| object.frames(address)).unwrap_or_default()
            }
        }
    }

    /// The line at which a function is declared. `depth` is the function's index among the
    /// [`source_frames`](Self::source_frames) of `address`.
    pub fn first_line(&self, address: u64, depth: usize) -> Option<u32> {
        self.elf()?.first_line(self.link_address(address)?, depth)
    }

    /// The functions that are inlined at an address, innermost first. This is faster than
    /// [`source_frames`](Self::source_frames), and may give no lines.
    pub fn inlined_at(&self, address: u64) -> Vec<SourceFrame> {
        let object = self.elf().zip(self.link_address(address));
        object.and_then(|(object, address)| object.inlined_at(address)).unwrap_or_default()
    }

    /// The demangled names of all the functions that identical code folding has merged at the
    /// address `start`. Empty if only one function starts there.
    pub fn folded_at(&self, start: u64) -> Vec<String> {
        let object = self.elf().zip(self.link_address(start));
        object.map(|(object, start)| object.folded_at(start)).unwrap_or_default()
    }

    /// Reads a source file, by the path that its frames give, if that needs no download.
    pub fn local_source(&self, path: &Path) -> Option<Contents> {
        self.search_path()?.source_file(self.build_id(), path)
    }

    /// As [`Self::local_source`], but also tries debuginfod if the user has enabled it.
    pub fn source_text(&self, path: &Path) -> Option<Contents> {
        self.local_source(path).or_else(|| {
            self.search_path()?.download(self.build_id(), Artifact::Source(path), path)?;
            self.local_source(path)
        })
    }

    fn search_path(&self) -> Option<&SearchPath> {
        match &self.format {
            Format::Elf(object) => Some(&object.search_path),
            Format::JitDump(_, search_path) => Some(search_path),
            Format::Kallsyms(_) | Format::Embedded(_) | Format::PerfMap(_) => None,
        }
    }

    /// The executable segments.
    pub fn code_segments(&self) -> impl Iterator<Item = CodeSegment> {
        let code = self.segments().iter().filter(|segment| segment.executable);
        code.map(|it| CodeSegment { address: it.address, offset: it.offset, size: it.file_size })
    }

    /// Whether the file that ran had its code at other offsets than this file says.
    pub fn has_recorded_offsets(&self) -> bool {
        matches!(self.placement, Placement::RecordedOffset(_))
    }

    /// The loaded segments, with the offsets that they had in the file that ran.
    fn segments(&self) -> &[Segment] {
        match &self.placement {
            Placement::RecordedOffset(segments) => segments,
            _ => self.elf().map_or(&[], |object| &object.binary.segments),
        }
    }

    /// The file offsets of the executable segments.
    pub fn code_ranges(&self) -> Vec<Range<u64>> {
        self.code_segments().map(|it| it.offset..it.offset.saturating_add(it.size)).collect()
    }

    /// The file names of the libraries in `DT_NEEDED`. They are loaded with this binary, and so are
    /// never unloaded.
    pub fn needed_libraries(&self) -> Vec<String> {
        self.elf().and_then(|object| object.binary.needed_libraries()).unwrap_or_default()
    }

    /// Whether the binary, its debug data or its sources can be reached only while a process lives.
    pub fn depends_on_process(&self) -> bool {
        let roots = self.search_path().into_iter().flat_map(|search_path| &search_path.roots);
        roots.chain([&self.file.place]).any(Place::is_in_process)
    }

    /// Whether the file at its path has been written since it was opened, as a running JIT's map
    /// soon is.
    pub fn is_outdated(&self) -> bool {
        let now = self.file.place.open().ok().and_then(|file| file.metadata().ok());
        let Contents { bytes, modified } = &self.file.contents;
        now.is_some_and(|now| now.len() != bytes.len() as u64 || now.modified().ok() != *modified)
    }

    /// The paths of the files that a function was compiled from. They may repeat.
    pub(crate) fn source_files(&self, function: Range<u64>) -> Vec<String> {
        let in_elf = || {
            let start = self.link_address(function.start)?;
            self.elf()?.source_files(start..start.checked_add(function.end - function.start)?)
        };
        match &self.format {
            Format::JitDump(dump, _) => dump.source_files(function.start),
            _ => in_elf().unwrap_or_default(),
        }
    }

    /// The files that have been needed so far, starting with the one that was opened.
    pub(crate) fn backing_files(&self) -> Vec<BackingFile> {
        self.elf().map_or_else(|| vec![self.file.clone()], ElfObject::backing_files)
    }

    pub(crate) fn is_embedded(&self) -> bool {
        matches!(self.format, Format::Embedded(_))
    }

    pub(crate) fn is_kallsyms(&self) -> bool {
        matches!(self.format, Format::Kallsyms(_))
    }

    /// The call frame information that covers a link address.
    pub(crate) fn call_frame_entry(&self, link_address: u64) -> Option<CallFrameEntry<'_>> {
        self.elf()?.call_frame_entry(link_address)
    }

    /// The call frame information that a jitdump has for an address. Link addresses would not do,
    /// as a runtime puts new code where old code was.
    pub(crate) fn generated_frame_entry(&self, address: u64) -> Option<CallFrameEntry<'_>> {
        match &self.format {
            Format::JitDump(dump, _) => dump.call_frame_entry(address),
            _ => None,
        }
    }

    /// The link address at which a program starts to run.
    pub(crate) fn entry_point(&self) -> Option<u64> {
        Some(self.elf()?.binary.entry_point).filter(|&entry| entry != 0)
    }

    /// The machine code in a range of addresses.
    pub fn code(&self, start: u64, size: u64) -> Option<&[u8]> {
        if let Format::JitDump(dump, _) = &self.format {
            return dump.code(start, size);
        }
        self.loaded(self.link_address(start)?, size)
    }

    /// The code or constant data at a link address.
    fn loaded(&self, link_address: u64, size: u64) -> Option<&[u8]> {
        let own = || Some(&self.elf()?.binary).filter(|binary| binary.has_code());
        let binary = self.core.as_deref().or_else(own)?;
        binary.loaded_from(link_address)?.get(..usize::try_from(size).ok()?)
    }

    /// The address for which the code at `address` was linked or generated.
    pub fn link_address(&self, address: u64) -> Option<u64> {
        match (&self.format, &self.placement) {
            (Format::JitDump(dump, _), _) => dump.address_of(address),
            (_, Placement::Shifted(shift)) => Some(address.wrapping_add(*shift)),
            _ => self.segments().iter().find_map(|segment| segment.address_of(address)),
        }
    }

    /// The reverse of [`Self::link_address`].
    pub fn address_of_link(&self, link_address: u64) -> Option<u64> {
        match (&self.format, &self.placement) {
            (Format::JitDump(dump, _), _) => dump.offset_of(link_address),
            (_, Placement::Shifted(shift)) => Some(link_address.wrapping_sub(*shift)),
            _ => self.segments().iter().find_map(|segment| segment.offset_of(link_address)),
        }
    }

    /// A jitdump's loads and moves, oldest first. Each acts like a mapping of the dump.
    pub fn jit_loads(&self) -> &[JitLoad] {
        match &self.format {
            Format::JitDump(dump, _) => &dump.loads,
            _ => &[],
        }
    }

    pub(crate) fn elf(&self) -> Option<&ElfObject> {
        match &self.format {
            Format::Elf(object) => Some(object),
            _ => None,
        }
    }
}
