//! A replacement for perf-render that prints Markdown tables, to paste into an issue.
//!
//! ```text
//! perf-ingest perf.data | perf-collapse --no-children | perf-sort --top 10 | markdown
//! ```

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use hists_core::Result;
use hists_core::model::Stage;
use hists_core::report::percent;
use hists_core::stream::{Reader, Source};
use hists_core::text::printable;

/// Names come from the profiled program, so they may hold control characters and Markdown's own.
fn escaped(name: &str) -> String {
    let escape = |text: String, special| text.replace(special, &format!("\\{special}"));
    r"\|`*_<[&~".chars().fold(printable(name).into_owned(), escape)
}

fn render() -> Result<()> {
    let mut reader = Reader::open(None)?;
    let mut out = BufWriter::new(io::stdout().lock());
    // A table needs only the entries, so the reader may skip the rows and stacks.
    while let Some((profile, _)) = reader.next(Stage::Sorted, &|_| false)? {
        let Some(report) = &profile.report else { continue };
        let keys = &report.query.keys;
        let titles =
            Vec::from_iter(keys.iter().map(|key| escaped(key.title(&profile.meta).trim())));
        for section in &report.sections {
            writeln!(out, "### {}\n", escaped(&section.name))?;
            writeln!(out, "| Self | {} |\n|--:|{}", titles.join(" | "), "---|".repeat(keys.len()))?;
            for (entry, totals) in report.shares(section) {
                let share = percent(entry.costs[0].period, totals[0].period);
                let cells = report.cells(&profile, entry).map(|cell| escaped(&cell.name()));
                writeln!(out, "| {share:.2}% | {} |", Vec::from_iter(cells).join(" | "))?;
            }
            writeln!(out)?;
        }
        out.flush()?;
    }
    Ok(())
}

fn main() -> ExitCode {
    match render() {
        Err(error) if !error.is_closed_pipe() => {
            eprintln!("markdown: {error}");
            error.status().into()
        }
        _ => ExitCode::SUCCESS,
    }
}
