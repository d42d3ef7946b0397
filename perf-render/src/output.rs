//! The file of `-o`, or standard output.

use std::io::{self, Write};

use flate2::Compression;
use hists_core::model::Meta;
use hists_core::ui::Ui;
use hists_core::{Error, Result, stage};

use crate::gzip::GzipWriter;
use crate::options::Options;
use crate::{format, redact};

/// The default level is slower, and saves only 4% of a Firefox profile.
const GZIP_LEVEL: Compression = Compression::new(3);

pub enum Output {
    Plain(stage::Output),
    Gzipped(GzipWriter<stage::Output>),
}

impl Output {
    pub fn open(options: &Options) -> Result<Self> {
        let (path, format) = (options.output.as_deref(), options.format());
        if format.is_binary() && options.on_terminal() {
            return Err(Error::usage("will not write a binary format to a terminal; add -o FILE"));
        }
        if let Some(path) = path {
            stage::refuse_to_replace_input(
                path,
                [options.stream.as_deref().unwrap_or("-".as_ref())],
            )?;
        }
        let output = stage::Output::open(path, None)?;
        Ok(match path.is_some_and(format::is_named_as_gzip) && !format.is_gzipped() {
            true => Self::Gzipped(GzipWriter::new(output, GZIP_LEVEL)),
            false => Self::Plain(output),
        })
    }

    /// Makes the file private, if what it shows of this profile has the program's arguments.
    pub fn protect(&mut self, meta: &Meta, options: &Options) {
        if redact::shows_arguments(meta, options) {
            match self {
                Self::Plain(output) => output.make_private(),
                Self::Gzipped(encoder) => encoder.out.make_private(),
            }
        }
    }

    /// Fails if Ctrl-C stopped the reading of the recording, and the output is a file. On a screen
    /// the user sees a warning beside the partial report, but a file would later be mistaken for a
    /// report of the whole recording.
    pub fn refuse_if_interrupted(&self, meta: &Meta, ui: &Ui) -> Result<()> {
        let output = match self {
            Self::Plain(output) => output,
            Self::Gzipped(encoder) => &encoder.out,
        };
        let mut notes = meta.runs.iter().flat_map(|run| &run.notes);
        if output.is_draft() && ui.is_interrupted() && notes.any(|note| note.kind == "interrupted")
        {
            let cause = "not written, as Ctrl-C left only a part of the recording";
            return Err(Error::failed(cause).at(output.name()));
        }
        Ok(())
    }

    /// Puts the file in its place.
    pub fn finish(self) -> Result<()> {
        match self {
            Self::Plain(output) => output.finish(),
            Self::Gzipped(encoder) => encoder.finish()?.finish(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(output) => output,
            Self::Gzipped(encoder) => encoder,
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
