//! The body of a table. Workers format pieces of it in parallel, and the pieces are written in
//! order.

use std::io::Write;

use hists_core::Result;
use hists_core::prefetch::announced;
use hists_core::report::{Cost, Entry, Report, Section};
use rayon::prelude::*;

use super::graphs::Graphs;
use super::grid::{Buffers, Grid};

/// A piece ends after this many lines, or after the first line that has a call graph.
const PIECE_LINES: usize = 512;
const LINE_BYTES: usize = 128;

struct Line<'a> {
    entry: &'a Entry,
    whole: &'a [Cost],
    has_graph: bool,
    /// Whether this is a group whose members were all removed.
    is_emptied: bool,
}

pub fn write(
    out: &mut dyn Write,
    report: &Report,
    section: &Section,
    grid: &Grid,
    graphs: &Graphs,
) -> Result<()> {
    let line = |(at, (entry, whole)): (usize, (_, _))| {
        let is_group = report.is_group(entry);
        let is_member = |next: &Entry| next.values.len() > entry.values.len();
        let is_emptied = is_group && !section.entries.get(at + 1).is_some_and(is_member);
        Line { entry, whole, has_graph: !is_group && graphs.shows(entry, whole), is_emptied }
    };
    let lines = Vec::from_iter(report.shares(section).enumerate().map(line));
    if lines.iter().any(|line| line.has_graph) {
        graphs.prepare()?;
    }
    let print = |piece: &&[Line]| {
        let (mut text, mut buffers) =
            (Vec::with_capacity(piece.len() * LINE_BYTES), Buffers::default());
        // Without the prefetch, a report of 360 MB of samples without stacks takes 4 to 9% longer.
        for &Line { entry, whole, has_graph, is_emptied } in
            announced(piece, |it| it.entry.prefetch())
        {
            grid.write_line(&mut text, entry, whole, &mut buffers)?;
            if has_graph {
                graphs.write(&mut text, entry, whole)?;
            } else if let Some(limit) = report.layout.percent_limit.filter(|_| is_emptied) {
                grid.write_emptied(&mut text, entry, limit)?;
            }
        }
        Ok(text)
    };
    let pieces = lines.split_inclusive(|line| line.has_graph).flat_map(|it| it.chunks(PIECE_LINES));
    for pieces in Vec::from_iter(pieces).chunks(graphs.most_at_once()) {
        let texts: Vec<_> = pieces.par_iter().with_max_len(1).map(print).collect::<Result<_>>()?;
        texts.iter().try_for_each(|text| out.write_all(text))?;
    }
    Ok(())
}
