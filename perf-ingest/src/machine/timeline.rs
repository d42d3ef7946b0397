//! A value as it was at each moment.

use std::ops::RangeInclusive;

/// Versions of a value, each with the moment from which it holds.
#[derive(Clone, Debug)]
pub struct Timeline<T>(Vec<(u64, T)>);

impl<T> Default for Timeline<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Timeline<T> {
    /// Makes `value` hold from `moment` on. If `moment` is not after the last change, `value`
    /// replaces the last version.
    pub fn set(&mut self, moment: u64, value: T) {
        match self.0.last_mut() {
            Some((since, last)) if *since >= moment => *last = value,
            _ => self.0.push((moment, value)),
        }
    }

    /// The moment of the last change.
    pub fn last_change(&self) -> Option<u64> {
        self.0.last().map(|version| version.0)
    }

    pub fn latest(&self) -> Option<&T> {
        self.0.last().map(|version| &version.1)
    }

    pub fn latest_mut(&mut self) -> Option<&mut T> {
        self.0.last_mut().map(|version| &mut version.1)
    }

    fn begun_by(&self, moment: u64) -> usize {
        self.0.partition_point(|version| version.0 <= moment)
    }

    /// The version at `moment`. This also narrows `span` to the moments at which that version
    /// holds.
    pub fn at(&self, moment: u64, span: &mut RangeInclusive<u64>) -> Option<&T> {
        let (begun, later) = self.0.split_at(self.begun_by(moment));
        let first = begun.last().map_or(0, |version| version.0);
        let last = later.first().map_or(u64::MAX, |version| version.0 - 1);
        *span = first.max(*span.start())..=last.min(*span.end());
        begun.last().map(|version| &version.1)
    }

    /// The version at `moment`, if there is one, and the later ones.
    pub fn since(&self, moment: u64) -> impl Iterator<Item = &T> {
        self.0[self.begun_by(moment).saturating_sub(1)..].iter().map(|version| &version.1)
    }

    /// Drops the versions that ended before `moment`.
    pub fn forget_before(&mut self, moment: u64) {
        self.0.drain(..self.begun_by(moment).saturating_sub(1));
    }
}
