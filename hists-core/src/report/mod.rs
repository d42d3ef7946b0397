//! What rows add up to.
//!
//! A [`Report`] has a [`Section`] for each event or event group, and a section has an [`Entry`]
//! for each distinct set of [`Value`]s under the [`Key`]s. Entries alone decide a table's numbers,
//! so a stage may edit them. Call graphs and annotation come from the rows.

mod cell;

pub use cell::Cell;
pub(crate) use cell::{LEADING_BYTES, leading_bytes};

pub use crate::model::report::*;
