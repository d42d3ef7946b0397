//! The profile, and the facts about it that are stored as attachments.

use super::attachments::{AS_NUMBERS, COLUMN_UNIT, JOINED, NUMERIC, SERIES_UNIT};
use super::report::Report;
use super::{Attachments, ColumnId, Id, Meta, Rows, SeriesId, StrId, Tables};
use crate::{Error, Result};

/// Marks a profile that has one location for each function, and no addresses within it. If the
/// attachment has a name, that function is the exception.
const OMITTED_ADDRESSES: &str = "omitted addresses";

/// Marks a profile whose rows have no locations.
const OMITTED_CODE: &str = "omitted code";

/// Keys that are always numeric. Streams that release 0.1 saved have no attachment to say so.
const LATENCIES: [&str; 3] = ["local_weight", "local_ins_lat", "local_p_stage_cyc"];

/// One run, one tick of a live run, or several runs merged.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Where the rows came from, and what they measure.
    pub meta: Meta,
    /// What the ids in rows and entries stand for.
    pub tables: Tables,
    /// The cost.
    pub rows: Rows,
    /// The entries. A raw profile has none.
    pub report: Option<Report>,
}

impl Profile {
    /// Records that the addresses within functions were left out, except those of `but_for`.
    pub fn note_omitted_addresses(&mut self, but_for: Option<&str>) {
        self.attach(OMITTED_ADDRESSES, but_for.unwrap_or_default(), Vec::new());
    }

    /// Records that the samples' addresses, functions and objects were left out.
    pub fn note_omitted_code(&mut self) {
        self.note_omitted_addresses(None);
        self.attach(OMITTED_CODE, "", Vec::new());
    }

    /// Fails if the samples' functions and objects were left out.
    pub(crate) fn check_code(&self) -> Result<()> {
        match self.attachments().get(OMITTED_CODE, "") {
            Some(_) => {
                Err(Error::usage("this needs functions; run perf-ingest without --omit code"))
            }
            None => Ok(()),
        }
    }

    /// Fails if the addresses within `function` were left out. `None` asks about all functions.
    pub fn check_addresses(&self, function: Option<&str>) -> Result<()> {
        if self.attachments().of_kind(OMITTED_ADDRESSES).all(|(kept, _)| Some(kept) == function) {
            return Ok(());
        }
        Err(Error::usage("this needs addresses within functions; run perf-ingest without --omit"))
    }

    /// The profile's attachments, which every stage passes on.
    pub fn attachments(&self) -> &Attachments {
        &self.tables.attachments
    }

    /// The profile's attachments, for editing.
    pub fn attachments_mut(&mut self) -> &mut Attachments {
        &mut self.tables.attachments
    }

    /// Adds an attachment, or replaces the one with this kind and name.
    pub fn attach(&mut self, kind: &str, name: &str, bytes: impl AsRef<[u8]>) {
        self.attachments_mut().insert(kind, name, bytes.as_ref());
    }

    /// The unit of a series' periods, such as `nanoseconds` or `bytes`. `None` means that the
    /// periods count events.
    pub fn unit(&self, series: SeriesId) -> Option<&str> {
        self.attachments().text(SERIES_UNIT, &self.meta.series[series.index()].event)
    }

    /// Sets the unit of a series' periods, and so of every series with the same event name.
    pub fn set_unit(&mut self, series: SeriesId, unit: &str) {
        self.attach(SERIES_UNIT, &self.meta.series[series.index()].event.clone(), unit);
    }

    /// The unit of a column's numbers, if it is known.
    pub fn column_unit(&self, column: ColumnId) -> Option<&str> {
        self.attachments().text(COLUMN_UNIT, &self.meta.columns[column.index()].name)
    }

    /// Sets the unit of a column's numbers.
    pub fn set_column_unit(&mut self, column: ColumnId, unit: &str) {
        self.attach(COLUMN_UNIT, &self.meta.columns[column.index()].name.clone(), unit);
    }

    /// Makes the functions called `name` in each object count as one, wherever they start.
    pub fn join_functions(&mut self, name: StrId) {
        self.attach(JOINED, &self.tables.strings[name].clone(), "");
    }

    /// Whether a key column's labels order and compare as numbers.
    pub fn is_numeric(&self, column: ColumnId) -> bool {
        let name = self.meta.columns[column.index()].name.as_str();
        LATENCIES.contains(&name) || self.attachments().get(NUMERIC, name).is_some()
    }

    /// Marks a key column as numeric. Its labels may be in decimal or like `0x1f`.
    pub fn set_numeric(&mut self, column: ColumnId) {
        self.attach(NUMERIC, &self.meta.columns[column.index()].name.clone(), AS_NUMBERS);
    }
}
