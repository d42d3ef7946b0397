//! The stream as JSON Lines, for stages written as scripts. `docs/json-lines.md` specifies it.
//!
//! In the plain form, rows and entries carry names, so a script may edit, drop or invent them
//! freely. Every other line declares something that has a default. Addresses are hex strings,
//! because jq keeps only 53 bits of a number.
//!
//! Names make a row a hundred times as long as its numbers. In the form with ids, each frame and
//! each node of the tree of stacks is a line of its own, and rows refer to those. One reader takes
//! both.

mod read;
mod write;

pub use read::is_reserved;
pub(super) use read::{Decoder, recognizes};
pub(super) use write::Encoder;

use crate::Error;
use crate::model::Meta;
use crate::report::Key;

const VERSION: u32 = 1;
const MAX_LINE: usize = 64 << 20;

fn line_too_long() -> Error {
    Error::failed(format!("a line is past the limit of {} MiB", MAX_LINE >> 20))
}

/// The field of an entry that holds a key's value. Every line has a `type` of its own.
fn field_of_key(key: Key, meta: &Meta) -> &str {
    match key.name(meta) {
        "type" => "perf.type",
        name => name,
    }
}

/// The fields that hold a cost, in entries and in a table's totals.
const COST_FIELDS: [&str; 6] =
    ["samples", "period", "children", "children_samples", "period_kernel", "period_user"];
