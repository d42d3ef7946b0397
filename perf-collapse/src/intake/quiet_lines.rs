//! Speeds up `--c2c` by not merging the accesses to cache lines that no threads contend for.
//!
//! A program that works through a large heap has a new address in nearly every sample. Giving each
//! a label and a row of its own takes many times as long as reading it, and `--c2c` then drops all
//! but the few lines that had a HITM load. Loads and stores are therefore held back unmerged, and
//! at the end of the run only those of contended lines are merged.
//!
//! Merging an access at once is always correct, because the view filters the lines again. An access
//! to a line that was seen recently is merged at once, because that takes less memory than holding
//! it.

use hists_core::model::{Id, Profile};
use hists_core::stream::{Batch, ColumnReader, Ending, Sample};
use rustc_hash::FxHashSet;

use super::sample::reader;
use crate::views::{ACCESS_FIELD, ADDRESS_FIELD, LINE_BYTES};

/// The size of the cache of recent lines.
const RECENT_LINES: usize = 1 << 14;

#[derive(Default)]
pub struct QuietLines {
    address: ColumnReader,
    access: ColumnReader,
    /// The lines, by virtual address in any process, that a load found in another core's cache.
    contended: FxHashSet<u64>,
    recent: Vec<u64>,
    /// Whether each series has had a load or a store. The first one is never held, because the view
    /// names its table after the series that have accesses.
    has_access: Vec<bool>,
    held: Vec<Batch>,
    /// A buffer for the kind of an access.
    text: String,
}

impl QuietLines {
    /// Must be called before the samples of each batch.
    pub fn prepare(&mut self, profile: &Profile, batch: &Batch) {
        [self.address, self.access] =
            [ADDRESS_FIELD, ACCESS_FIELD].map(|name| reader(name, profile, &batch.fields).0);
        self.recent.resize(RECENT_LINES, 0);
        self.has_access.resize(profile.meta.series.len(), false);
        self.held.pop_if(|last| last.rows.rows.is_empty());
        // A cleared copy has room for exactly this batch, whereas a list that grew by pushing could
        // take twice the memory.
        self.held.push_mut(batch.clone()).clear();
    }

    /// Holds the sample back if it may turn out not to be needed. If this returns false, the caller
    /// must merge the sample.
    #[inline]
    pub fn hold(&mut self, sample: &Sample) -> bool {
        let Some(line @ 1..) = self.line(sample) else { return false };
        if !matches!(self.access.text(sample, &mut self.text), Some("load" | "store")) {
            self.contended.extend((!self.text.is_empty()).then_some(line));
            return false;
        }
        let is_recent =
            std::mem::replace(&mut self.recent[line as usize % RECENT_LINES], line) == line;
        let is_first = !std::mem::replace(&mut self.has_access[sample.row.series.index()], true);
        let Some(Batch { rows, fields }) = self.held.last_mut().filter(|_| !is_recent && !is_first)
        else {
            return false;
        };
        fields.copy(sample.fields, sample.values, rows.rows.len());
        rows.push(*sample.row, sample.measures.iter().map(|own| (own.column, own.amount)));
        true
    }

    /// The held samples of the lines that turned out to be contended. After a tick that is all of
    /// them, as a later tick may show any line to be contended.
    pub fn samples_that_go_on<'a>(
        &'a self,
        profile: &'a Profile,
        ending: Ending,
    ) -> impl Iterator<Item = Sample<'a>> {
        let samples = self.held.iter().flat_map(move |Batch { rows, fields }| {
            let sample =
                move |((row, measures), values)| Sample { profile, row, measures, fields, values };
            rows.iter().zip(fields.by_row()).map(sample)
        });
        let is_contended = |line| self.contended.contains(&line);
        samples.filter(move |sample| {
            ending == Ending::Tick || self.line(sample).is_some_and(is_contended)
        })
    }

    #[inline]
    fn line(&self, sample: &Sample) -> Option<u64> {
        Some(self.address.value(sample)?.whole()? as u64 / LINE_BYTES)
    }
}
