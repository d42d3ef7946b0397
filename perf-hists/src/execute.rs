//! Runs a plan in this process. Profiles pass from stage to stage in memory.
//!
//! The last stage runs on the main thread, because it may take over the terminal. The stages
//! before it, called the analysis, share a second thread, on which each stage calls the next.

use std::cell::Cell;
use std::collections::VecDeque;
use std::fs::File;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use hists_core::model::{self, Meta, Profile};
use hists_core::stage::{self, IdleThread, progress};
use hists_core::stream::{self, Ending, Form, Reader, Sink, Source, Whole, Writer};
use hists_core::ui::Ui;
use hists_core::{Error, Result};
use hists_symbols::SharedKallsyms;

use crate::inputs::InputFile;
use crate::plan::Plan;
use crate::recorder::LiveRecorder;
use crate::stages::Stage;

/// The name that error messages give to the last stage's input.
const RESULT: &str = "the profile";
/// Fails if the output would replace one of the inputs.
pub fn check_output(plan: &Plan) -> Result<()> {
    let output = plan.render.output.as_ref().filter(|_| plan.renders());
    output.map_or(Ok(()), |output| stage::refuse_to_replace_input(output, plan.input_paths()))
}

pub fn run(plan: Plan) -> Result<()> {
    let plan = Arc::new(plan);
    let recorder = plan.chosen_recorder().map(LiveRecorder::start).transpose()?;
    let outcome = show(Arc::clone(&plan));
    recorder.map_or(Ok(()), LiveRecorder::end).and(outcome)
}

fn show(plan: Arc<Plan>) -> Result<()> {
    let analysis = Analysis::of(Arc::clone(&plan));
    let (outcome_sender, analysis_outcome) = mpsc::channel();
    let shown = match plan.last {
        Stage::Render if plan.collapse.no_merge => return analysis.write_samples(&plan.render),
        Stage::Render => perf_render::show(&plan.render, move || analysis.start(outcome_sender)),
        Stage::Annotate => {
            perf_annotate::show(&plan.annotate, move || analysis.start(outcome_sender))
        }
        _ => return analysis.run(&mut Writer::stdout(plan.sort.json.unwrap_or(Form::Json))?),
    };
    // If the analysis failed, the last stage only saw its input end, so the first error is the
    // cause.
    match analysis_outcome.recv() {
        Ok(Err(error)) if error.is_gate() => Error::unless_gate_trips(shown, Err(error)),
        Ok(Err(error)) if !error.is_closed_pipe() => Err(error),
        _ => shown,
    }
}

/// The stages before the last one.
struct Analysis {
    plan: Arc<Plan>,
    /// The running kernel's symbols, if several recordings may share them.
    live_kallsyms: Option<SharedKallsyms>,
    /// Receives the warnings of perf-ingest. With several recordings, their notes are held back
    /// until all have been read.
    ui: Ui,
}

impl Analysis {
    fn of(plan: Arc<Plan>) -> Self {
        let has_several = plan.files().filter(|file| !file.is_stream).count() > 1;
        let ui = if has_several { stage::ui().holding_notes() } else { stage::ui() };
        // For a single recording, sharing would only keep the symbols in memory for longer.
        Self { plan, live_kallsyms: has_several.then(Default::default), ui }
    }

    /// Starts the analysis, and returns the source of its profiles. When the analysis ends, its
    /// outcome is sent to `result`.
    fn start(self, result: mpsc::Sender<Result<()>>) -> Result<Box<dyn Source>> {
        match IdleThread::start("analysis") {
            Ok(thread) => {
                let (mut sink, source) = stream::channel(RESULT);
                keep_progress_moving();
                thread.run(move || _ = result.send(self.run(&mut sink)));
                Ok(source)
            }
            Err(error) if self.plan.ingest.interval.is_some() => {
                Err(Error::failed(format!("a live view needs a second thread: {error}")))
            }
            Err(_) => {
                let mut profiles = VecDeque::new();
                let keep = |profile, ending| {
                    profiles.push_back((profile, ending));
                    Ok(())
                };
                match self.run(&mut Whole::new(keep)) {
                    Err(error) if !error.is_gate() => return Err(error),
                    outcome => result.send(outcome).ok(),
                };
                Ok(Box::new(Finished(profiles)))
            }
        }
    }

    /// Writes single samples. This needs no second thread, because each batch passes through all
    /// the stages before the next batch is made.
    fn write_samples(&self, options: &perf_render::Options) -> Result<()> {
        if options.on_terminal() {
            progress::disable();
        }
        // The tables grow to the end, and each allocation that they outgrow would stay resident.
        // Parquet needs a short delay, or the buffers of each row group would be faulted in anew.
        let milliseconds = if options.format() == perf_render::Format::Parquet { 50 } else { 0 };
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, milliseconds);
        let mut gate = Ok(());
        let written = perf_render::write_samples(options, |sink| match self.collapse(sink) {
            Err(error) if error.is_gate() => {
                gate = Err(error);
                Ok(())
            }
            outcome => outcome,
        });
        Error::unless_gate_trips(written, gate)
    }

    fn run(&self, last: &mut dyn Sink) -> Result<()> {
        let mut last = Whole::new(|profile, ending| {
            progress::clear();
            last.finish(profile, ending)
        });
        match self.plan.annotate.attach {
            true => self.sort(&mut perf_annotate::sink(&self.plan.annotate, &mut last)),
            false => self.sort(&mut last),
        }
    }

    fn sort(&self, next: &mut dyn Sink) -> Result<()> {
        match self.plan.sorts() {
            true => self.collapse(&mut perf_sort::sink(&self.plan.sort, next)),
            false => self.collapse(next),
        }
    }

    fn collapse(&self, next: &mut dyn Sink) -> Result<()> {
        let (options, unread) = (&self.plan.collapse, Cell::new(self.plan.files().count()));
        let read = |files: &[InputFile], sink: &mut dyn Sink| {
            // A file that trips `--strict` is still read to its end, and so are the files after it.
            let mut gate = Ok(());
            for file in files {
                let outcome = self.read(file, sink);
                if unread.replace(unread.get() - 1) == 1 {
                    self.ui.show_held_notes();
                }
                match outcome {
                    Err(error) if error.is_gate() => {
                        std::mem::replace(&mut gate, Err(error)).unwrap_or_else(stage::warn)
                    }
                    Err(error) => return Error::unless_gate_trips(Err(error), gate),
                    Ok(()) => {}
                }
                progress::show(if options.no_merge { "writing" } else { "adding up" }, None);
            }
            gate
        };
        let inputs = self.plan.inputs.iter().map(|input| {
            let name = input.name.display().to_string();
            perf_collapse::Input::new(name, move |sink| read(&input.files, sink))
        });
        let outcome = perf_collapse::collapse(options, inputs.collect(), next);
        // If an input has failed, the notes held back from earlier inputs may explain why.
        self.ui.show_held_notes();
        outcome
    }

    fn read(&self, file: &InputFile, sink: &mut dyn Sink) -> Result<()> {
        let (path, name) = (&file.path, file.path.display().to_string());
        let ingest = (!file.is_stream).then(|| perf_ingest::Options {
            live_kallsyms: self.live_kallsyms.clone(),
            ui: self.ui.clone(),
            ..self.plan.ingest_of(file)
        });
        match (&ingest, file.pipe.as_deref().map(File::try_clone).transpose()?) {
            (Some(options), None) => perf_ingest::feed(options, sink),
            (Some(options), Some(pipe)) => {
                let input = perf_ingest::Input::from_file(&name, pipe, options.interval.is_some())?;
                perf_ingest::ingest_into(input, options, sink)
            }
            (None, Some(pipe)) => Reader::new(pipe, name)?.pump(sink),
            (None, None) => {
                // A program that writes to our standard input may be using the terminal.
                if path.is_file() {
                    progress::show(&format!("reading {name}"), None);
                }
                Reader::open(Some(path))?.pump(sink)
            }
        }
    }
}

/// Redraws the progress line from another thread, because adding up is one long call that cannot
/// stop to draw. If no thread can be started, the line stands still.
fn keep_progress_moving() {
    if let Ok(idle) = IdleThread::start("progress") {
        idle.run(|| {
            loop {
                thread::sleep(Duration::from_millis(120));
                progress::refresh();
            }
        });
    }
}

/// Profiles that were all made before the first is shown, for lack of a second thread.
struct Finished(VecDeque<(Profile, Ending)>);

impl Source for Finished {
    fn name(&self) -> &str {
        RESULT
    }

    fn next(
        &mut self,
        _: model::Stage,
        _: &dyn Fn(&Meta) -> bool,
    ) -> Result<Option<(Profile, Ending)>> {
        Ok(self.0.pop_front())
    }
}
