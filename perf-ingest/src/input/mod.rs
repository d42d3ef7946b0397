//! From files and pipes to chunks of whole records.
//!
//! An [`Input`] has one or more [`Part`]s. Each hands its bytes to the [`Scanner`], which hops
//! over the samples and keeps what the other records say.

mod feed;
mod inflate;
mod kind;
mod open;
mod part;
mod scanner;

pub use hists_core::bytes::Bytes;
pub use kind::{FileKind, identify, starts_a_stream};
pub use open::{Content, Input, Recording};
pub use part::{Part, Step};
pub use scanner::{Chunk, Damage, Incidents, Scanner};
