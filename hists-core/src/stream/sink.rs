//! The receiving end of a stage.

use super::batch::Batch;
use super::format::Ending;
use super::writer::Writer;
use crate::Result;
use crate::model::{Profile, Rows};

/// Receives profiles, one batch of rows at a time. A [`Writer`] is the sink that writes a stream.
///
/// For each run or tick, [`rows`](Self::rows) is called any number of times, and then
/// [`finish`](Self::finish) once.
pub trait Sink: Send {
    /// Receives rows whose ids are valid in `profile`. The profile's tables only grow until it is
    /// finished, so a sink may cache what it has worked out for an id until then.
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()>;

    /// Receives the complete tables and the report of a run or a tick. `profile.rows` holds any
    /// rows that did not come in a batch.
    fn finish(&mut self, profile: Profile, ending: Ending) -> Result<()>;

    /// The writer behind this sink, if the next stage is another process. Rows that are written
    /// there early can be decoded while this process is still working.
    fn writer(&mut self) -> Option<&mut Writer> {
        None
    }
}

impl Sink for Writer {
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        self.write_rows(profile, &batch.rows, &batch.fields)
    }

    fn finish(&mut self, profile: Profile, ending: Ending) -> Result<()> {
        Self::finish(self, &profile, ending)?;
        if ending == Ending::End {
            discard(profile);
        }
        Ok(())
    }

    fn writer(&mut self) -> Option<&mut Writer> {
        Some(self)
    }
}

/// Drops a large value on another thread, so that the next stage does not wait for each `free`.
pub fn discard(large: impl Send + 'static) {
    // If the system refuses a thread, the closure is dropped here, and `large` with it.
    std::thread::Builder::new().spawn(|| drop(large)).ok();
}

/// A sink that collects each run or tick, and passes it to a function with all its rows. The
/// fields of samples become labels.
pub struct Whole<F> {
    collector: Collector,
    receive: F,
}

impl<F: FnMut(Profile, Ending) -> Result<()> + Send> Whole<F> {
    /// `receive` is called once for each run or tick.
    pub fn new(receive: F) -> Self {
        Self { collector: Collector::default(), receive }
    }
}

impl<F: FnMut(Profile, Ending) -> Result<()> + Send> Sink for Whole<F> {
    fn rows(&mut self, _: &Profile, batch: &Batch) -> Result<()> {
        self.collector.add(batch);
        Ok(())
    }

    fn finish(&mut self, profile: Profile, ending: Ending) -> Result<()> {
        (self.receive)(std::mem::take(&mut self.collector).complete(profile), ending)
    }
}

/// Joins the batches of one run or tick.
#[derive(Default)]
pub(super) struct Collector {
    rows: Rows,
    /// The first batch that has fields, and all later ones. Fields can become labels only at the
    /// end, because until then the sender assigns the ids that new labels would take.
    unlabelled: Vec<Batch>,
}

impl Collector {
    pub fn add(&mut self, batch: &Batch) {
        if batch.fields.is_empty() && self.unlabelled.is_empty() {
            self.rows.extend_from(&batch.rows);
        } else {
            self.unlabelled.push(batch.clone());
        }
    }

    /// Puts the collected rows before those that `profile` has itself.
    pub fn complete(mut self, mut profile: Profile) -> Profile {
        for mut batch in self.unlabelled {
            batch.fields.move_to_labels(&mut batch.rows, &mut profile);
            self.rows.extend_from(&batch.rows);
        }
        if !self.rows.rows.is_empty() {
            self.rows.extend_from(&profile.rows);
            profile.rows = self.rows;
        }
        profile
    }
}
