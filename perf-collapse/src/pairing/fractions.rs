//! Lets folded stacks whose counts have fractions merge and compare with those of whole numbers.
//!
//! Periods are whole numbers, so perf-ingest reads a count of `1.5` as 1,500,000 of the event
//! `millionths`, whereas a file without fractions has the event `samples`. Where the two meet, the
//! `samples` become `millionths` too, which loses nothing.

use hists_core::events::rename;
use hists_core::model::{Id, Meta, Profile, SeriesId};
use hists_core::{Error, Result};

pub const WHOLE: &str = "samples";
pub const MILLIONTHS: &str = "millionths";

pub fn are_in(meta: &Meta) -> bool {
    meta.series.iter().any(|series| series.event == MILLIONTHS)
}

/// Turns whole counts into millionths. A profile that has both events keeps them apart.
pub fn convert(profile: &mut Profile) -> Result<()> {
    let is_whole =
        |id: SeriesId| profile.meta.series[id.index()].event == WHOLE && profile.unit(id).is_none();
    let whole = (0..profile.meta.series.len()).map(SeriesId::at).filter(|&id| is_whole(id));
    let whole = Vec::from_iter(whole);
    if whole.is_empty() || are_in(&profile.meta) {
        return Ok(());
    }
    for row in profile.rows.rows.iter_mut().filter(|row| whole.contains(&row.series)) {
        row.period = row.period.checked_mul(1_000_000).ok_or_else(Error::overflow)?;
    }
    whole.into_iter().for_each(|id| rename(profile, id, MILLIONTHS));
    Ok(())
}
