//! `perf-annotate`: one function's instructions with their cost.
//!
//! [`functions`] picks the functions, [`costs`] adds up the rows that count, and [`listing`] joins
//! those sums with code and source. [`output`] and [`view`] only draw listings.

mod binaries;
mod costs;
mod disassembly;
mod functions;
mod layout;
mod listing;
mod options;
mod output;
mod sources;
mod view;

use std::process::ExitCode;

use hists_core::model::{Profile, Stage};
use hists_core::report::Report;
use hists_core::stream::{Ending, Reader};
use hists_core::{Result, stage};

use costs::Queries;
use listing::Annotator;
use options::Options;
use output::Output;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    stage::run(annotate)
}

fn annotate(options: Options) -> Result<()> {
    let mut reader = Reader::open(options.input.as_deref())?;
    let mut output = Output::new(&options);
    let mut told_to_wait = false;
    while let Some((profile, ending)) = reader.read_from(Stage::Collapsed)? {
        if ending == Ending::End {
            show(&profile, &options, &mut output)?;
        } else if !std::mem::replace(&mut told_to_wait, true) {
            // Each tick replaces the one before, so the last holds all that there is to show.
            stage::warn("the stream is live; the listing follows when it ends, or after Ctrl-C");
        }
    }
    Ok(())
}

fn show(profile: &Profile, options: &Options, output: &mut Output) -> Result<()> {
    let no_report = Report::default();
    let report = profile.report.as_ref().unwrap_or(&no_report);
    let queries = Queries::new(profile, &report.query);
    let mut annotator = Annotator::new(profile, report, &queries, options)?;
    let listings = annotator.chosen()?;
    if options.wants_view() {
        view::run(listings, &mut annotator, options)
    } else {
        output.write(&listings, profile.meta.series.len() > 1)
    }
}
