//! Options of an early stage that change the defaults of the later ones.
//!
//! After `perf-collapse --c2c`, perf-sort groups by cache line and perf-render prints no call
//! graphs, unless their own options say otherwise. The later stages cannot see the earlier one's
//! command line, so the stream tells them, in [`Meta::presets`](crate::model::Meta::presets).

use serde::{Deserialize, Serialize};

/// A set of defaults for the later stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
