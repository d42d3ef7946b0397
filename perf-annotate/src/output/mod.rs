//! Prints listings as text, CSV or JSON.

mod csv;
mod json;
mod text;

use std::collections::BTreeSet;
use std::io::{self, BufWriter, IsTerminal, Write};

use hists_core::text::may_colour;
use hists_core::{Result, stage};

use crate::listing::Listing;
use crate::options::{Format, Options};

/// Standard output, over all the runs of a stream.
pub struct Output<'a> {
    options: &'a Options,
    /// The first run decides them, as there is one header.
    csv_columns: Option<csv::Columns>,
}

impl<'a> Output<'a> {
    /// Nothing is printed yet.
    pub fn new(options: &'a Options) -> Self {
        Self { options, csv_columns: None }
    }

    /// Prints one run's listings. Their notes go to standard error too, unless they are in sight.
    pub fn write(&mut self, listings: &[Listing], several_events: bool) -> Result<()> {
        let format = self.options.format.unwrap_or_default();
        let on_terminal = io::stdout().is_terminal();
        if format != Format::Table || !on_terminal {
            warn_of_notes(listings);
        }
        let (out, percent) = (&mut BufWriter::new(io::stdout().lock()), self.options.percent_type);
        match format {
            Format::Table => {
                text::write(out, listings, self.options.into(), on_terminal && may_colour())?;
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
}

/// Functions of one object often have the same note, which is then said once.
fn warn_of_notes(listings: &[Listing]) {
    let mut said = BTreeSet::new();
    for listing in listings {
        for note in listing.notes.iter().filter(|&note| said.insert(note)) {
            stage::warn(format!("{}: {note}", listing.function.name));
        }
    }
}
