//! `--no-merge`, which only filters. Each row that passes is forwarded unchanged.

use hists_core::Result;
use hists_core::model::Profile;
use hists_core::stream::{Batch, Ending, Sample, Sink};
use hists_core::ui::Ui;

use super::filter::SampleFilter;
use super::held::HeldBatches;
use super::name_filter::NameFilter;

use crate::options::Options;

pub struct Unmerged<'a> {
    numbers: SampleFilter<'a>,
    names: NameFilter<'a>,
    held: HeldBatches,
    /// Whether the current run or tick has had any row.
    has_rows: bool,
    next: &'a mut dyn Sink,
}

impl<'a> Unmerged<'a> {
    pub fn new(options: &'a Options, next: &'a mut dyn Sink) -> Result<Self> {
        let (numbers, names) = (SampleFilter::new(options), NameFilter::new(options)?);
        Ok(Self { numbers, names, held: HeldBatches::default(), has_rows: false, next })
    }

    /// Reports the warnings and errors that are known only after the last input.
    pub fn conclude(self, ui: &Ui) -> Result<()> {
        self.numbers
            .warnings()
            .iter()
            .chain(&self.names.warnings()?)
            .for_each(|text| ui.warn(text));
        Ok(())
    }

    fn release_held(&mut self, profile: &Profile) -> Result<()> {
        let held = self.held.release(&mut self.numbers);
        held.iter().try_for_each(|batch| self.forward(profile, batch))
    }

    /// Sends on those rows of `batch` that pass the filters.
    fn forward(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        self.numbers.prepare(profile, batch)?;
        if self.numbers.passes_all() && self.names.passes_all() {
            return self.next.rows(profile, batch);
        }
        self.names.prepare(profile, &batch.fields)?;
        let samples =
            batch.rows.iter().zip(batch.fields.by_row()).filter(|&((row, measures), values)| {
                let sample = Sample { profile, row, measures, fields: &batch.fields, values };
                // No short circuit: the name filter must see every sample to know which names
                // match.
                self.names.passes(&sample) & self.numbers.passes(&sample)
            });
        let mut passed = batch.emptied();
        passed.copy_from(batch, samples);
        self.next.rows(profile, &passed)
    }
}

impl Sink for Unmerged<'_> {
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        self.has_rows |= !batch.rows.rows.is_empty();
        if !self.numbers.lacks_start(&profile.meta) {
            return self.forward(profile, batch);
        }
        if self.held.hold(batch) { self.release_held(profile) } else { Ok(()) }
    }

    fn finish(&mut self, mut profile: Profile, ending: Ending) -> Result<()> {
        let rest = Batch { rows: std::mem::take(&mut profile.rows), ..Batch::default() };
        if !rest.rows.rows.is_empty() {
            self.rows(&profile, &rest)?;
        }
        self.release_held(&profile)?;
        super::refuse_entries_alone(&profile, std::mem::take(&mut self.has_rows))?;
        self.names.forget_ids();
        if ending == Ending::End {
            self.numbers.end_run();
        }
        self.next.finish(Profile { report: None, ..profile }, ending)
    }
}
