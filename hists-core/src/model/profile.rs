//! The profile, and the facts about it that are stored as attachments.

use super::attachments::{AS_NUMBERS, COLUMN_UNIT, JOINED, NUMERIC, SERIES_UNIT};
use super::report::Report;
use super::{Attachments, ColumnId, Id, Meta, Rows, SeriesId, StrId, Tables};
use crate::{Error, Result};

/// That functions have one location each, but for the one that it names, if any.
const OMITTED_ADDRESSES: &str = "omitted addresses";

/// That no row has a location.
const OMITTED_CODE: &str = "omitted code";

/// Keys that held numbers before a stream could say so.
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
    /// Notes that only this function, if any, has the addresses of its samples.
    pub fn note_omitted_addresses(&mut self, but_for: Option<&str>) {
        self.attach(OMITTED_ADDRESSES, but_for.unwrap_or_default(), Vec::new());
    }

    /// Notes that samples have neither address, function nor object.
    pub fn note_omitted_code(&mut self) {
        self.note_omitted_addresses(None);
        self.attach(OMITTED_CODE, "", Vec::new());
    }

    /// Fails unless its samples have their functions and objects.
    pub(crate) fn check_code(&self) -> Result<()> {
        match self.attachments().get(OMITTED_CODE, "") {
            Some(_) => {
                Err(Error::usage("this needs functions; run perf-ingest without --omit code"))
            }
            None => Ok(()),
        }
    }

    /// Fails unless it has the addresses within `function` or, for `None`, within all.
    pub fn check_addresses(&self, function: Option<&str>) -> Result<()> {
        if self.attachments().of_kind(OMITTED_ADDRESSES).all(|(kept, _)| Some(kept) == function) {
            return Ok(());
        }
        Err(Error::usage("this needs addresses within functions; run perf-ingest without --omit"))
    }

    /// What the profile carries beside its rows. Stages pass it on.
    pub fn attachments(&self) -> &Attachments {
        &self.tables.attachments
    }

    /// The same, for editing.
    pub fn attachments_mut(&mut self) -> &mut Attachments {
        &mut self.tables.attachments
    }

    /// Adds an attachment, in place of any with its kind and name.
    pub fn attach(&mut self, kind: &str, name: &str, bytes: impl AsRef<[u8]>) {
        self.attachments_mut().insert(kind, name, bytes.as_ref());
    }

    /// What a series' periods count, such as `nanoseconds` or `bytes`, if not just its events.
    pub fn unit(&self, series: SeriesId) -> Option<&str> {
        self.attachments().text(SERIES_UNIT, &self.meta.series[series.index()].event)
    }

    /// Says what the periods of a series count, and of any other with its event.
    pub fn set_unit(&mut self, series: SeriesId, unit: &str) {
        self.attach(SERIES_UNIT, &self.meta.series[series.index()].event.clone(), unit);
    }

    /// What a column's numbers count.
    pub fn column_unit(&self, column: ColumnId) -> Option<&str> {
        self.attachments().text(COLUMN_UNIT, &self.meta.columns[column.index()].name)
    }

    /// Says what a column's numbers count.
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

    /// Says that a key column's labels are numbers, in decimal or as `0x1f`.
    pub fn set_numeric(&mut self, column: ColumnId) {
        self.attach(NUMERIC, &self.meta.columns[column.index()].name.clone(), AS_NUMBERS);
    }
}
