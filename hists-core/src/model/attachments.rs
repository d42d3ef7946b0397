//! Named data that a profile carries beside its columns, such as units, listings and source text.

use std::collections::BTreeMap;
use std::sync::Arc;

/// The kind of attachment that lists a tracepoint's field names. Its name is the event's.
pub const TRACEPOINT: &str = "tracepoint";
/// The kind of attachment that gives how many bytes of an object were mapped as code. Its name is
/// the object's path.
pub const MAPPED_SIZE: &str = "mapped size";

/// The unit of an event's periods. The attachment's name is the event's.
pub(crate) const SERIES_UNIT: &str = "unit";
/// The unit of a column's numbers. The attachment's name is the column's.
pub(crate) const COLUMN_UNIT: &str = "column unit";
/// Marks a key column whose labels are numbers. The content, [`AS_NUMBERS`] or [`AS_TEXT`], says
/// how JSON Lines write the labels.
pub(crate) const NUMERIC: &str = "numeric";
pub(crate) const AS_NUMBERS: &[u8] = b"numbers";
pub(crate) const AS_TEXT: &[u8] = b"text";

/// Marks a function name for which all symbols of one object count as one function.
pub(crate) const JOINED: &str = "joined function";

type OfOneKind = BTreeMap<String, Arc<[u8]>>;

/// A map from a kind and a name to bytes. Attachments refer to things by name and never by id, so a
/// stage can pass on a kind that it does not know. Clones share their memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attachments(Option<Arc<BTreeMap<String, OfOneKind>>>);

impl Attachments {
    /// The bytes of one attachment.
    pub fn get(&self, kind: &str, name: &str) -> Option<&[u8]> {
        Some(self.0.as_ref()?.get(kind)?.get(name)?)
    }

    /// The content of one attachment, if it is UTF-8.
    pub fn text(&self, kind: &str, name: &str) -> Option<&str> {
        str::from_utf8(self.get(kind, name)?).ok()
    }

    /// The name and the bytes of each attachment of a kind, in the order of their names.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = (&str, &[u8])> {
        let all = self.0.as_ref().and_then(|kinds| kinds.get(kind));
        all.into_iter().flatten().map(|(name, bytes)| (name.as_str(), &**bytes))
    }

    /// The kind, the name and the bytes of every attachment.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, &[u8])> {
        let kinds = self.0.iter().flat_map(|kinds| kinds.keys());
        kinds.flat_map(|kind| self.of_kind(kind).map(|(name, bytes)| (kind.as_str(), name, bytes)))
    }

    /// Adds an attachment, or replaces the one with this kind and name.
    pub fn insert(&mut self, kind: &str, name: &str, bytes: &[u8]) {
        // A writer compares the attachments before each batch. That is a pointer comparison as long
        // as the map is shared, so an insertion that changes nothing must not copy the map.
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

    /// Removes all attachments of a kind.
    pub fn remove_kind(&mut self, kind: &str) {
        if let Some(kinds) = self.0.as_mut().filter(|kinds| kinds.contains_key(kind)) {
            Arc::make_mut(kinds).remove(kind);
        }
    }

    /// Adds the attachments of `other`. Where both have the same kind and name, the existing one
    /// stays.
    pub fn merge(&mut self, other: &Self) {
        for (kind, name, bytes) in other.iter() {
            if self.get(kind, name).is_none() {
                self.insert(kind, name, bytes);
            }
        }
    }
}
