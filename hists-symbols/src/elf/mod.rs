//! One ELF file: its identity, its sections, and where they lie in memory.

mod compression;
pub mod plt;
pub mod supplementary;
pub mod symbols;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use object::read::elf::{ElfFile, FileHeader, ProgramHeader, SectionHeader};
use object::{CompressionFormat, Endianness, Object, ObjectSection, ObjectSymbol, elf};
use object::{RelocationKind, RelocationTarget, SectionIndex};

use hists_core::magic;

use self::supplementary::{DebugSup, Link};
use crate::bytes::{Bytes, within};
use crate::files::backing_file::BackingFile;
use crate::files::{Contents, Place};
use crate::{Architecture, Reason};

const DT_NEEDED: u64 = 1;

/// An ELF file whose headers have been parsed.
pub struct Elf {
    pub place: Place,
    pub modified: Option<SystemTime>,
    pub bytes: Bytes,
    pub architecture: Architecture,
    pub endian: gimli::RunTimeEndian,
    pub address_size: u8,
    pub build_id: Vec<u8>,
    /// Whether the file has yet to be linked, as a kernel module has.
    pub relocatable: bool,
    /// Whether the file is always loaded at its link addresses, as a program that is not
    /// position-independent is.
    pub has_fixed_addresses: bool,
    /// The sections in the order of their indices, starting with the null section.
    pub sections: Vec<Section>,
    /// The loaded segments. A module has none of its own, so each of its loaded sections becomes
    /// one.
    pub segments: Vec<Segment>,
    /// The link address of `.eh_frame_hdr`, which is known even without section headers.
    pub eh_frame_hdr: Option<u64>,
    /// The link address of the first instruction. Zero if the file cannot be run.
    pub entry_point: u64,
    /// A cache of the sections that had to be decompressed or relocated, which several readers
    /// share. It has a place for each of `sections`.
    rewritten: Vec<OnceLock<Result<Bytes, Reason>>>,
}

pub struct Section {
    pub name: Vec<u8>,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub entry_size: u64,
    pub allocated: bool,
    pub executable: bool,
    /// Whether the section's bytes are in this file. A debug file lists sections whose bytes stayed
    /// in the binary.
    pub has_bytes: bool,
    is_compressed: bool,
    alignment: u64,
}

#[derive(Clone, Copy)]
pub struct Segment {
    pub address: u64,
    pub offset: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub executable: bool,
}

impl Segment {
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let into = offset.checked_sub(self.offset).filter(|&into| into < self.file_size)?;
        self.address.checked_add(into)
    }

    pub fn offset_of(&self, address: u64) -> Option<u64> {
        let into = address.checked_sub(self.address).filter(|&into| into < self.file_size)?;
        self.offset.checked_add(into)
    }
}

impl Elf {
    pub fn open(place: Place) -> Result<Self, Reason> {
        let contents = place.read()?;
        Self::new(place, contents)
    }

    pub fn new(place: Place, Contents { bytes, modified }: Contents) -> Result<Self, Reason> {
        let bytes = compression::expand_file(bytes)?;
        if !bytes.starts_with(magic::ELF) {
            return Err(Reason::damaged("it is not an ELF file"));
        }
        let mut elf = match &object::File::parse(&*bytes).map_err(Reason::damaged)? {
            object::File::Elf32(file) => Self::from_headers(place, &bytes, file),
            object::File::Elf64(file) => Self::from_headers(place, &bytes, file),
            _ => return Err(Reason::damaged("it is not an ELF file")),
        };
        elf.modified = modified;
        if elf.build_id.is_empty()
            && let Some(DebugSup::OwnChecksum(checksum)) = elf.debug_sup()
        {
            elf.build_id = checksum;
        }
        if !elf.has_code() {
            // A debug file keeps the program header of the unwind tables, but not their bytes.
            elf.eh_frame_hdr = None;
        }
        if elf.relocatable {
            elf.lay_out_module();
        } else if elf.segments.is_empty() {
            elf.load_sections_in_place();
        }
        Ok(elf)
    }

    fn from_headers<H>(place: Place, bytes: &Bytes, file: &ElfFile<H>) -> Self
    where
        H: FileHeader<Endian = Endianness>,
    {
        let (endian, table) = (file.endian(), file.elf_section_table());
        let sections = table.iter().map(|header| Section {
            name: table.section_name(endian, header).unwrap_or_default().to_vec(),
            address: header.sh_addr(endian).into(),
            offset: header.sh_offset(endian).into(),
            size: header.sh_size(endian).into(),
            entry_size: header.sh_entsize(endian).into(),
            allocated: header.sh_flags(endian).contains(elf::SHF_ALLOC),
            executable: header.sh_flags(endian).contains(elf::SHF_EXECINSTR),
            has_bytes: header.sh_type(endian) != elf::SHT_NOBITS,
            is_compressed: header.sh_flags(endian).contains(elf::SHF_COMPRESSED),
            alignment: header.sh_addralign(endian).into(),
        });
        let programs = |kind| {
            file.elf_program_headers().iter().filter(move |header| header.p_type(endian) == kind)
        };
        let segments = programs(elf::PT_LOAD).map(|header| Segment {
            address: header.p_vaddr(endian).into(),
            offset: header.p_offset(endian).into(),
            file_size: header.p_filesz(endian).into(),
            memory_size: header.p_memsz(endian).into(),
            executable: header.p_flags(endian).contains(elf::PF_X),
        });
        let is_loadable = file.elf_header().e_type(endian) == elf::ET_EXEC
            || programs(elf::PT_DYNAMIC).next().is_some();
        Self {
            place,
            modified: None,
            rewritten: file.elf_section_table().iter().map(|_| OnceLock::new()).collect(),
            bytes: bytes.clone(),
            architecture: Architecture::from_machine(file.elf_header().e_machine(endian).0),
            endian: match endian {
                Endianness::Little => gimli::RunTimeEndian::Little,
                Endianness::Big => gimli::RunTimeEndian::Big,
            },
            address_size: if file.is_64() { 8 } else { 4 },
            build_id: file.build_id().ok().flatten().unwrap_or_default().to_vec(),
            relocatable: file.elf_header().e_type(endian) == elf::ET_REL,
            has_fixed_addresses: file.elf_header().e_type(endian) == elf::ET_EXEC,
            // What `perf inject --jit` writes has an entry point, but nothing could load it.
            entry_point: if is_loadable { file.entry() } else { 0 },
            sections: sections.collect(),
            segments: segments.collect(),
            eh_frame_hdr: programs(elf::PT_GNU_EH_FRAME).next().map(|h| h.p_vaddr(endian).into()),
        }
    }

    /// Places a module's code as the kernel does: in the order of its sections, from address zero.
    /// Start-up code and data are loaded elsewhere, so they go where no sample can reach them.
    fn lay_out_module(&mut self) {
        let (mut code_end, mut other_end) = (0u64, 1u64 << 31);
        for section in self.sections.iter_mut().filter(|section| section.allocated) {
            let stays = section.executable && !section.name.starts_with(b".init");
            let end = if stays { &mut code_end } else { &mut other_end };
            section.address = end.checked_next_multiple_of(section.alignment).unwrap_or(*end);
            *end = section.address.saturating_add(section.size);
            self.segments.push(Segment {
                address: section.address,
                offset: section.offset,
                file_size: if section.has_bytes { section.size } else { 0 },
                memory_size: section.size,
                executable: section.executable,
            });
        }
    }

    /// Makes a segment of each code section. Before Linux 6.0, `perf inject --jit` wrote no program
    /// headers.
    fn load_sections_in_place(&mut self) {
        let code = self.sections.iter().filter(|section| section.executable && section.has_bytes);
        self.segments.extend(code.map(|section| Segment {
            address: section.address,
            offset: section.offset,
            file_size: section.size,
            memory_size: section.size,
            executable: true,
        }));
    }

    /// Parses the headers again, which costs less than keeping a borrow of our own bytes.
    pub fn parsed(&self) -> Option<object::File<'_>> {
        object::File::parse(&*self.bytes).ok()
    }

    /// The section of this name, if its bytes are in this file.
    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.has_bytes && section.name == name.as_bytes())
    }

    pub fn has_code(&self) -> bool {
        let mut code = self.sections.iter().filter(|section| section.executable).peekable();
        code.peek().is_none() || code.any(|section| section.has_bytes)
    }

    /// Whether the DWARF is stored compressed, in the standard way or in GNU's older one.
    pub fn has_compressed_dwarf(&self) -> bool {
        self.section(".debug_info").is_some_and(|section| section.is_compressed)
            || self.section(".zdebug_info").is_some()
    }

    pub fn has_dwarf(&self) -> bool {
        self.section(".debug_info").or_else(|| self.section(".zdebug_info")).is_some()
    }

    /// The loaded bytes from a link address to the end of its segment.
    pub fn loaded_from(&self, address: u64) -> Option<&[u8]> {
        self.segments.iter().find_map(|segment| {
            let rest = segment.offset_of(address).map(|_| address - segment.address)?;
            within(&self.bytes, segment.offset_of(address)?, segment.file_size - rest)
        })
    }

    /// A section's bytes, decompressed and relocated. `Ok(None)` if there is no such section.
    pub fn contents(&self, name: &str) -> Result<Option<Bytes>, Reason> {
        let Some(file) = self.parsed() else { return Ok(None) };
        let old_style = || file.section_by_name(&name.replacen(".debug_", ".zdebug_", 1));
        let Some(section) = file.section_by_name(name).or_else(old_style) else { return Ok(None) };
        let range = section.compressed_file_range().map_err(Reason::damaged)?;
        let stored = self.bytes.part(range.offset, range.compressed_size);
        let stored = stored.ok_or_else(|| Reason::Damaged(format!("{name} is cut")))?;
        let needs_linking = self.relocatable && section.relocations().next().is_some();
        if range.format == CompressionFormat::None && !needs_linking {
            return Ok(Some(stored));
        }
        let rewrite = || {
            let mut plain = compression::expand_section(name, &stored, range)?;
            for (offset, relocation) in section.relocations().filter(|_| needs_linking) {
                self.relocate(&file, &mut plain, offset, &relocation);
            }
            Ok(Bytes::from(plain))
        };
        let cached = self.rewritten.get(section.index().0);
        cached.map_or_else(rewrite, |cached| cached.get_or_init(rewrite).clone()).map(Some)
    }

    /// Applies one relocation to a debug section. Debug data needs only absolute relocations, and
    /// any that cannot be applied is skipped.
    fn relocate(
        &self,
        file: &object::File,
        bytes: &mut [u8],
        offset: u64,
        relocation: &object::Relocation,
    ) -> Option<()> {
        use gimli::Endianity;

        let (RelocationKind::Absolute, RelocationTarget::Symbol(symbol)) =
            (relocation.kind(), relocation.target())
        else {
            return None;
        };
        let target = self.address_of_symbol(&file.symbol_by_index(symbol).ok()?)?;
        let width = usize::from(relocation.size() / 8);
        let field = bytes.get_mut(usize::try_from(offset).ok()?..)?.get_mut(..width)?;
        let mut endian = self.endian;
        let implicit = relocation.has_implicit_addend() && (1..=8).contains(&width);
        let base = if implicit { endian.read_uint(field) } else { 0 };
        let value = base.wrapping_add(target).wrapping_add_signed(relocation.addend());
        if endian.is_little_endian() {
            field.copy_from_slice(value.to_le_bytes().get(..width)?);
        } else {
            field.copy_from_slice(&value.to_be_bytes()[8usize.checked_sub(width)?..]);
        }
        Some(())
    }

    /// The link address of a symbol that is defined in a section.
    fn address_of_symbol(&self, symbol: &object::Symbol) -> Option<u64> {
        let SectionIndex(index) = symbol.section_index()?;
        self.address_in(self.sections.get(index)?, symbol.address())
    }

    /// The link address of a symbol of `section` that has this value.
    #[inline]
    pub fn address_in(&self, section: &Section, value: u64) -> Option<u64> {
        if self.relocatable { section.address.checked_add(value) } else { Some(value) }
    }

    /// The name and checksum of the separate debug file, from `.gnu_debuglink`.
    pub fn debug_link(&self) -> Option<(&Path, u32)> {
        let (name, checksum) = self.parsed()?.gnu_debuglink().ok()??;
        Some((Path::new(OsStr::from_bytes(name)), checksum))
    }

    /// The reference to the supplementary file that holds a part of this file's DWARF.
    pub fn supplementary_link(&self) -> Option<Link> {
        match (self.parsed()?.gnu_debugaltlink(), self.debug_sup()) {
            (Ok(Some((path, build_id))), _) => Some(Link::new(path, build_id)),
            (_, Some(DebugSup::Link(link))) => Some(link),
            _ => None,
        }
    }

    fn debug_sup(&self) -> Option<DebugSup> {
        self.section(".debug_sup")?;
        let bytes = self.contents(".debug_sup").ok()??;
        DebugSup::parse(gimli::EndianSlice::new(&bytes, self.endian))
    }

    /// The names of the libraries in `DT_NEEDED`.
    pub fn needed_libraries(&self) -> Option<Vec<String>> {
        use gimli::Endianity;

        let (dynamic, names) = (self.contents(".dynamic").ok()??, self.contents(".dynstr").ok()??);
        let (word, mut endian) = (usize::from(self.address_size), self.endian);
        let needed = dynamic.chunks_exact(2 * word).filter_map(|entry| {
            let [tag, offset] = [&entry[..word], &entry[word..]].map(|it| endian.read_uint(it));
            let name = names.get(usize::try_from(offset).ok().filter(|_| tag == DT_NEEDED)?..)?;
            Some(String::from_utf8_lossy(&name[..memchr::memchr(0, name)?]).into_owned())
        });
        Some(needed.collect())
    }

    pub fn as_backing_file(&self, role: &'static str, path: PathBuf) -> BackingFile {
        let contents = Contents { bytes: self.bytes.clone(), modified: self.modified };
        BackingFile { role, path, place: self.place.clone(), contents }
    }

    pub fn has_build_id(&self, recorded: &[u8]) -> bool {
        same_build_id(&self.build_id, recorded)
    }
}

/// Opens those of the candidates that have this build id.
pub fn matching(
    candidates: impl IntoIterator<Item = Place>,
    build_id: &[u8],
) -> impl Iterator<Item = Elf> {
    let files = candidates.into_iter().filter_map(|place| Elf::open(place).ok());
    files.filter(|file| file.has_build_id(build_id))
}

/// Compares a file's build id with a recorded one. Recordings hold at most 20 bytes of an id, and
/// old ones pad a shorter id with zeros.
pub fn same_build_id(actual: &[u8], recorded: &[u8]) -> bool {
    let padded = recorded.strip_prefix(actual).is_some_and(|rest| rest.iter().all(|&b| b == 0));
    !actual.is_empty() && (padded || (recorded.len() == 20 && actual.starts_with(recorded)))
}
