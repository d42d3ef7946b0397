//! `--columns`: which of the samples' optional columns are made.

use hists_core::keys::{self, KeyDefinition, ValueSource};

/// The names in `--columns`, which may be abbreviated as for `perf-collapse`. `None` means `all`.
#[derive(Clone, Debug, Default)]
pub struct ColumnChoice(pub Option<Vec<String>>);

impl ColumnChoice {
    /// Whether to make the key's column. Making one that a name did not mean only costs time.
    pub fn wants(&self, key: &KeyDefinition) -> bool {
        let may_mean_it = |name| keys::candidates(name).any(|meant| meant.stored_as() == key);
        match key.source {
            ValueSource::RecordingIfNamed => self.has(key),
            _ => self.has_all() || self.names().any(may_mean_it),
        }
    }

    /// Whether any column may be wanted.
    pub fn wants_any(&self) -> bool {
        self.0.is_none() || self.names().next().is_some()
    }

    /// Whether the key is named in full.
    pub fn has(&self, key: &KeyDefinition) -> bool {
        self.names().any(|name| key.is_named(name))
    }

    pub fn has_all(&self) -> bool {
        self.0.is_none() || self.names().any(|name| name == "all")
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flatten().map(|name| name.trim()).filter(|name| !name.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_spelled_as_keys() {
        let choice = ColumnChoice(Some(
            ["Dcache", "retire_lat", "perf.addr", "sock", ""].map(String::from).to_vec(),
        ));
        for wanted in [keys::DCACHELINE, keys::LOCAL_P_STAGE_CYC, keys::ADDR] {
            assert!(choice.wants(wanted), "{}", wanted.name);
        }
        for unwanted in [keys::MEM, keys::LOCAL_WEIGHT, keys::SOCKET, keys::SYMBOL_DADDR] {
            assert!(!choice.wants(unwanted), "{}", unwanted.name);
        }
        assert!(ColumnChoice(None).wants(keys::MEM) && !ColumnChoice(None).wants(keys::ADDR));
    }
}
