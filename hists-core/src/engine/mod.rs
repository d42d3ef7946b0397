//! The histogram engine.
//!
//! | Step | With | From, to |
//! |---|---|---|
//! | merge | [`Merger`], [`Accumulator`] | rows, to fewer rows |
//! | add up | [`collapse`] | rows, to entries |
//! | order | [`arrange`] | entries, to groups of entries in order |
//! | explain | [`CallGraph`], [`Membership`] | an entry, back to its rows |
//!
//! It does each piece of work once for each distinct thing. An entry is a pair: a *context*, which
//! holds the values that a whole row has (thread, processor, time), and a *place*, which holds the
//! values that each frame has (object, function). Both are interned, so stacks are walked on small
//! integers alone.

mod accumulate;
mod arrange;
mod by_section;
pub mod call_graph;
mod children;
mod classify;
mod collapse;
mod core_kinds;
pub mod diff;
pub mod filtered;
mod import;
mod merge;
mod order;
mod recollapse;
mod row_index;
mod stack_filters;
mod stack_path;
mod statistics;
mod tally;
mod value_lists;
mod values;
mod weigher;

pub use accumulate::Accumulator;
pub use arrange::arrange;
pub use by_section::BySection;
pub use call_graph::{CallGraph, CallOrder, FrameKey};
pub use classify::Membership;
pub use collapse::{Collapsed, collapse};
pub use core_kinds::{JoinedSeries, join_core_kinds};
pub use import::carry_over;
pub use merge::Merger;
pub use recollapse::{Totals, recollapse, rekey};
pub use stack_filters::{StackFilters, StacksFiltered, drop_unresolved};
pub use values::BRANCH_END;
pub use weigher::Weigher;
