//! Profiles that are no recordings: folded stacks, the text of `perf script`, the stacks of
//! bpftrace and bcc, pprof, the `.cpuprofile` of V8, and Parquet.
//!
//! Each reader knows its syntax and nothing else. It describes frames and samples to the one
//! [`Builder`], which makes rows of them as the options say.

pub mod bpf;
mod builder;
pub mod cpuprofile;
pub mod folded;
mod lines;
mod object_names;
pub mod parquet;
pub mod pprof;
pub mod script;
mod strays;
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
    /// Each line has a count for each side. More than one make a diff.
    Folded {
        sides: usize,
    },
    Script(script::Layout),
    Bpftrace,
    Bcc,
    CpuProfile,
    Pprof,
    Parquet,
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
        Format::Folded { sides } => folded::read(input, sides, &mut builder),
        Format::Script(layout) => script::read(input, layout, &mut builder),
        Format::Bpftrace => bpf::bpftrace::read(input, &mut builder),
        Format::Bcc => bpf::bcc::read(input, &mut builder),
        Format::CpuProfile => cpuprofile::read(input, &mut builder),
        Format::Parquet => parquet::read(input, &mut builder),
        Format::Pprof => pprof::read(input, &mut builder),
    };
    read.map_err(|error| error.at(name))?;
    builder.finish(name)
}
