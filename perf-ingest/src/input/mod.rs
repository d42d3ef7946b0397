//! Reads files and pipes, and cuts them into chunks of whole records.
//!
//! An [`Input`] has one or more [`DataFile`]s. Each hands its bytes to the [`Scanner`], which
//! counts the samples without parsing them, and reads all other records.

mod data_file;
mod feed;
mod framing;
mod inflate;
mod kind;
mod memory_pipe;
mod open;
mod record_buffer;
mod scanner;
mod survey;

pub use data_file::{DataFile, Step};
pub use framing::Framing;
pub use hists_symbols::bytes::Bytes;
pub use kind::{FileKind, identify, may_be_of_tracepoints, starts_a_stream};
pub use memory_pipe::{MemoryPipeReader, MemoryPipeWriter, memory_pipe};
pub use open::{Content, Input, Recording};
pub use scanner::{Chunk, Damage, Incidents, Scanner};
