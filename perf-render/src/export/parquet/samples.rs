//! A row for each sample, with its stack as a list.

use hists_core::model::*;
use hists_core::names::ShortNames;
use hists_core::source::{self, SourceColumns};
use hists_core::stream::{Batch, Sample, SampleValue};
use parquet::errors::{ParquetError, Result};
use rustc_hash::FxHashMap;

use super::chunk::Kind;
use super::table::{LeafId, ParquetTable, ParquetValue};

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
    short_names: Option<ShortNames>,
    stored: Stored,
    /// A buffer for the text of a field.
    text: String,
}

/// What the table's current row group holds already, by the ids of the current run.
#[derive(Default)]
struct Stored {
    strings: Vec<Option<ParquetValue>>,
    /// The number of each location's element in the lists of stacks.
    frames: Vec<Option<u32>>,
    /// The values of `run`, `event` and `privilege`, by thread, series and level.
    origins: FxHashMap<(ThreadId, SeriesId, Level), [ParquetValue; 3]>,
}

/// The item of `list` for `id`. The list grows as it is used, so emptying it costs nothing.
#[inline]
fn slot<T: Clone>(list: &mut Vec<Option<T>>, id: impl Id) -> &mut Option<T> {
    if list.len() <= id.index() {
        list.resize(id.index() + 1, None);
    }
    &mut list[id.index()]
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
            stored: Stored::default(),
            text: String::new(),
            short_names: shortens_names.then(ShortNames::default),
        })
    }

    pub fn forget_ids(&mut self) {
        self.stored.clear();
        self.short_names.iter_mut().for_each(|names| *names = ShortNames::default());
    }

    pub fn add(&mut self, profile: &Profile, batch: &Batch) -> Result<()> {
        let (meta, tables) = (&profile.meta, &profile.tables);
        self.short_names.iter_mut().for_each(|names| names.catch_up(tables));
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
        let source = SourceColumns::of(meta);
        for ((row, measures), values) in batch.rows.iter().zip(batch.fields.by_row()) {
            self.set_fixed(profile, row)?;
            let alone = (row.stack == StackId::EMPTY).then_some(row.location);
            for frame in tables.frames(row.stack).chain(alone) {
                let known = *slot(&mut self.stored.frames, frame);
                let element = known.unwrap_or_else(|| self.add_frame(tables, source, frame));
                self.table.push_item(element);
            }
            let sample = Sample { profile, row, measures, fields: &batch.fields, values };
            sample.for_each_value(|position, value| {
                if let Some((leaf, kind)) = leaves[position] {
                    let cell = self.cell(tables, value, kind);
                    self.table.set(leaf, cell);
                }
            });
            if self.table.end_row()? {
                self.stored.clear();
            }
        }
        Ok(())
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
    fn set_fixed(&mut self, Profile { meta, tables, .. }: &Profile, row: &Row) -> Result<()> {
        let (thread, location) = (&tables.threads[row.thread], &tables.locations[row.location]);
        let whole = |number: u64| {
            let too_large = |_| ParquetError::External("a time or a cost is past 2^63".into());
            i64::try_from(number).map(ParquetValue::Whole).map_err(too_large)
        };
        let id = |id: i32| if id < 0 { ParquetValue::Null } else { ParquetValue::Whole(id.into()) };
        let origin = self.stored.origins.entry((row.thread, row.series, location.level));
        let [run, event, privilege] = *origin.or_insert_with(|| {
            let run = thread.run.map(|run| &*meta.runs[run.index()].label);
            let event = &*meta.series[row.series.index()].event;
            [run, Some(event), Some(privilege(location.level))]
                .map(|text| text.map_or(ParquetValue::Null, |text| self.table.text(text)))
        });
        let cells = [
            if row.time == 0 { ParquetValue::Null } else { whole(row.time)? },
            run,
            event,
            whole(row.count)?,
            whole(row.period)?,
            id(thread.pid),
            id(thread.tid),
            self.string(tables, thread.comm),
            id(row.cpu),
            privilege,
            self.string(tables, tables.objects[location.object].name),
            self.string(tables, tables.symbols[location.symbol].name),
            ParquetValue::Whole(location.address.cast_signed()),
        ];
        self.fixed.iter().zip(cells).for_each(|(&leaf, cell)| self.table.set(leaf, cell));
        Ok(())
    }

    /// Stores the fields of a frame, in the order of [`FRAME`], and returns its number.
    #[inline(never)]
    fn add_frame(&mut self, tables: &Tables, source: Option<SourceColumns>, id: LocationId) -> u32 {
        let location = &tables.locations[id];
        let symbol = &tables.symbols[location.symbol];
        let position = source.and_then(|columns| {
            let line = ParquetValue::Whole(columns.line(tables, id)?.line.into());
            let mut label =
                |column| Some(self.string(tables, tables.label(location.labels, column)?));
            Some([label(columns.srcline)?, label(columns.path)?, line])
        });
        let code = [
            self.string(tables, symbol.name),
            self.string(tables, tables.objects[location.object].name),
            ParquetValue::Whole(location.address.cast_signed()),
            ParquetValue::Flag(symbol.inlined),
        ];
        let fields = code.into_iter().chain(position.into_iter().flatten());
        let element = self.table.element(self.stack.iter().copied().zip(fields));
        *slot(&mut self.stored.frames, id).insert(element)
    }

    #[inline]
    fn string(&mut self, tables: &Tables, id: StrId) -> ParquetValue {
        if id == StrId::EMPTY {
            return ParquetValue::Null;
        }
        *slot(&mut self.stored.strings, id).get_or_insert_with(|| {
            let short = self.short_names.as_ref().and_then(|names| names.get(id));
            self.table.text(short.unwrap_or(&tables.strings[id]))
        })
    }

    #[inline]
    fn cell(&mut self, tables: &Tables, value: SampleValue, kind: Kind) -> ParquetValue {
        let cell = match (kind, value.interned()) {
            (Kind::Text, Some(id)) => Some(self.string(tables, id)),
            (Kind::Text, None) => {
                self.text.clear();
                value.write(&mut self.text);
                Some(self.table.text(&self.text))
            }
            (Kind::Real, _) => value.number().map(|number| ParquetValue::Real(number.to_f64())),
            // Parquet stores an unsigned number in the bits of a signed one.
            _ => value.whole().map(|whole| ParquetValue::Whole(whole as i64)),
        };
        cell.unwrap_or(ParquetValue::Null)
    }
}

impl Stored {
    fn clear(&mut self) {
        self.strings.clear();
        self.frames.clear();
        self.origins.clear();
    }
}

fn privilege(level: Level) -> &'static str {
    match level {
        Level::User => "user",
        Level::Kernel => "kernel",
        Level::Hypervisor => "hypervisor",
        Level::Guest => "guest",
    }
}

fn kind_of(value_type: ValueType) -> Kind {
    match value_type {
        ValueType::Signed => Kind::Signed,
        _ if value_type.is_numeric() => Kind::Unsigned,
        _ => Kind::Text,
    }
}
