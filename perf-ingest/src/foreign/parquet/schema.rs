//! Decides what each column of a file stands for.
//!
//! DuckDB, polars and pandas drop a file's own metadata, reorder its columns and change their
//! types, so a column is known by its name alone. Of the columns that a user has added, numbers are
//! measures and the rest are keys, as in JSON Lines.

use hists_core::durations::{DURATION, NANOSECONDS};
use hists_core::keys::{self, ValueSource};
use hists_core::limits::Limit;
use hists_core::model::{BUILT_IN_PREFIX, Column, Merge, Scope, ValueType};
use hists_core::{Error, Result, stream};
use parquet::basic::Type as Physical;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};

use super::column::NumberKind;

const COLUMNS: Limit = Limit::new(1000, "1,000 columns");

/// The columns that every file of samples is written with, apart from those of a frame.
#[derive(Clone, Copy)]
pub enum RowField {
    Time,
    Run,
    Event,
    Samples,
    Period,
    Pid,
    Tid,
    Comm,
    Cpu,
}

/// The fields of a frame. A row has the first four too, for the location that was sampled.
#[derive(Clone, Copy)]
pub enum FrameField {
    Symbol,
    Dso,
    Address,
    Privilege,
    Inlined,
    Srcline,
    File,
    Line,
}

/// The names of [`RowField`] and of [`FrameField`], in their order.
pub const ROW_FIELDS: [&str; 9] =
    ["time", "run", "event", "samples", "period", "pid", "tid", "comm", "cpu"];
pub const FRAME_FIELDS: [&str; 8] =
    ["symbol", "dso", "address", "privilege", "inlined", "srcline", "file", "line"];
const SAMPLED_FIELDS: usize = 4;

/// Positions in [`Schema::leaves`], by what the columns stand for.
#[derive(Default)]
pub struct Schema {
    /// The indexes in the file of the leaf columns to read.
    pub leaves: Vec<usize>,
    pub row: [Option<usize>; ROW_FIELDS.len()],
    pub sampled: [Option<usize>; FRAME_FIELDS.len()],
    pub frame: [Option<usize>; FRAME_FIELDS.len()],
    /// The other columns, and the other fields of the stack's frames.
    pub of_rows: Vec<(usize, Column)>,
    pub of_frames: Vec<(usize, Column)>,
    /// The names of lists and maps, which no key can hold.
    pub unread: Vec<String>,
}

impl Schema {
    pub fn of(file: &SchemaDescriptor) -> Result<Self> {
        COLUMNS.check(file.num_columns())?;
        let has = |name: &str| file.root_schema().get_fields().iter().any(|it| it.name() == name);
        if has("overhead") && !has("stack") && !has("time") {
            return Err(Error::failed(
                "it holds the entries of a report; write samples with `perf-hists script -o FILE.parquet`",
            ));
        }
        if !["stack", "symbol", "period", "samples"].into_iter().any(has) {
            return Err(Error::failed(
                "it has none of the columns stack, symbol, period and samples; start from the file \
                 of `perf-hists script -o FILE.parquet`",
            ));
        }
        let mut schema = Self::default();
        for (index, leaf) in file.columns().iter().enumerate() {
            if schema.assign(leaf, has(DURATION)) {
                schema.leaves.push(index);
            }
        }
        schema.unread.dedup();
        Ok(schema)
    }

    /// Notes what the next leaf stands for, and returns whether to read it.
    fn assign(&mut self, leaf: &ColumnDescPtr, has_durations: bool) -> bool {
        let (path, at) = (leaf.path().parts(), self.leaves.len());
        let position = |names: &[&str], name: &str| names.iter().position(|known| *known == name);
        match (leaf.max_rep_level(), path) {
            // pandas saves the numbers of the rows that a filter has left.
            (0, [name]) if name.starts_with("__index_level_") => return false,
            (0, [name]) if let Some(field) = position(&ROW_FIELDS, name) => {
                self.row[field] = Some(at)
            }
            (0, [name]) if let Some(field) = position(&FRAME_FIELDS[..SAMPLED_FIELDS], name) => {
                self.sampled[field] = Some(at)
            }
            (0, _) => self.of_rows.push((at, column_of_rows(&path.join("."), leaf, has_durations))),
            // A list of names has the path `stack.list.element`.
            (1, [name, _, _]) if name == "stack" => {
                self.frame[FrameField::Symbol as usize] = Some(at)
            }
            (1, [name, _, _, field]) if name == "stack" => match position(&FRAME_FIELDS, field) {
                Some(field) => self.frame[field] = Some(at),
                None => self.of_frames.push((at, own_column(field, Scope::Location))),
            },
            _ => {
                self.unread.extend(path.first().cloned());
                return false;
            }
        }
        true
    }
}

fn column_of_rows(name: &str, leaf: &ColumnDescPtr, has_durations: bool) -> Column {
    let is_stored = |source| {
        matches!(
            source,
            ValueSource::Recording | ValueSource::RecordingIfNamed | ValueSource::DebugInfo
        )
    };
    let kind = NumberKind::of(leaf);
    let is_number = match leaf.physical_type() {
        Physical::BOOLEAN => false,
        Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY => {
            matches!(kind, NumberKind::Decimal(_))
        }
        _ => true,
    };
    let is_time = matches!(kind, NumberKind::Time(_)) || leaf.physical_type() == Physical::INT96;
    match keys::ALL.iter().find(|key| key.name == name && is_stored(key.source)) {
        Some(key) => key.column(),
        None if name == "max" && has_durations => {
            let name = format!("{BUILT_IN_PREFIX}max");
            Column::new(name, "Max", Scope::Measure(Merge::Max)).with_unit(NANOSECONDS)
        }
        None if !is_number => own_column(name, Scope::Row),
        // A tracepoint's field is called `EVENT.FIELD`. Each of its values matters, and not their
        // sum.
        None if is_time || name.contains('.') => {
            own_column(name, Scope::Row).with_type(ValueType::Number)
        }
        None => own_column(name, Scope::Measure(Merge::Sum)),
    }
}

/// A name that means something else gets `label.` in front.
fn own_column(name: &str, scope: Scope) -> Column {
    let is_taken = stream::is_reserved(name, scope) || name.starts_with(BUILT_IN_PREFIX);
    Column::new(if is_taken { format!("label.{name}") } else { name.to_owned() }, name, scope)
}
