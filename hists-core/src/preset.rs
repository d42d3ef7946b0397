//! Options of an early stage that change the defaults of the later ones.
//!
//! After `perf-collapse --c2c`, perf-sort groups by cache line and perf-render prints no call
//! graphs, unless their own options say otherwise. The later stages cannot see the earlier one's
//! command line, so the stream tells them. It does so by declaring an
//! [internal](Column::is_internal) column without values, which survives merging, saving and a
//! script that passes unknown lines on.

use crate::model::{Column, Meta, Scope};

/// A set of defaults for the later stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preset {
    /// `perf-ingest --raw-trace`: each field of a tracepoint is a key, in place of `trace`.
    RawTraces,
    /// `perf-collapse --branch-history`: call graphs start at the sample, and show source lines.
    BranchHistory,
    /// `perf-collapse --total-cycles`: tables show each block's cycles and how often it ran.
    Blocks,
    /// `perf-collapse --c2c`: entries are grouped by cache line, and have no call graphs.
    CacheLines,
    /// `perf-collapse --latency`: [latency](crate::events::latency) comes before overhead.
    LatencyFirst,
    /// `perf-collapse --sort latency`: latency takes the place of overhead.
    LatencyAlone,
}

impl Preset {
    /// Turns the preset on for the stages that read this profile.
    pub fn set(self, meta: &mut Meta) {
        meta.declare(Column::new(self.column(), "", Scope::Row));
    }

    /// Whether an earlier stage has turned the preset on.
    pub fn is_set(self, meta: &Meta) -> bool {
        meta.column_named(self.column()).is_some()
    }

    fn column(self) -> &'static str {
        match self {
            Self::RawTraces => "perf._raw_traces",
            Self::BranchHistory => "perf._branch_history",
            Self::Blocks => "perf._blocks",
            Self::CacheLines => "perf._cache_lines",
            Self::LatencyFirst => "perf._latency_first",
            Self::LatencyAlone => "perf._latency_alone",
        }
    }
}
