//! The text of `perf report --stdio` and `perf diff`. Scripts parse it, so even the spacing
//! matches.

mod call_graph;
mod changed_paths;
mod graphs;
mod grid;
mod lines;
pub mod markdown;
mod preamble;
mod strips;
mod widths;

use std::io::Write;

use hists_core::Result;
use hists_core::engine::BySection;
use hists_core::model::Profile;
use hists_core::report::Report;

use self::graphs::Graphs;
use self::grid::Grid;
use crate::columns::Columns;
use crate::options::Options;

pub fn write(
    out: &mut dyn Write,
    profile: &Profile,
    report: &Report,
    options: &Options,
) -> Result<()> {
    let elided = preamble::elided(report);
    // Options are checked before anything is printed.
    if options.activity {
        strips::check(profile)?;
    }
    let mut tables = Vec::new();
    for section in &report.sections {
        let mut columns = Columns::new(profile, report, section, options)?;
        columns.list.retain(|column| !elided.iter().any(|(key, _)| Some(*key) == column.key()));
        graphs::check(profile, options)?;
        tables.push(columns);
    }
    preamble::of_report(out, profile, &elided, options)?;
    if options.header_only {
        return Ok(());
    }
    let is_diff = !profile.meta.sides.is_empty();
    let mut parts = BySection::new(profile, tables.len());
    for (number, columns) in tables.into_iter().enumerate() {
        let (section, grid) = (columns.section, Grid::new(&columns, options));
        let graphs = Graphs::new(parts.of(&section.series), report, section, options);
        if is_diff && number > 0 {
            writeln!(out)?;
        }
        if !options.quiet {
            preamble::of_section(out, profile, report, section, graphs.legend())?;
        }
        if options.activity {
            strips::write(out, profile, report, section)?;
        }
        if !options.quiet {
            grid.write_heading(out)?;
        }
        lines::write(out, report, section, &grid, &graphs)?;
        if !is_diff {
            out.write_all(b"\n\n")?;
        }
    }
    Ok(())
}
