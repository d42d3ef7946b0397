//! Finds Go's structures in a file that has no symbols to point to them.

use gimli::{Endianity, RunTimeEndian};
use object::Object;
use rustc_hash::FxHashMap;

use crate::bytes::{Bytes, within};
use crate::elf::Elf;

/// The link addresses at which the table may start, each with the bytes from there on.
pub fn candidates(elf: &Elf) -> impl Iterator<Item = (u64, Bytes)> {
    let own = elf.section(".gopclntab").or_else(|| elf.section(".data.rel.ro.gopclntab"));
    // A C linker merges the table into other data, which must then be searched for its magic
    // number.
    let merged = elf.section(".data.rel.ro").filter(|_| elf.section(".go.buildinfo").is_some());
    let section = own.or(merged);
    let contents = section.and_then(|it| Some((it.address, elf.bytes.part(it.offset, it.size)?)));
    contents.into_iter().flat_map(move |(address, bytes)| {
        let starts = (0..if own.is_some() { 1 } else { bytes.len() }).step_by(4);
        starts.filter_map(move |at| {
            let has_magic = bytes.get(at + 1..at + 3)? == [0xff; 2];
            has_magic.then(|| (address.wrapping_add(at as u64), bytes.slice(at..bytes.len())))
        })
    })
}

/// The runtime's `moduledata`, a list of pointers to the parts of the program.
pub struct Module<'a> {
    elf: &'a Elf,
    address: u64,
    /// The pointers that are filled in at load time, if the linker has left their places empty.
    relocated: FxHashMap<u64, u64>,
}

impl<'a> Module<'a> {
    /// Finds the `moduledata` by its first two words, which point to the table's header and to its
    /// names.
    pub fn find(elf: &'a Elf, header: u64, names: u64) -> Option<Self> {
        let word = usize::from(elf.address_size);
        let mut module = Self { elf, address: 0, relocated: FxHashMap::default() };
        let data = elf.segments.iter().rev().filter(|segment| !segment.executable);
        let in_place = data.flat_map(|segment| {
            let bytes = within(&elf.bytes, segment.offset, segment.file_size).unwrap_or_default();
            let points_to_header = move |bytes: &[u8]| { elf.endian }.read_uint(bytes) == header;
            let words =
                bytes.chunks_exact(word).enumerate().filter(move |(_, it)| points_to_header(it));
            words.map(move |(position, _)| segment.address.wrapping_add((position * word) as u64))
        });
        if module.try_addresses(in_place, names) {
            return Some(module);
        }
        let file = elf.parsed()?;
        module.relocated =
            file.dynamic_relocations()?.map(|(at, it)| (at, it.addend() as u64)).collect();
        let relocated = module.relocated.iter().filter(|&(_, &target)| target == header);
        let relocated = Vec::from_iter(relocated.map(|(&at, _)| at));
        module.try_addresses(relocated.into_iter(), names).then_some(module)
    }

    fn try_addresses(&mut self, mut candidates: impl Iterator<Item = u64>, names: u64) -> bool {
        candidates.any(|address| {
            self.address = address;
            self.pointer(1) == Some(names)
        })
    }

    pub fn pointer(&self, position: u64) -> Option<u64> {
        let word = u64::from(self.elf.address_size);
        let at = self.address.checked_add(position * word)?;
        let in_place = || number(self.elf.loaded_from(at)?, self.elf.endian, 0, word);
        self.relocated.get(&at).copied().or_else(in_place)
    }
}

/// The unsigned number of `width` bytes at `offset`.
pub fn number(bytes: &[u8], mut endian: RunTimeEndian, offset: u64, width: u64) -> Option<u64> {
    Some(endian.read_uint(within(bytes, offset, width)?))
}
