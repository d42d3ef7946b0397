//! What the dynamic linker writes into a binary, and where it puts its thread-local variables.

use std::sync::OnceLock;

use object::read::elf::{ElfFile64, ProgramHeader, SectionHeader, Sym};
use object::{Endianness, Object, ObjectSymbol, SymbolIndex, SymbolKind, elf};

use crate::Architecture;
use crate::elf::Elf;

/// What a word holds once the binary is loaded.
#[derive(Clone, Debug)]
pub enum Link {
    /// A link address in this binary.
    Address(u64),
    /// The address of another binary's function or variable.
    Import(String),
    /// A reference to an offset in this binary's block of thread-local variables.
    ThreadLocal(u64),
    /// The start of the argument of `__tls_get_addr`, for this binary. The offset follows it.
    ThreadModule,
    Other,
}

#[derive(Default)]
pub struct Links {
    /// Sorted by the address of the word.
    words: Vec<(u64, Link)>,
    /// Where a program's thread-local variables start, from the thread pointer.
    pub thread_locals: Option<i64>,
    /// The offset, size and name of each thread-local variable.
    thread_local_symbols: OnceLock<Vec<(u64, u64, Vec<u8>)>>,
}

impl Links {
    pub fn new(binary: &Elf) -> Self {
        let Some(object::File::Elf64(file)) = binary.parsed() else { return Self::default() };
        let endian = file.endian();
        let mut words = Vec::new();
        let sections = file.elf_section_table().iter();
        for section in sections.filter(|it| it.sh_flags(endian).contains(elf::SHF_ALLOC)) {
            if let Ok(Some((list, _))) = section.rela(endian, file.data()) {
                let link = |it| link(&file, binary.architecture, it).unwrap_or(Link::Other);
                words.extend(list.iter().map(|it| (it.r_offset.get(endian), link(it))));
            }
        }
        words.sort_by_key(|(address, _)| *address);
        let block = file.elf_program_headers().iter().find(|it| it.p_type(endian) == elf::PT_TLS);
        let thread_locals = block.and_then(|block| {
            let aligned = |size: u64| size.checked_next_multiple_of(block.p_align(endian).max(1));
            // On x86 the block ends at the thread pointer. On aarch64 it follows a header.
            match binary.architecture {
                Architecture::X86_64 => {
                    Some(aligned(block.p_memsz(endian))?.cast_signed().wrapping_neg())
                }
                _ => Some(aligned(16)?.cast_signed()),
            }
        });
        Self { words, thread_locals, ..Self::default() }
    }

    /// The offset and the name of the thread-local variable that holds an offset. `file` has the
    /// binary's symbols.
    pub fn thread_local_symbol(&self, file: &Elf, offset: u64) -> Option<(u64, &[u8])> {
        let read = || {
            let Some(file) = file.parsed() else { return Vec::new() };
            let own =
                file.symbols().filter(|it| it.kind() == SymbolKind::Tls && !it.is_undefined());
            own.filter_map(|it| Some((it.address(), it.size(), it.name_bytes().ok()?.into())))
                .collect()
        };
        let mut symbols = self.thread_local_symbols.get_or_init(read).iter();
        let (start, _, name) =
            symbols.find(|(start, size, _)| offset.wrapping_sub(*start) < *size)?;
        Some((*start, name))
    }

    pub fn at(&self, address: u64) -> Option<&Link> {
        let at = self.words.binary_search_by_key(&address, |(address, _)| *address).ok()?;
        Some(&self.words[at].1)
    }
}

fn link(
    file: &ElfFile64<Endianness>,
    architecture: Architecture,
    relocation: &elf::Rela64<Endianness>,
) -> Option<Link> {
    let (endian, symbols) = (file.endian(), file.elf_dynamic_symbol_table());
    let mut value = relocation.r_addend.get(endian).cast_unsigned();
    let mut import = None;
    if let index @ 1.. = relocation.r_sym(endian, false) {
        let symbol = symbols.symbol(SymbolIndex(index as usize)).ok()?;
        value = value.wrapping_add(symbol.st_value(endian));
        if symbol.is_undefined(endian) {
            import =
                Some(String::from_utf8_lossy(symbols.symbol_name(endian, symbol).ok()?).into());
        }
    }
    let kinds = match architecture {
        Architecture::X86_64 => [
            [elf::R_X86_64_RELATIVE, elf::R_X86_64_GLOB_DAT, elf::R_X86_64_JUMP_SLOT],
            [elf::R_X86_64_TPOFF64, elf::R_X86_64_DTPOFF64, elf::R_X86_64_TLSDESC],
            [elf::R_X86_64_DTPMOD64; 3],
        ],
        _ => [
            [elf::R_AARCH64_RELATIVE, elf::R_AARCH64_GLOB_DAT, elf::R_AARCH64_JUMP_SLOT],
            [elf::R_AARCH64_TLS_TPREL, elf::R_AARCH64_TLS_DTPREL, elf::R_AARCH64_TLSDESC],
            [elf::R_AARCH64_TLS_DTPMOD; 3],
        ],
    };
    let kind = relocation.r_type(endian, false);
    match (kinds.iter().position(|kinds| kinds.contains(&kind))?, import) {
        (0, Some(name)) => Some(Link::Import(name)),
        (0, None) => Some(Link::Address(value)),
        (1, None) => Some(Link::ThreadLocal(value)),
        (2, None) => Some(Link::ThreadModule),
        _ => None,
    }
}
