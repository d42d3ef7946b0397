//! Reads reports on a background thread. The input is drained whatever the user is doing, because a
//! recorder loses samples when its pipe is full.

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use hists_core::locks::locked;
use hists_core::model::Profile;
use hists_core::report::Report;
use hists_core::stream::{Ending, Source};
use hists_core::{Error, Result};

use crate::input::next_report;
use crate::options::Options;

/// A whole run, or the latest tick of a live one.
pub struct LoadedRun {
    pub profile: Profile,
    pub report: Report,
    pub ending: Ending,
}

impl LoadedRun {
    /// Whether the totals count samples whose rows an earlier stage has dropped.
    pub fn was_filtered(&self) -> bool {
        self.report.sections.iter().any(|section| section.selected != section.totals)
    }
}

type Runs = Mutex<Vec<Arc<LoadedRun>>>;

pub struct Feed {
    runs: Arc<Runs>,
    reading: Option<JoinHandle<Result<()>>>,
}

impl Feed {
    /// Waits for the first report, if there is one, and then reads the rest in the background.
    pub fn start(mut source: Box<dyn Source>, options: &Options) -> Result<Self> {
        let (runs, options) = (Arc::new(Runs::default()), options.clone());
        read_one(&mut *source, &options, &runs)?;
        let shared = Arc::clone(&runs);
        let reading = thread::Builder::new().name("reader".into()).spawn(move || {
            while read_one(&mut *source, &options, &shared)? {}
            Ok(())
        })?;
        Ok(Self { runs, reading: Some(reading) })
    }

    /// The runs so far.
    pub fn runs(&self) -> Vec<Arc<LoadedRun>> {
        locked(&self.runs).clone()
    }

    /// Whether ticks are still to come.
    pub fn is_live(&self) -> bool {
        locked(&self.runs).last().is_some_and(|run| run.ending == Ending::Tick)
    }

    /// Returns the reading thread's error, if it has ended with one.
    pub fn check(&mut self) -> Result<()> {
        if self.reading.as_ref().is_some_and(JoinHandle::is_finished) {
            self.finish()
        } else {
            Ok(())
        }
    }

    /// Waits for the end of the stream.
    pub fn finish(&mut self) -> Result<()> {
        let Some(reading) = self.reading.take() else { return Ok(()) };
        reading.join().map_err(|_| Error::failed("reading the stream failed"))?
    }
}

fn read_one(source: &mut dyn Source, options: &Options, runs: &Runs) -> Result<bool> {
    let Some((profile, report, ending)) = next_report(source, options)? else { return Ok(false) };
    let mut runs = locked(runs);
    runs.pop_if(|last| last.ending == Ending::Tick);
    runs.push(Arc::new(LoadedRun { profile, report, ending }));
    Ok(true)
}
