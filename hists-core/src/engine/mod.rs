//! The histogram engine, which turns rows into the entries of a report.
//!
//! | Step | With | Result |
//! |---|---|---|
//! | merge | [`Merger`], [`Accumulator`] | fewer rows, from one profile or from many |
//! | filter | [`StackFilters`], [`filtered`] | the rows that pass, and a record of the others |
//! | add up | [`collapse`], [`recollapse`] | entries |
//! | order | [`arrange`], [`diff`] | groups of entries in order, with the sides of a diff compared |
//! | explain | [`CallGraph`], [`Membership`] | the call paths and the rows behind an entry |
//!
//! Sort keys are evaluated once for each distinct thread or function, and their values are
//! interned. The loops over rows and stacks then handle only small integers.

mod accumulate;
mod arrange;
mod by_section;
pub mod call_graph;
mod children;
mod classify;
mod collapse;
mod comparison;
mod core_kinds;
pub mod diff;
pub mod filtered;
mod import;
mod labelling;
mod membership;
mod merge;
mod order;
mod prune;
pub mod ratios;
mod recollapse;
mod row_index;
mod selection;
mod stack_filters;
mod stack_path;
mod statistics;
mod tally;
mod value_lists;
mod values;
mod weigher;

pub use accumulate::Accumulator;
pub use arrange::{arrange, drop_children_of_hierarchy, position_of_symbol};
pub use by_section::BySection;
pub use call_graph::{CallGraph, CallOrder, FrameKey};
pub use collapse::{Collapsed, check_keys, collapse};
pub use core_kinds::{JoinedSeries, join_core_kinds};
pub use import::carry_over;
pub use labelling::{label_callers, label_rows, with_label};
pub use membership::Membership;
pub use merge::Merger;
pub use recollapse::{Totals, recollapse, rekey};
pub use stack_filters::{StackFilters, StacksFiltered, drop_unresolved};
pub use values::{BRANCH_END, parent_pattern};
pub use weigher::Weigher;
