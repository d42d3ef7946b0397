//! Parquet: a row for each entry of a sorted stream, or for each sample of any other stream.

mod chunk;
mod entries;
mod samples;
mod table;

use std::io::Write;

use hists_core::model::{Profile, Rows, Stage};
use hists_core::report::Report;
use hists_core::stream::{Batch, Ending};
use hists_core::{Error, Result};

use self::samples::Samples;
use self::table::{ParquetTable, failure};
use crate::columns::narrow_default_keys;
use crate::export::sample_writer::SampleWriter;
use crate::options::Options;
use crate::output::Output;

/// Writes the entries of one report.
pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    options: &Options,
) -> Result<()> {
    let mut table = ParquetTable::new().map_err(failure)?;
    entries::add(&mut table, profile, report, options)?;
    // The parquet crate needs a writer that is `Send`, and the entries are in memory anyway.
    let mut bytes = Vec::new();
    table.write(&mut bytes).map_err(failure)?;
    Ok(out.write_all(&bytes)?)
}

/// Writes a stream as Parquet. Whether a stream has entries is known only at its end.
pub struct Parquet<'a> {
    options: &'a Options,
    samples: Samples,
    has_samples: bool,
    /// The rows of a sorted profile, and the profile once its run has ended.
    held: Rows,
    sorted: Option<(Profile, Report)>,
}

impl<'a> Parquet<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let samples = ParquetTable::new()
            .and_then(|table| Samples::new(table, options.shortens_names()))
            .map_err(failure)?;
        Ok(Self { options, samples, has_samples: false, held: Rows::default(), sorted: None })
    }
}

impl SampleWriter for Parquet<'_> {
    fn rows(&mut self, _: &mut Output, profile: &Profile, batch: &Batch) -> Result<()> {
        if profile.meta.stage == Stage::Sorted {
            self.held.extend_from(&batch.rows);
            return Ok(());
        }
        self.samples.add(profile, batch).map_err(failure)
    }

    fn end_part(&mut self, _: &mut Output, mut profile: Profile, ending: Ending) -> Result<()> {
        let rows = std::mem::take(&mut self.held);
        let report = profile.report.take().filter(|_| profile.meta.stage == Stage::Sorted);
        if self.sorted.is_some() || report.is_some() && self.has_samples {
            return Err(Error::failed(
                "the stream holds several reports; merge them with perf-collapse first",
            ));
        }
        match report {
            Some(report) => {
                self.sorted =
                    (ending == Ending::End).then_some((Profile { rows, ..profile }, report))
            }
            None => {
                self.samples.add(&profile, &Batch { rows, ..Batch::default() }).map_err(failure)?;
                self.samples.forget_ids();
                self.has_samples = true;
            }
        }
        Ok(())
    }

    fn close(self: Box<Self>, out: &mut Output) -> Result<()> {
        let Some((profile, mut report)) = self.sorted else {
            return self.samples.table.write(out).map_err(failure);
        };
        narrow_default_keys(&profile, &mut report, self.options)?;
        write(out, &profile, &report, self.options)
    }
}
