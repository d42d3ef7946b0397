//! What a performance monitoring unit adds to samples: memory accesses, latencies, transactions and
//! the basic blocks between branches. Control groups are here too, as they take the same slow path.
//!
//! `spe` turns the traces of Arm's processors into samples that have such facts.
//!
//! All of it goes into columns and branch stacks, so a plain profile pays nothing for it.

mod blocks;
mod columns;
mod data_address;
mod data_source;
mod extra_keys;
mod flags;
pub mod spe;

pub use blocks::Blocks;
pub use columns::{Columns, data_addresses, has_columns, wants_data};
pub use data_address::DataAccess;
pub use extra_keys::ExtraKey;
