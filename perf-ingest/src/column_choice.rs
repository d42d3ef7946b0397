//! Which of the columns that samples have are made at all.

use hists_core::model::BUILT_IN_PREFIX;

/// The names of `--columns`, which are spelled as for `perf-collapse`. Without it, all are made.
#[derive(Clone, Debug, Default)]
pub struct ColumnChoice(pub Option<Vec<String>>);

impl ColumnChoice {
    /// Whether the column or field called `column` is made. One too many costs only time.
    pub fn wants(&self, column: &str) -> bool {
        let short = column.strip_prefix(BUILT_IN_PREFIX).unwrap_or(column);
        // `weight` is `local_weight` times the samples.
        let totalled = short.strip_prefix("local_").unwrap_or(short);
        let stands_for_it = |name: &str| {
            let lower = name.to_lowercase();
            let ends_it = column
                .strip_suffix(name)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
            !name.is_empty()
                && (ends_it || short.starts_with(&lower) || totalled.starts_with(&lower))
        };
        self.0.as_ref().is_none_or(|names| names.iter().any(|name| stands_for_it(name.trim())))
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
