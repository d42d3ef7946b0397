//! The stage that shows a function's instructions with their cost.
//!
//! `functions` picks the functions, `costs` adds up the rows that count, and `listing` joins
//! those sums with code and source. `diff` pairs two listings, and `data_types` adds the rows up by
//! type and field instead. `output` and `view` only draw them,
//! and `attach` puts them into the stream.
//!
//! The library is for the binary and for `perf-hists`, and may change in any release. Build a
//! stage of your own on `hists-core`.

mod attach;
mod binaries;
mod callers;
mod configured;
mod costs;
mod data_types;
mod diff;
mod functions;
mod hits;
mod layout;
mod listing;
mod options;
mod output;
mod planning;
mod sources;
mod view;

use hists_core::engine::join_core_kinds;
use hists_core::model::{Profile, Stage};
use hists_core::perfconfig::PerfConfig;
use hists_core::stream::{Ending, Form, Reader, Sink, Source, Whole, Writer};
use hists_core::ui::Ui;
use hists_core::{Error, Result};
use hists_symbols::bytes::check_mapped_files;

use costs::Queries;
use listing::Annotator;
use options::Format;
pub use options::Options;
use output::Output;

/// Does what the command line says.
pub fn run(mut options: Options, ui: Ui) -> Result<()> {
    options.configure(&PerfConfig::load()?)?;
    let options = &Options { ui, ..options };
    if !options.attach {
        return show(options, || Ok(Box::new(Reader::open(options.input.as_deref())?)));
    }
    let mut writer = Writer::stdout(Form::json_if(options.json))?;
    let mut reader = Reader::open(options.input.as_deref())?;
    let mut sink = sink(options, &mut writer);
    while let Some((profile, ending)) = reader.read_from(Stage::Collapsed)? {
        sink.finish(profile, ending)?;
    }
    Ok(())
}

/// Runs `--attach` within one process. The sink adds listings to each profile, and passes the
/// profile on to `next`.
pub fn sink(options: &Options, next: &mut dyn Sink) -> impl Sink {
    Whole::new(move |mut profile, ending| {
        // Only the final profile of a live run becomes an HTML page, so ticks need no listings.
        if ending == Ending::End {
            attach::attach(&mut profile, options)?;
        }
        next.finish(profile, ending)
    })
}

/// Annotates the profiles of a source.
pub fn show(options: &Options, open: impl FnOnce() -> Result<Box<dyn Source>>) -> Result<()> {
    if options.type_stat && options.data_type.is_some() && options.format == Some(Format::Csv) {
        return Err(Error::usage("CSV holds one table; ask for --data-type or for --type-stat"));
    }
    let mut source = open()?;
    let mut output = Output::new(options);
    let mut told_to_wait = false;
    while let Some((profile, ending)) = source.next(Stage::Collapsed, &|_| true)? {
        if ending == Ending::End {
            annotate(profile, options, &mut output)?;
        } else if !std::mem::replace(&mut told_to_wait, true) {
            // Each tick replaces the one before, so the last holds all that there is to show.
            options
                .ui
                .warn("the stream is live; the listing follows when it ends, or after Ctrl-C");
        }
    }
    Ok(())
}

fn annotate_types(annotator: &mut Annotator, output: &mut Output) -> Result<()> {
    let options = annotator.options;
    if options.type_stat {
        output.write_causes(&data_types::causes(annotator)?)?;
    }
    let Some(name) = &options.data_type else { return Ok(()) };
    let types = data_types::chosen(annotator, name.as_deref().filter(|name| !name.is_empty()))?;
    match options.wants_view() {
        true => view::run::<view::DataType>(types, annotator, options),
        false => output.write_types(&types),
    }
}

fn annotate(mut profile: Profile, options: &Options, output: &mut Output) -> Result<()> {
    profile
        .meta
        .omitted
        .check_addresses(options.symbol.as_deref().filter(|_| !options.wants_view()))?;
    let mut report = profile.report.take().unwrap_or_default();
    join_core_kinds(&mut profile, &mut report)?;
    let (profile, report) = (&profile, &report);
    let queries = Queries::new(profile, &report.query);
    let mut annotator = Annotator::new(profile, report, &queries, options)?;
    if options.type_stat || options.data_type.is_some() {
        return annotate_types(&mut annotator, output);
    }
    if options.diff {
        let diffs = diff::chosen(&mut annotator)?;
        check_mapped_files()?;
        return match options.wants_view() {
            true => view::run::<view::TwoSides>(diffs, &mut annotator, options),
            false => output.write_diffs(&diffs),
        };
    }
    let listings = annotator.chosen()?;
    check_mapped_files()?;
    if options.wants_view() {
        view::run::<view::OneSide>(listings, &mut annotator, options)?;
        check_mapped_files()
    } else {
        output.write(&listings, profile.meta.series.len() > 1)
    }
}
