//! Works out the options that the user has left open. That changes only the stages' options, so
//! `--pipeline` shows everything that was decided.

use hists_core::needs::{Needs, Situation};
use hists_core::{Error, Result};
use perf_render::Format;

use super::{Plan, fields, question, runs, settings};
use crate::inputs::InputFile;
use crate::stages::Stage;

impl Plan {
    /// Adds the options that the requested output needs, and the options that skip work which the
    /// output would not show. Fails if a stage would refuse its options.
    pub fn complete(&mut self) -> Result<()> {
        settings::apply(self)?;
        let question = question::Question::of(self);
        let situation = self.situation();
        runs::label_recordings(self)?;
        runs::adapt_to_saved_streams(self);
        if self.is_unmerged() {
            self.prepare_single_samples()?;
        } else {
            fields::share_between_stages(self);
        }
        self.pass_needs_backward(situation)?;
        self.add_critical_path_for_page(situation);
        question.tell_renderer(self);
        self.check()
    }

    fn prepare_single_samples(&mut self) -> Result<()> {
        if let Some((name, _)) = self.sort.command_line().options.first() {
            return Err(Error::usage(format!(
                "--{name} is for entries, and this format has single samples"
            )));
        }
        // The Firefox Profiler draws waits too, so it gets them from recordings that have them.
        let has_waits = |file: &InputFile| {
            !file.is_stream && file.path.is_file() && perf_ingest::tells_of_waits(&file.path)
        };
        let is_firefox = self.render.format() == Format::Firefox;
        let has_series = self.ingest.spans || self.ingest.critical_path;
        self.ingest.wall |= is_firefox && !has_series && self.files().all(has_waits);
        Ok(())
    }

    /// Lets each stage, from the last to the first, adapt to the needs of the stages after it.
    fn pass_needs_backward(&mut self, situation: Situation) -> Result<()> {
        let mut needs = match self.last {
            Stage::Render => self.render.needs(situation)?,
            Stage::Annotate => Needs::default(),
            _ => Needs::of_whole_profile(),
        };
        // A live view would gain entries without end if every payload had its own.
        needs.entries_by_function |= situation.is_live;
        self.annotate.attach |= needs.listings;
        if self.annotates() {
            self.annotate.add_needs(&mut needs);
        }
        self.sort.provide(&mut needs, situation);
        self.collapse.provide(&mut needs, situation);
        self.ingest.provide(&needs);
        Ok(())
    }

    /// Fails if a stage would refuse the command line that `--pipeline` prints for it.
    fn check(&self) -> Result<()> {
        let reads_recordings = self.files().any(|file| !file.is_stream);
        let first = reads_recordings.then_some(Stage::Ingest).into_iter().chain([Stage::Collapse]);
        let mut stages = first.chain(self.later_stages());
        stages.try_for_each(|stage| stage.check(&self.command_line(stage), self.verb))
    }
}
