//! A row for each sample, with its stack as a list.

use hists_core::model::*;
use hists_core::names::ShortNames;
use hists_core::source::{self, SourceColumns};
use hists_core::stream::{Batch, Sample, SampleValue};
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
    short_names: Option<ShortNames>,
}

impl Samples {
    pub fn new(mut table: ParquetTable, shortens_names: bool) -> Result<Self> {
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
            short_names: shortens_names.then(ShortNames::default),
        })
    }

    pub fn forget_ids(&mut self) {
        (self.strings, self.lines) = Default::default();
        self.short_names.iter_mut().for_each(|names| *names = ShortNames::default());
    }

    pub fn add(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        let (meta, tables) = (&profile.meta, &profile.tables);
        self.catch_up(profile);
        let mut leaves = Vec::new();
        for column in &meta.columns {
            // A script may give any of these columns fractions, whereas a field is always whole.
            let kind = if column.value_type.is_numeric() { Kind::Real } else { Kind::Text };
            let is_shown = !FOR_PAIRING.contains(&column.name.as_str()) && !column.is_internal();
            leaves.push(is_shown.then(|| self.leaf(&column.name, kind)).transpose()?);
        }
        for field in batch.fields.declared() {
            leaves.push(Some(self.leaf(&field.name, kind_of(field.value_type))?));
        }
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
            let sample = Sample { profile, row, measures, fields: &batch.fields, values };
            sample.for_each_value(|position, value| {
                if let Some((leaf, kind)) = leaves[position] {
                    self.table.set(leaf, cell(value, kind, &self.strings));
                }
            });
            self.table.end_row()?;
        }
        Ok(())
    }

    fn catch_up(&mut self, Profile { meta, tables, .. }: &Profile) {
        self.short_names.iter_mut().for_each(|names| names.catch_up(tables));
        let shown = |id| {
            let short = self.short_names.as_ref().and_then(|names| names.get(id));
            ByteArray::from(short.unwrap_or(&tables.strings[id]))
        };
        self.strings.extend((self.strings.len()..tables.strings.len()).map(StrId::at).map(shown));
        let columns = SourceColumns::of(meta);
        let line = |at| Some(columns.as_ref()?.line(tables, LocationId::at(at))?.line);
        self.lines.extend((self.lines.len()..tables.locations.len()).map(line));
    }

    fn leaf(&mut self, name: &str, kind: Kind) -> Result<(LeafId, Kind)> {
        let key = (name.to_owned(), kind);
        if let Some(&leaf) = self.named.get(&key) {
            return Ok((leaf, kind));
        }
        let leaf = self.table.column(name.strip_prefix(BUILT_IN_PREFIX).unwrap_or(name), kind)?;
        self.named.insert(key, leaf);
        Ok((leaf, kind))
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

#[inline]
fn cell(value: SampleValue, kind: Kind, strings: &[ByteArray]) -> ParquetValue {
    let cell = match (kind, value.interned()) {
        (Kind::Text, Some(id)) => Some(text(strings, id)),
        (Kind::Text, None) => {
            Some(ParquetValue::Text(value.text().into_owned().into_bytes().into()))
        }
        (Kind::Real, _) => value.number().map(|number| ParquetValue::Real(number.to_f64())),
        // Parquet stores an unsigned number in the bits of a signed one.
        _ => value.whole().map(|whole| ParquetValue::Whole(whole as i64)),
    };
    cell.unwrap_or(ParquetValue::Null)
}
