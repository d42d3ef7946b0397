//! The gate of `--strict`, which trips if the trust summary of a run has a severe note.
//!
//! A closed output pipe, as after `| head`, normally ends a stage at once, with success. The gate
//! has to check the whole input, or a damaged input would pass whenever the reader stopped early.
//! After the pipe closes, the rest of the input is therefore read and dropped. A live run has no
//! end to wait for, so the gate checks its last tick.

use super::{Batch, Ending, Sink, Writer};
use crate::model::Profile;
use crate::{Error, Result};

/// Calls `feed` with a sink that passes everything on to `sink`, and then fails with exit status 3
/// if a run had a severe note. The error calls the input `name`.
pub fn feed_strictly(
    name: &str,
    sink: &mut dyn Sink,
    feed: impl FnOnce(&mut dyn Sink) -> Result<()>,
) -> Result<()> {
    let mut strict = StrictSink { sink, written: Ok(()), severe_kinds: Vec::new() };
    let written = feed(&mut strict).and(strict.written);
    let kinds = strict.severe_kinds.join(", ");
    let gate = match kinds.is_empty() {
        true => Ok(()),
        false => Err(Error::gate(format!("--strict: the profile is not to be trusted ({kinds})"))),
    };
    Error::unless_gate_trips(written, gate.map_err(|error| error.at(name)))
}

/// Passes profiles on until the output pipe closes, and collects the kinds of severe notes.
struct StrictSink<'a> {
    sink: &'a mut dyn Sink,
    /// The closed-pipe error, once `sink` has returned one.
    written: Result<()>,
    severe_kinds: Vec<String>,
}

impl StrictSink<'_> {
    fn pass_on(&mut self, write: impl FnOnce(&mut dyn Sink) -> Result<()>) -> Result<()> {
        if self.written.is_ok() {
            match write(self.sink) {
                Err(error) if error.is_closed_pipe() => self.written = Err(error),
                written => written?,
            }
        }
        Ok(())
    }
}

impl Sink for StrictSink<'_> {
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        self.pass_on(|sink| sink.rows(profile, batch))
    }

    fn finish(&mut self, profile: Profile, ending: Ending) -> Result<()> {
        let notes = profile.meta.runs.iter().flat_map(|run| &run.notes);
        let kinds = Vec::from_iter(notes.filter(|note| note.severe).map(|note| note.kind.clone()));
        self.pass_on(|sink| sink.finish(profile, ending))?;
        if ending == Ending::Tick && self.written.is_ok() {
            return Ok(());
        }
        for kind in kinds {
            if !self.severe_kinds.contains(&kind) {
                self.severe_kinds.push(kind);
            }
        }
        if ending == Ending::Tick { self.written.clone() } else { Ok(()) }
    }

    fn writer(&mut self) -> Option<&mut Writer> {
        self.sink.writer()
    }
}
