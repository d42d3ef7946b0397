//! The default keys and statistics for a profile of waits or calls.

use hists_core::durations::{CRITICAL_PATH, SPANS, Statistic, WALL};
use hists_core::keys;
use hists_core::model::{Meta, Profile};
use hists_core::report::Key;
use hists_core::{Error, Result};

const USUAL: [Statistic; 3] =
    [Statistic::Mean, Statistic::Percentile(50.0), Statistic::Percentile(99.0)];

/// Declares the default statistics and those `asked` for, which the engine then computes. Without
/// durations, a percentile is an error unless a script has supplied a column of that name.
pub fn declare_statistics(profile: &mut Profile, asked: &[Statistic]) -> Result<()> {
    if keys::DURATION.find(&profile.meta).is_some() {
        for statistic in USUAL.iter().chain(asked) {
            statistic.declare(profile);
        }
    } else if asked.iter().any(|it| keys::find_column(&it.name(), &profile.meta).is_none()) {
        return Err(Error::usage(
            "--percentiles needs durations; give perf-ingest --spans, or --wall --durations",
        ));
    }
    Ok(())
}

/// The default keys, if every series holds waits or every series holds calls.
pub fn default_keys(meta: &Meta, with_comm: bool) -> Option<Vec<Key>> {
    let is_all = |events: &[&str]| meta.series.iter().all(|it| events.contains(&&*it.event));
    let keys = match (keys::STATE.find(meta), keys::SPAN.find(meta)) {
        (Some(state), _) if is_all(&[WALL, CRITICAL_PATH]) => {
            vec![Key::Column(state), Key::Dso, Key::Symbol]
        }
        (_, Some(span)) if is_all(&[SPANS]) => vec![Key::Column(span)],
        _ => return None,
    };
    Some(with_comm.then_some(Key::Comm).into_iter().chain(keys).collect())
}
