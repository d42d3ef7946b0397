//! Functions that a linker or a compiler has folded into one, because their code is the same.
//!
//! A symbol table does not tell folded functions from aliases that a programmer made. Such aliases
//! are mostly weak, versioned or reserved names, or one name with a prefix or a suffix, as `open64`
//! is for `open`. Names like these are left out.

use hists_core::demangle::demangle;

use super::names::Names;
use super::table::{Binding, RawSymbol, SymbolList};

/// The symbols that share their address and their size with another.
#[derive(Default)]
pub struct Folded {
    /// Sorted by address.
    sharing: Vec<RawSymbol>,
    names: Names,
}

impl Folded {
    /// Takes symbols that are sorted by address, and still have their aliases.
    pub fn new(sorted: &SymbolList) -> Self {
        let mut sharing = Vec::new();
        for aliases in sorted.symbols.chunk_by(|a, b| a.start == b.start).filter(|it| it.len() > 1)
        {
            let size = aliases.iter().map(|symbol| symbol.size).max().filter(|&size| size > 0);
            sharing.extend(aliases.iter().filter(|symbol| Some(symbol.size) == size));
        }
        Self { sharing, names: sorted.names.clone() }
    }

    /// The sorted, demangled names of the functions that start at an address. Empty unless there
    /// are several.
    pub fn at(&self, start: u64) -> Vec<String> {
        let plain = |name: &[u8]| {
            let name = String::from_utf8_lossy(name);
            let stem = if is_mangled(name.as_bytes()) {
                &name
            } else {
                name.split('.').next().unwrap_or(&name)
            };
            demangle(stem).into_owned()
        };
        let later = &self.sharing[self.sharing.partition_point(|symbol| symbol.start < start)..];
        let own = later.iter().take_while(|symbol| symbol.start == start).filter_map(|symbol| {
            Some(self.names.get(symbol.name).bytes())
                .filter(|it| is_own_function(it, symbol.binding))
        });
        let mut names = Vec::from_iter(own.map(plain));
        names.sort_unstable();
        names.dedup();
        let is_variant = |name: &str, of: &str| {
            name.strip_suffix("64") == Some(of)
                || name.strip_suffix(of).is_some_and(|it| it.ends_with('_'))
        };
        match &names[..] {
            [_] => Vec::new(),
            [a, b] if is_variant(a, b) || is_variant(b, a) => Vec::new(),
            _ => names,
        }
    }
}

fn is_mangled(name: &[u8]) -> bool {
    name.starts_with(b"_Z") || name.starts_with(b"_R")
}

fn is_own_function(name: &[u8], binding: Binding) -> bool {
    !name.contains(&b'@')
        && (is_mangled(name) || (binding != Binding::Weak && !name.starts_with(b"_")))
}

#[cfg(test)]
mod tests {
    use super::Binding::*;
    use super::*;

    fn folded(names: &[(&str, Binding)]) -> Vec<String> {
        let mut list = SymbolList::default();
        names
            .iter()
            .for_each(|&(name, binding)| list.add_synthetic(name.as_bytes(), 8, 4, binding));
        Folded::new(&list).at(8)
    }

    #[test]
    fn unrelated_names_are_folded_functions() {
        assert_eq!(folded(&[("never", Local), ("hot", Global)]), ["hot", "never"]);
        assert_eq!(
            folded(&[("_Z1fIiEvv", Weak), ("_Z1fIjEvv", Weak)]),
            ["f<int>", "f<unsigned int>"]
        );
    }

    #[test]
    fn aliases_are_not() {
        for names in [
            [("malloc", Global), ("__libc_malloc", Global)],
            [("strtol", Global), ("strtoq", Weak)],
            [("free", Global), ("cfree@GLIBC_2.2.5", Global)],
            [("malloc", Global), ("je_malloc", Global)],
            [("parse", Global), ("parse.localalias", Local)],
            [("_ZN1AC1Ev", Global), ("_ZN1AC2Ev", Global)],
        ] {
            assert_eq!(folded(&names), [""; 0]);
        }
    }
}
