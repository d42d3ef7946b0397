//! Writing a stream of either form.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use super::format::{Bulk, Encoder, Ending, Form};
use super::{Fields, binary, json, privacy};
use crate::model::{Profile, Rows};
use crate::report::Report;
use crate::{Error, Result};

/// The largest pipe that Linux grants without privileges. With the default of 64 KiB, the writer
/// and the reader keep blocking each other.
const PIPE_BYTES: usize = 1 << 20;

/// Writes runs to a file or a pipe. A run that is not [finished](Self::finish) fails its reader.
pub struct Writer {
    encoder: Box<dyn Encoder>,
    /// The file behind standard output, until a profile with a command line has made it private.
    shared_file: Option<File>,
}

impl Writer {
    /// Writes to standard output, unless that would put binary data on a terminal. If that is a new
    /// file and the profile holds a recorded command line, only the file's owner may read it.
    pub fn stdout(form: Form) -> Result<Self> {
        if form == Form::Binary && io::stdout().is_terminal() {
            return Err(Error::usage(
                "will not write a binary stream to a terminal; redirect it, add --json, or go on: \
                 perf-ingest perf.data | perf-collapse | perf-sort | perf-render",
            ));
        }
        // `Stdout` is line-buffered, so it would search all the output for line ends.
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        // This fails if the output is not a pipe, which does no harm.
        #[cfg(target_os = "linux")]
        rustix::pipe::fcntl_setpipe_size(&output, PIPE_BYTES).ok();
        let shared_file = privacy::is_new_file(&output).then(|| output.try_clone()).transpose()?;
        Ok(Self { shared_file, ..Self::new(output, form) })
    }

    /// Writes to `output`. The writer does its own buffering.
    pub fn new(output: impl Write + Send + 'static, form: Form) -> Self {
        let encoder: Box<dyn Encoder> = match form {
            Form::Binary => Box::new(binary::Encoder::new(Box::new(output))),
            _ => Box::new(json::Encoder::new(Box::new(output), form)),
        };
        Self { encoder, shared_file: None }
    }

    /// Returns the encoder, after making the output private if `profile` holds a command line.
    fn encoder_for(&mut self, profile: &Profile) -> &mut dyn Encoder {
        if let Some(file) = self.shared_file.take_if(|_| privacy::holds_arguments(&profile.meta)) {
            privacy::restrict_to_owner(&file);
        }
        &mut *self.encoder
    }

    /// Writes whatever is new in the meta and tables of `profile`, and then `rows` with their
    /// `fields`. Until the profile is finished, its tables may only grow.
    pub fn write_rows(&mut self, profile: &Profile, rows: &Rows, fields: &Fields) -> Result<()> {
        self.encoder_for(profile).write_rows(profile, rows, fields)
    }

    /// Copies an undecoded frame whose ids refer to `profile`. Returns false, and writes nothing,
    /// if the output is JSON Lines that have rows.
    pub(super) fn write_bulk(&mut self, profile: &Profile, bulk: Bulk) -> Result<bool> {
        self.encoder_for(profile).write_bulk(profile, bulk)
    }

    /// Writes the rest of `profile`, with its own rows and its report, and flushes. What is
    /// written next starts from empty tables.
    pub fn finish(&mut self, profile: &Profile, ending: Ending) -> Result<()> {
        self.encoder_for(profile).finish(profile, profile.report.as_ref(), ending)
    }

    /// Ends the run with `report` in place of the profile's own.
    pub fn end_with_report(&mut self, profile: &Profile, report: &Report) -> Result<()> {
        self.encoder_for(profile).finish(profile, Some(report), Ending::End)
    }
}
