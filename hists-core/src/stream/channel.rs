//! A pipe between two stages in one process. It moves profiles, and does not encode or copy them.

use std::io;
use std::sync::mpsc::{Receiver, sync_channel};

use super::source::check_stage;
use super::{Ending, Sink, Source, Whole};
use crate::model::{Meta, Profile, Stage};
use crate::{Error, Result};

/// Returns the two ends of a pipe. Error messages call the source `name`.
///
/// The pipe holds one profile. Stages that write only one can therefore run to their end before the
/// same thread reads the source.
pub fn channel(name: impl Into<String>) -> (impl Sink, Box<dyn Source>) {
    let (sender, profiles) = sync_channel(1);
    // As with a real pipe, a reader that stops early is not a failure.
    let closed = |_| Error::from(io::Error::from(io::ErrorKind::BrokenPipe));
    let sink = Whole::new(move |profile, ending| sender.send((profile, ending)).map_err(closed));
    (sink, Box::new(ChannelSource { name: name.into(), profiles, has_ended: false }))
}

struct ChannelSource {
    name: String,
    profiles: Receiver<(Profile, Ending)>,
    /// Whether the last profile ended a run.
    has_ended: bool,
}

impl Source for ChannelSource {
    fn name(&self) -> &str {
        &self.name
    }

    fn next(
        &mut self,
        stage: Stage,
        _: &dyn Fn(&Meta) -> bool,
    ) -> Result<Option<(Profile, Ending)>> {
        match self.profiles.recv() {
            Ok((profile, ending)) => {
                check_stage(&profile, stage).map_err(|error| error.at(&self.name))?;
                self.has_ended = ending == Ending::End;
                Ok(Some((profile, ending)))
            }
            Err(_) if self.has_ended => Ok(None),
            Err(_) => Err(Error::failed("an earlier stage failed").at(&self.name)),
        }
    }
}
