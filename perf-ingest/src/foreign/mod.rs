//! Profiles that are no recordings: folded stacks, the text of `perf script`, and pprof.
//!
//! Each reader knows its syntax and nothing else. It describes frames and samples to the one
//! [`Builder`], which makes rows of them as the options say.

mod builder;
pub mod folded;
mod lines;
pub mod pprof;
pub mod script;
mod uncounted;

use hists_core::Result;
use hists_core::compression::Input;
use hists_core::stream::Sink;

use self::builder::Builder;
pub use self::lines::text_of;
use crate::Options;

/// A format, with what its first bytes have told about it.
#[derive(Clone, Copy, Debug)]
pub enum Format {
    Folded,
    Script(script::Anchor),
    Pprof,
}

/// Writes the stream of `input`, which messages call `name`.
pub fn ingest(
    name: &str,
    format: Format,
    input: Input,
    options: &Options,
    sink: &mut dyn Sink,
) -> Result<()> {
    let mut builder = Builder::new(options, sink);
    let read = match format {
        Format::Folded => folded::read(input, &mut builder),
        Format::Script(anchor) => script::read(input, anchor, &mut builder),
        Format::Pprof => pprof::read(input, &mut builder),
    };
    read.map_err(|error| error.at(name))?;
    builder.finish(name)
}
