//! What a profile carries that is no column: units, listings, source text.

use std::collections::BTreeMap;
use std::sync::Arc;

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
