//! Names the stubs through which a binary calls other libraries, and the GOT entries behind them.
//!
//! Linkers order and size their stubs differently, so a stub is decoded to find the GOT entry that
//! it jumps through. That entry's relocation has the name.

use std::collections::BTreeMap;

use object::read::elf::{Crel, ElfFile, FileHeader, SectionHeader};
use object::{Endianness, SymbolIndex, elf};

use super::{Elf, Section};
use crate::Architecture;
use crate::aarch64::Encoding;
use crate::bytes::within;
use crate::symbols::table::SymbolList;

/// What the dynamic linker puts into a GOT entry.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Named(&'a [u8]),
    /// The function that the ifunc resolver at this link address chooses.
    ChosenBy(u64),
}

struct Stub {
    start: u64,
    size: u64,
    got_entry: u64,
}

/// A part of the PLT, as a symbol.
pub struct Slot {
    pub name: Vec<u8>,
    pub start: u64,
    pub size: u64,
}

/// A symbol `NAME@plt` for each stub, and `.plt` for the code that they share.
/// `list` has the binary's own symbols, in the order of their addresses.
pub fn slots(elf: &Elf, list: &SymbolList) -> Vec<Slot> {
    let targets = got_entries(elf);
    let name_of = |stub: &Stub| match *targets.get(&stub.got_entry)? {
        Target::Named(name) => Some(name),
        Target::ChosenBy(ifunc) => {
            let position = list.symbols.binary_search_by_key(&ifunc, |it| it.start).ok()?;
            Some(list.name(&list.symbols[position]))
        }
    };
    let mut slots = Vec::new();
    let mut add = |name, start, size| slots.push(Slot { name, start, size });
    for name in [".plt", ".plt.sec", ".plt.got", ".iplt"] {
        let Some(section) = elf.section(name) else { continue };
        let Some(code) = within(&elf.bytes, section.offset, section.size) else { continue };
        if section.address.checked_add(section.size).is_none() {
            continue;
        }
        let mut stubs = match elf.architecture {
            Architecture::X86_64 | Architecture::I386 => x86_stubs(elf, section, code),
            Architecture::Aarch64 => aarch64_stubs(section, code),
            Architecture::Arm => arm_stubs(section, code),
            Architecture::Other(_) => Vec::new(),
        };
        // The PLT's header jumps through a GOT entry too, but that entry has no relocation.
        stubs.retain(|stub| name != ".plt" || targets.contains_key(&stub.got_entry));
        let header = stubs.first().map_or(section.size, |stub| stub.start - section.address);
        if name == ".plt" && header > 0 {
            add(name.into(), section.address, header);
        }
        for stub in &stubs {
            let offset = section.offset + (stub.start - section.address);
            let name =
                name_of(stub).map_or_else(|| format!("offset_{offset:#x}").into(), Vec::from);
            add([&name[..], b"@plt"].concat(), stub.start, stub.size);
        }
    }
    slots
}

/// Each stub holds a `jmp *entry`, after any `endbr`, `bnd` or `mov`.
fn x86_stubs(elf: &Elf, section: &Section, code: &[u8]) -> Vec<Stub> {
    let is_short = section.entry_size == 8 || code.get(6..8) == Some(&[0x66, 0x90]);
    let size = if is_short { 8 } else { 16 };
    let got = elf.section(".got.plt").or_else(|| elf.section(".got")).map_or(0, |got| got.address);
    let stubs = code.chunks_exact(size).enumerate().filter_map(|(index, stub)| {
        let start = section.address + (index * size) as u64;
        let at = stub.windows(6).position(|bytes| matches!(bytes, [0xff, 0x25 | 0xa3, ..]))?;
        let base = match (elf.architecture, stub[at + 1]) {
            (Architecture::X86_64, _) => start + at as u64 + 6,
            (_, 0xa3) => got,
            _ => 0,
        };
        let displacement = i32::from_le_bytes(*stub[at + 2..].first_chunk()?);
        let entry = base.wrapping_add_signed(displacement.into());
        let got_entry = if elf.address_size == 4 { entry & 0xffff_ffff } else { entry };
        Some(Stub { start, size: size as u64, got_entry })
    });
    stubs.collect()
}

/// Each stub starts with `adrp x16, page; ldr x17, [x16, offset]`, after any `bti c`.
fn aarch64_stubs(section: &Section, code: &[u8]) -> Vec<Stub> {
    const BTI_C: u32 = 0xd503_245f;
    let words = Encoding::all(code);
    let stubs = words.windows(2).enumerate().filter_map(|(index, pair)| {
        let (adrp, ldr) = (pair[0], pair[1]);
        if !adrp.is(0x9f00_001f, 0x9000_0010) || !ldr.is(0xffc0_03ff, 0xf940_0211) {
            return None;
        }
        let address = section.address + 4 * index as u64;
        let follows_bti = words[..index].last().is_some_and(|word| word.0 == BTI_C);
        let start = if follows_bti { address - 4 } else { address };
        Some((start, adrp.relative_address(address) + u64::from(ldr.field(10, 12)) * 8))
    });
    with_sizes(section, stubs.collect())
}

/// Each stub is `add ip, pc, #a; add ip, ip, #b; ldr pc, [ip, #c]!`.
fn arm_stubs(section: &Section, code: &[u8]) -> Vec<Stub> {
    let immediate = |word: u32| (word & 0xff).rotate_right(2 * (word >> 8 & 0xf));
    let words = Vec::from_iter(code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let stubs = words.windows(3).enumerate().filter_map(|(index, stub)| {
        let start = section.address + 4 * index as u64;
        let parts = [8, immediate(stub[0]), immediate(stub[1]), stub[2] & 0xfff];
        let entry = parts.into_iter().fold(start as u32, u32::wrapping_add);
        let opcodes = stub.iter().map(|word| word >> 12);
        opcodes.eq([0xe28fc, 0xe28cc, 0xe5bcf]).then_some((start, entry.into()))
    });
    with_sizes(section, stubs.collect())
}

/// Makes stubs from pairs of a start address and a GOT entry. Each stub reaches to the start of the
/// next.
fn with_sizes(section: &Section, stubs: Vec<(u64, u64)>) -> Vec<Stub> {
    let ends = stubs.iter().skip(1).map(|stub| stub.0).chain([section.address + section.size]);
    let sized = stubs.iter().zip(ends);
    sized.map(|(&(start, got_entry), end)| Stub { start, size: end - start, got_entry }).collect()
}

/// The GOT entries that stand for a symbol, by link address.
pub fn got_entries(elf: &Elf) -> BTreeMap<u64, Target<'_>> {
    match &elf.parsed() {
        Some(object::File::Elf32(file)) => relocated(elf, file),
        Some(object::File::Elf64(file)) => relocated(elf, file),
        _ => BTreeMap::new(),
    }
}

fn relocated<'a, H>(elf: &Elf, file: &ElfFile<'a, H>) -> BTreeMap<u64, Target<'a>>
where
    H: FileHeader<Endian = Endianness>,
{
    let (endian, symbols) = (file.endian(), file.elf_dynamic_symbol_table());
    let irelative = match elf.architecture {
        Architecture::X86_64 => elf::R_X86_64_IRELATIVE,
        Architecture::I386 => elf::R_386_IRELATIVE,
        Architecture::Aarch64 => elf::R_AARCH64_IRELATIVE,
        Architecture::Arm => elf::R_ARM_IRELATIVE,
        Architecture::Other(_) => return BTreeMap::new(),
    };
    let tables = Vec::from_iter([".got", ".got.plt"].iter().filter_map(|name| elf.section(name)));
    let target = |relocation: Crel| {
        let entry = relocation.r_offset;
        tables.iter().find(|got| entry.wrapping_sub(got.address) < got.size)?;
        if relocation.r_type == irelative {
            return Some((entry, Target::ChosenBy(relocation.r_addend.cast_unsigned())));
        }
        let symbol = symbols.symbol(SymbolIndex(relocation.r_sym as usize)).ok()?;
        Some((entry, Target::Named(symbols.symbol_name(endian, symbol).ok()?)))
    };
    let mut entries = BTreeMap::new();
    let sections = file.elf_section_table().iter();
    for section in sections.filter(|section| section.sh_flags(endian).contains(elf::SHF_ALLOC)) {
        if let Ok(Some((list, _))) = section.rela(endian, file.data()) {
            entries.extend(list.iter().filter_map(|r| target(Crel::from_rela(r, endian, false))));
        } else if let Ok(Some((list, _))) = section.rel(endian, file.data()) {
            entries.extend(list.iter().filter_map(|r| target(Crel::from_rel(r, endian))));
        }
    }
    entries
}
