//! The input of a stage that needs each profile whole, such as a renderer.

use super::format::Ending;
use crate::model::{Meta, Profile, Stage};
use crate::{Error, Result};

/// Gives whole profiles, from a [`Reader`](super::Reader) or a [`channel`](super::channel()).
pub trait Source: Send {
    /// The input's name, for error messages.
    fn name(&self) -> &str;

    /// The next run or tick, or `None` at the end of the input. It is an error if the profile has
    /// not been through `stage`.
    ///
    /// Stacks and rows are nearly all of a stream, and a plain table needs neither. A source may
    /// leave them out unless `needs_rows` returns true for the profile's meta.
    fn next(
        &mut self,
        stage: Stage,
        needs_rows: &dyn Fn(&Meta) -> bool,
    ) -> Result<Option<(Profile, Ending)>>;
}

/// Fails, and names the missing stages, unless `profile` has been through `stage`.
pub(super) fn check_stage(profile: &Profile, stage: Stage) -> Result<()> {
    Err(Error::failed(match profile.meta.stage {
        found if found >= stage => return Ok(()),
        Stage::Raw if stage == Stage::Sorted => {
            "it holds raw rows; pipe it through `perf-collapse | perf-sort` first"
        }
        Stage::Raw => "it holds raw rows; pipe it through perf-collapse first",
        _ => "its entries are not sorted; pipe it through perf-sort first",
    }))
}
