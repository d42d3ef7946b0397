//! Chooses the symbols of an ELF file that can name an address.

use hists_core::stage;
use object::elf;
use object::read::elf::{ElfFile, FileHeader, Sym};

use super::{Elf, Section, plt};
use crate::Architecture;
use crate::bytes::{Bytes, within};
use crate::symbols::folded::Folded;
use crate::symbols::names::{NUL, NameId, Names};
use crate::symbols::table::{AliasRule, Binding, Kind, RawSymbol, SymbolList, SymbolTable};

/// A `.dynsym` of at least this size is read on a thread of its own.
const LARGE_TABLE_BYTES: u64 = 256 << 10;

/// Which of a file's two tables is read.
#[derive(Clone, Copy)]
enum Table {
    Full,
    Exported,
}

/// The symbol table of `binary`, and the functions in it that share their code. The table joins
/// three lists: the `.symtab` of `full`, which is the binary or its debug file, the binary's
/// exported symbols, and its PLT stubs.
pub fn table(binary: &Elf, full: Option<&Elf>, rule: AliasRule) -> (SymbolTable, Folded) {
    let listed = || {
        let mut list = full.map(symtab).unwrap_or_default();
        list.sort();
        let folded = Folded::new(&list);
        list.resolve(rule);
        (list, folded)
    };
    let exported = || {
        let mut list = read(binary, Table::Exported);
        list.sort();
        list
    };
    let is_large =
        |section: &Section| section.name == b".dynsym" && section.size >= LARGE_TABLE_BYTES;
    let ((mut list, folded), mut exported) =
        match full.is_some() && binary.sections.iter().any(is_large) {
            true => stage::beside(listed, exported),
            false => (listed(), exported()),
        };
    // Exported symbols that `.symtab` already has are dropped here. A large program has many, and
    // choosing among aliases would have to read their names.
    let mut known = list.symbols.iter().filter(|it| it.binding != Binding::Local).peekable();
    let key = |symbol: &RawSymbol| {
        // A label that has grown to the size of an exported function does not stand for it.
        let kind = (rule == AliasRule::FunctionsFirst).then_some(symbol.kind);
        (symbol.start, symbol.size, symbol.binding, kind)
    };
    exported.symbols.retain(|symbol| {
        while known.next_if(|known| known.start < symbol.start).is_some() {}
        known.peek().is_none_or(|known| key(known) != key(symbol))
    });
    if !exported.symbols.is_empty() {
        list.append(exported);
        list.resolve(rule);
    }
    if !list.symbols.is_empty() {
        let (slots, own) = (plt::slots(binary, &list), list.symbols.len());
        for plt::Slot { name, start, size } in slots {
            // `_init` has no size and lies just before the PLT, so it has grown over it.
            let after = list.symbols[..own].partition_point(|symbol| symbol.start < start);
            if let Some(before) = list.symbols[..after].last_mut() {
                before.size = before.size.min(start - before.start);
            }
            list.add_synthetic(&name, start, size, Binding::Global);
        }
        list.resolve(rule);
    }
    (SymbolTable::new(list), folded)
}

/// The usable symbols of `.symtab`, in the order of the file.
pub fn symtab(elf: &Elf) -> SymbolList {
    read(elf, Table::Full)
}

fn read(elf: &Elf, table: Table) -> SymbolList {
    let mut names = Names::default();
    let symbols = match elf.parsed() {
        Some(object::File::Elf32(file)) => read_from(elf, &file, table, &mut names),
        Some(object::File::Elf64(file)) => read_from(elf, &file, table, &mut names),
        _ => None,
    };
    SymbolList { symbols: symbols.unwrap_or_default(), names }
}

fn read_from<Header: FileHeader>(
    elf: &Elf,
    file: &ElfFile<Header>,
    table: Table,
    names: &mut Names,
) -> Option<Vec<RawSymbol>> {
    let (endian, table) = match table {
        Table::Full => (file.endian(), file.elf_symbol_table()),
        Table::Exported => (file.endian(), file.elf_dynamic_symbol_table()),
    };
    let strings = elf.sections.get(table.string_section().0)?;
    // A copy, as the file may be overwritten while a live view still needs its names.
    let strings = Bytes::from(within(&elf.bytes, strings.offset, strings.size)?.to_vec());
    let (text, strings) = (names.add_text(strings.clone(), NUL), &strings[..]);
    let listed = |(index, symbol): (_, &Header::Sym)| {
        let section = table.symbol_section(endian, symbol, index).ok()??;
        let section = elf.sections.get(section.0).filter(|section| section.allocated)?;
        let offset = symbol.st_name(endian);
        let initial = *strings.get(offset as usize).filter(|&&initial| initial != 0)?;
        let mut start = elf.address_in(section, symbol.st_value(endian).into())?;
        match symbol.st_type() {
            // The lowest bit marks Thumb code.
            elf::STT_FUNC if elf.architecture == Architecture::Arm => start &= !1,
            elf::STT_FUNC | elf::STT_GNU_IFUNC | elf::STT_OBJECT => {}
            elf::STT_NOTYPE => {
                let hidden = matches!(symbol.st_visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL);
                let in_text_or_data = section.name.windows(4).any(|w| w == b"text" || w == b"data");
                // ARM and RISC-V mark code and data with labels such as `$x`.
                if hidden || !in_text_or_data || initial == b'$' {
                    return None;
                }
            }
            _ => return None,
        }
        let binding = match symbol.st_bind() {
            elf::STB_GLOBAL => Binding::Global,
            elf::STB_WEAK => Binding::Weak,
            _ => Binding::Local,
        };
        let size = symbol.st_size(endian).into();
        let kind = match symbol.st_type() {
            _ if size > 0 => Kind::Sized,
            elf::STT_NOTYPE => Kind::Label,
            _ => Kind::Unsized,
        };
        Some(RawSymbol { name: NameId { text, offset }, start, size, binding, kind })
    };
    let mut symbols = Vec::with_capacity(table.len());
    symbols.extend(table.enumerate().filter_map(listed));
    Some(symbols)
}
