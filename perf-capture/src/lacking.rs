//! What this stage cannot do, and `perf record` can.

use std::fmt;

use hists_core::Error;

/// Why a command line needs perf itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lacking(pub(crate) String);

impl fmt::Display for Lacking {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "perf-capture lacks {}", self.0)
    }
}

impl From<Lacking> for Error {
    fn from(lacking: Lacking) -> Self {
        Self::usage(format!("{lacking}; `perf record -o -` can take this stage's place"))
    }
}
