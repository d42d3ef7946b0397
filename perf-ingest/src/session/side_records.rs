//! Passes the records that the scanner has kept aside to those that asked for them: the key
//! `parallelism`, and `--records`.

use hists_core::captured::SHORT_WAITS_EVENT;
use hists_core::model::{Id, SeriesId};
use hists_core::{Result, keys};

use super::Session;
use crate::Options;
use crate::column_choice::ColumnChoice;
use crate::convert::parallelism::{self, Parallelism};
use crate::durations::TimeMode;
use crate::format::{Attribute, Record};
use crate::listing::RecordRows;
use crate::options::Omission;

/// Whether the options allow for the key `parallelism`, and do not leave it out.
fn wants_parallelism(options: &Options) -> bool {
    let omits = |detail| options.omit.contains(&detail);
    let choice = ColumnChoice(options.columns.clone());
    TimeMode::of(options).is_none()
        && !omits(Omission::Times)
        && !omits(Omission::Threads)
        && choice.wants(keys::PARALLELISM)
}

impl Session<'_> {
    /// Tells the scanner which records to keep aside.
    pub(super) fn ask_for_side_records(&mut self) {
        let (options, output) = (self.options, &mut self.converter.output);
        if wants_parallelism(options) {
            output.parallelism = Some(Parallelism::new(options.like_perf));
            self.scanner.kinds_kept_aside.extend(parallelism::RECORD_KINDS);
        }
        if !options.records.is_empty() {
            let rows = RecordRows::new(&options.records);
            self.scanner.kinds_kept_aside.extend(&rows.kinds);
            self.record_rows = Some(rows);
        }
    }

    pub(super) fn take_side_records(&mut self) {
        let (scanner, output) = (&mut self.scanner, &mut self.converter.output);
        for (moment, bytes) in scanner.kept_aside.drain(..) {
            let Ok(Some(record)) = Record::first(&bytes, scanner.order) else { continue };
            if let Some(parallelism) = &mut output.parallelism {
                parallelism.note(moment, &record, &scanner.events);
            }
            if let Some(rows) = &mut self.record_rows {
                rows.note(moment, &record, &scanner.events);
            }
        }
    }

    /// Uses the records up to `moment`, before the samples up to that moment are converted.
    pub(super) fn use_side_records(&mut self, moment: u64) -> Result<()> {
        self.take_side_records();
        let (scanner, output) = (&self.scanner, &mut self.converter.output);
        if let Some(parallelism) = &mut output.parallelism {
            let is_named = ColumnChoice(self.options.columns.clone()).has(keys::PARALLELISM);
            let summed = scanner.events.list().iter().position(|it| it.name == SHORT_WAITS_EVENT);
            parallelism.summed_switches = summed.map(SeriesId::at).filter(|_| is_named);
            // A key that nobody has named must not be the reason that a report fails.
            let is_default = summed.is_none() && !self.options.elapsed;
            let has_switches =
                scanner.events.any(Attribute::has_switches) && scanner.events.are_timed();
            if has_switches && (is_named || is_default) {
                parallelism.column = Some(output.profile.meta.declare(keys::PARALLELISM.column()));
            }
            parallelism.processors = scanner.features.cpu_count;
            parallelism.advance(moment);
        }
        let Some(rows) = &mut self.record_rows else { return Ok(()) };
        rows.push_due(moment, &mut output.batch, &mut output.profile, &self.machine);
        output.write_rows(&self.machine)
    }
}
