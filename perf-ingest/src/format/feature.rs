//! The numbers of the header's features that this stage reads.

pub use hists_core::perf_data::feature::*;

/// Our own feature, whose number is far above those that perf uses.
pub const KEPT_FILES: u64 = 63;
// simpleperf numbers its own features from 128.
pub const FILES: u64 = 128;
pub const META_INFO: u64 = 129;
pub const FILES2: u64 = 132;
