//! A table of symbols by address, with perf's rules for extents and aliases.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::Function;

const PAGE: u64 = 4096;

/// How widely a symbol is visible, from the least to the most preferred among aliases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Binding {
    Weak,
    Local,
    Global,
}

/// A symbol as a file lists it. A size of zero means that the file does not say.
#[derive(Clone, Debug)]
pub struct Listed<'a> {
    pub name: Cow<'a, [u8]>,
    pub start: u64,
    pub size: u64,
    pub binding: Binding,
}

impl Listed<'_> {
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.size)
    }

    fn preference(&self) -> impl Ord + use<> {
        let underscores = self.name.iter().take_while(|&&byte| byte == b'_').count();
        (self.size > 0, self.binding, Reverse(underscores), self.name.len())
    }
}

/// Sorts symbols, gives each an extent, and keeps one for each address.
///
/// Extents come first, as in perf. So of several aliases without a size, only the last one listed
/// reaches to the next address, and it wins. That decides most names in kallsyms.
pub fn settle(symbols: &mut Vec<Listed<'_>>) {
    symbols.sort_by_key(|symbol| symbol.start);
    drop_inner_labels(symbols);
    let mut next_start = None;
    for symbol in symbols.iter_mut().rev() {
        if symbol.size == 0 {
            let to_next_page = symbol.start.wrapping_neg() % PAGE;
            symbol.size = next_start.map_or(to_next_page + PAGE, |next| next - symbol.start);
        }
        next_start = Some(symbol.start);
    }
    symbols.dedup_by(|later, kept| {
        let is_alias = later.start == kept.start;
        if is_alias && later.preference() > kept.preference() {
            std::mem::swap(later, kept);
        }
        is_alias
    });
}

/// A label inside a function is no function of its own.
fn drop_inner_labels(sorted: &mut Vec<Listed<'_>>) {
    let mut outer = 0..0;
    sorted.retain(|symbol| {
        if symbol.size > 0 && symbol.end() > outer.end {
            outer = symbol.start..symbol.end();
        }
        symbol.size > 0 || symbol.start <= outer.start || symbol.start >= outer.end
    });
}

/// Symbols in the order of their addresses. They may nest.
#[derive(Default)]
pub struct SymbolTable {
    /// Apart from their entries, so that a search stays in the cache.
    starts: Vec<u64>,
    entries: Vec<Entry>,
    names: Vec<u8>,
}

struct Entry {
    size: u64,
    /// Its name runs from the previous entry's `name_end` to here.
    name_end: usize,
    /// The nearest earlier entry that reaches past this one's end.
    outer: Option<u32>,
}

impl SymbolTable {
    /// Takes symbols that went through [`settle`].
    pub fn new(settled: &[Listed<'_>]) -> Self {
        let mut names = Vec::with_capacity(settled.iter().map(|symbol| symbol.name.len()).sum());
        let mut open: Vec<u32> = Vec::new();
        let entries = (0..=u32::MAX).zip(settled).map(|(index, symbol)| {
            while open.pop_if(|outer| settled[*outer as usize].end() <= symbol.end()).is_some() {}
            let outer = open.last().copied();
            open.push(index);
            names.extend_from_slice(&symbol.name);
            Entry { size: symbol.size, name_end: names.len(), outer }
        });
        let starts = settled.iter().map(|symbol| symbol.start).collect();
        Self { starts, entries: entries.collect(), names }
    }

    /// The innermost symbol that holds `address`.
    pub fn at(&self, address: u64) -> Option<Function<'_>> {
        let mut index = self.starts.partition_point(|&start| start <= address).checked_sub(1)?;
        while address - self.starts[index] >= self.entries[index].size {
            index = self.entries[index].outer? as usize;
        }
        let Entry { size, name_end, .. } = self.entries[index];
        let name_start = index.checked_sub(1).map_or(0, |before| self.entries[before].name_end);
        let name = String::from_utf8_lossy(&self.names[name_start..name_end]);
        Some(Function { name, start: self.starts[index], size })
    }
}

#[cfg(test)]
mod tests {
    use super::Binding::*;
    use super::*;

    fn table(symbols: &[(&'static str, u64, u64, Binding)]) -> SymbolTable {
        let mut listed = Vec::from_iter(symbols.iter().map(|&(name, start, size, binding)| {
            Listed { name: name.as_bytes().into(), start, size, binding }
        }));
        settle(&mut listed);
        SymbolTable::new(&listed)
    }

    fn names(table: &SymbolTable, addresses: &[u64]) -> String {
        let name = |&address| table.at(address).map_or("-".into(), |found| found.name);
        addresses.iter().map(name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn only_symbols_without_a_size_grow() {
        let table =
            table(&[("last", 0x30, 0, Local), ("sized", 0x10, 8, Local), ("open", 0x20, 0, Local)]);
        let addresses = [0xf, 0x10, 0x17, 0x18, 0x2f, 0x30, 0x1fff, 0x2000];
        assert_eq!(names(&table, &addresses), "- sized sized - open last last -");
    }

    #[test]
    fn aliases_follow_perfs_preference() {
        for (first, second, winner) in [
            (("weak", Weak), ("__local", Local), "__local"),
            (("local", Local), ("__global", Global), "__global"),
            (("__libc_malloc", Global), ("malloc", Global), "malloc"),
            (("free", Global), ("cfree", Global), "cfree"),
            (("one", Global), ("two", Global), "one"),
        ] {
            let table = table(&[(first.0, 8, 4, first.1), (second.0, 8, 4, second.1)]);
            assert_eq!(names(&table, &[9]), winner);
        }
    }

    #[test]
    fn the_last_alias_without_a_size_wins() {
        assert_eq!(names(&table(&[("global", 8, 0, Global), ("_l", 8, 0, Local)]), &[9]), "_l");
    }

    #[test]
    fn a_function_keeps_what_surrounds_its_inner_symbols() {
        let table = table(&[("f", 0, 100, Global), ("label", 10, 0, Local), ("g", 20, 5, Local)]);
        assert_eq!(names(&table, &[5, 15, 22, 25, 100]), "f f g f -");
    }
}
