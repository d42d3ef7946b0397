//! Finds the call frame information that says how to unwind from an address.

mod augmentation;
mod format;

use std::sync::OnceLock;

use gimli::{BaseAddresses, CieOrFde, EndianSlice, RunTimeEndian, UnwindSection};

pub use self::format::CallFrameFormat;
use super::ranges::Ranges;
use crate::Architecture;
use crate::bytes::{Bytes, within};
use crate::elf::Elf;

/// The frame description entry that covers an address.
#[derive(Clone, Copy, Debug)]
pub struct CallFrameEntry<'a> {
    /// How the section is encoded.
    pub format: CallFrameFormat,
    /// The whole section.
    pub section: &'a [u8],
    /// The section's link address, from which `.eh_frame` counts.
    pub section_address: u64,
    /// Where the entry starts in the section.
    pub offset: usize,
    /// The link address of the first byte of code that it covers, and of the byte after the last.
    pub code: (u64, u64),
}

/// A binary's call frame information. A section that comes without a search table is indexed on
/// first use.
#[derive(Default)]
pub struct CallFrames {
    eh_frame: OnceLock<Index>,
    /// A copy of `.eh_frame`, if gimli cannot read the original.
    readable_eh_frame: OnceLock<Option<Vec<u8>>>,
    debug_frame: OnceLock<Option<(Bytes, Index)>>,
}

impl CallFrames {
    /// Looks in `binary`'s `.eh_frame`, then in the first `.debug_frame` among `files`.
    pub fn entry<'a>(
        &'a self,
        binary: &'a Elf,
        files: impl Iterator<Item = &'a Elf>,
        address: u64,
    ) -> Option<CallFrameEntry<'a>> {
        self.in_eh_frame(binary, address).or_else(|| self.in_debug_frame(files, address))
    }

    fn in_eh_frame<'a>(&'a self, elf: &'a Elf, address: u64) -> Option<CallFrameEntry<'a>> {
        let header = elf.eh_frame_hdr.and_then(|at| {
            let bases = BaseAddresses::default().set_eh_frame_hdr(at);
            let header = gimli::EhFrameHdr::new(elf.loaded_from(at)?, elf.endian);
            Some((header.parse(&bases, elf.address_size).ok()?, bases))
        });
        let (section_address, section) = match elf.section(".eh_frame") {
            Some(found) => (found.address, within(&elf.bytes, found.offset, found.size)?),
            None => {
                let at = header.as_ref()?.0.eh_frame_ptr().direct().ok()?;
                (at, elf.loaded_from(at)?)
            }
        };
        let make_readable = || readable_copy(elf, section, CallFrameFormat::EhFrame);
        let section =
            self.readable_eh_frame.get_or_init(make_readable).as_deref().unwrap_or(section);
        let mut entries = gimli::EhFrame::new(section, elf.endian);
        entries.set_address_size(elf.address_size);
        let bases = BaseAddresses::default().set_eh_frame(section_address);
        let (offset, code) = match header.as_ref().and_then(|(h, bases)| Some((h.table()?, bases)))
        {
            Some((table, header_bases)) => {
                let nearest = table.lookup(address, header_bases).ok()?.direct().ok()?;
                let offset = usize::try_from(nearest.checked_sub(section_address)?).ok()?;
                let cie = gimli::EhFrame::cie_from_offset;
                let entry = entries.fde_from_offset(&bases, offset.into(), cie).ok()?;
                entry
                    .contains(address)
                    .then_some((offset, (entry.initial_address(), entry.end_address())))?
            }
            None => self.eh_frame.get_or_init(|| Index::new(&entries, &bases)).find(address)?,
        };
        Some(CallFrameEntry {
            format: CallFrameFormat::EhFrame,
            section,
            section_address,
            offset,
            code,
        })
    }

    fn in_debug_frame<'a>(
        &'a self,
        mut files: impl Iterator<Item = &'a Elf>,
        address: u64,
    ) -> Option<CallFrameEntry<'a>> {
        let load = |elf: &Elf| {
            let bytes = elf.contents(".debug_frame").ok()??;
            let bytes =
                readable_copy(elf, &bytes, CallFrameFormat::DebugFrame).map_or(bytes, Bytes::from);
            let mut entries = gimli::DebugFrame::new(&bytes, elf.endian);
            entries.set_address_size(elf.address_size);
            let index = Index::new(&entries, &BaseAddresses::default());
            Some((bytes, index))
        };
        let (section, index) = self.debug_frame.get_or_init(|| files.find_map(load)).as_ref()?;
        let (format, (offset, code)) = (CallFrameFormat::DebugFrame, index.find(address)?);
        Some(CallFrameEntry { format, section, section_address: 0, offset, code })
    }
}

fn readable_copy(elf: &Elf, section: &[u8], format: CallFrameFormat) -> Option<Vec<u8>> {
    let may_need_one =
        elf.architecture == Architecture::Aarch64 && elf.endian == RunTimeEndian::Little;
    may_need_one.then(|| augmentation::without_ignored_letters(section, format))?
}

/// An index from an address to the frame description entry that covers it. Each value is the
/// entry's offset in its section, and the start and the end of the entry's code.
struct Index(Ranges<(usize, (u64, u64))>);

impl Index {
    /// Indexes the entries, stopping at the first damage.
    fn new<'a, S>(section: &S, bases: &BaseAddresses) -> Self
    where
        S: UnwindSection<EndianSlice<'a, RunTimeEndian>>,
    {
        let mut index = Vec::new();
        let mut entries = section.entries(bases);
        while let Ok(Some(entry)) = entries.next() {
            // The linker moves the entries of functions that it discards to address zero.
            if let CieOrFde::Fde(partial) = entry
                && let Ok(entry) = partial.parse(S::cie_from_offset)
                && entry.initial_address() != 0
            {
                let (start, end) = (entry.initial_address(), entry.end_address());
                index.push((start..end, (entry.offset(), (start, end))));
            }
        }
        Self(Ranges::new(index))
    }

    fn find(&self, address: u64) -> Option<(usize, (u64, u64))> {
        self.0.at(address).next()
    }
}
