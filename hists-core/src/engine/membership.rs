//! Tells a stage which entry of a report holds a given row.

use super::classify::Classifier;
use crate::Result;
use crate::model::{Branch, LocationId, Profile, Row};
use crate::report::{Key, Query, Value};

/// Finds the entry that holds a row's cost, for example to list the rows behind an entry.
pub struct Membership<'a>(Classifier<'a>);

impl<'a> Membership<'a> {
    /// For the entries that `query` makes of `profile`.
    pub fn new(profile: &'a Profile, query: &'a Query) -> Result<Self> {
        Classifier::new(profile, query).map(Self)
    }

    /// The values of the entry that holds the Self of `row`, unless the query rejects it.
    pub fn values(&mut self, row: &Row) -> Option<Vec<Value>> {
        let (context, place) = (self.0.context(row)?, self.0.place(row.location)?);
        Some(self.0.join(context, place))
    }

    /// A number that two rows share if and only if they have the same [`values`](Self::values).
    #[inline]
    pub fn entry_number(&mut self, row: &Row) -> Option<u64> {
        let (context, place) = (self.0.context(row)?, self.0.place(row.location)?);
        Some(u64::from(context.0) << 32 | u64::from(place.0))
    }

    /// The values of the entry that holds `branch` of `row` in
    /// [`Mode::Branches`](crate::report::Mode::Branches).
    pub fn branch_values(&mut self, row: &Row, branch: &Branch) -> Option<Vec<Value>> {
        let (context, place) = (self.0.classify_row(row, Some(branch))?, self.0.place(branch.to)?);
        Some(self.0.join(context, place))
    }

    /// The value that [`Key::Symbol`] has at `location`.
    pub fn symbol(&self, location: LocationId) -> Value {
        self.of_location(Key::Symbol, location)
    }

    /// The value at `location` of a key that is [of the location](Key::is_of_location).
    pub fn of_location(&self, key: Key, location: LocationId) -> Value {
        self.0.values.of_location(key, location)
    }
}
