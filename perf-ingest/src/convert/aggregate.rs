//! Adds up samples in the workers, for `--omit times,threads`.
//!
//! With those omissions, samples that have neither a stack nor fields differ only in their event,
//! command and location. Each worker keeps one sum for each such key, and only the sums become
//! rows. A plain report of ten million samples then passes a few thousand rows to the next stage.
//!
//! When the engine alone merges the rows, a report of 360 MB of such samples takes 20% longer.

use std::sync::Arc;

use hists_core::model::{Id, SeriesId, ThreadId};
use hists_core::prefetch::{AHEAD, prefetch};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Settings;
use super::decoded::{Decoded, ThreadVersion};
use super::sites::{PackedLocation, Region};

const TASK_SUMS: usize = 4096;
const NO_SUM: u32 = u32::MAX;

/// The samples of one event, thread and location.
#[derive(Clone, Copy, Default)]
#[repr(align(32))] // No sum straddles two cache lines.
pub struct Sum {
    /// Until the sums are [gathered](Aggregator::gather), a position in [`Aggregator::threads`].
    pub thread: ThreadId,
    pub series: SeriesId,
    pub location: PackedLocation,
    pub region: Region,
    pub count: u64,
    pub period: u64,
}

impl Sum {
    #[inline]
    fn key(&self) -> (u64, SeriesId) {
        (u64::from(self.location.frame().0) << 32 | u64::from(self.thread.0), self.series)
    }

    /// Returns false if the result would overflow, which a later stage reports.
    #[inline]
    fn add(&mut self, other: &Self) -> bool {
        let Some(period) = self.period.checked_add(other.period) else { return false };
        (self.count, self.period) = (self.count + other.count, period);
        true
    }
}

/// The sums of one worker.
#[derive(Default)]
pub struct Aggregator {
    list: Vec<Sum>,
    /// By location, the position of the sum that was last added to.
    latest: Vec<u32>,
    /// The positions of the sums that another sum of the same location has replaced in `latest`.
    others: FxHashMap<(u64, SeriesId), u32>,
    /// One representative thread for each command name.
    threads: Vec<ThreadVersion>,
    /// Positions in `threads`, by command name, or by thread id for a thread without a name.
    commands: FxHashMap<Result<Arc<str>, i32>, ThreadId>,
}

impl Aggregator {
    /// Whether a chunk's samples differ only in their event, command and location.
    pub fn can_aggregate(decoded: &Decoded, Settings { detail, .. }: &Settings) -> bool {
        detail.time.is_none()
            && !detail.thread_ids
            && decoded.can_merge_samples()
            && decoded.fields.is_empty()
    }

    /// Moves a chunk's samples into the sums. Samples whose location is still open stay in the
    /// chunk.
    pub fn take_from(&mut self, Decoded { samples, sampled, threads, .. }: &mut Decoded) {
        let threads = Vec::from_iter(threads.iter().map(|thread| self.command(thread)));
        let (mut open, mut left) = (sampled.open.iter_mut(), 0);
        for position in 0..samples.len() {
            self.prefetch_sums(&sampled.found[position..]);
            let (sample, location) = (&samples[position], sampled.found[position]);
            if location == PackedLocation::OPEN {
                open.next().into_iter().for_each(|query| query.position = left);
                samples[left] = samples[position];
                left += 1;
                continue;
            }
            let (thread, series) =
                (threads[usize::from(sample.thread_index)], SeriesId(sample.event.into()));
            let (region, period) = (sample.region, sample.period);
            self.add(Sum { thread, series, location, region, count: 1, period });
        }
        samples.truncate(left);
        sampled.found.clear();
        sampled.found.resize(left, PackedLocation::OPEN);
    }

    /// Without this, a report of 360 MB of samples without stacks takes about 5% longer.
    #[inline(always)]
    fn prefetch_sums(&self, locations: &[PackedLocation]) {
        let Some(next) = locations.first_chunk::<{ 2 * AHEAD }>() else { return };
        prefetch(&self.latest, next[2 * AHEAD - 1].frame().index());
        if let Some(&sum) = self.latest.get(next[AHEAD].frame().index()) {
            prefetch(&self.list, self.list.len().min(sum as usize));
        }
    }

    fn command(&mut self, thread: &ThreadVersion) -> ThreadId {
        *self.commands.entry(thread.name.clone().ok_or(thread.tid)).or_insert_with(|| {
            self.threads.push(thread.clone());
            ThreadId::at(self.threads.len() - 1)
        })
    }

    #[inline(always)]
    fn add(&mut self, new: Sum) {
        let latest = self.latest.get(new.location.frame().index());
        let sum = latest.and_then(|&latest| self.list.get_mut(latest as usize));
        let is_own = |sum: &&mut Sum| (sum.thread, sum.series) == (new.thread, new.series);
        if !sum.filter(is_own).is_some_and(|sum| sum.add(&new)) {
            self.add_by_hash(new);
        }
    }

    #[inline(never)]
    fn add_by_hash(&mut self, new: Sum) {
        let location = new.location.frame().index();
        self.latest.resize(self.latest.len().max(location + 1), NO_SUM);
        let latest = std::mem::replace(&mut self.latest[location], self.list.len() as u32);
        if latest != NO_SUM {
            self.others.insert(self.list[latest as usize].key(), latest);
            if let Some(&own) = self.others.get(&new.key())
                && self.list[own as usize].add(&new)
            {
                self.latest[location] = own;
                return;
            }
        }
        self.list.push(new);
    }

    /// Merges the sums of all workers into one sorted list. The list does not depend on how the
    /// workers shared the chunks, unless a period overflows, and a later stage refuses such a
    /// profile.
    pub fn gather(
        workers: impl Iterator<Item = Self>,
        mut id_of: impl FnMut(&ThreadVersion) -> ThreadId,
    ) -> Vec<Sum> {
        let workers = Vec::from_iter(workers);
        let mut all = Vec::with_capacity(workers.iter().map(|worker| worker.list.len()).sum());
        for Self { list, threads, .. } in workers {
            let ids = Vec::from_iter(threads.iter().map(&mut id_of));
            let own = list.into_par_iter().with_min_len(TASK_SUMS);
            all.par_extend(own.map(|sum| Sum { thread: ids[sum.thread.index()], ..sum }));
        }
        all.par_sort_unstable_by_key(Sum::key);
        all.dedup_by(|next, kept| next.key() == kept.key() && kept.add(next));
        all
    }
}
