//! Accumulates the ticks of a live run.
//!
//! The work for a tick should be proportional to what arrived in it. The tables, the merged rows
//! and their indexes are therefore kept, and rebuilt only when much of them has become unused.

mod decay;
mod resample;
mod running_report;

use hists_core::Result;
use hists_core::engine::Accumulator;
use hists_core::model::{Detail, Profile, Rows};

pub use running_report::RunningReport;

use crate::options::Options;
use crate::{intake, needs};

/// Beyond this many threads, rows keep their thread id only if a key needs it. Otherwise
/// short-lived processes would make the profile grow without bound.
const MANY_THREADS: usize = 2048;

/// The sum of the raw ticks of a run that has not ended.
pub struct LiveRun {
    so_far: Accumulator,
    /// How many rows `--decay` has removed since the tables were last rebuilt.
    faded: usize,
    /// The rows that the last tick added, or `None` if older rows changed too.
    arrived: Option<Rows>,
    /// Whether all rows were dropped since the last tick.
    is_cleared: bool,
}

impl LiveRun {
    pub fn new(first: &Profile) -> Result<Self> {
        let mut so_far = Accumulator::new(Detail::default());
        so_far.add(first)?;
        Ok(Self { so_far, faded: 0, arrived: None, is_cleared: false })
    }

    pub fn add(&mut self, tick: &Profile, decays: bool, options: &Options) -> Result<()> {
        let mut is_changed = std::mem::take(&mut self.is_cleared) || decays;
        if decays {
            let before = self.so_far.row_count();
            self.so_far.edit_rows(|profile| {
                decay::decay(profile);
                resample::resample(profile);
            })?;
            self.faded += before - self.so_far.row_count();
        }
        let needs_threads = needs::needed_detail(options).thread_ids;
        let has_many_threads = |so_far: &Accumulator| {
            !needs_threads
                && so_far.meta().detail.thread_ids
                && so_far.tables().threads.len() >= MANY_THREADS
        };
        if self.faded > self.so_far.row_count()
            || (self.faded > 0 && has_many_threads(&self.so_far))
        {
            self.rebuild(Detail::default(), |_| Ok(()))?;
        }
        if has_many_threads(&self.so_far) {
            self.rebuild(Detail { thread_ids: false, ..Detail::default() }, |_| Ok(()))?;
            is_changed = true;
        }
        self.arrived = self.so_far.add_tick(tick)?.filter(|_| !is_changed);
        if needs::keeps_fine_time(options) {
            self.rebuild(Detail::default(), intake::coarsen_merged)?;
        }
        Ok(())
    }

    pub fn clear_rows(&mut self) -> Result<()> {
        self.is_cleared = true;
        self.rebuild(Detail::default(), |profile| {
            profile.rows.clear();
            Ok(())
        })
    }

    /// A copy of the run so far, and the rows added since the last tick if nothing else has
    /// changed.
    pub fn snapshot(&mut self) -> (Profile, Option<Rows>) {
        (self.so_far.snapshot(), self.arrived.take())
    }

    /// The whole run, without the table entries that only decayed rows used.
    pub fn finish(mut self) -> Result<Profile> {
        if self.faded > 0 {
            self.rebuild(Detail::default(), |_| Ok(()))?;
        }
        Ok(self.so_far.finish())
    }

    /// Applies `change` and copies the rows into new tables, which drops unused table entries.
    fn rebuild(
        &mut self,
        detail: Detail,
        change: impl FnOnce(&mut Profile) -> Result<()>,
    ) -> Result<()> {
        let mut profile = std::mem::replace(&mut self.so_far, Accumulator::new(detail)).finish();
        change(&mut profile)?;
        (self.faded, self.arrived) = (0, None);
        self.so_far.add(&profile)
    }
}
