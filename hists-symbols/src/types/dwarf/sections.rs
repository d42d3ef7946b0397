//! The bytes of a binary's DWARF, which may be spread over several files.

use std::sync::OnceLock;

use gimli::{DwarfPackageSections, DwarfSections, RunTimeEndian, SectionId};

use crate::Reason;
use crate::bytes::Bytes;
use crate::dwarf::Files;
use crate::dwarf::entries::Slice;
use crate::dwarf::sections::{expand_large_sections, load_sections, section_bytes};
use crate::dwarf::split::SplitFiles;
use crate::elf::Elf;

pub struct Sections {
    pub own: DwarfSections<Bytes>,
    pub supplementary: DwarfSections<Bytes>,
    pub package: Option<DwarfPackageSections<Bytes>>,
    /// The `.dwo` file of each of the binary's own units, once it has been needed.
    pub split: Vec<OnceLock<Option<DwarfSections<Bytes>>>>,
    pub split_files: SplitFiles,
    endian: RunTimeEndian,
}

impl Sections {
    pub fn load(files: Files) -> Result<Self, Reason> {
        expand_large_sections(files.own, &[SectionId::DebugLoc, SectionId::DebugLocLists]);
        let plain = |file| load_sections(file, is_needed);
        let (own, endian) = (plain(Some(files.own))?, files.own.endian);
        let units =
            own.borrow(|bytes| Slice::new(bytes, endian)).units().map_while(Result::ok).count();
        let package =
            |file| DwarfPackageSections::load(|id| section_bytes(Some(file), id.dwo_name())).ok();
        Ok(Self {
            own,
            supplementary: plain(files.supplementary)?,
            package: files.package.and_then(package),
            split: std::iter::repeat_with(OnceLock::new).take(units).collect(),
            split_files: files.split_files,
            endian,
        })
    }

    pub fn slice<'a>(&self, bytes: &'a [u8]) -> Slice<'a> {
        Slice::new(bytes, self.endian)
    }
}

pub fn of_split_file(file: &Elf) -> Option<DwarfSections<Bytes>> {
    DwarfSections::load(|id| section_bytes(Some(file), id.dwo_name())).ok()
}

fn is_needed(id: SectionId) -> bool {
    !matches!(id, SectionId::DebugMacinfo | SectionId::DebugMacro | SectionId::DebugNames)
}
