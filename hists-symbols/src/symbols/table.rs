//! A table of symbols by address.
//!
//! Files list symbols that have no size, and several symbols for one address, such as `malloc` and
//! `__libc_malloc`. [`SymbolList::resolve`] gives each symbol an extent and keeps one for each
//! address. A [`SymbolTable`] is then built from the list, for lookups.

use std::cmp::Reverse;

use super::names::{NameId, Names, SymbolRef};

const PAGE: u64 = 4096;

/// How widely a symbol is visible, from the least to the most preferred among aliases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Binding {
    Weak,
    Local,
    Global,
}

/// What a file says about a symbol, from the least to the most preferred among aliases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The symbol only marks an address, such as the start of a section.
    Label,
    /// The symbol is a function or a variable, but has no size.
    Unsized,
    Sized,
}

/// How to choose among the symbols at one address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AliasRule {
    /// The symbol with the best [`Kind`] wins, and perf's preference breaks ties.
    FunctionsFirst,
    /// perf's preference alone decides, so a label at a function's start may take its samples.
    LikePerf,
}

/// A symbol as a file lists it. A size of zero means that the file does not say.
#[derive(Clone, Copy, Debug)]
pub struct RawSymbol {
    pub name: NameId,
    pub start: u64,
    pub size: u64,
    pub binding: Binding,
    pub kind: Kind,
}

impl RawSymbol {
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.size)
    }

    fn is_preferred(&self, other: &Self, names: &Names) -> bool {
        let by_kind = |symbol: &Self| (symbol.size > 0, symbol.binding);
        let by_name = |symbol: &Self| {
            let name = names.get(symbol.name).bytes();
            (Reverse(name.iter().take_while(|&&byte| byte == b'_').count()), name.len())
        };
        by_kind(self).cmp(&by_kind(other)).then_with(|| by_name(self).cmp(&by_name(other))).is_gt()
    }
}

/// Symbols with their names.
#[derive(Default)]
pub struct SymbolList {
    pub symbols: Vec<RawSymbol>,
    pub names: Names,
}

impl SymbolList {
    /// Adds a symbol whose name no file has, such as `puts@plt`.
    pub fn add_synthetic(&mut self, name: &[u8], start: u64, size: u64, binding: Binding) {
        let kind = if size > 0 { Kind::Sized } else { Kind::Unsized };
        self.symbols.push(RawSymbol {
            name: self.names.add_synthetic(name),
            start,
            size,
            binding,
            kind,
        });
    }

    /// Adds the symbols of `other`, which must have no synthetic names.
    pub fn append(&mut self, other: Self) {
        let moved = self.names.append(other.names);
        self.symbols
            .extend(other.symbols.iter().map(|&it| RawSymbol { name: moved(it.name), ..it }));
    }

    pub fn name(&self, symbol: &RawSymbol) -> &[u8] {
        self.names.get(symbol.name).bytes()
    }

    /// Sorts by address. Aliases stay in the order in which they were listed.
    pub fn sort(&mut self) {
        self.symbols.sort_by_key(|symbol| symbol.start);
    }

    /// Sorts the symbols, gives each an extent, and keeps one for each address.
    ///
    /// Extents come first, as in perf. So of several aliases without a size, only the last one
    /// listed reaches to the next address, and it wins. That decides most names in kallsyms.
    pub fn resolve(&mut self, rule: AliasRule) {
        self.sort();
        if rule == AliasRule::FunctionsFirst {
            drop_outranked(&mut self.symbols);
        }
        drop_inner_labels(&mut self.symbols);
        let mut next_start = None;
        for symbol in self.symbols.iter_mut().rev() {
            if symbol.size == 0 {
                let to_next_page = symbol.start.wrapping_neg() % PAGE;
                symbol.size = next_start.map_or(to_next_page + PAGE, |next| next - symbol.start);
            }
            next_start = Some(symbol.start);
        }
        self.symbols.dedup_by(|later, kept| {
            let is_alias = later.start == kept.start;
            if is_alias && later.is_preferred(kept, &self.names) {
                *kept = *later;
            }
            is_alias
        });
    }
}

/// Drops each symbol that shares its address with one of a better kind, or that has no size of its
/// own and lies inside a function. The test is by kind and not by size, because such a symbol may
/// have been given an extent before the exported symbols were added.
fn drop_outranked(sorted: &mut Vec<RawSymbol>) {
    let (mut next, mut kept, mut function_end) = (0, 0, 0);
    while let Some(first) = sorted.get(next) {
        let aliases = sorted[next..].iter().take_while(|symbol| symbol.start == first.start);
        let (count, best) =
            aliases.fold((0, Kind::Label), |(n, best), it| (n + 1, best.max(it.kind)));
        for position in next..next + count {
            let symbol = sorted[position];
            if symbol.kind == Kind::Sized {
                function_end = symbol.end().max(function_end);
            } else if symbol.kind < best || symbol.start < function_end {
                continue;
            }
            sorted[kept] = symbol;
            kept += 1;
        }
        next += count;
    }
    sorted.truncate(kept);
}

/// Drops the symbols without a size that lie inside a function, because they are no functions of
/// their own.
fn drop_inner_labels(sorted: &mut Vec<RawSymbol>) {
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
    list: SymbolList,
    /// The start addresses, kept apart from the symbols so that a binary search touches fewer cache
    /// lines.
    starts: Vec<u64>,
    /// For each symbol, the distance back in the list to the nearest symbol that reaches past its
    /// end. Zero if there is none.
    to_outer: Vec<u32>,
}

impl SymbolTable {
    /// Takes symbols that have been [resolved](SymbolList::resolve).
    pub fn new(list: SymbolList) -> Self {
        let mut open: Vec<(u32, u64)> = Vec::new();
        let to_outer = (0..=u32::MAX).zip(&list.symbols).map(|(index, symbol)| {
            while open.pop_if(|(_, end)| *end <= symbol.end()).is_some() {}
            let distance = open.last().map_or(0, |(outer, _)| index - outer);
            open.push((index, symbol.end()));
            distance
        });
        let starts = list.symbols.iter().map(|symbol| symbol.start).collect();
        Self { starts, to_outer: to_outer.collect(), list }
    }

    /// The innermost symbol that holds `address`.
    #[inline]
    pub fn at(&self, address: u64) -> Option<SymbolRef<'_>> {
        let mut index = self.starts.partition_point(|&start| start <= address).checked_sub(1)?;
        loop {
            let RawSymbol { name, start, size, .. } = self.list.symbols[index];
            if address - start < size {
                return Some(SymbolRef { name: self.list.names.get(name), start, size });
            }
            index -= Some(self.to_outer[index]).filter(|&distance| distance > 0)? as usize;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Binding::*;
    use super::*;

    fn table(symbols: &[(&str, u64, u64, Binding)]) -> SymbolTable {
        let mut list = SymbolList::default();
        for &(name, start, size, binding) in symbols {
            list.add_synthetic(name.as_bytes(), start, size, binding);
        }
        list.resolve(AliasRule::FunctionsFirst);
        SymbolTable::new(list)
    }

    fn names(table: &SymbolTable, addresses: &[u64]) -> String {
        let name = |&address| table.at(address).map_or("-".into(), |found| found.name.text());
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
