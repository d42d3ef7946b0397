//! The stage's main loop, which passes each report to the chosen format.

use std::io::Write;

use hists_core::engine::diff::INLINING;
use hists_core::model::Profile;
use hists_core::perfconfig::{PerfConfig, Purpose};
use hists_core::report::Report;
use hists_core::stream::{Ending, Reader, Source};
use hists_core::ui::Ui;
use hists_core::{Error, Result};

use crate::diff::gate;
use crate::export::sample_sink::write_samples;
use crate::format::Format;
use crate::input::next_report;
use crate::options::Options;
use crate::output::Output;
use crate::{browser, export, html, text};

/// Does what the command line says.
pub fn run(options: Options, ui: Ui) -> Result<()> {
    let config = PerfConfig::load()?;
    // The settings are applied once each profile's purpose is known. A report takes all of them, so
    // this finds any bad setting before the input is read.
    options.clone().configure(&config, Purpose::Report)?;
    let options = &Options { config, ui, ..options };
    // Parquet holds samples or entries, and a gate judges entries.
    let is_judged = options.format() == Format::Parquet && options.max_regression.is_some();
    if options.format().takes_samples() && !is_judged {
        let open = || Reader::open(options.stream.as_deref());
        return write_samples(options, |sink| open()?.pump(sink));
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
    let (mut state, mut written) = (export::ExportState::default(), Ok(()));
    while let Some((profile, report, ending)) = next_report(&mut *source, options)? {
        let options = &options.with_presets(&profile.meta);
        if ending == Ending::End {
            runs += 1;
            output.refuse_if_interrupted(&profile.meta, &options.ui)?;
            regressions.extend(gate::regressions(&profile, &report, options)?);
            if report.sections.is_empty() && !options.header_only {
                options.ui.warn("the profile has no samples");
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
            written = write(&mut output, &profile, &report, options, &mut state)
                .and_then(|()| Ok(output.flush()?));
        }
        // A gate judges the remaining reports even if the reader has closed the pipe.
        let is_still_judged = options.max_regression.is_some() && ending == Ending::End;
        if written.as_ref().is_err_and(|error| !(error.is_closed_pipe() && is_still_judged)) {
            break;
        }
        let notes = profile.meta.runs.iter().flat_map(|run| &run.notes);
        notes.filter(|note| note.kind == INLINING).for_each(|note| options.ui.warn(&note.text));
        last = Some((profile, report));
    }
    // Freeing a large report takes a while, and the process is about to exit.
    std::mem::forget(last);
    Error::unless_gate_trips(
        written.and_then(|()| output.finish()),
        gate::verdict(&regressions, &options.ui),
    )
}

fn write(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    options: &Options,
    state: &mut export::ExportState,
) -> Result<()> {
    match options.format() {
        Format::Table => text::write(out, profile, report, options),
        Format::Csv => export::csv::write(out, profile, report, options, state),
        Format::Json => export::json::write(out, profile, report, options, state),
        Format::Folded => export::folded::write(out, profile, report),
        Format::Pprof => export::pprof::write(out, profile, report, &options.ui),
        Format::Markdown => text::markdown::write(out, profile, report, options),
        Format::Parquet => export::parquet::write(out, profile, report, options),
        Format::Script | Format::Firefox => unreachable!("these go through `write_samples`"),
        Format::Svg => html::svg::write(out, profile, report, options),
        Format::Html => html::page::write(out, profile, report, options),
    }
}
