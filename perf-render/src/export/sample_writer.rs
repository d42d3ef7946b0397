//! What the formats of single samples have in common.

use hists_core::Result;
use hists_core::model::Profile;
use hists_core::stream::{Batch, Ending};

use crate::output::Output;

pub trait SampleWriter: Send {
    /// Takes rows whose ids are valid in `profile`.
    fn rows(&mut self, out: &mut Output, profile: &Profile, batch: &Batch) -> Result<()>;

    /// Takes the rest of a run or a tick, after which ids start afresh.
    fn end_part(&mut self, out: &mut Output, profile: Profile, ending: Ending) -> Result<()>;

    /// Completes the file.
    fn close(self: Box<Self>, out: &mut Output) -> Result<()>;
}
