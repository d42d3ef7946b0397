//! The names that a user has given to a filter such as `--symbols`.

use rustc_hash::FxHashMap;

use super::NamePattern;

/// Names to select values by. It remembers which of them have matched, so that a filter can warn of
/// the others.
pub struct ChosenNames {
    has_matched: FxHashMap<String, bool>,
    /// The names that are short names, each with the pattern of its full names.
    abbreviated: Vec<(String, NamePattern)>,
}

impl ChosenNames {
    /// No name has matched yet.
    pub fn new(names: &[String]) -> Self {
        let with_pattern = |name: &String| Some((name.clone(), NamePattern::of_short_name(name)?));
        Self {
            has_matched: names.iter().map(|name| (name.clone(), false)).collect(),
            abbreviated: names.iter().filter_map(with_pattern).collect(),
        }
    }

    /// Whether a chosen name is one of the `spellings` of a value, or a short name for one.
    pub fn matches(&mut self, spellings: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        // The search goes on past the first match. If the user gave two spellings of one value, the
        // second would otherwise be reported as matching nothing.
        let mut matches = false;
        for spelling in spellings {
            let spelling = spelling.as_ref();
            let short = self.abbreviated.iter().filter(|(_, pattern)| pattern.is_match(spelling));
            for name in short.map(|(name, _)| name.as_str()).chain([spelling]) {
                matches |= self.has_matched.get_mut(name).map(|it| *it = true).is_some();
            }
        }
        matches
    }

    /// The names that have matched nothing, in alphabetical order.
    pub fn unmatched(&self) -> Vec<&str> {
        let unmatched = self.has_matched.iter().filter(|(_, has_matched)| !**has_matched);
        let mut names = Vec::from_iter(unmatched.map(|(name, _)| name.as_str()));
        names.sort_unstable();
        names
    }
}
