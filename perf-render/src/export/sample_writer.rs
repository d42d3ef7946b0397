//! The interface of the formats that write individual samples.

use hists_core::Result;
use hists_core::model::Profile;
use hists_core::stream::{Batch, Ending};

use crate::output::Output;

pub trait SampleWriter: Send {
    /// Receives a batch of rows, whose ids refer to `profile`.
    fn rows(&mut self, out: &mut Output, profile: &Profile, batch: &Batch) -> Result<()>;

    /// Ends a run or a tick. Later rows refer to a new profile.
    fn end_part(&mut self, out: &mut Output, profile: Profile, ending: Ending) -> Result<()>;

    /// Completes the file.
    fn close(self: Box<Self>, out: &mut Output) -> Result<()>;
}
