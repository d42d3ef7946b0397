//! A Parquet file whose columns may be added while rows are written.
//!
//! Every row group must have every column, but a stream declares a column only when a sample first
//! has it. Row groups are therefore encoded into a temporary file, the *spool*, and copied from
//! there once all columns are known. Only the current row group is in memory.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use hists_core::Error;
use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::writer::{SerializedFileWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type, TypePtr};
use rayon::prelude::*;

use super::chunk::{Chunk, Kind, Lists, TextSpan, Texts, Values};

/// A row group ends when it has this many rows, items in its lists, or bytes of text.
const GROUP_ROWS: u32 = 1 << 16;
const GROUP_ITEMS: usize = 1 << 20;
const GROUP_TEXT_BYTES: usize = 32 << 20;

/// A value for a column of the matching [`Kind`].
#[derive(Clone, Copy)]
pub enum ParquetValue {
    Null,
    /// From [`ParquetTable::text`], and valid until the row group ends.
    Text(TextSpan),
    /// The bits of a signed or an unsigned number.
    Whole(i64),
    Real(f64),
    Flag(bool),
}

/// The index of a leaf column, which is one that holds values rather than other columns.
#[derive(Clone, Copy)]
pub struct LeafId(usize);

struct Leaf {
    descriptor: ColumnDescPtr,
    kind: Kind,
    values: Values,
}

pub struct ParquetTable {
    columns: Vec<TypePtr>,
    leaves: Vec<Leaf>,
    /// The number of rows in the current row group.
    rows: u32,
    texts: Texts,
    lists: Lists,
    spool: TrackedWrite<File>,
    /// For each finished row group, its number of rows and where its columns are in the spool.
    groups: Vec<(u32, Vec<ColumnCloseResult>)>,
}

impl ParquetTable {
    pub fn new() -> Result<Self> {
        let spool = TrackedWrite::new(tempfile::tempfile()?);
        let (columns, leaves, rows, texts, lists, groups) = Default::default();
        Ok(Self { columns, leaves, rows, texts, lists, spool, groups })
    }

    /// Adds a column, which is null in the rows so far. Readers ignore case, so a name that differs
    /// from an earlier one only in case gets a numeric suffix.
    pub fn column(&mut self, name: &str, kind: Kind) -> Result<LeafId> {
        let is_free =
            |name: &String| self.columns.iter().all(|it| !it.name().eq_ignore_ascii_case(name));
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        let name = [name.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        Ok(self.add(primitive(&name, kind)?, [kind])?[0])
    }

    /// Adds the table's one list, of structs with these fields. It must come before the first row,
    /// and every row must get an item.
    pub fn list(&mut self, name: &str, fields: &[(&str, Kind)]) -> Result<Vec<LeafId>> {
        let group = |name, repetition, fields| {
            Type::group_type_builder(name).with_repetition(repetition).with_fields(fields)
        };
        let kinds = fields.iter().map(|&(_, kind)| kind);
        let fields =
            fields.iter().map(|&(name, kind)| primitive(name, kind)).collect::<Result<_>>()?;
        let element = group("element", Repetition::REQUIRED, fields).build()?;
        let repeated = group("list", Repetition::REPEATED, vec![element.into()]).build()?;
        let list = group(name, Repetition::REQUIRED, vec![repeated.into()]);
        self.add(list.with_logical_type(Some(LogicalType::List)).build()?.into(), kinds)
    }

    fn add(
        &mut self,
        column: TypePtr,
        kinds: impl IntoIterator<Item = Kind>,
    ) -> Result<Vec<LeafId>> {
        let (first, alone) =
            (self.leaves.len(), SchemaDescriptor::new(root(vec![column.clone()])?));
        let leaf = |(descriptor, kind): (&ColumnDescPtr, Kind)| Leaf {
            kind,
            descriptor: descriptor.clone(),
            values: Values::default(),
        };
        self.leaves.extend(alone.columns().iter().zip(kinds).map(leaf));
        self.columns.push(column);
        Ok((first..self.leaves.len()).map(LeafId).collect())
    }

    /// Stores a text for the values of the current row group.
    #[inline]
    pub fn text(&mut self, text: &str) -> ParquetValue {
        ParquetValue::Text(self.texts.add(text))
    }

    /// Gives the current row its value in a column. Columns that get none are null.
    #[inline]
    pub fn set(&mut self, leaf: LeafId, value: ParquetValue) {
        self.leaves[leaf.0].set(self.rows, value);
    }

    /// Stores a struct for the lists of the current row group, and returns its number.
    pub fn element(&mut self, fields: impl Iterator<Item = (LeafId, ParquetValue)>) -> u32 {
        let number = self.lists.elements;
        fields.for_each(|(leaf, value)| self.leaves[leaf.0].set(number, value));
        self.lists.elements += 1;
        number
    }

    /// Appends an [`element`](Self::element) to the list of the current row.
    #[inline]
    pub fn push_item(&mut self, element: u32) {
        self.lists.items.push(element);
    }

    /// Returns whether that ended the row group too.
    #[inline]
    pub fn end_row(&mut self) -> Result<bool> {
        self.rows += 1;
        self.lists.end_row();
        let is_full = self.rows == GROUP_ROWS
            || self.lists.items.len() >= GROUP_ITEMS
            || self.texts.0.len() >= GROUP_TEXT_BYTES;
        if is_full { self.end_group().map(|()| true) } else { Ok(false) }
    }

    fn end_group(&mut self) -> Result<()> {
        let Self { leaves, texts, lists, spool, .. } = self;
        let rows = std::mem::take(&mut self.rows);
        let encode = |Leaf { descriptor, kind, values }: &Leaf| match descriptor.max_rep_level() {
            0 => Chunk::of_rows(*kind, values, texts, rows),
            _ => Chunk::of_lists(*kind, values, texts, lists),
        };
        let chunks: Vec<_> =
            leaves.par_iter().with_max_len(1).map(encode).collect::<Result<_>>()?;
        let write = |(chunk, leaf): (Chunk, &mut Leaf)| {
            leaf.values.clear();
            chunk.write(&leaf.descriptor, rows, spool)
        };
        self.groups.push((rows, chunks.into_iter().zip(leaves).map(write).collect::<Result<_>>()?));
        texts.0.clear();
        lists.clear();
        Ok(())
    }

    pub fn write(mut self, out: impl Write + Send) -> Result<()> {
        if self.rows > 0 {
            self.end_group()?;
        }
        for (rows, chunks) in &mut self.groups {
            for Leaf { descriptor, kind, .. } in &self.leaves[chunks.len()..] {
                let nulls = Chunk::of_rows(*kind, &Values::default(), &self.texts, *rows)?;
                chunks.push(nulls.write(descriptor, *rows, &mut self.spool)?);
            }
        }
        let spool = self.spool.into_inner()?;
        let mut file = SerializedFileWriter::new(out, root(self.columns)?, Arc::default())?;
        for (_, chunks) in self.groups {
            let mut group = file.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| group.append_column(&spool, chunk))?;
            group.close()?;
        }
        file.close().map(drop)
    }
}

impl Leaf {
    #[inline]
    fn set(&mut self, row: u32, value: ParquetValue) {
        let word = match value {
            ParquetValue::Null => return,
            ParquetValue::Text(TextSpan(word)) => word,
            ParquetValue::Whole(number) => number.cast_unsigned(),
            ParquetValue::Real(number) => number.to_bits(),
            ParquetValue::Flag(flag) => flag.into(),
        };
        self.values.set(row, word);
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
