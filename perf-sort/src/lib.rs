//! The stage that puts entries in the order, and the groups, in which they are to be shown.
//!
//! The library is for the binary and for `perf-hists`, and may change in any release. Build a
//! stage of your own on `hists-core`.

mod configured;
mod layout;
mod leader;
mod options;
mod planning;

use hists_core::engine::{arrange, drop_children_of_hierarchy, join_core_kinds, ratios};
use hists_core::model::{Meta, Profile, Stage};
use hists_core::perfconfig::{PerfConfig, Purpose};
use hists_core::preset::Preset;
use hists_core::report::Method;
use hists_core::stream::{Ending, Reader, Sink, Whole, Writer};
use hists_core::{Error, Result};

pub use crate::options::Options;

/// Does what the command line says.
pub fn run(options: &Options) -> Result<()> {
    let mut writer = Writer::stdout(options.json.unwrap_or_default())?;
    let config = PerfConfig::load()?;
    for path in &options.streams {
        let mut reader = Reader::open(Some(path))?;
        while let Some((profile, ending)) = read(&mut reader, &mut writer, options)? {
            let mut options = options.clone();
            options.configure(&config, Purpose::of(&profile.meta))?;
            Sink::finish(&mut writer, sort(profile, &options)?, ending)?;
        }
    }
    Ok(())
}

/// The stage as a sink, for use within one process. It sorts each profile and passes it to `next`.
pub fn sink(options: &Options, next: &mut dyn Sink) -> impl Sink {
    Whole::new(move |profile, ending| next.finish(sort(profile, options)?, ending))
}

fn sort(mut profile: Profile, options: &Options) -> Result<Profile> {
    let no_entries = || Error::failed("there are no entries; pipe it through perf-collapse first");
    let mut report = profile.report.take().ok_or_else(no_entries)?;
    // Work that the scheduler moved to another kind of core must not count as a change.
    if judges_changes(options, &profile.meta) {
        join_core_kinds(&mut profile, &mut report)?;
    }
    profile.meta.stage = Stage::Sorted;
    let earlier = report.layout.clone();
    for ratio in &options.ratio {
        let place = format!("--ratio {}", ratio.name);
        if earlier.is_cut() && report.sections.len() > 1 {
            let cause = "an earlier perf-sort has dropped entries; give the option to that stage";
            return Err(Error::usage(cause).at(place));
        }
        ratios::declare(&ratio.name, &ratio.formula, &mut profile)
            .map_err(|error| error.at(place))?;
    }
    layout::apply(options, &profile.meta, &mut report)?;
    drop_children_of_hierarchy(&profile, &mut report)?;
    leader::with_leaders(&mut report, options, &profile.meta, |report| arrange(&profile, report))?;
    // Entries that an earlier perf-sort removed are still missing, and the gate must know that.
    report.layout.top = report.layout.top.or(earlier.top);
    report.layout.top_each = report.layout.top_each.or(earlier.top_each);
    report.layout.percent_limit = report.layout.percent_limit.or(earlier.percent_limit);
    Ok(Profile { report: Some(report), ..profile })
}

/// Reads the next profile. Rows are needed only for the Children and the percentiles of groups and
/// for the variance between runs, so otherwise they are relayed to `writer` without being decoded.
fn read(
    reader: &mut Reader,
    writer: &mut Writer,
    options: &Options,
) -> Result<Option<(Profile, Ending)>> {
    let is_flat = options.group_by.is_empty() && !options.hierarchy;
    let needs_rows =
        |meta: &Meta| !is_flat || Preset::CacheLines.is_set(meta) || judges_changes(options, meta);
    reader.relay((Stage::Collapsed, Stage::Sorted), writer, needs_rows)
}

fn judges_changes(options: &Options, meta: &Meta) -> bool {
    options.method(meta.has_repeated_runs()) == Some(Method::Change)
}
