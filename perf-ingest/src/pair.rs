//! The value of `--pair`.

use std::str::FromStr;

/// Two tracepoints, of which one begins a span and the other ends it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TracepointPair {
    pub begin: String,
    pub end: String,
    /// The field that has one value in both. Without it, both must come from one thread.
    pub field: Option<String>,
}

impl FromStr for TracepointPair {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut words = text.split(',').map(|word| word.trim().to_owned());
        match [(); 4].map(|()| words.next()) {
            [Some(begin), Some(end), field, None] if !begin.is_empty() && !end.is_empty() => {
                Ok(Self { begin, end, field: field.filter(|field| !field.is_empty()) })
            }
            _ => Err("write two tracepoints and perhaps a field, as in \
                      block:block_rq_issue,block:block_rq_complete,sector"),
        }
    }
}
