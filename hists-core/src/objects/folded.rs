//! Functions that a linker or a compiler has folded into one, because their code is the same.
//!
//! A symbol table does not tell them from aliases that a programmer made. Those are mostly weak,
//! versioned or reserved names, or one name with a prefix or a suffix, and are left out.

use rustc_hash::FxHashMap;

use super::demangle;
use super::symbols::{Binding, Listed};

/// The names that share an address, for each address that has several.
#[derive(Default)]
pub struct Folded(FxHashMap<u64, Vec<Box<[u8]>>>);

impl Folded {
    /// From symbols in the order of their addresses.
    pub fn new(sorted: &[Listed<'_>]) -> Self {
        let shared = sorted.chunk_by(|a, b| a.start == b.start).filter(|names| names.len() > 1);
        let groups = shared.filter_map(|symbols| {
            let size = symbols.iter().map(|symbol| symbol.size).max().filter(|&size| size > 0)?;
            let own =
                symbols.iter().filter(|symbol| symbol.size == size && is_own_function(symbol));
            let names = Vec::from_iter(own.map(|symbol| symbol.name.as_ref().into()));
            (names.len() > 1).then(|| (symbols[0].start, names))
        });
        Self(groups.collect())
    }

    /// The demangled names of the functions that start at an address, in order, if they are several.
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
        let mut names =
            Vec::from_iter(self.0.get(&start).into_iter().flatten().map(|name| plain(name)));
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

fn is_own_function(Listed { name, binding, .. }: &Listed) -> bool {
    !name.contains(&b'@') && (is_mangled(name) || (*binding != Binding::Weak && name[0] != b'_'))
}

#[cfg(test)]
mod tests {
    use super::Binding::*;
    use super::*;

    fn folded(names: &[(&str, Binding)]) -> Vec<String> {
        let symbols = names.iter().map(|&(name, binding)| Listed {
            name: name.as_bytes().into(),
            start: 8,
            size: 4,
            binding,
        });
        Folded::new(&Vec::from_iter(symbols)).at(8)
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
