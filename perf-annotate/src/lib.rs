//! The stage that shows a function's instructions with their cost.
//!
//! `functions` picks the functions, `costs` adds up the rows that count, and `listing` joins
//! those sums with code and source. `diff` pairs two listings. `output` and `view` only draw them.
//!
//! The library is for the binary and for `perf-hists`, and may change in any release. Build a
//! stage of your own on `hists-core`.

mod binaries;
mod costs;
mod diff;
mod disassembly;
mod functions;
mod layout;
mod listing;
mod options;
mod output;
mod sources;
mod view;

use hists_core::bytes::check_mapped_files;
use hists_core::flow::Source;
use hists_core::model::{Profile, Stage};
use hists_core::report::Report;
use hists_core::stream::{Ending, Reader};
use hists_core::{Result, stage};

use costs::Queries;
use listing::Annotator;
pub use options::Options;
use output::Output;

/// Does what the command line says.
pub fn run(options: &Options) -> Result<()> {
    show(options, || Ok(Box::new(Reader::open(options.input.as_deref())?)))
}

/// Annotates the profiles of a source.
pub fn show(options: &Options, open: impl FnOnce() -> Result<Box<dyn Source>>) -> Result<()> {
    let mut source = open()?;
    let mut output = Output::new(options);
    let mut told_to_wait = false;
    while let Some((profile, ending)) = source.next(Stage::Collapsed, &|_| true)? {
        if ending == Ending::End {
            annotate(&profile, options, &mut output)?;
        } else if !std::mem::replace(&mut told_to_wait, true) {
            // Each tick replaces the one before, so the last holds all that there is to show.
            stage::warn("the stream is live; the listing follows when it ends, or after Ctrl-C");
        }
    }
    Ok(())
}

fn annotate(profile: &Profile, options: &Options, output: &mut Output) -> Result<()> {
    let no_report = Report::default();
    let report = profile.report.as_ref().unwrap_or(&no_report);
    let queries = Queries::new(profile, &report.query);
    let mut annotator = Annotator::new(profile, report, &queries, options)?;
    if options.diff {
        let diffs = diff::chosen(&mut annotator)?;
        check_mapped_files()?;
        return match options.wants_view() {
            true => view::diff::run(&diffs, options),
            false => output.write_diffs(&diffs),
        };
    }
    let listings = annotator.chosen()?;
    check_mapped_files()?;
    if options.wants_view() {
        view::run(listings, &mut annotator, options)?;
        check_mapped_files()
    } else {
        output.write(&listings, profile.meta.series.len() > 1)
    }
}
