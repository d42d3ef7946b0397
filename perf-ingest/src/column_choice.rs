//! `--columns`: which of the samples' optional columns are made.

use hists_core::model::BUILT_IN_PREFIX;

/// The names in `--columns`, which may be abbreviated as for `perf-collapse`. `None` means `all`.
#[derive(Clone, Debug, Default)]
pub struct ColumnChoice(pub Option<Vec<String>>);

impl ColumnChoice {
    /// Whether any name may mean `column`. Making a column that was not meant only costs time.
    pub fn wants(&self, column: &str) -> bool {
        let short = column.strip_prefix(BUILT_IN_PREFIX).unwrap_or(column);
        // `weight` is `local_weight` times the samples.
        let totalled = short.strip_prefix("local_").unwrap_or(short);
        let stands_for_it = |name: &str| {
            let lower = name.to_lowercase().replace("retire_lat", "p_stage_cyc");
            let ends_it = column
                .strip_suffix(name)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
            ends_it || short.starts_with(&lower) || totalled.starts_with(&lower)
        };
        self.has_all() || self.names().any(stands_for_it)
    }

    /// Like [`wants`](Self::wants), but without abbreviations, for a column that is costly to make.
    pub fn wants_in_full(&self, column: &str) -> bool {
        self.has_all() || self.has(column)
    }

    /// Whether any column may be wanted.
    pub fn wants_any(&self) -> bool {
        self.0.is_none() || self.names().next().is_some()
    }

    /// Whether a built-in column is named in full. The columns that `all` leaves out are made only
    /// then.
    pub fn has(&self, column: &str) -> bool {
        self.names().any(|name| name.strip_prefix(BUILT_IN_PREFIX).unwrap_or(name) == column)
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
            ["Dcache", "ins_lat", "count", "addr", ""].map(String::from).to_vec(),
        ));
        for wanted in ["dcacheline", "local_ins_lat", "sys_enter_write.count", "perf.addr"] {
            assert!(choice.wants(wanted), "{wanted}");
        }
        for unwanted in ["mem", "local_weight", "sys_enter_write.recount", "symbol_daddr"] {
            assert!(!choice.wants(unwanted), "{unwanted}");
        }
        assert!(ColumnChoice(None).wants("mem"));
    }
}
