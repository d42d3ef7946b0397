//! A row for each sample, with its stack as a list.

use hists_core::model::*;
use hists_core::source::{self, SourceColumns};
use hists_core::stream::Batch;
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use rustc_hash::FxHashMap;

use super::table::{Kind, LeafId, ParquetTable, ParquetValue};

const COLUMNS: [(&str, Kind); 13] = [
    ("time", Kind::Signed),
    ("run", Kind::Text),
    ("event", Kind::Text),
    ("samples", Kind::Signed),
    ("period", Kind::Signed),
    ("pid", Kind::Signed),
    ("tid", Kind::Signed),
    ("comm", Kind::Text),
    ("cpu", Kind::Signed),
    ("privilege", Kind::Text),
    ("dso", Kind::Text),
    ("symbol", Kind::Text),
    ("address", Kind::Unsigned),
];

const FRAME: [(&str, Kind); 7] = [
    ("symbol", Kind::Text),
    ("dso", Kind::Text),
    ("address", Kind::Unsigned),
    ("inlined", Kind::Flag),
    ("srcline", Kind::Text),
    ("file", Kind::Text),
    ("line", Kind::Signed),
];

/// The columns that a diff uses to match source lines. They say nothing about a sample.
const FOR_PAIRING: [&str; 4] =
    [source::FUNCTION, source::FIRST_LINE, source::VERSION, source::PATH];

pub struct Samples {
    pub table: ParquetTable,
    fixed: Vec<LeafId>,
    stack: Vec<LeafId>,
    /// The columns and fields of all runs so far.
    named: FxHashMap<(String, Kind), LeafId>,
    /// The current run's strings, as reference-counted bytes that cells can share.
    strings: Vec<ByteArray>,
    /// The line number of each location.
    lines: Vec<Option<u32>>,
}

impl Samples {
    pub fn new(mut table: ParquetTable) -> Result<Self> {
        let fixed =
            COLUMNS.iter().map(|&(name, kind)| table.column(name, kind)).collect::<Result<_>>()?;
        let stack = table.list("stack", &FRAME)?;
        Ok(Self {
            table,
            fixed,
            stack,
            named: FxHashMap::default(),
            strings: Vec::new(),
            lines: Vec::new(),
        })
    }

    pub fn forget_ids(&mut self) {
        (self.strings, self.lines) = Default::default();
    }

    pub fn add(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        let (meta, tables) = (&profile.meta, &profile.tables);
        self.catch_up(profile);
        let columns =
            (0..meta.columns.len()).map(|at| self.leaf_of_column(profile, ColumnId::at(at)));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let fields = batch
            .fields
            .declared()
            .iter()
            .map(|field| self.leaf(&field.name, kind_of(field.value_type)));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        let events: Vec<ByteArray> =
            meta.series.iter().map(|series| series.event.as_str().into()).collect();
        let runs: Vec<ByteArray> = meta.runs.iter().map(|run| run.label.as_str().into()).collect();
        let mut frames = Vec::new();
        for ((row, measures), values) in batch.rows.iter().zip(batch.fields.by_row()) {
            self.set_fixed(tables, row, &events, &runs)?;
            frames.clear();
            frames.extend(tables.frames(row.stack));
            frames.extend(frames.is_empty().then_some(row.location));
            self.set_stack(profile, &frames);
            let labels = [row.labels, tables.locations[row.location].labels];
            for label in labels.into_iter().flat_map(|labels| &tables.labels[labels]) {
                match columns[label.column.index()] {
                    Some((leaf, Kind::Text)) => {
                        self.table.set(leaf, text(&self.strings, label.value))
                    }
                    Some((leaf, _)) => {
                        let number = Amount::of_label(&tables.strings[label.value]);
                        self.table.set(
                            leaf,
                            number.map_or(ParquetValue::Null, |it| ParquetValue::Real(it.to_f64())),
                        );
                    }
                    None => {}
                }
            }
            for measured in measures {
                if let Some((leaf, _)) = columns[measured.column.index()] {
                    self.table.set(leaf, ParquetValue::Real(measured.amount.to_f64()));
                }
            }
            for value in values {
                let value_type = batch.fields.declared()[value.field.index()].value_type;
                self.table.set(
                    fields[value.field.index()],
                    field_cell(value_type, batch.fields.datum(value)),
                );
            }
            self.table.end_row()?;
        }
        Ok(())
    }

    fn catch_up(&mut self, Profile { meta, tables, .. }: &Profile) {
        let strings = &tables.strings.items()[self.strings.len()..];
        self.strings.extend(strings.iter().map(|text| ByteArray::from(text.as_str())));
        let columns = SourceColumns::of(meta);
        let line = |at| Some(columns.as_ref()?.line(tables, LocationId::at(at))?.line);
        self.lines.extend((self.lines.len()..tables.locations.len()).map(line));
    }

    fn leaf_of_column(
        &mut self,
        profile: &Profile,
        id: ColumnId,
    ) -> Result<Option<(LeafId, Kind)>> {
        let column = &profile.meta.columns[id.index()];
        if FOR_PAIRING.contains(&column.name.as_str()) || column.is_internal() {
            return Ok(None);
        }
        let kind = if column.value_type.is_numeric() { Kind::Real } else { Kind::Text };
        Ok(Some((self.leaf(&column.name, kind)?, kind)))
    }

    fn leaf(&mut self, name: &str, kind: Kind) -> Result<LeafId> {
        let key = (name.to_owned(), kind);
        if let Some(&leaf) = self.named.get(&key) {
            return Ok(leaf);
        }
        let leaf = self.table.column(name.strip_prefix(BUILT_IN_PREFIX).unwrap_or(name), kind)?;
        self.named.insert(key, leaf);
        Ok(leaf)
    }

    /// Sets the columns that every file has, in the order of [`COLUMNS`].
    fn set_fixed(
        &mut self,
        tables: &Tables,
        row: &Row,
        events: &[ByteArray],
        runs: &[ByteArray],
    ) -> Result<()> {
        let (thread, location) = (&tables.threads[row.thread], &tables.locations[row.location]);
        let whole = |number: u64| {
            let too_large = |_| ParquetError::External("a time or a cost is past 2^63".into());
            i64::try_from(number).map(ParquetValue::Whole).map_err(too_large)
        };
        let id = |id: i32| if id < 0 { ParquetValue::Null } else { ParquetValue::Whole(id.into()) };
        let privilege = match location.level {
            Level::User => "user",
            Level::Kernel => "kernel",
            Level::Hypervisor => "hypervisor",
            Level::Guest => "guest",
        };
        let cells = [
            if row.time == 0 { ParquetValue::Null } else { whole(row.time)? },
            thread
                .run
                .map_or(ParquetValue::Null, |run| ParquetValue::Text(runs[run.index()].clone())),
            ParquetValue::Text(events[row.series.index()].clone()),
            whole(row.count)?,
            whole(row.period)?,
            id(thread.pid),
            id(thread.tid),
            text(&self.strings, thread.comm),
            id(row.cpu),
            ParquetValue::Text(privilege.into()),
            text(&self.strings, tables.objects[location.object].name),
            text(&self.strings, tables.symbols[location.symbol].name),
            ParquetValue::Whole(location.address.cast_signed()),
        ];
        self.fixed.iter().zip(cells).for_each(|(&leaf, cell)| self.table.set(leaf, cell));
        Ok(())
    }

    /// Sets the fields of the stack's frames, in the order of [`FRAME`].
    fn set_stack(&mut self, Profile { meta, tables, .. }: &Profile, frames: &[LocationId]) {
        let Self { table, stack, strings, lines, .. } = self;
        let locations = || frames.iter().map(|&frame| &tables.locations[frame]);
        let (strings, lines) = (&*strings, &*lines);
        let label = |column: Option<ColumnId>| {
            frames.iter().map(move |&frame| {
                let column = column.filter(|_| lines[frame.index()].is_some());
                let label =
                    column.and_then(|column| tables.label(tables.locations[frame].labels, column));
                label.map_or(ParquetValue::Null, |label| text(strings, label))
            })
        };
        table.set_list(
            stack[0],
            locations().map(|it| text(strings, tables.symbols[it.symbol].name)),
        );
        table.set_list(
            stack[1],
            locations().map(|it| text(strings, tables.objects[it.object].name)),
        );
        table.set_list(
            stack[2],
            locations().map(|it| ParquetValue::Whole(it.address.cast_signed())),
        );
        table.set_list(
            stack[3],
            locations().map(|it| ParquetValue::Flag(tables.symbols[it.symbol].inlined)),
        );
        table.set_list(stack[4], label(meta.column_named("srcline")));
        table.set_list(stack[5], label(meta.column_named(source::PATH)));
        let line = |frame: &LocationId| {
            lines[frame.index()].map_or(ParquetValue::Null, |line| ParquetValue::Whole(line.into()))
        };
        table.set_list(stack[6], frames.iter().map(line));
    }
}

#[inline]
fn text(strings: &[ByteArray], id: StrId) -> ParquetValue {
    if id == StrId::EMPTY {
        ParquetValue::Null
    } else {
        ParquetValue::Text(strings[id.index()].clone())
    }
}

fn kind_of(value_type: ValueType) -> Kind {
    match value_type {
        ValueType::Signed => Kind::Signed,
        _ if value_type.is_numeric() => Kind::Unsigned,
        _ => Kind::Text,
    }
}

fn field_cell(value_type: ValueType, datum: Datum) -> ParquetValue {
    if value_type.is_numeric() {
        return ParquetValue::Whole(datum.number.cast_signed());
    }
    let mut shown = String::new();
    value_type.write(datum, &mut shown);
    ParquetValue::Text(shown.into_bytes().into())
}
