//! The stage's main loop, which passes each report to the chosen format.

use std::io::Write;

use hists_core::engine::diff::INLINING;
use hists_core::engine::join_core_kinds;
use hists_core::model::{Meta, Profile, Stage};
use hists_core::report::Report;
use hists_core::stream::{Ending, Reader, Source};
use hists_core::{Error, Result, stage};

use crate::call_graph_option::Style;
use crate::options::{Format, Options};
use crate::output::Output;
use crate::{browser, export, fields, gate, html, redact, text};

/// Does what the command line says.
pub fn run(options: &Options) -> Result<()> {
    if options.format().takes_samples() {
        let open = || Reader::open(options.stream.as_deref());
        return crate::write_samples(options, |sink| open()?.pump(sink));
    }
    show(options, || Ok(Box::new(Reader::open(options.stream.as_deref())?)))
}

/// Shows the profiles of the source that `open` returns. The output is opened first, so that a bad
/// output path fails before any input is read.
pub fn show(options: &Options, open: impl FnOnce() -> Result<Box<dyn Source>>) -> Result<()> {
    let format = options.format();
    let mut output = Output::open(options)?;
    let mut source = open()?;
    if options.browses() {
        browser::run(source, &mut output, options)?;
        return output.finish();
    }
    let (mut regressions, mut runs, mut last) = (Vec::new(), 0, None);
    let (mut progress, mut written) = (export::Progress::default(), Ok(()));
    while let Some((profile, report, ending)) = next_report(&mut *source, options)? {
        if ending == Ending::End {
            runs += 1;
            output.refuse_if_interrupted(&profile.meta)?;
            regressions.extend(gate::regressions(&profile, &report, options.max_regression)?);
            if report.sections.is_empty() && !options.header_only {
                stage::warn("the profile has no samples");
            }
        }
        if !format.repeats() && runs > 1 {
            return Err(Error::failed(
                "it holds several reports; merge them with perf-collapse first",
            )
            .at(source.name()));
        }
        if written.is_ok() && (format.repeats() || ending == Ending::End) {
            output.protect(&profile.meta, options);
            written = write(&mut output, &profile, &report, options, &mut progress)
                .and_then(|()| Ok(output.flush()?));
        }
        // A gate judges the remaining reports even if the reader has closed the pipe.
        let is_still_judged = options.max_regression.is_some() && ending == Ending::End;
        if written.as_ref().is_err_and(|error| !(error.is_closed_pipe() && is_still_judged)) {
            break;
        }
        let notes = profile.meta.runs.iter().flat_map(|run| &run.notes);
        notes.filter(|note| note.kind == INLINING).for_each(|note| stage::warn(&note.text));
        last = Some((profile, report));
    }
    // Freeing a large report takes a while, and the process is about to exit.
    std::mem::forget(last);
    Error::unless_gate_trips(written.and_then(|()| output.finish()), gate::verdict(&regressions))
}

/// The next run or tick, and apart from it its report.
pub fn next_report(
    source: &mut dyn Source,
    options: &Options,
) -> Result<Option<(Profile, Report, Ending)>> {
    let read = source.next(Stage::Sorted, &|meta| needs_rows(meta, options))?;
    let Some((mut profile, ending)) = read else { return Ok(None) };
    let mut report = profile.report.take().ok_or_else(|| {
        Error::failed("it has no entries; pipe it through `perf-collapse | perf-sort` first")
            .at(source.name())
    })?;
    if matches!(options.format(), Format::Svg | Format::Html | Format::Folded | Format::Pprof) {
        join_core_kinds(&mut profile, &mut report)?;
    }
    fields::narrow_default_keys(&profile, &mut report, options)?;
    redact::apply(&mut profile.meta, &report.query.keys, options);
    Ok(Some((profile, report, ending)))
}

/// Entries alone make a table, CSV or JSON, unless there are call graphs, strips or a gate, or `-F`
/// asks for IPC or fewer keys.
fn needs_rows(meta: &Meta, options: &Options) -> bool {
    let has_graphs = options.call_graph.style != Style::None
        && (meta.sides.is_empty() || options.call_graph.asked)
        && meta.series.iter().any(|series| series.call_stacks);
    let entries_suffice = match options.format() {
        Format::Table => !has_graphs && !options.browses() && !options.activity,
        Format::Csv | Format::Json => true,
        _ => false,
    };
    !entries_suffice || options.fields.is_some() || options.max_regression.is_some()
}

fn write(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    options: &Options,
    progress: &mut export::Progress,
) -> Result<()> {
    match options.format() {
        Format::Table => text::write(out, profile, report, options),
        Format::Csv => export::csv::write(out, profile, report, options, progress),
        Format::Json => export::json::write(out, profile, report, options, progress),
        Format::Folded => export::folded::write(out, profile, report),
        Format::Pprof => export::pprof::write(out, profile, report),
        Format::Markdown => text::markdown::write(out, profile, report, options),
        Format::Parquet => export::parquet::write(out, profile, report, options),
        Format::Script | Format::Firefox => unreachable!("these go through `write_samples`"),
        Format::Svg => html::svg::write(out, profile, report, options),
        Format::Html => html::page::write(out, profile, report, options),
    }
}
