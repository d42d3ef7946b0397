//! Prints listings as text, CSV or JSON.

mod csv;
mod data_types;
mod json;
mod text;

use std::collections::BTreeSet;
use std::io::{self, BufWriter, IsTerminal, Write};

use hists_core::Result;

use crate::data_types::{Causes, TypeListing};
use crate::diff::Diff;
use crate::listing::Listing;
use crate::options::{Format, Options};

/// Writes the listings of all the runs in a stream to standard output.
pub struct Output<'a> {
    options: &'a Options,
    /// The first run decides the columns, because CSV has only one header.
    csv_columns: Option<csv::Columns>,
    /// Whether a table of diffs, types or causes has been started.
    has_header: bool,
    /// The notes that have been passed on as warnings.
    warned: BTreeSet<String>,
}

impl<'a> Output<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, csv_columns: None, has_header: false, warned: BTreeSet::new() }
    }

    /// Prints one run's listings.
    pub fn write(&mut self, listings: &[Listing], several_events: bool) -> Result<()> {
        let format = self.options.format.unwrap_or_default();
        for Listing { function, notes, .. } in listings {
            notes
                .iter()
                .for_each(|note| self.warn_once(note, format!("{}: {note}", function.name)));
        }
        let (out, percent) = (&mut BufWriter::new(io::stdout().lock()), self.options.percent_type);
        match format {
            Format::Table => {
                text::write(out, listings, self.options.into(), self.options.colours())?;
            }
            Format::Csv => {
                let with_header = self.csv_columns.is_none();
                let columns =
                    self.csv_columns.get_or_insert(csv::Columns::new(listings, several_events));
                out.write_all(&columns.table(listings, percent, with_header)?)?;
            }
            Format::Json => listings.iter().try_for_each(|it| json::write(out, it, percent))?,
        }
        Ok(out.flush()?)
    }

    /// Like [`write`](Self::write), for both sides of some functions.
    pub fn write_diffs(&mut self, diffs: &[Diff]) -> Result<()> {
        let format = self.options.format.unwrap_or_default();
        for Diff { symbol, notes, .. } in diffs {
            notes.iter().for_each(|note| self.warn_once(&note.text, format!("{symbol}: {note}")));
        }
        let (out, percent) = (&mut BufWriter::new(io::stdout().lock()), self.options.percent_type);
        let is_first = !std::mem::replace(&mut self.has_header, true);
        match format {
            Format::Table => {
                text::write_diffs(out, diffs, self.options.into(), self.options.colours())?;
            }
            Format::Csv => out.write_all(&csv::diff_table(diffs, percent, is_first)?)?,
            Format::Json => diffs.iter().try_for_each(|it| json::write_diff(out, it, percent))?,
        }
        Ok(out.flush()?)
    }

    /// Prints one run's data types.
    pub fn write_types(&mut self, types: &[TypeListing]) -> Result<()> {
        let (out, percent) = (&mut BufWriter::new(io::stdout().lock()), self.options.percent_type);
        let is_first = !std::mem::replace(&mut self.has_header, true);
        match self.options.format.unwrap_or_default() {
            Format::Table => {
                text::write_types(out, types, self.options.into(), self.options.colours())?
            }
            Format::Csv => out.write_all(&data_types::types_csv(types, percent, is_first)?)?,
            Format::Json => {
                types.iter().try_for_each(|it| data_types::write_type(out, it, percent))?
            }
        }
        Ok(out.flush()?)
    }

    /// Prints why one run's samples have a data type or none.
    pub fn write_causes(&mut self, all: &[Causes]) -> Result<()> {
        let (out, percent) = (&mut BufWriter::new(io::stdout().lock()), self.options.percent_type);
        let is_first = !std::mem::replace(&mut self.has_header, true);
        match self.options.format.unwrap_or_default() {
            Format::Table => {
                let mut lines = all.iter().flat_map(|causes| causes.lines(percent));
                lines.try_for_each(|line| text::print(out, &line, self.options.colours()))?;
            }
            Format::Csv => out.write_all(&data_types::causes_csv(all, percent, is_first)?)?,
            Format::Json => {
                all.iter().try_for_each(|it| data_types::write_causes(out, it, percent))?
            }
        }
        Ok(out.flush()?)
    }

    /// Passes a note on as a `warning`, unless a table on a terminal already shows it. Many
    /// functions and both sides of a diff may have a note with the same `text`. Only the first is
    /// passed on.
    fn warn_once(&mut self, text: &str, warning: String) {
        let is_shown =
            self.options.format.unwrap_or_default() == Format::Table && io::stdout().is_terminal();
        if !is_shown && self.warned.insert(text.to_owned()) {
            self.options.ui.warn(warning);
        }
    }
}
