//! Gives each function the shortest name that no other function of its profile has.
//!
//! At first, every list of arguments is replaced by `…`. Where names then read the same, each shows
//! the first argument in which they differ, itself shortened. That is repeated until all names
//! differ:
//!
//! | Full name | First | Second |
//! |---|---|---|
//! | `map<int, pair<a, b>, less<int> >::find` | `map<…>::find` | `map<…, pair<…>, …>::find` |
//! | `map<int, long, less<int> >::find` | `map<…>::find` | `map<…, long, …>::find` |

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::{Outline, elide};
use crate::keys;
use crate::model::{Profile, StrId, Table, Tables};

/// Names that still read the same after this many steps are shown in full.
const MOST_STEPS: usize = 64;

type Strings = Table<StrId, String>;

/// Makes [`Tables::shown_name`] give the short names of the functions of `profile`.
pub fn shorten_names(Profile { meta, tables, .. }: &mut Profile) {
    let columns = [keys::FUNC, keys::CALLER].map(|key| key.find(meta));
    let labels = tables.labels.items().iter().flatten();
    let of_labels = labels.filter(|it| columns.contains(&Some(it.column))).map(|it| it.value);
    let of_symbols = tables.symbols.items().iter().map(|symbol| symbol.name);
    let mut names = ShortNames::default();
    names.add(of_symbols.chain(of_labels), &tables.strings);
    tables.short_names = Arc::new(names.by_name);
}

/// The short names of a profile whose tables may still be growing.
#[derive(Default)]
pub struct ShortNames {
    by_name: FxHashMap<StrId, String>,
    /// The function that has each short name.
    taken: FxHashMap<String, Abbreviation>,
    /// How many symbols [`catch_up`](Self::catch_up) has seen.
    symbols: usize,
}

/// A full name, and the ranges of it that are replaced by `…`.
struct Abbreviation {
    name: StrId,
    elided: Vec<Range<usize>>,
}

impl ShortNames {
    /// Names the symbols that are new in `tables`. A name that may have been printed cannot change,
    /// so of two functions that read the same, only the later one shows more.
    pub fn catch_up(&mut self, tables: &Tables) {
        for symbol in &tables.symbols.items()[self.symbols..] {
            self.add([symbol.name], &tables.strings);
        }
        self.symbols = tables.symbols.len();
    }

    /// The short name of a function, if it has arguments.
    pub fn get(&self, name: StrId) -> Option<&str> {
        self.by_name.get(&name).map(String::as_str)
    }

    fn add(&mut self, names: impl IntoIterator<Item = StrId>, strings: &Strings) {
        let is_new =
            |name: &StrId| strings[*name].contains(['<', '[']) && !self.by_name.contains_key(name);
        let shortest = |name: StrId| {
            let elided = Outline::of(&strings[name], 0..strings[name].len()).lists;
            (!elided.is_empty()).then_some(Abbreviation { name, elided })
        };
        let new = FxHashSet::from_iter(names.into_iter().filter(is_new));
        let mut open = Vec::from_iter(new.into_iter().filter_map(shortest));
        for _ in 0..MOST_STEPS {
            let mut by_text: FxHashMap<String, Vec<Abbreviation>> = FxHashMap::default();
            for one in open.drain(..) {
                by_text.entry(elide(&strings[one.name], &one.elided)).or_default().push(one);
            }
            for (text, mut alike) in by_text {
                let earlier = self.taken.get(&text);
                if alike.len() == 1 && earlier.is_none() {
                    self.by_name.insert(alike[0].name, text.clone());
                    self.taken.insert(text, alike.remove(0));
                } else if let Some(difference) =
                    first_difference(&Vec::from_iter(alike.iter().chain(earlier)), strings)
                {
                    alike.iter_mut().for_each(|one| one.show(difference, strings));
                    open.append(&mut alike);
                }
            }
        }
    }
}

/// The first elided range in which the names differ, and the first argument within it that does.
fn first_difference(alike: &[&Abbreviation], strings: &Strings) -> Option<(usize, usize)> {
    (0..alike[0].elided.len()).find_map(|range| {
        let texts = |one: &&Abbreviation| {
            let arguments = one.arguments(range, strings).into_iter();
            Vec::from_iter(arguments.map(|argument| &strings[one.name][argument]))
        };
        let first = texts(&alike[0]);
        let shared =
            |other: Vec<&str>| first.iter().zip(other).take_while(|(a, b)| *a == b).count();
        let differing = alike[1..].iter().map(texts).filter(|other| *other != first);
        Some((range, differing.map(shared).min()?))
    })
}

impl Abbreviation {
    /// The arguments in the elided range at the position `range`.
    fn arguments(&self, range: usize, strings: &Strings) -> Vec<Range<usize>> {
        let (name, Some(range)) = (&strings[self.name], self.elided.get(range)) else {
            return Vec::new();
        };
        let mut start = range.start;
        let argument = |end: usize| {
            let first = end - name[start..end].trim_start().len();
            start = end + 1;
            first..end
        };
        Outline::of(name, range.clone())
            .commas
            .into_iter()
            .chain([range.end])
            .map(argument)
            .collect()
    }

    /// Shows one argument of an elided range or, if the range has too few, its last.
    fn show(&mut self, (range, argument): (usize, usize), strings: &Strings) {
        let arguments = self.arguments(range, strings);
        let Some(last) = arguments.len().checked_sub(1) else { return };
        let shown = argument.min(last);
        let before = (shown > 0).then(|| arguments[0].start..arguments[shown - 1].end);
        let within = Outline::of(&strings[self.name], arguments[shown].clone()).lists;
        let after = (shown < last).then(|| arguments[shown + 1].start..arguments[last].end);
        self.elided.splice(range..=range, before.into_iter().chain(within).chain(after));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::Symbol;
    use crate::names::NamePattern;

    /// The names when all are known at once, and when they arrive one by one.
    fn shortened(names: &[&str]) -> [Vec<String>; 2] {
        let mut profile = Profile::default();
        let ids = Vec::from_iter(names.iter().map(|&name| profile.tables.strings.intern_ref(name)));
        for &name in &ids {
            profile.tables.symbols.push(Symbol { name, ..Symbol::default() });
        }
        let mut arriving = ShortNames::default();
        arriving.catch_up(&profile.tables);
        shorten_names(&mut profile);
        [
            ids.iter().map(|&id| profile.tables.shown_name(id).into()).collect(),
            ids.iter()
                .zip(names)
                .map(|(&id, name)| arriving.get(id).unwrap_or(name).into())
                .collect(),
        ]
    }

    #[test]
    fn names_show_only_what_tells_them_apart() {
        let [at_once, one_by_one] = shortened(&[
            "map<int, pair<a, b>, less<int> >::find",
            "map<int, pair<a, c>, less<int> >::find",
            "map<int, long, less<int> >::find",
            "map<int, long, less<int> >::erase",
        ]);
        let expected = [
            "map<…, pair<…, b>, …>::find",
            "map<…, pair<…, c>, …>::find",
            "map<…, long, …>::find",
            "map<…>::erase",
        ];
        assert_eq!(at_once, expected);
        assert_eq!(one_by_one[..2], ["map<…>::find", "map<…, pair<…>, …>::find"]);
        assert_eq!(shortened(&["f<a>", "f<a, b>"])[0], ["f<a>", "f<…, b>"]);
    }

    fn template() -> impl Strategy<Value = String> {
        "[ab]".prop_recursive(3, 12, 3, |inner| {
            prop::collection::vec(inner, 1..3).prop_map(|list| format!("t<{}>", list.join(", ")))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(16))]

        #[test]
        fn a_short_name_matches_its_function(names in prop::collection::vec(template(), 1..5)) {
            let names = Vec::from_iter(names.iter().map(String::as_str));
            for (short, name) in shortened(&names)[0].iter().zip(&names) {
                prop_assert!(NamePattern::of_short_name(short).is_none_or(|it| it.is_match(name)));
            }
        }
    }

    proptest! {
        #[test]
        fn different_names_stay_different(
            names in prop::collection::hash_set(template().boxed().prop_union("[t<>,( )é]{0,9}".boxed()), 1..20)
        ) {
            for short in shortened(&Vec::from_iter(names.iter().map(String::as_str))) {
                prop_assert_eq!(FxHashSet::from_iter(short).len(), names.len());
            }
        }
    }
}
