//! Reads reports from the stream, and prepares them for the chosen output.

use hists_core::engine::join_core_kinds;
use hists_core::model::{Meta, Profile, Stage};
use hists_core::names::shorten_names;
use hists_core::report::Report;
use hists_core::stream::{Ending, Source};
use hists_core::{Error, Result};

use crate::columns::narrow_default_keys;
use crate::format::Format;
use crate::options::Options;
use crate::options::call_graph::GraphStyle;
use crate::redact;

/// Reads the next run or tick. Its report is returned apart from its profile.
pub fn next_report(
    source: &mut dyn Source,
    options: &Options,
) -> Result<Option<(Profile, Report, Ending)>> {
    let read = source.next(Stage::Sorted, &|meta| needs_rows(meta, &options.with_presets(meta)))?;
    let Some((mut profile, ending)) = read else { return Ok(None) };
    let options = &options.with_presets(&profile.meta);
    let mut report = profile.report.take().ok_or_else(|| {
        Error::failed("it has no entries; pipe it through `perf-collapse | perf-sort` first")
            .at(source.name())
    })?;
    if matches!(options.format(), Format::Svg | Format::Html | Format::Folded | Format::Pprof) {
        join_core_kinds(&mut profile, &mut report)?;
    }
    narrow_default_keys(&profile, &mut report, options)?;
    if options.shortens_names() {
        shorten_names(&mut profile);
    }
    redact::apply(&mut profile.meta, &report.query.keys, options);
    Ok(Some((profile, report, ending)))
}

/// Whether rows must be decoded. Entries suffice for a table, CSV or JSON, unless there are call
/// graphs, strips or a gate, or `-F` might ask for IPC or for fewer keys.
fn needs_rows(meta: &Meta, options: &Options) -> bool {
    let has_graphs = options.call_graph.style != GraphStyle::None
        && (meta.sides.is_empty() || options.call_graph.asked)
        && meta.series.iter().any(|series| series.call_stacks);
    let entries_suffice = match options.format() {
        Format::Table => !has_graphs && !options.browses() && !options.activity,
        Format::Csv | Format::Json => true,
        _ => false,
    };
    !entries_suffice || !options.fields.is_empty() || options.max_regression.is_some()
}
