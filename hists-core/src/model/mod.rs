//! What a profile is made of.
//!
//! A [`Profile`] holds [`Rows`] of cost. A row is small, because it names its thread, location
//! and stack by ids into the [`Tables`]. [`Meta`] says where the rows came from and what they
//! measure. After `perf-collapse` a profile also has a [`Report`](crate::report::Report): the entries that get printed.
//!
//! Every id in a profile that came from a stream reader is valid, so indexing cannot panic.

mod amount;
pub(crate) mod attachments;
mod ids;
mod meta;
mod profile;
pub(crate) mod report;
mod rows;
mod table;
mod tables;

pub use amount::Amount;
pub use attachments::{Attachments, MAPPED_SIZE, TRACEPOINT};
pub use ids::*;
pub use meta::{
    BUILT_IN_PREFIX, Column, ColumnKind, Detail, Merge, Meta, Note, Run, Series, Stage,
};
pub use profile::Profile;
pub use rows::{Measured, Row, Rows};
pub use table::Table;
pub(crate) use table::make_room;
pub use tables::{
    BlockRun, Branch, Label, Level, Location, Object, ObjectKind, StackNode, Symbol, Tables, Thread,
};
