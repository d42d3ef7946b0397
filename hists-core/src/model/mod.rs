//! What a profile is made of.
//!
//! A [`Profile`] holds [`Rows`] of cost. A row is small, because it names its thread, location and
//! stack by ids into the [`Tables`]. [`Meta`] says where the rows came from and what they measure.
//! After `perf-collapse` a profile also has a [`Report`](crate::report::Report): the entries that
//! get printed.
//!
//! Every id in a profile that came from a stream reader is valid, so indexing cannot panic.

mod amount;
mod attachments;
mod column;
mod dropped;
mod ids;
mod items;
mod meta;
mod omitted;
mod origin;
mod profile;
pub(crate) mod report;
mod rows;
mod segments;
mod table;
mod tables;

pub use amount::Amount;
pub use attachments::Attachments;
pub use column::{BUILT_IN_PREFIX, Column, Datum, Merge, Scope, ValueType};
pub use dropped::{DroppedRow, DroppedRows};
pub use ids::*;
pub use items::{
    BlockRun, Branch, KERNEL, Label, Level, Location, Object, ObjectKind, StackNode, Symbol, Thread,
};
pub use meta::{Detail, Meta, Note, Run, Series, Stage};
pub use omitted::Omitted;
pub(crate) use origin::lossy_path;
pub use origin::{Origin, ProcessMapping};
pub use profile::Profile;
pub use rows::{Measured, Row, Rows};
pub use segments::CodeSegment;
pub use table::Table;
pub(crate) use table::{make_room, short_hash, widened};
pub use tables::Tables;
