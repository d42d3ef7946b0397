//! Opaque data that travels with a profile: listings, source text, and users' own data.

use std::collections::BTreeMap;
use std::sync::Arc;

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
