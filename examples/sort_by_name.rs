//! A replacement for perf-sort that orders entries by name, so that two reports line up.
//!
//! ```text
//! perf-ingest perf.data | perf-collapse | sort_by_name | perf-render
//! ```

use std::process::ExitCode;

use hists_core::Result;
use hists_core::model::Stage;
use hists_core::report::{Entry, Layout};
use hists_core::stream::{Form, Reader, Writer};

fn sort() -> Result<()> {
    let mut reader = Reader::open(None)?;
    let mut writer = Writer::stdout(Form::Binary)?;
    while let Some((mut profile, ending)) = reader.read_from(Stage::Collapsed)? {
        let mut report = profile.report.take().unwrap_or_default();
        let mut sections = std::mem::take(&mut report.sections);
        let names = |entry: &Entry| -> Vec<String> {
            report.cells(&profile, entry).map(|cell| cell.name().into_owned()).collect()
        };
        for section in &mut sections {
            section.entries.retain(|entry| !report.is_group(entry));
            section.entries.sort_by_cached_key(names);
        }
        (report.sections, report.layout) = (sections, Layout::default());
        (profile.report, profile.meta.stage) = (Some(report), Stage::Sorted);
        writer.finish(&profile, ending)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    match sort() {
        Err(error) if error.status() != 0 => {
            eprintln!("sort_by_name: {error}");
            error.status().into()
        }
        _ => ExitCode::SUCCESS,
    }
}
