//! Loads the sections of DWARF from an ELF file.

use gimli::{DwarfSections, SectionId};
use hists_core::stage;

use crate::Reason;
use crate::bytes::Bytes;
use crate::elf::Elf;

/// Distributions compress their debug files, and a report of a large program spends most of its
/// time decompressing them. This shares that work between two threads. `file` keeps the results,
/// and any error is met again when the section is loaded.
pub fn expand_large_sections(file: &Elf, more: &[SectionId]) {
    use SectionId::*;
    if !file.has_compressed_dwarf() {
        return;
    }
    let expand = |ids: &[SectionId]| ids.iter().for_each(|id| _ = file.contents(id.name()));
    stage::beside(
        || expand(&[DebugInfo]),
        || expand(&[&[DebugStr, DebugLine, DebugRngLists], more].concat()),
    );
}

/// Whether looking up lines and inlined functions needs a section. Those that describe variables,
/// macros and types are left out, because they may be costly to decompress.
pub fn is_needed_for_lines(id: SectionId) -> bool {
    use SectionId::*;
    !matches!(id, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugNames | DebugTypes)
}

/// The sections of `file` that pass `is_needed`. The others are empty, as all are without a file.
pub fn load_sections(
    file: Option<&Elf>,
    is_needed: fn(SectionId) -> bool,
) -> Result<DwarfSections<Bytes>, Reason> {
    DwarfSections::load(|id| section_bytes(file, is_needed(id).then_some(id.name())))
}

/// The bytes of a section. They are empty if there is no file, no name or no such section.
pub fn section_bytes(file: Option<&Elf>, name: Option<&str>) -> Result<Bytes, Reason> {
    let Some((file, name)) = file.zip(name) else { return Ok(Bytes::default()) };
    Ok(file.contents(name)?.unwrap_or_default())
}
