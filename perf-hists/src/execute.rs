//! Running a plan in this process. Profiles pass from stage to stage in memory.
//!
//! The last stage has this thread, as it may have the screen. Those before it have another, on
//! which each calls the next.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use hists_core::model::{self, Meta, Profile};
use hists_core::stage::{self, IdleThread, progress};
use hists_core::stream::{self, Ending, Form, Reader, Sink, Source, Whole, Writer};
use hists_core::{Error, Result};

use crate::inputs::InputFile;
use crate::plan::Plan;
use crate::recorder::LiveRecorder;
use crate::stages::Stage;

/// What errors call the profile that the last stage gets.
const RESULT: &str = "the profile";

/// Fails if a stage would refuse its options.
pub fn check(plan: &Plan) -> Result<()> {
    Analysis::of(plan).and_then(|_| LastStage::of(plan)).map(drop)
}

pub fn run(plan: &Plan) -> Result<()> {
    let analysis = Analysis::of(plan)?;
    let last = LastStage::of(plan)?;
    let recorder = plan.recorder.as_deref().map(LiveRecorder::start).transpose()?;
    let outcome = last.show(analysis);
    recorder.map_or(Ok(()), LiveRecorder::end).and(outcome)
}

enum LastStage {
    Sort,
    Render(Box<perf_render::Options>),
    Annotate(Box<perf_annotate::Options>),
}

impl LastStage {
    fn of(plan: &Plan) -> Result<Self> {
        Ok(match plan.last {
            Stage::Render => {
                let mut options: perf_render::Options = plan.render.parse()?;
                let words = std::env::args_os().skip(1);
                options.invocation = ["perf-hists".into()].into_iter().chain(words).collect();
                if let Some(output) = &options.output {
                    stage::refuse_to_replace_input(output, plan.input_paths())?;
                }
                Self::Render(Box::new(options))
            }
            Stage::Annotate => Self::Annotate(Box::new(plan.annotate.parse()?)),
            _ => Self::Sort,
        })
    }

    fn show(&self, analysis: Analysis) -> Result<()> {
        let (report, earlier) = mpsc::channel();
        let shown = match self {
            Self::Sort => return analysis.run(&mut Writer::stdout(Form::Json)?),
            Self::Render(options) if analysis.collapse.no_merge => {
                return analysis.write_samples(options);
            }
            Self::Render(options) => perf_render::show(options, move || analysis.start(report)),
            Self::Annotate(options) => perf_annotate::show(options, move || analysis.start(report)),
        };
        // If an earlier stage failed, the last one has only noticed that.
        match earlier.recv() {
            Ok(Err(error)) if error.is_gate() => Error::unless_gate_trips(shown, Err(error)),
            Ok(Err(error)) if !error.is_closed_pipe() => Err(error),
            _ => shown,
        }
    }
}

struct Reading {
    file: InputFile,
    /// A stream needs none.
    ingest: Option<perf_ingest::Options>,
}

/// The stages before the last, with their options read.
struct Analysis {
    inputs: Vec<(String, Vec<Reading>)>,
    collapse: perf_collapse::Options,
    sort: Option<perf_sort::Options>,
    attach: Option<perf_annotate::Options>,
    is_live: bool,
}

impl Analysis {
    fn of(plan: &Plan) -> Result<Self> {
        let recordings = plan.inputs.iter().flat_map(|it| &it.files).filter(|it| !it.is_stream);
        // A single recording would only keep them in memory for longer.
        let live_kallsyms = (recordings.count() > 1).then(Default::default);
        let options_of = |file| {
            let options = plan.ingest_of(file).parse()?;
            Ok::<_, Error>(perf_ingest::Options { live_kallsyms: live_kallsyms.clone(), ..options })
        };
        let mut inputs = Vec::new();
        for input in &plan.inputs {
            let readings = input.files.iter().map(|file| {
                let ingest = (!file.is_stream).then(|| options_of(file)).transpose()?;
                Ok(Reading { file: file.clone(), ingest })
            });
            inputs.push((input.name.display().to_string(), readings.collect::<Result<_>>()?));
        }
        Ok(Self {
            inputs,
            collapse: plan.collapse.parse()?,
            sort: plan.sorts().then(|| plan.sort.parse()).transpose()?,
            attach: plan.annotate.has("attach").then(|| plan.annotate.parse()).transpose()?,
            is_live: plan.ingest.has("interval"),
        })
    }

    /// Starts the work, and gives its profiles as they come. Its outcome goes to `report`.
    fn start(self, report: mpsc::Sender<Result<()>>) -> Result<Box<dyn Source>> {
        match IdleThread::start("analysis") {
            Ok(thread) => {
                let (mut sink, source) = stream::channel(RESULT);
                keep_progress_moving();
                thread.run(move || _ = report.send(self.run(&mut sink)));
                Ok(source)
            }
            Err(error) if self.is_live => {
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
                    outcome => report.send(outcome).ok(),
                };
                Ok(Box::new(Finished(profiles)))
            }
        }
    }

    /// Samples need no second thread: each batch goes all the way before the next is made.
    fn write_samples(&self, options: &perf_render::Options) -> Result<()> {
        if options.on_terminal() {
            progress::disable();
        }
        // The tables grow to the end, and each list that they outgrow would else stay resident.
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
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
        match &self.attach {
            Some(options) => self.sort(&mut perf_annotate::sink(options, &mut last)),
            None => self.sort(&mut last),
        }
    }

    fn sort(&self, next: &mut dyn Sink) -> Result<()> {
        match &self.sort {
            Some(options) => self.collapse(&mut perf_sort::sink(options, next)),
            None => self.collapse(next),
        }
    }

    fn collapse(&self, next: &mut dyn Sink) -> Result<()> {
        let read = |readings: &[Reading], sink: &mut dyn Sink| {
            let mut gate = Ok(());
            for reading in readings {
                match reading.feed(sink) {
                    Err(error) if error.is_gate() => {
                        std::mem::replace(&mut gate, Err(error)).unwrap_or_else(stage::warn)
                    }
                    Err(error) => return Error::unless_gate_trips(Err(error), gate),
                    Ok(()) => {}
                }
                progress::show(if self.collapse.no_merge { "writing" } else { "adding up" }, None);
            }
            gate
        };
        let inputs = self.inputs.iter().map(|(name, readings)| {
            perf_collapse::Input::new(name.clone(), move |sink| read(readings, sink))
        });
        perf_collapse::collapse(&self.collapse, inputs.collect(), next)
    }
}

impl Reading {
    fn feed(&self, sink: &mut dyn Sink) -> Result<()> {
        let InputFile { path, pipe, .. } = &self.file;
        let name = path.display().to_string();
        match (&self.ingest, pipe.as_deref().map(File::try_clone).transpose()?) {
            (Some(options), None) => perf_ingest::feed(options, sink),
            (Some(options), Some(pipe)) => {
                let input = perf_ingest::Input::from_file(&name, pipe, options.interval.is_some())?;
                perf_ingest::ingest_into(input, options, sink)
            }
            (None, Some(pipe)) => Reader::new(pipe, name)?.pump(sink),
            (None, None) => {
                // What writes to standard input may have the terminal.
                if path.is_file() {
                    progress::show(&format!("reading {name}"), None);
                }
                Reader::open(Some(path))?.pump(sink)
            }
        }
    }
}

/// Adding up is one long call, which cannot stop to draw. Without a thread, the line stands still.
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
