//! A Parquet file whose columns may be added while rows are written.
//!
//! Every row group must have every column, but a stream declares a column only when a sample first
//! has it. Row groups are therefore encoded into a temporary file, the *spool*, and copied from
//! there once all columns are known. Only the current row group is in memory.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use hists_core::Error;
use parquet::basic::{Compression, ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type, TypePtr};

/// A row group ends when any column has this many values.
const GROUP_VALUES: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Text,
    Signed,
    Unsigned,
    Real,
    Flag,
}

/// A value for a column of the matching [`Kind`].
#[derive(Clone)]
pub enum ParquetValue {
    Null,
    Text(ByteArray),
    /// The bits of a signed or an unsigned number.
    Whole(i64),
    Real(f64),
    Flag(bool),
}

/// The index of a leaf column, which is one that holds values rather than other columns.
#[derive(Clone, Copy)]
pub struct LeafId(usize);

#[derive(Default)]
struct Values {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    texts: Vec<ByteArray>,
    wholes: Vec<i64>,
    reals: Vec<f64>,
    flags: Vec<bool>,
}

struct Leaf {
    descriptor: ColumnDescPtr,
    values: Values,
}

pub struct ParquetTable {
    properties: WriterPropertiesPtr,
    columns: Vec<TypePtr>,
    leaves: Vec<Leaf>,
    /// The number of rows in the current row group.
    rows: usize,
    most_values: usize,
    spool: TrackedWrite<File>,
    /// For each finished row group, its number of rows and where its columns are in the spool.
    groups: Vec<(usize, Vec<ColumnCloseResult>)>,
}

impl ParquetTable {
    pub fn new() -> Result<Self> {
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let spool = TrackedWrite::new(tempfile::tempfile()?);
        let (columns, leaves, groups) = Default::default();
        Ok(Self {
            properties: properties.into(),
            columns,
            leaves,
            rows: 0,
            most_values: 0,
            spool,
            groups,
        })
    }

    /// Adds a column, which is null in the rows so far. Readers ignore case, so a name that differs
    /// from an earlier one only in case gets a numeric suffix.
    pub fn column(&mut self, name: &str, kind: Kind) -> Result<LeafId> {
        let is_free =
            |name: &String| self.columns.iter().all(|it| !it.name().eq_ignore_ascii_case(name));
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        let name = [name.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        Ok(self.add(primitive(&name, kind)?)?[0])
    }

    /// Adds a list of structs with these fields. It must come before the first row.
    pub fn list(&mut self, name: &str, fields: &[(&str, Kind)]) -> Result<Vec<LeafId>> {
        let group = |name, repetition, fields| {
            Type::group_type_builder(name).with_repetition(repetition).with_fields(fields)
        };
        let fields =
            fields.iter().map(|&(name, kind)| primitive(name, kind)).collect::<Result<_>>()?;
        let element = group("element", Repetition::REQUIRED, fields).build()?;
        let repeated = group("list", Repetition::REPEATED, vec![element.into()]).build()?;
        let list = group(name, Repetition::REQUIRED, vec![repeated.into()]);
        self.add(list.with_logical_type(Some(LogicalType::List)).build()?.into())
    }

    fn add(&mut self, column: TypePtr) -> Result<Vec<LeafId>> {
        let (first, alone) =
            (self.leaves.len(), SchemaDescriptor::new(root(vec![column.clone()])?));
        let leaf = |descriptor: &ColumnDescPtr| Leaf {
            descriptor: descriptor.clone(),
            values: Values::default(),
        };
        self.leaves.extend(alone.columns().iter().map(leaf));
        self.columns.push(column);
        Ok((first..self.leaves.len()).map(LeafId).collect())
    }

    /// Gives the current row its value in a column. Columns that get none are null.
    #[inline]
    pub fn set(&mut self, leaf: LeafId, cell: ParquetValue) {
        let values = &mut self.leaves[leaf.0].values;
        if values.definitions.len() <= self.rows {
            values.definitions.resize(self.rows, 0);
            values.push(cell, 0);
        }
    }

    /// Gives the current row all the values of one field of its list.
    #[inline]
    pub fn set_list(&mut self, leaf: LeafId, cells: impl Iterator<Item = ParquetValue>) {
        let values = &mut self.leaves[leaf.0].values;
        let first = values.definitions.len();
        cells.for_each(|cell| values.push(cell, 1));
        // An empty list still needs one entry, with definition level zero.
        values.definitions.resize(values.definitions.len().max(first + 1), 0);
        values.repetitions.push(0);
        values.repetitions.resize(values.definitions.len(), 1);
        self.most_values = self.most_values.max(values.definitions.len());
    }

    pub fn end_row(&mut self) -> Result<()> {
        self.rows += 1;
        // Hundreds of tracepoints make thousands of columns, each with a definition level per row.
        let is_full =
            self.most_values.max(self.rows * self.leaves.len().div_ceil(32)) >= GROUP_VALUES;
        if is_full { self.end_group() } else { Ok(()) }
    }

    fn end_group(&mut self) -> Result<()> {
        let mut chunks = Vec::new();
        for Leaf { descriptor, values } in &mut self.leaves {
            let pages = Box::new(SerializedPageWriter::new(&mut self.spool));
            let mut writer = get_column_writer(descriptor.clone(), self.properties.clone(), pages);
            values.write(&mut writer, self.rows)?;
            chunks.push(writer.close()?);
        }
        self.groups.push((self.rows, chunks));
        (self.rows, self.most_values) = (0, 0);
        Ok(())
    }

    pub fn write(mut self, out: impl Write + Send) -> Result<()> {
        if self.rows > 0 {
            self.end_group()?;
        }
        let spool = self.spool.into_inner()?;
        let mut file = SerializedFileWriter::new(out, root(self.columns)?, self.properties)?;
        for (rows, chunks) in self.groups {
            let mut group = file.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| group.append_column(&spool, chunk))?;
            while let Some(mut later) = group.next_column()? {
                Values::default().write(later.untyped(), rows)?;
                later.close()?;
            }
            group.close()?;
        }
        file.close().map(drop)
    }
}

impl Values {
    /// `outer` is the definition level that stands for null.
    #[inline]
    fn push(&mut self, cell: ParquetValue, outer: i16) {
        self.definitions.push(outer + i16::from(!matches!(cell, ParquetValue::Null)));
        match cell {
            ParquetValue::Null => {}
            ParquetValue::Text(text) => self.texts.push(text),
            ParquetValue::Whole(number) => self.wholes.push(number),
            ParquetValue::Real(number) => self.reals.push(number),
            ParquetValue::Flag(flag) => self.flags.push(flag),
        }
    }

    /// Encodes the values, padded with nulls to `rows`, and clears them.
    fn write(&mut self, writer: &mut ColumnWriter, rows: usize) -> Result<()> {
        self.definitions.resize(self.definitions.len().max(rows), 0);
        let definitions = Some(&self.definitions[..]);
        let repetitions = Some(&self.repetitions[..]).filter(|levels| !levels.is_empty());
        match writer {
            ColumnWriter::ByteArrayColumnWriter(it) => {
                it.write_batch(&self.texts, definitions, repetitions)
            }
            ColumnWriter::Int64ColumnWriter(it) => {
                it.write_batch(&self.wholes, definitions, repetitions)
            }
            ColumnWriter::DoubleColumnWriter(it) => {
                it.write_batch(&self.reals, definitions, repetitions)
            }
            ColumnWriter::BoolColumnWriter(it) => {
                it.write_batch(&self.flags, definitions, repetitions)
            }
            _ => unreachable!("no kind has this type"),
        }?;
        *self = Self::default();
        Ok(())
    }
}

fn primitive(name: &str, kind: Kind) -> Result<TypePtr> {
    let of = |physical| {
        Type::primitive_type_builder(name, physical).with_repetition(Repetition::OPTIONAL)
    };
    let builder = match kind {
        Kind::Text => of(Physical::BYTE_ARRAY).with_logical_type(Some(LogicalType::String)),
        Kind::Signed => of(Physical::INT64),
        Kind::Unsigned => of(Physical::INT64).with_converted_type(ConvertedType::UINT_64),
        Kind::Real => of(Physical::DOUBLE),
        Kind::Flag => of(Physical::BOOLEAN),
    };
    builder.build().map(Arc::new)
}

fn root(columns: Vec<TypePtr>) -> Result<TypePtr> {
    Type::group_type_builder("schema").with_fields(columns).build().map(Arc::new)
}

/// Converts an error of the parquet crate, keeping a closed pipe recognisable.
pub fn failure(error: ParquetError) -> Error {
    let cause = match error {
        ParquetError::External(cause) => match cause.downcast::<io::Error>() {
            Ok(cause) if cause.kind() == io::ErrorKind::BrokenPipe => return (*cause).into(),
            Ok(cause) => format!("{cause}; it is put together in TMPDIR"),
            Err(cause) => cause.to_string(),
        },
        other => other.to_string(),
    };
    Error::failed(format!("cannot write Parquet: {cause}"))
}
