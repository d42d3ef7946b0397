//! The table of built-in keys, and the rules by which a name that a user typed finds its key.
//!
//! Each built-in key has one [`KeyDefinition`], such as [`CALLER`]. It gives the key's names, its
//! type, the stage that makes its values, what it needs from the samples, and the remedy for a
//! stream that lacks it. Option parsing, planning, `perf-ingest --columns` and error messages all
//! read that table, so a new key is one entry there and one function in the stage that makes it.
//!
//! [`resolve`] has the order of precedence between built-in keys, a script's columns and the
//! fields of tracepoints.

mod definition;
mod names;
mod parse;
mod resolve;
mod table;
mod text;
pub mod tracepoints;

pub use definition::{KeyDefinition, Need, ValueSource};
pub use parse::parse_key_of_rows;
pub use resolve::{FieldColumn, Meaning, candidates, find_column, is_field_of_any_event};
pub use resolve::{known_in_advance, resolve};
pub use table::*;
pub use text::{label_of_text, number_in_text};

/// The keys that `-F` shows as a *breakdown*: a column for each value, with that value's share.
pub const BREAKDOWNS: [&str; 4] = ["op", "cache", "memory", "dtlb"];
/// The unit of a breakdown's measures, which are parts of their entry's period.
pub const PART_OF_PERIOD: &str = "period";
