//! The trust summary: what the numbers leave out, why, and what to do about it.

mod counts;
mod cuts;
mod debug_data;
mod heaviest;
mod loss;
mod notes;
mod shares;
mod truncation;

pub use counts::{Faults, FoldedFunction, FoldedId, ReasonId, TrustCounts, UnresolvedReason};
pub use debug_data::debug_data_notes;
pub use loss::Loss;
pub use notes::notes;
pub use shares::{CostUnit, EventIndex};
pub use truncation::{DEFERRED_CHAIN_LIMIT, Truncation, USUAL_CHAIN_LIMIT};
