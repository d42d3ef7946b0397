//! What a profile carries that is no column: units, listings, source text.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{ColumnId, Id, Profile, SeriesId, StrId};
use crate::{Error, Result};

/// The kind of attachment that lists, by a tracepoint's event, the names of its fields.
pub const TRACEPOINT: &str = "tracepoint";
/// The kind of attachment that gives, by an object's path, the bytes of it that were mapped as code.
pub const MAPPED_SIZE: &str = "mapped size";

/// By an event's name, what its periods count.
pub(crate) const SERIES_UNIT: &str = "unit";
/// By a column's name, what its numbers count.
pub(crate) const COLUMN_UNIT: &str = "column unit";
/// By a key column's name, that its labels are numbers, and whether JSON Lines write them so.
pub(crate) const NUMERIC: &str = "numeric";
pub(crate) const AS_NUMBERS: &[u8] = b"numbers";
pub(crate) const AS_TEXT: &[u8] = b"text";

/// A name that makes one function of all that have it, in one object.
pub(crate) const JOINED: &str = "joined function";

/// That functions have one location each, but for the one that it names, if any.
const OMITTED_ADDRESSES: &str = "omitted addresses";

/// That no row has a location.
const OMITTED_CODE: &str = "omitted code";

/// Keys that held numbers before a stream could say so.
const LATENCIES: [&str; 3] = ["local_weight", "local_ins_lat", "local_p_stage_cyc"];

type OfOneKind = BTreeMap<String, Arc<[u8]>>;

/// Bytes under a kind and a name. They refer to things by name and never by id, so a stage that
/// does not know a kind can still pass it on. Copies share their memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attachments(Option<Arc<BTreeMap<String, OfOneKind>>>);

impl Attachments {
    /// The bytes of one attachment.
    pub fn get(&self, kind: &str, name: &str) -> Option<&[u8]> {
        Some(self.0.as_ref()?.get(kind)?.get(name)?)
    }

    /// The same, if they are text.
    pub fn text(&self, kind: &str, name: &str) -> Option<&str> {
        str::from_utf8(self.get(kind, name)?).ok()
    }

    /// The name and the bytes of each attachment of a kind, in the order of their names.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = (&str, &[u8])> {
        let all = self.0.as_ref().and_then(|kinds| kinds.get(kind));
        all.into_iter().flatten().map(|(name, bytes)| (name.as_str(), &**bytes))
    }

    /// The kind, the name and the bytes of each.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, &[u8])> {
        let kinds = self.0.iter().flat_map(|kinds| kinds.keys());
        kinds.flat_map(|kind| self.of_kind(kind).map(|(name, bytes)| (kind.as_str(), name, bytes)))
    }

    /// Adds one, in place of any with its kind and name.
    pub fn insert(&mut self, kind: &str, name: &str, bytes: &[u8]) {
        // Writers notice a change by the address, so what changes nothing must leave that alone.
        if self.get(kind, name) != Some(bytes) {
            let kinds = Arc::make_mut(self.0.get_or_insert_default());
            kinds.entry(kind.to_owned()).or_default().insert(name.to_owned(), bytes.into());
        }
    }

    /// Copies the attachments called `from`, of every kind, to the name `to`.
    pub(crate) fn copy_name(&mut self, from: &str, to: &str) {
        let kinds = self.0.iter().flat_map(|kinds| kinds.iter());
        let named = kinds.filter_map(|(kind, all)| Some((kind.clone(), all.get(from)?.clone())));
        for (kind, bytes) in Vec::from_iter(named) {
            self.insert(&kind, to, &bytes);
        }
    }

    /// Removes all of a kind.
    pub fn remove_kind(&mut self, kind: &str) {
        if let Some(kinds) = self.0.as_mut().filter(|kinds| kinds.contains_key(kind)) {
            Arc::make_mut(kinds).remove(kind);
        }
    }

    /// Adds those of `other` whose kind and name are new.
    pub fn merge(&mut self, other: &Self) {
        for (kind, name, bytes) in other.iter() {
            if self.get(kind, name).is_none() {
                self.insert(kind, name, bytes);
            }
        }
    }
}

/// `Profile` and its parts can be built field by field, so none of them can gain one. The
/// attachments therefore ride in the table of strings, whose fields are private.
impl Profile {
    /// Notes that only this function, if any, has the addresses of its samples.
    #[doc(hidden)]
    pub fn note_omitted_addresses(&mut self, but_for: Option<&str>) {
        self.attach(OMITTED_ADDRESSES, but_for.unwrap_or_default(), Vec::new());
    }

    /// Notes that samples have neither address, function nor object.
    #[doc(hidden)]
    pub fn note_omitted_code(&mut self) {
        self.note_omitted_addresses(None);
        self.attach(OMITTED_CODE, "", Vec::new());
    }

    /// Fails unless its samples have their functions and objects.
    #[doc(hidden)]
    pub fn check_code(&self) -> Result<()> {
        match self.attachments().get(OMITTED_CODE, "") {
            Some(_) => {
                Err(Error::usage("this needs functions; run perf-ingest without --omit code"))
            }
            None => Ok(()),
        }
    }

    /// Fails unless it has the addresses within `function` or, for `None`, within all.
    #[doc(hidden)]
    pub fn check_addresses(&self, function: Option<&str>) -> Result<()> {
        if self.attachments().of_kind(OMITTED_ADDRESSES).all(|(kept, _)| Some(kept) == function) {
            return Ok(());
        }
        Err(Error::usage("this needs addresses within functions; run perf-ingest without --omit"))
    }

    /// What the profile carries beside its rows. Stages pass it on.
    pub fn attachments(&self) -> &Attachments {
        &self.tables.strings.attachments
    }

    /// The same, for editing.
    pub fn attachments_mut(&mut self) -> &mut Attachments {
        &mut self.tables.strings.attachments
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
    #[doc(hidden)]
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
