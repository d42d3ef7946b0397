//! Turns the rows of a file into the rows of a profile.

use hists_core::Result;
use hists_core::durations::{CRITICAL_PATH, ELAPSED, SPANS, WALL, declare_intervals};
use hists_core::model::*;
use rustc_hash::FxHashMap;

use super::column::Cell;
use super::frames::Frames;
use super::labels::{declared, interned, label, with_labels};
use super::row::FileRow;
use super::schema::{ROW_FIELDS, RowField, Schema};
use crate::foreign::builder::Builder;

pub struct Samples<'a> {
    schema: &'a Schema,
    frames: Frames<'a>,
    series: FxHashMap<Cell, SeriesId>,
    runs: FxHashMap<Cell, RunId>,
    /// By the cells of the run, the process, the thread and its name.
    threads: FxHashMap<[Cell; 4], ThreadId>,
    /// A buffer for the frames of a row.
    stack: Vec<LocationId>,
}

impl<'a> Samples<'a> {
    pub fn new(schema: &'a Schema, frames: Frames<'a>) -> Self {
        let (series, runs, threads, stack) = Default::default();
        Self { schema, frames, series, runs, threads, stack }
    }

    pub fn add(&mut self, file_row: FileRow, builder: &mut Builder) -> Result<()> {
        let mut row = self.placed_row(file_row, builder)?;
        row.series = self.series(file_row, builder)?;
        row.thread = self.thread(file_row, builder)?;
        row.count = self.whole(file_row, RowField::Samples)?.unwrap_or(1);
        row.period = self.whole(file_row, RowField::Period)?.unwrap_or(row.count);
        row.time = self.whole(file_row, RowField::Time)?.unwrap_or(0);
        row.cpu = self.whole(file_row, RowField::Cpu)?.unwrap_or(Row::NO_CPU).max(Row::NO_CPU);

        let (mut of_row, mut of_location, mut measures) = (Vec::new(), Vec::new(), Vec::new());
        for (position, column) in &self.schema.of_rows {
            let cell = file_row.cell(Some(*position));
            match column.scope {
                Scope::Row => of_row.extend(label(column, cell, file_row, builder)),
                Scope::Location => of_location.extend(label(column, cell, file_row, builder)),
                Scope::Measure(_) => {
                    let amount = file_row.number(cell);
                    measures.extend(amount.and_then(|it| Some((declared(column, builder)?, it))));
                }
            }
        }
        row.location = with_labels(builder, row.location, of_location);
        row.labels = interned(builder, of_row);
        measures.sort_unstable();
        measures.dedup_by_key(|&mut (column, _)| column);
        builder.push_with_measures(row, measures)
    }

    /// A row that has only its stack and its sampled location.
    fn placed_row(&mut self, file_row: FileRow, builder: &mut Builder) -> Result<Row> {
        self.frames.of_stack(file_row, builder, &mut self.stack)?;
        let mut row = builder.row_of_stack(&self.stack)?;
        let Some(own) = self.frames.sampled(file_row, builder)? else { return Ok(row) };
        let tables = &mut builder.profile().tables;
        let (own, innermost) = (tables.locations[own], tables.locations[row.location]);
        // The row's own columns and its innermost frame may each have fields that the other lacks.
        // They are combined if they name the same function.
        let is_same = own.symbol == innermost.symbol;
        row.location = tables.locations.intern(match is_same {
            true if own.object == ObjectId::UNKNOWN && own.address == 0 => innermost,
            true => Location { labels: innermost.labels, ..own },
            false => own,
        });
        // perf-render writes a sample without a stack as a stack of one frame, which is undone
        // here.
        if is_same && self.stack.len() == 1 {
            row.stack = StackId::EMPTY;
        }
        Ok(row)
    }

    fn cell(&self, row: FileRow, field: RowField) -> Cell {
        row.cell(self.schema.row[field as usize])
    }

    fn whole<T: TryFrom<i128>>(&self, row: FileRow, field: RowField) -> Result<Option<T>> {
        row.whole(self.cell(row, field), ROW_FIELDS[field as usize])
    }

    fn series(&mut self, row: FileRow, builder: &mut Builder) -> Result<SeriesId> {
        let cell = self.cell(row, RowField::Event);
        if let Some(&known) = self.series.get(&cell) {
            return Ok(known);
        }
        let event = if cell == Cell::Null { "samples".into() } else { row.text(cell) };
        let series = builder.series(&event, None)?;
        if [WALL, CRITICAL_PATH, SPANS, ELAPSED].contains(&&*event) {
            declare_intervals(builder.profile(), series);
        }
        Ok(*self.series.entry(cell).or_insert(series))
    }

    fn thread(&mut self, row: FileRow, builder: &mut Builder) -> Result<ThreadId> {
        let fields = [RowField::Run, RowField::Pid, RowField::Tid, RowField::Comm];
        let cells @ [run, _, _, comm] = fields.map(|field| self.cell(row, field));
        if let Some(&known) = self.threads.get(&cells) {
            return Ok(known);
        }
        let run = self.run(run, row, builder)?;
        let (pid, tid) = (self.whole(row, RowField::Pid)?, self.whole(row, RowField::Tid)?);
        let thread = builder.thread_of_run(
            run,
            &row.text(comm),
            pid.unwrap_or(-1),
            tid.or(pid).unwrap_or(-1),
        );
        Ok(*self.threads.entry(cells).or_insert(thread))
    }

    fn run(&mut self, label: Cell, row: FileRow, builder: &mut Builder) -> Result<RunId> {
        let next = RunId::at(self.runs.len());
        let id = *self.runs.entry(label).or_insert(next);
        if id == next {
            hists_core::limits::RUNS.check(self.runs.len())?;
            let label =
                builder.options.label.clone().unwrap_or_else(|| row.text(label).into_owned());
            let runs = &mut builder.profile().meta.runs;
            runs.resize_with(self.runs.len(), Run::default);
            runs[id.index()].label = label;
        }
        Ok(id)
    }
}
