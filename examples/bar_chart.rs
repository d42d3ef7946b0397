//! A replacement for perf-render that draws each entry's Self as a bar.
//!
//! ```text
//! perf-ingest perf.data | perf-collapse --no-children | perf-sort --top 10 | bar_chart
//! ```

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use hists_core::Result;
use hists_core::model::Stage;
use hists_core::report::percent;
use hists_core::stream::{Reader, Source};
use hists_core::text::printable;

/// The width of a bar that stands for 100%.
const FULL_WIDTH: usize = 40;

fn render() -> Result<()> {
    let mut reader = Reader::open(None)?;
    let mut out = BufWriter::new(io::stdout().lock());
    // A table needs only the entries, so the reader may skip the rows and stacks.
    while let Some((profile, _)) = reader.next(Stage::Sorted, &|_| false)? {
        let Some(report) = &profile.report else { continue };
        for section in &report.sections {
            // Names come from the profiled program, so they may hold control characters.
            writeln!(out, "{}", printable(&section.name))?;
            for (entry, totals) in report.shares(section) {
                let share = percent(entry.costs[0].period, totals[0].period);
                let bar = "#".repeat((share.min(100.0) * FULL_WIDTH as f64 / 100.0) as usize);
                let names = Vec::from_iter(report.cells(&profile, entry).map(|cell| cell.name()));
                writeln!(out, "{bar:FULL_WIDTH$} {share:6.2}%  {}", printable(&names.join("  ")))?;
            }
        }
        out.flush()?;
    }
    Ok(())
}

fn main() -> ExitCode {
    match render() {
        Err(error) if !error.is_closed_pipe() => {
            eprintln!("bar_chart: {error}");
            error.status().into()
        }
        _ => ExitCode::SUCCESS,
    }
}
