//! Makes rows from the frames and samples that the readers of foreign formats find.
//!
//! These formats know a function by its name alone, so equal names in one object are one function.

use std::borrow::Cow;

use hists_core::demangle::demangle;
use hists_core::keys;
use hists_core::model::*;
use hists_core::stream::{self, Batch, Ending, Sink};
use hists_core::{Error, Result, limits, source};
use rustc_hash::FxHashMap;

use crate::Options;

const ROWS_PER_WRITE: usize = 2048;
const MAX_COLUMNS: usize = 1000;
const FRAME_KEYS: [&str; 3] = [keys::FUNC.name, keys::SRCLINE.name, keys::SRCFILE.name];
const RUN: RunId = RunId(0);

/// A frame as a reader finds it.
#[derive(Clone, Copy, Default)]
pub struct Frame<'a> {
    /// Empty if it is unknown.
    pub function: &'a str,
    pub object: ObjectId,
    pub address: u64,
    /// What to add to `address` for the virtual address.
    pub bias: u64,
    pub level: Level,
    pub inlined: bool,
    pub source: Option<SourcePosition<'a>>,
}

/// A place in a source file.
#[derive(Clone, Copy, Default)]
pub struct SourcePosition<'a> {
    /// Empty if it is unknown.
    pub path: &'a str,
    pub line: u32,
    /// The line at which its function is declared, or zero.
    pub first_line: u32,
}

pub struct Builder<'a> {
    pub options: &'a Options,
    sink: &'a mut dyn Sink,
    profile: Profile,
    batch: Batch,
    key_columns: FxHashMap<String, ColumnId>,
    /// Each frame of the last stack with the stack that ends in it, outermost first. The next stack
    /// mostly starts with the same frames.
    path: Vec<(LocationId, StackId)>,
    samples: u128,
    unnamed_samples: u128,
}

impl<'a> Builder<'a> {
    pub fn new(options: &'a Options, sink: &'a mut dyn Sink) -> Self {
        let mut profile = Profile::default();
        profile.meta.runs.push(Run::default());
        Self {
            options,
            sink,
            profile,
            batch: Batch::default(),
            key_columns: FxHashMap::default(),
            path: Vec::new(),
            samples: 0,
            unnamed_samples: 0,
        }
    }

    /// The profile, for a reader whose format has more of the model than the other methods cover.
    pub fn profile(&mut self) -> &mut Profile {
        &mut self.profile
    }

    pub fn run(&mut self) -> &mut Run {
        &mut self.profile.meta.runs[RUN.index()]
    }

    /// Adds a line to the trust summary. A `severe` one fails `--strict`.
    pub fn note(&mut self, kind: &str, severe: bool, text: String) {
        self.run().notes.push(Note { kind: kind.into(), text, severe });
    }

    /// Adds a series, whose periods count its events unless it has a `unit`.
    pub fn series(&mut self, event: &str, unit: Option<&str>) -> Result<SeriesId> {
        let series = &mut self.profile.meta.series;
        limits::EVENTS.check(series.len() + 1)?;
        series.push(Series { event: event.into(), ..Series::default() });
        let id = SeriesId::at(series.len() - 1);
        if let Some(unit) = unit {
            self.profile.set_unit(id, unit);
        }
        Ok(id)
    }

    /// Adds the series of an event for each of `count` sides. More than one make the profile a
    /// diff, with a run for each side.
    pub fn series_of_sides(&mut self, event: &str, count: usize) -> Result<Vec<SeriesId>> {
        let ids = (0..count).map(|_| self.series(event, None)).collect::<Result<Vec<_>>>()?;
        let meta = &mut self.profile.meta;
        meta.sides = match count {
            1 => Vec::new(),
            2 => vec!["before".into(), "after".into()],
            _ => (1..=count).map(|side| format!("count {side}")).collect(),
        };
        for (side, id) in (0..).zip(&ids).skip(1) {
            meta.series[id.index()].side = side;
            meta.runs.push(Run { side, ..Run::default() });
        }
        Ok(ids)
    }

    /// Moves a row's thread to the run of the side that its series is on.
    pub fn on_side(&mut self, row: Row) -> Row {
        let (side, threads) =
            (self.profile.meta.series[row.series.index()].side, &mut self.profile.tables.threads);
        if side == 0 {
            return row;
        }
        Row {
            thread: threads.intern(Thread { run: Some(RunId(side)), ..threads[row.thread] }),
            ..row
        }
    }

    /// The id of a thread. An unknown `pid` or `tid` is -1, and an unknown `comm` is empty.
    pub fn thread(&mut self, comm: &str, pid: i32, tid: i32) -> ThreadId {
        self.thread_of_run(RUN, comm, pid, tid)
    }

    pub fn thread_of_run(&mut self, run: RunId, comm: &str, pid: i32, tid: i32) -> ThreadId {
        let tables = &mut self.profile.tables;
        // `perf script` forgets a thread that has exited, and calls its last samples `:TID`.
        let is_forgotten = comm.strip_prefix(':').is_some_and(|id| id.parse() == Ok(tid));
        let last_name = tables.last_names.get(&(run, tid)).copied().filter(|_| is_forgotten);
        let comm = last_name.unwrap_or_else(|| tables.strings.intern_ref(comm));
        if tid != -1 {
            tables.last_names.insert((run, tid), comm);
        }
        tables.threads.intern(Thread { run: Some(run), pid, tid, comm })
    }

    pub fn object(&mut self, name: &str, path: &str, kind: ObjectKind, id: Vec<u8>) -> ObjectId {
        let tables = &mut self.profile.tables;
        let (name, path) = (tables.strings.intern_ref(name), tables.strings.intern_ref(path));
        tables.objects.intern(Object { name, path, build_id: id, inode: 0, kind })
    }

    /// An object that is known only by name. Without offsets and a build id, no file can be taken
    /// for the one that ran.
    pub fn named_object(&mut self, name: &str, path: &str) -> ObjectId {
        self.object(name, path, ObjectKind::Other, Vec::new())
    }

    /// The key column for a label. A name that means something else gets `label.` in front.
    pub fn key_column(&mut self, name: &str) -> Result<ColumnId> {
        if let Some(&known) = self.key_columns.get(name) {
            return Ok(known);
        }
        let is_taken = stream::is_reserved(name, Scope::Row)
            || FRAME_KEYS.contains(&name)
            || name.starts_with(BUILT_IN_PREFIX);
        let own_name = if is_taken { format!("label.{name}") } else { name.to_owned() };
        let id = self.profile.meta.declare(Column::new(own_name, name, Scope::Row));
        if id.index() >= MAX_COLUMNS {
            return Err(Error::failed("it is past the limit of 1,000 columns"));
        }
        self.key_columns.insert(name.into(), id);
        Ok(id)
    }

    /// Says that a key column holds numbers, and what they count, if that is not empty.
    pub fn set_numeric(&mut self, column: ColumnId, unit: &str) {
        self.profile.set_numeric(column);
        if !unit.is_empty() {
            self.profile.meta.columns[column.index()].unit = Some(unit.to_owned());
        }
    }

    /// The id of a list of values, at most one for each column.
    pub fn labels<'b>(
        &mut self,
        values: impl IntoIterator<Item = (ColumnId, &'b str)>,
    ) -> LabelsId {
        let Profile { meta, tables, .. } = &mut self.profile;
        let label = |(column, text)| keys::label_of_text(column, text, meta, tables);
        let mut labels: Vec<_> = values.into_iter().map(label).collect();
        labels.sort_unstable();
        tables.labels.intern(labels)
    }

    /// A linker's name as the user wants to see it.
    pub fn demangled<'b>(&self, name: &'b str) -> Cow<'b, str> {
        if self.options.no_demangle { name.into() } else { demangle(name) }
    }

    pub fn location(&mut self, frame: Frame) -> LocationId {
        let Frame { function, object, address, bias, level, inlined, .. } = frame;
        let labels = self.frame_labels(frame);
        let tables = &mut self.profile.tables;
        let symbol = match tables.strings.intern_ref(function) {
            StrId::EMPTY => SymbolId::NONE,
            name => tables.symbols.intern(Symbol { name, inlined, ..Symbol::default() }),
        };
        tables.locations.intern(Location { object, symbol, address, bias, level, labels })
    }

    fn frame_labels(&mut self, frame: Frame) -> LabelsId {
        let meta = &mut self.profile.meta;
        let mut declare =
            |name: &str, title: &str| meta.declare(Column::new(name, title, Scope::Location));
        let mut values = Vec::new();
        if self.options.inline && !frame.function.is_empty() {
            values.push((declare(keys::FUNC.name, keys::FUNC.title), frame.function));
        }
        let (file_and_line, first_line_text);
        if let Some(SourcePosition { path, line, first_line }) = frame.source {
            let file = path.rsplit('/').next().filter(|_| !self.options.full_source_path);
            let file = file.unwrap_or(path);
            file_and_line = format!("{}:{line}", if file.is_empty() { "??" } else { file });
            values.push((declare(keys::SRCLINE.name, keys::SRCLINE.title), &file_and_line));
            values.push((declare(keys::SRCFILE.name, keys::SRCFILE.title), file));
            if !path.is_empty() {
                values.push((declare(source::PATH, "Source Path"), path));
                values.push((declare(source::FUNCTION, "Source Function"), frame.function));
            }
            if first_line > 0 {
                first_line_text = first_line.to_string();
                values.push((declare(source::FIRST_LINE, "First Line"), &first_line_text));
            }
        }
        self.labels(values)
    }

    /// A row of one sample that has no stack, for the reader to complete.
    pub fn row_at(&self, location: LocationId) -> Row {
        Row { location, cpu: Row::NO_CPU, count: 1, period: 1, ..Row::default() }
    }

    /// A row of one sample with a stack of `frames`, innermost first, for the reader to complete.
    pub fn row_of_stack(&mut self, frames: &[LocationId]) -> Result<Row> {
        limits::STACK_DEPTH.check(frames.len())?;
        let location = self.sampled(frames);
        let (options, tables) = (self.options, &mut self.profile.tables);
        let mut shown = Cow::Borrowed(frames);
        if options.no_inline {
            shown.to_mut().retain(|&frame| !is_inlined(tables, frame));
        }
        let shown = &shown[..shown.len().min(options.max_stack.unwrap_or(usize::MAX))];
        let shared = shown.iter().rev().zip(&self.path).take_while(|(new, old)| **new == old.0);
        self.path.truncate(shared.count());
        let mut stack = self.path.last().map_or(StackId::EMPTY, |last| last.1);
        for &frame in shown.iter().rev().skip(self.path.len()) {
            stack = tables.intern_frame(stack, frame);
            self.path.push((frame, stack));
        }
        limits::check_tables(tables)?;
        Ok(Row { stack, ..self.row_at(location) })
    }

    /// The sampled location of a stack. Self belongs to the innermost function that is not inlined,
    /// but the source line and `func` come from the innermost frame.
    fn sampled(&mut self, frames: &[LocationId]) -> LocationId {
        let tables = &mut self.profile.tables;
        match frames.iter().position(|&frame| !is_inlined(tables, frame)) {
            None => LocationId::UNKNOWN,
            Some(0) => frames[0],
            Some(outer) => {
                let labels = tables.locations[frames[0]].labels;
                tables.locations.intern(Location { labels, ..tables.locations[frames[outer]] })
            }
        }
    }

    /// Adds a field to the row that is pushed next. Use it for text that differs in nearly every
    /// sample.
    pub fn field(&mut self, name: &str, title: &str, text: &str) {
        let Batch { rows, fields } = &mut self.batch;
        let field = fields.declare(Column::new(name, title, Scope::Row));
        fields.push(rows.rows.len(), field, Datum { number: 0, text });
    }

    pub fn push(&mut self, row: Row) -> Result<()> {
        self.push_with_measures(row, [])
    }

    /// `measures` must be in the order of their columns.
    pub fn push_with_measures(
        &mut self,
        row: Row,
        measures: impl IntoIterator<Item = (ColumnId, Amount)>,
    ) -> Result<()> {
        self.profile.meta.series[row.series.index()].call_stacks |= row.stack != StackId::EMPTY;
        self.samples += u128::from(row.count);
        // A sample that has no address does not count as unnamed.
        let has_address = row.location != LocationId::UNKNOWN;
        if has_address && self.profile.tables.locations[row.location].symbol == SymbolId::NONE {
            self.unnamed_samples += u128::from(row.count);
        }
        self.batch.rows.push(row, measures);
        if self.batch.rows.rows.len() == ROWS_PER_WRITE {
            self.write_rows()?;
        }
        Ok(())
    }

    fn write_rows(&mut self) -> Result<()> {
        limits::check_tables(&self.profile.tables)?;
        if let Some(label) = &self.options.label {
            self.run().label.clone_from(label);
        }
        self.sink.rows(&self.profile, &self.batch)?;
        self.batch.clear();
        Ok(())
    }

    /// Says how many samples have no function, if that is 1% or more, and the `remedy`.
    pub fn note_unnamed(&mut self, remedy: &str) {
        let percent = 100.0 * self.unnamed_samples as f64 / self.samples.max(1) as f64;
        if percent >= 1.0 {
            let text = format!("{percent:.1}% of the samples have no function's name; {remedy}");
            self.note("unresolved", percent >= 10.0, text);
        }
    }

    /// Ends the run of the input called `name`.
    pub fn finish(mut self, name: &str) -> Result<()> {
        if self.samples == 0 {
            self.note("empty", true, "the profile has no samples".into());
        }
        self.write_rows()?;
        let ui = &self.options.ui;
        ui.show_notes(name, &self.run().notes);
        self.sink.finish(self.profile, Ending::End)
    }
}

fn is_inlined(tables: &Tables, frame: LocationId) -> bool {
    tables.symbols[tables.locations[frame].symbol].inlined
}
