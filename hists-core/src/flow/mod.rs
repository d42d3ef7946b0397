//! How a profile passes from one stage to the next, through a pipe or within one process.
//!
//! Only the project's own stages use this, and it may change in any release. A stage of your own
//! reads and writes a [`stream`](crate::stream).

mod channel;
mod fields;
mod labeller;
mod strict;

pub use channel::channel;
pub use fields::{Datum, FieldDeclaration, FieldId, FieldValue, Fields, Notation};
pub(crate) use labeller::Labeller;
pub use strict::feed_strictly;

use crate::Result;
use crate::model::{Measured, Meta, Profile, Row, Rows, Stage};
use crate::stream::{Ending, Reader, Step, Writer};

/// The kind of attachment that lists, by a tracepoint's event, the names of its fields.
pub const TRACEPOINT: &str = "tracepoint";
/// The kind of attachment that gives, by an object's path, the bytes of it that were mapped as code.
pub const MAPPED_SIZE: &str = "mapped size";

/// Rows in transit.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The rows, with their measures.
    pub rows: Rows,
    /// What their samples have besides. Only raw rows have any.
    pub fields: Fields,
}

/// A row of a [`Batch`], with its measures and the values of its fields.
pub type BatchRow<'a> = ((&'a Row, &'a [Measured]), &'a [FieldValue]);

impl Batch {
    /// A batch with the same fields declared, and no rows.
    pub fn emptied(&self) -> Self {
        let fields = Fields { declared: self.fields.declared.clone(), ..Fields::default() };
        Self { rows: Rows::default(), fields }
    }

    /// Appends some rows of `other`, which is an earlier or later batch of the same run.
    pub fn copy_from<'a>(&mut self, other: &Self, rows: impl Iterator<Item = BatchRow<'a>>) {
        let new = other.fields.declared.iter().skip(self.fields.declared.len());
        self.fields.declared.extend(new.cloned());
        for ((row, measures), values) in rows {
            for value in values {
                self.fields.push(self.rows.rows.len(), value.field, other.fields.datum(value));
            }
            self.rows.push(*row, measures.iter().map(|own| (own.column, own.amount)));
        }
    }

    /// Removes the rows and their values. It keeps the memory, and the fields' declarations.
    pub fn clear(&mut self) {
        self.rows.clear();
        self.fields.clear();
    }
}

/// Takes profiles, a batch of rows at a time.
pub trait Sink: Send {
    /// Takes rows whose ids are valid in `profile`. Until it is finished, its tables only grow.
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()>;

    /// Takes the rest of a run or a tick, with any rows that it still has.
    fn finish(&mut self, profile: Profile, ending: Ending) -> Result<()>;

    /// The stream behind it, if it is one. Its reader can start on rows before the finish.
    fn writer(&mut self) -> Option<&mut Writer> {
        None
    }
}

impl Sink for Writer {
    fn rows(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        self.write_batch(profile, batch)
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

/// Lets go of something large, so that the next stage need not wait for each `free`.
pub fn discard(large: impl Send + 'static) {
    // If no thread can be had, the closure is dropped here, and `large` with it.
    std::thread::Builder::new().spawn(|| drop(large)).ok();
}

/// Gives whole profiles, to a stage that shows them.
pub trait Source: Send {
    /// What errors call it.
    fn name(&self) -> &str;

    /// The next run or tick, which must have been through `stage`. Its stacks and rows may be
    /// left out, unless `needs_rows` says otherwise for its meta.
    fn next(
        &mut self,
        stage: Stage,
        needs_rows: &dyn Fn(&Meta) -> bool,
    ) -> Result<Option<(Profile, Ending)>>;
}

impl Source for Reader {
    fn name(&self) -> &str {
        Self::name(self)
    }

    fn next(
        &mut self,
        stage: Stage,
        needs_rows: &dyn Fn(&Meta) -> bool,
    ) -> Result<Option<(Profile, Ending)>> {
        self.skim(stage, needs_rows)
    }
}

/// Passes all that `reader` has to `sink`.
pub fn pump(reader: &mut Reader, sink: &mut dyn Sink) -> Result<()> {
    let mut batch = Batch::default();
    loop {
        match reader.step_batch(&mut batch)? {
            Step::Rows => sink.rows(reader.profile(), &batch)?,
            Step::Ended(ending) => {
                sink.finish(reader.take_profile().unwrap_or_default(), ending)?
            }
            Step::Finished => return Ok(()),
        }
    }
}

/// A sink for a stage that needs each profile whole: it gives each to a function.
pub struct Whole<F> {
    rows: Rows,
    take: F,
}

impl<F: FnMut(Profile, Ending) -> Result<()> + Send> Whole<F> {
    /// `take` gets each run or tick with all its rows.
    pub fn new(take: F) -> Self {
        Self { rows: Rows::default(), take }
    }
}

impl<F: FnMut(Profile, Ending) -> Result<()> + Send> Sink for Whole<F> {
    fn rows(&mut self, _: &Profile, batch: &Batch) -> Result<()> {
        self.rows.extend_from(&batch.rows);
        Ok(())
    }

    fn finish(&mut self, mut profile: Profile, ending: Ending) -> Result<()> {
        if !self.rows.rows.is_empty() {
            self.rows.extend_from(&profile.rows);
            profile.rows = std::mem::take(&mut self.rows);
        }
        (self.take)(profile, ending)
    }
}
