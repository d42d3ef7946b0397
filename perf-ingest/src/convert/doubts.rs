//! Counts the samples whose function has no name, or stands for several.

use hists_core::model::Tables;

use super::names::Names;
use super::sites::{PackedLocation, Region};
use crate::trust::TrustCounts;

/// Those that [`TrustCounts`] does not have yet.
#[derive(Default)]
pub struct Doubts {
    /// By the index of their region.
    unnamed: Vec<u64>,
    folded: Vec<(PackedLocation, u64)>,
}

impl Doubts {
    /// No branch depends on whether the location has a name, as that could not be predicted.
    #[inline(always)]
    pub fn count(&mut self, location: PackedLocation, region: Region, samples: u64) {
        if self.unnamed.len() <= region.index() {
            self.unnamed.resize(region.index() + 1, 0);
        }
        self.unnamed[region.index()] += samples * u64::from(location.is_unnamed());
        if location.is_folded() {
            self.folded.push((location, samples));
        }
    }

    /// Passes on the folded ones, which take room.
    pub fn pass_folded(&mut self, names: &Names, tables: &Tables, trust: &mut TrustCounts) {
        for (location, samples) in self.folded.drain(..) {
            trust.count_folded(names.folded(tables.locations[location.frame()].symbol), samples);
        }
    }

    pub fn pass_unnamed(&mut self, names: &Names, trust: &mut TrustCounts) {
        for (region, reason) in names.unresolved_reasons() {
            trust.count_unnamed(
                reason,
                self.unnamed.get_mut(region.index()).map_or(0, std::mem::take),
            );
        }
    }
}
