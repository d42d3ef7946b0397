//! Drives the formats that write individual samples as they arrive, and need no entries.

use hists_core::model::Profile;
use hists_core::names::shorten_names;
use hists_core::stream::{Batch, Ending, Sink};
use hists_core::{Error, Result};

use crate::export::firefox::Firefox;
use crate::export::parquet::Parquet;
use crate::export::sample_writer::SampleWriter;
use crate::export::script::Script;
use crate::format::Format;
use crate::options::Options;
use crate::output::Output;
use crate::redact;

/// Opens the output, calls `feed` with a sink, and writes every sample that the sink receives.
pub fn write_samples(
    options: &Options,
    feed: impl FnOnce(&mut dyn Sink) -> Result<()>,
) -> Result<()> {
    if options.max_regression.is_some() {
        return Err(Error::usage("--max-regression needs a report; give it with another format"));
    }
    let writer: Box<dyn SampleWriter> = match options.format() {
        Format::Script => Box::new(Script::new(options)?),
        Format::Parquet => Box::new(Parquet::new(options)?),
        Format::Firefox => Box::new(Firefox::new(options.ui.clone())),
        _ => return Err(Error::usage("single samples are written as script, parquet or firefox")),
    };
    let mut sink = SampleSink { out: Output::open(options)?, writer, options };
    feed(&mut sink)?;
    sink.writer.close(&mut sink.out)?;
    sink.out.finish()
}

struct SampleSink<'a> {
    out: Output,
    options: &'a Options,
    writer: Box<dyn SampleWriter + 'a>,
}

impl Sink for SampleSink<'_> {
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        self.out.protect(&profile.meta, self.options);
        self.writer.rows(&mut self.out, profile, batch)
    }

    fn finish(&mut self, mut profile: Profile, ending: Ending) -> Result<()> {
        self.out.refuse_if_interrupted(&profile.meta, &self.options.ui)?;
        redact::apply(&mut profile.meta, &[], self.options);
        let rest = Batch { rows: std::mem::take(&mut profile.rows), ..Batch::default() };
        self.rows(&profile, &rest)?;
        if self.options.shortens_names() {
            shorten_names(&mut profile);
        }
        self.writer.end_part(&mut self.out, profile, ending)
    }
}
