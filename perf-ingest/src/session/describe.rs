//! Keeps the stream's description of the recording up to date: its series and columns before each
//! conversion, and its trust summary at the end.

use hists_core::Result;
use hists_core::model::Note;
use hists_core::stream::Ending;

use super::Session;
use crate::column_choice::ColumnChoice;
use crate::convert::{ProcessLabels, SampleFields, Settings};
use crate::data_types::TypeLabels;
use crate::durations::{Durations, Elapsed, TimeMode, note_without_switches};
use crate::trust::CostUnit;
use crate::{meta, trust};

impl Session<'_> {
    /// Updates the stream's series and columns, as a pipe can describe new events at any point.
    /// Returns the settings for the events that are known now.
    pub(super) fn describe(&mut self) -> Settings {
        let (settings, meta) =
            (meta::settings(&self.scanner, self.options), &mut self.converter.output.profile.meta);
        meta.series = meta::series(&self.scanner, &settings);
        if self.options.show_ref_call_graph && meta.series.iter().any(|it| it.call_stacks) {
            meta.series.iter_mut().for_each(|series| series.call_stacks = true);
        }
        meta.runs = vec![meta::run(&self.scanner, self.dates.written, self.options)];
        settings.declare_columns(meta);
        let (events, output) = (&self.scanner.events, &mut self.converter.output);
        meta::note_omissions(&settings, &mut output.profile);
        if output.process_labels.is_none() {
            let choice = ColumnChoice(self.options.columns.clone());
            output.process_labels = ProcessLabels::new(&choice, &mut output.profile.meta);
        }
        if self.options.types && output.type_labels.is_none() {
            output.type_labels = TypeLabels::new(&self.scanner, &mut output.profile.meta);
        }
        // Waits and calls are rows of their own, which have none of a sample's fields.
        if self.fields.revision != events.revision() && TimeMode::of(self.options).is_none() {
            let (fields, profile) = (&mut output.batch.fields, &mut output.profile);
            self.fields = SampleFields::new(events, self.options, fields, profile);
        }
        settings
    }

    /// Whether `--wall` or `--spans` still waits for a pipe to describe its events.
    pub(super) fn awaits_events(&self) -> bool {
        TimeMode::of(self.options).is_some() && self.converter.output.durations.is_none()
    }

    pub(super) fn prepare_durations(&mut self) -> Result<()> {
        let output = &mut self.converter.output;
        if let Some(mode) = TimeMode::of(self.options)
            && output.durations.is_none()
            && (self.is_scanned || !self.scanner.chunks.is_empty())
        {
            let pairs = Vec::from_iter(self.options.pair.iter().map(|pair| (**pair).clone()));
            let durations = Durations::new(mode, &pairs, &self.scanner, self.is_scanned);
            output.durations = Some(durations.map_err(|error| error.at(self.name))?);
        }
        if let Some(durations) = &mut output.durations {
            durations.describe(&mut output.profile, &mut output.batch.fields);
            durations.expect(&mut self.scanner, self.is_scanned);
        }
        if self.options.elapsed && output.elapsed.is_none() && self.converted_bytes == 0 {
            output.elapsed = Elapsed::new(&self.scanner);
        }
        if let Some(elapsed) = &mut output.elapsed {
            elapsed.expect(&mut output.profile, &mut self.scanner, self.is_scanned);
        }
        Ok(())
    }

    /// Ends the run, or a tick of it, at `moment`. This writes the last intervals, and returns the
    /// run's trust summary.
    pub(super) fn conclude(&mut self, moment: u64, ending: Ending) -> Result<&mut Vec<Note>> {
        let mut unit = CostUnit::Periods(&self.scanner.events);
        let output = &mut self.converter.output;
        if let Some(durations) = &mut output.durations {
            durations.conclude(moment, ending, &mut output.profile.tables);
            self.converter.write_durations(&self.machine)?;
            unit = CostUnit::Time;
        }
        self.converter.output.write_elapsed(true, &self.machine)?;
        let (incidents, output) = (&self.scanner.incidents, &mut self.converter.output);
        let run = &mut output.profile.meta.runs[0];
        run.lost_samples = incidents.lost_samples - self.reported_lost;
        self.reported_lost = incidents.lost_samples;
        run.notes = trust::notes(incidents, &self.scanner.events, &output.trust, unit);
        run.notes.extend(output.durations.iter().flat_map(Durations::notes));
        if self.options.elapsed {
            let elapsed = output.elapsed.as_ref();
            run.notes.extend(elapsed.map_or_else(|| Some(note_without_switches()), Elapsed::note));
        }
        run.notes.extend(output.process_labels.as_ref().and_then(ProcessLabels::note));
        run.notes
            .extend(output.type_labels.as_ref().and_then(|it| it.note(&output.profile.tables)));
        run.notes.extend(trust::debug_data_notes(&self.machine.dsos));
        Ok(&mut run.notes)
    }
}
