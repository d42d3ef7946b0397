//! Chooses the symbols of an ELF file that can name an address.

use object::{Object, ObjectSymbol, SymbolFlags, elf};
use rustc_hash::FxHashSet;

use super::elf::Elf;
use super::folded::Folded;
use super::symbols::{Binding, Listed, SymbolTable, settle};
use super::{Architecture, plt};

/// The symbols of `binary`, by link address: those in the `.symtab` of `full`, which is the binary
/// or its debug file, those that the binary exports, and its PLT slots. And the
/// functions that share their code.
pub fn table(binary: &Elf, full: Option<&Elf>) -> (SymbolTable, Folded) {
    let mut symbols = Vec::new();
    let mut folded = Folded::default();
    let mut known = FxHashSet::default();
    if let Some(full) = full {
        symbols = symtab(full);
        symbols.sort_by_cached_key(|symbol| symbol.start);
        folded = Folded::new(&symbols);
        settle(&mut symbols);
        let global = symbols.iter().filter(|symbol| symbol.binding != Binding::Local);
        known.extend(global.map(|symbol| (symbol.start, symbol.size, symbol.binding)));
    }
    if let Some(file) = binary.parsed() {
        // A large program exports most of what it lists, and each name would cost a cache miss.
        let is_new = |it: &object::Symbol| !known.contains(&(it.address(), it.size(), binding(it)));
        let exported = file.dynamic_symbols().filter(is_new);
        symbols.extend(exported.filter_map(|symbol| listed(binary, &symbol)));
        settle(&mut symbols);
    }
    if !symbols.is_empty() {
        let slots = plt::slots(binary, &symbols);
        // `_init` has no size and lies just before the PLT, so it has grown over it.
        for slot in &slots {
            let after = symbols.partition_point(|symbol| symbol.start < slot.start);
            if let Some(before) = symbols[..after].last_mut() {
                before.size = before.size.min(slot.start - before.start);
            }
        }
        symbols.extend(slots);
        settle(&mut symbols);
    }
    (SymbolTable::new(&symbols), folded)
}

/// The usable symbols of `.symtab`, in the order of the file.
pub fn symtab(elf: &Elf) -> Vec<Listed<'_>> {
    let Some(file) = elf.parsed() else { return Vec::new() };
    file.symbols().filter_map(|symbol| listed(elf, &symbol)).collect()
}

fn listed<'a>(elf: &Elf, symbol: &object::Symbol<'a, '_>) -> Option<Listed<'a>> {
    let SymbolFlags::Elf { st_info, st_other } = symbol.flags() else { return None };
    let section = elf.sections.get(symbol.section_index()?.0).filter(|s| s.allocated)?;
    let name = symbol.name_bytes().ok().filter(|name| !name.is_empty())?;
    let mut start = elf.address_of_symbol(symbol)?;
    match st_info.st_type() {
        // The lowest bit marks Thumb code.
        elf::STT_FUNC if elf.architecture == Architecture::Arm => start &= !1,
        elf::STT_FUNC | elf::STT_GNU_IFUNC | elf::STT_OBJECT => {}
        elf::STT_NOTYPE => {
            let hidden = matches!(st_other.visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL);
            let in_text_or_data = section.name.windows(4).any(|w| w == b"text" || w == b"data");
            // ARM and RISC-V mark code and data with labels such as `$x`.
            if hidden || !in_text_or_data || name[0] == b'$' {
                return None;
            }
        }
        _ => return None,
    }
    Some(Listed { name: name.into(), start, size: symbol.size(), binding: binding(symbol) })
}

fn binding(symbol: &object::Symbol<'_, '_>) -> Binding {
    match symbol.flags() {
        SymbolFlags::Elf { st_info, .. } if st_info.st_bind() == elf::STB_GLOBAL => Binding::Global,
        _ if symbol.is_weak() => Binding::Weak,
        _ => Binding::Local,
    }
}
