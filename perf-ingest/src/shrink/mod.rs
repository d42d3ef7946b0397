//! `--shrink`: writes a recording whose copies of the stack have been unwound into call chains.
//!
//! A sample with a copy of the stack takes up to 64 KiB, and holds the program's secrets. Its call
//! chain takes 8 bytes for each frame. A *shrunk recording* is an ordinary perf.data with such
//! chains, and with every other record as it was. docs/shrinking.md lists the few marks, all
//! ignored by perf, that make our reports of it equal those of the original.
//!
//! | File | Job |
//! |---|---|
//! | `replay`, `follow` | read a file or a pipe, and pass on each chunk once its mappings are known |
//! | `samples` | unwinds the samples of a chunk |
//! | `writer` | sorts the records into data and `description` |
//! | `file` | keeps the file whole while it grows, and `output` gives it its name |
//! | `keeper` | has the binaries and JIT files of a running recording copied, by the `copier` |

mod copier;
mod description;
mod file;
mod follow;
mod keeper;
mod output;
mod replay;
mod samples;
mod writer;

use std::fmt;

use hists_core::{Error, Result, units};
use hists_symbols::bytes::check_mapped_files;
use hists_symbols::keep::RuntimeProcesses;
pub use output::ShrunkOutput;

use self::writer::ShrunkWriter;
use crate::Options;
use crate::input::{Bytes, Content, DataFile, Input, Recording, Scanner};
use crate::machine::Machine;
use crate::sources::{self, Dates};
use crate::trust::Loss;
use crate::wording::counted;

/// What was written. Its text is a line for the user.
#[derive(Debug)]
pub struct Shrunk {
    name: String,
    samples: u64,
    loss: Option<Loss>,
    bytes: u64,
    /// The recorded processes that ran a known runtime.
    pub runtimes: RuntimeProcesses,
    /// When the recording started, in nanoseconds since 1970, if it tells.
    pub started: Option<u64>,
}

impl fmt::Display for Shrunk {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (samples, size) = (counted(self.samples, "sample"), units::size(self.bytes));
        write!(out, "{} has {samples} in {size}", self.name)?;
        match self.loss {
            None => Ok(()),
            Some(Loss { records, percent: Some(percent) }) => {
                write!(out, "; {records} more ({percent:.1}%) were lost while recording")
            }
            Some(Loss { records, .. }) => {
                write!(out, "; {records} records were lost while recording")
            }
        }
    }
}

/// Writes the shrunk form of `input`.
pub fn shrink(input: Input, mut output: ShrunkOutput, options: &Options) -> Result<Shrunk> {
    let (Input { name, content }, output_name) = (input, output.name().to_owned());
    let Content::Recording(recording) = content else {
        return Err(Error::usage(
            "it is another tool's profile, and has no stack copies to remove",
        )
        .at(name));
    };
    let mut machine = Machine::new(sources::finder(&recording, options)?);
    machine.runtimes = Some(RuntimeProcesses::default());
    let (dates, is_live) = (Dates::of(&recording), recording.is_live());
    let Recording { mut scanner, mut files, original, .. } = *recording;
    let original = original.as_ref();
    let mut writer = ShrunkWriter::new(&scanner, original, &mut output, is_live, options)?;
    let read = match files.as_mut_slice() {
        [pipe] if pipe.is_pipe() => {
            follow::follow(pipe, &mut scanner, &mut machine, dates, &mut writer, options)
        }
        files => replay::learn(files, &mut scanner, &mut machine, dates, options).and_then(|()| {
            writer.description.void_build_ids(replay::paths_with_false_ids(&machine));
            replay::replay(files, &mut scanner, &machine, &mut writer, options)
        }),
    };
    read.map_err(|error| if writer.has_failed() { error } else { error.at(&name) })?;
    if scanner.events.list().is_empty() {
        return Err(Error::failed("it ends before it describes any event").at(name));
    }
    let (tally, bytes) = writer.finish(&scanner)?;
    if !is_live {
        check_mapped_files()?;
    }
    output.finish(dates.written, &options.ui)?;

    let loss = Loss::of(&scanner.incidents, &scanner.events, tally.samples);
    if scanner.incidents.lack_records() || tally.malformed > 0 {
        options
            .ui
            .warn(format_args!("{name}: it is unfinished or damaged, so samples are missing"));
    }
    if tally.without_binary > 0 && !is_live {
        options.ui.warn(format_args!(
            "{name}: {} of {} stacks were cut in code whose file is missing or has changed, and \
             only the original can give their callers; keep it, or shrink it again with --symfs or \
             --files-from",
            tally.without_binary, tally.samples
        ));
    }
    let (runtimes, started) = (machine.runtimes.unwrap_or_default(), scanner.features.started);
    Ok(Shrunk { name: output_name, samples: tally.samples, loss, bytes, runtimes, started })
}

/// The shrunk form of a recording that has been read to its end. It has the arguments of its
/// programs only with `--arguments`. `original` is the file that has the header.
pub fn for_archive(
    (original, files): (&Bytes, &[DataFile]),
    scanner: &mut Scanner,
    machine: &Machine,
    options: &Options,
) -> Result<Bytes> {
    let mut output = ShrunkOutput::temporary()?;
    let mut writer = ShrunkWriter::new(scanner, Some(original), &mut output, false, options)?;
    if !options.arguments {
        writer.leave_out_arguments();
    }
    replay::replay(files, scanner, machine, &mut writer, options)?;
    writer.finish(scanner)?;
    Ok(Bytes::map(output.file())?)
}
