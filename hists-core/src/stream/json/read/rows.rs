//! Row lines, with their frames and branches.

use std::borrow::Cow;

use super::builder::Builder;
use super::object::{ParsedObject, Raw};
use crate::model::*;
use crate::{Error, Result, keys, limits};

/// The values of a row's extra fields, which become columns.
#[derive(Default)]
struct ExtraValues {
    of_row: Vec<Label>,
    of_location: Vec<Label>,
    measures: Vec<(ColumnId, Amount)>,
}

/// A row's stack as its line gives it.
enum Stack {
    Id(StackId),
    /// Innermost first.
    Frames(Vec<LocationId>),
}

impl Builder<'_> {
    pub fn add_row(&mut self, mut fields: ParsedObject, rows: &mut Rows) -> Result<()> {
        let series = self.series(&mut fields)?;
        let thread = self.thread(&mut fields)?;
        let count = fields.take("count", Raw::whole)?.unwrap_or(1);
        let period = fields.take("period", Raw::whole)?.unwrap_or(count);
        let cpu = fields.take("cpu", Raw::whole::<i32>)?.unwrap_or(Row::NO_CPU).max(Row::NO_CPU);
        let time = fields.or_default("time", Raw::whole)?;
        let stack =
            fields.take("stack", |raw| self.stack(raw))?.unwrap_or(Stack::Id(StackId::EMPTY));
        let branches = fields.or_default("branches", |raw| raw.list(|raw| self.branch(raw)))?;
        // Without `frame` lines, a field of this name is a script's own column.
        let frame = match self.state.frame_ids.len() {
            0 => None,
            _ => fields.take("frame", |raw| self.frame(raw))?,
        };
        let is_placed = fields.has_any(&["symbol", "dso", "address"]);
        let own = match frame {
            Some(_) if !is_placed => None,
            _ => Some(self.location(&mut fields)?).filter(|_| is_placed),
        };
        let mut columns = self.columns(fields, Scope::Row)?;

        let Profile { meta, tables, .. } = self.profile;
        let (location, stack) = match (frame, stack) {
            (Some(frame), Stack::Id(stack)) if own.is_none() && columns.of_location.is_empty() => {
                (frame, stack)
            }
            (frame, stack) => {
                let mut frames = match stack {
                    Stack::Id(stack) => tables.frames(stack).collect(),
                    Stack::Frames(frames) => frames,
                };
                limits::STACK_DEPTH.check(frames.len())?;
                let frame = frame.filter(|_| own.is_none()).map(|id| tables.locations[id]);
                columns.of_location.extend(frame.iter().flat_map(|it| &tables.labels[it.labels]));
                let location =
                    sampled_location(tables, own.or(frame), columns.of_location, &mut frames);
                (location, tables.intern_stack(frames.into_iter().rev()))
            }
        };
        meta.series[series.index()].call_stacks |= stack != StackId::EMPTY;
        meta.series[series.index()].branch_stacks |= !branches.is_empty();
        let row = Row {
            series,
            thread,
            location,
            stack,
            branches: tables.branches.intern(branches),
            labels: intern_labels(tables, columns.of_row),
            cpu,
            time,
            count,
            period,
        };
        rows.push(row, columns.measures);
        limits::check_tables(tables)
    }

    fn thread(&mut self, fields: &mut ParsedObject) -> Result<ThreadId> {
        let run = self.run(fields)?;
        let run = run.or_else(|| self.profile.meta.detail.runs.then(|| self.first_run()));
        let comm = fields.or_default("comm", |raw| self.string(raw))?;
        let (pid, tid) = (fields.take("pid", Raw::whole)?, fields.take("tid", Raw::whole)?);
        // The key `pid` shows the thread id, as in perf, so a process id alone must supply one.
        let (pid, tid) = (pid.unwrap_or(-1), tid.or(pid).unwrap_or(-1));
        let tables = &mut self.profile.tables;
        if let Some(run) = run.filter(|_| tid != -1) {
            tables.last_names.insert((run, tid), comm);
        }
        Ok(tables.threads.intern(Thread { run, pid, tid, comm }))
    }

    fn stack(&mut self, raw: Raw) -> Result<Stack> {
        match self.is_id(raw) {
            true => self.stack_by_id(raw).map(Stack::Id),
            false => raw.list(|raw| self.frame(raw)).map(Stack::Frames),
        }
    }

    /// Reads a frame: an object with the fields of a location, a function's name, or an id.
    pub fn frame(&mut self, raw: Raw) -> Result<LocationId> {
        if self.is_id(raw) {
            return self.frame_by_id(raw);
        }
        if let Some(&known) = self.state.frames.get(raw.0) {
            return Ok(known);
        }
        let id = if raw.is_text() {
            let symbol = Symbol { name: self.string(raw)?, ..Symbol::default() };
            let tables = &mut self.profile.tables;
            tables
                .locations
                .intern(Location { symbol: tables.symbols.intern(symbol), ..Location::default() })
        } else {
            self.frame_of_fields(raw.object()?)?
        };
        self.state.frames.insert(raw.0.into(), id);
        Ok(id)
    }

    pub fn frame_of_fields(&mut self, mut fields: ParsedObject) -> Result<LocationId> {
        let location = self.location(&mut fields)?;
        let columns = self.columns(fields, Scope::Location)?;
        let labels = intern_labels(&mut self.profile.tables, columns.of_location);
        Ok(self.profile.tables.locations.intern(Location { labels, ..location }))
    }

    /// Takes the fields of a location, but for its columns.
    fn location(&mut self, fields: &mut ParsedObject) -> Result<Location> {
        let symbol = Symbol {
            name: fields.or_default("symbol", |raw| self.string(raw))?,
            start: fields.or_default("symbol_start", Raw::address)?,
            size: fields.or_default("symbol_size", Raw::whole)?,
            inlined: fields.or_default("inlined", Raw::flag)?,
        };
        Ok(Location {
            object: self.object(fields)?,
            symbol: match symbol.name {
                StrId::EMPTY => SymbolId::NONE,
                _ => self.profile.tables.symbols.intern(symbol),
            },
            address: fields.take("address", Raw::address)?.unwrap_or(symbol.start),
            bias: fields.or_default("address_bias", Raw::address)?,
            level: fields.or_default("privilege", Raw::parsed)?,
            labels: LabelsId::NONE,
        })
    }

    fn branch(&mut self, raw: Raw) -> Result<Branch> {
        let mut fields = raw.object()?;
        Ok(Branch {
            from: fields.required("from", |raw| self.frame(raw))?,
            to: fields.required("to", |raw| self.frame(raw))?,
            cycles: fields.or_default("cycles", Raw::whole)?,
            mispredicted: fields.take("mispredict", Raw::flag)?,
            in_transaction: fields.or_default("in_tx", Raw::flag)?,
            aborted: fields.or_default("abort", Raw::flag)?,
            block: fields.take("block", |raw| match raw.parsed()? {
                block @ BlockRun { first, last, of } if first <= last && last < of => Ok(block),
                _ => Err(raw.is_not("in order: first <= last < of")),
            })?,
        })
    }

    /// The text of an array in a column that is declared to hold them, however it was spaced.
    fn list_text(&self, name: &str, raw: Raw) -> Option<Cow<'static, str>> {
        self.profile.meta.column_named(name).filter(|id| self.state.names.lists.contains(id))?;
        Some(raw.0.split_ascii_whitespace().collect())
    }

    /// Marks a key as numeric because a script gave it a number. It then orders as a number, but is
    /// still written back as text.
    fn note_number(&mut self, column: ColumnId) {
        if !self.profile.is_numeric(column) {
            self.profile.meta.columns[column.index()].value_type = ValueType::QuotedNumber;
        }
    }

    /// Reads what is left of a row or a frame as columns. `key` says which of the two it is.
    fn columns(&mut self, mut fields: ParsedObject, key: Scope) -> Result<ExtraValues> {
        let (mut columns, in_row) = (ExtraValues::default(), key == Scope::Row);
        fields.take_where(|name, raw| {
            let text = raw.label().or_else(|error| self.list_text(name, raw).ok_or(error))?;
            let usual = if in_row && raw.is_number() { Scope::Measure(Merge::Sum) } else { key };
            let (column, scope) = self.column(name, None, usual)?;
            let is_guess = || !self.state.names.stated_columns.contains(&column);
            if scope == Scope::Row && usual != scope && in_row && is_guess() {
                return Err(raw.is_not(
                    "text, as this column's other values are; write a missing number as null, or \
                     declare the column with a `column` line",
                ));
            }
            if raw.is_number() && !matches!(scope, Scope::Measure(_)) {
                self.note_number(column);
            }
            let Profile { meta, tables, .. } = self.profile;
            let mut label = || keys::label_of_text(column, &text, meta, tables);
            match scope {
                Scope::Location => columns.of_location.push(label()),
                Scope::Row if in_row => columns.of_row.push(label()),
                Scope::Measure(_) if in_row => columns.measures.push((column, amount(raw)?)),
                _ => {
                    return Err(Error::failed(
                        "it is a column of rows already; to use it in frames too, declare it \
                         first with a `column` line of kind frame_key",
                    ));
                }
            }
            Ok(Some(()))
        })?;
        columns.measures.sort_by_key(|&(column, _)| column);
        Ok(columns)
    }
}

pub(super) fn amount(raw: Raw) -> Result<Amount> {
    if !raw.is_number() {
        return Err(raw.is_not(
            "a number, as this column's other values are; to make the column a key, write them \
             all as text",
        ));
    }
    raw.0.parse().map_err(|_| raw.is_not("between -1e29 and 1e29"))
}

fn intern_labels(tables: &mut Tables, mut labels: Vec<Label>) -> LabelsId {
    labels.sort_by_key(|label| label.column);
    labels.dedup_by_key(|label| label.column);
    tables.labels.intern(labels)
}

/// A row gives its sampled location twice: in its own fields, and as the innermost real frame of
/// its stack. If both name the same function, each fills in what the other omits. Otherwise the
/// function's Self and Children would fall into different entries.
fn sampled_location(
    tables: &mut Tables,
    own: Option<Location>,
    mut labels: Vec<Label>,
    frames: &mut [LocationId],
) -> LocationId {
    let symbol = |place: Location| tables.symbols[place.symbol];
    let is_bare = |place: Location| place.object == ObjectId::UNKNOWN && place.address == 0;
    let mut innermost = frames.iter_mut().find(|id| !symbol(tables.locations[**id]).inlined);
    let frame = innermost.as_deref().map(|&id| tables.locations[id]);
    let mut own = own.or(frame).unwrap_or_default();
    let twin = frame.filter(|&frame| {
        let named = own.symbol != SymbolId::NONE;
        symbol(frame).name == symbol(own).name && (named || frame.address == own.address)
    });
    if let Some(twin) = twin {
        labels.extend(&tables.labels[twin.labels]);
        own = if is_bare(own) && !is_bare(twin) { twin } else { own };
    }
    let bare_twin = twin.is_some_and(|twin| is_bare(twin) && twin.symbol != SymbolId::NONE);
    let labels = intern_labels(tables, labels);
    let id = tables.locations.intern(Location { labels, ..own });
    if let Some(frame) = innermost.take_if(|_| bare_twin) {
        *frame = id;
    }
    id
}
