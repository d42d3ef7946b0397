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
}

impl<'a> Output<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, csv_columns: None, has_header: false }
    }

    /// Prints one run's listings.
    pub fn write(&mut self, listings: &[Listing], several_events: bool) -> Result<()> {
        let format = self.options.format.unwrap_or_default();
        self.warn_of_notes(listings.iter().map(|it| (&it.function.name, &it.notes)));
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
        self.warn_of_notes(diffs.iter().map(|it| (&it.symbol, &it.notes)));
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

    /// Passes the notes of functions on as warnings, unless a table on a terminal already shows
    /// them. Functions of one object often have the same note, which is passed on only once.
    fn warn_of_notes<'n>(&self, functions: impl Iterator<Item = (&'n String, &'n Vec<String>)>) {
        if self.options.format.unwrap_or_default() == Format::Table && io::stdout().is_terminal() {
            return;
        }
        let mut said = BTreeSet::new();
        for (name, notes) in functions {
            for note in notes.iter().filter(|&note| said.insert(note)) {
                self.options.ui.warn(format!("{name}: {note}"));
            }
        }
    }
}
