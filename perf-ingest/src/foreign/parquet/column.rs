//! Decodes one column of a Parquet file, a batch of rows at a time, whatever type it is stored in.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hists_core::limits::Limit;
use hists_core::model::{Amount, StrId, Table};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescPtr;
use rustc_hash::FxHashMap;

/// The limit on the values of one batch, because a few bytes of a page can stand for billions of
/// equal values.
const BATCH_VALUES: Limit = Limit::new(50_000_000, "50,000,000 values in the pages of 256 rows");
pub const BATCH_ROWS: usize = 256;
const MOST_CACHED_TEXTS: usize = 1 << 17;

/// The distinct texts of a file.
pub type Texts = Table<StrId, String>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Cell {
    #[default]
    Null,
    Text(StrId),
    Signed(i64),
    Unsigned(u64),
    /// A float or a decimal. pandas stores whole numbers as floats if their column has a null.
    Real(Amount),
}

/// One leaf column within one row group.
pub struct ColumnDecoder {
    reader: ColumnReader,
    descriptor: ColumnDescPtr,
    /// The number of values in the pages that the current batch has opened.
    opened: Arc<AtomicUsize>,
    /// Each text by its place in memory, which all uses of an item of a dictionary share. The cache
    /// holds on to the bytes, so that no other text can take that place.
    cache: FxHashMap<(usize, usize), (ByteArray, StrId)>,
    levels: Levels,
    cells: Vec<Cell>,
    /// For a list, where each row starts in `cells`, and then where the last one ends.
    starts: Vec<usize>,
}

/// Parquet's definition and repetition levels, which tell where the nulls are, and where rows
/// start.
#[derive(Default)]
struct Levels {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

impl Levels {
    /// Reads a batch, and returns its number of rows and the values that are not null.
    fn read<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        cell: impl FnMut(T::T) -> Cell,
    ) -> Result<(usize, Vec<Cell>)> {
        let (Self { definitions, repetitions }, mut values) = (self, Vec::new());
        definitions.clear();
        repetitions.clear();
        let read =
            reader.read_records(BATCH_ROWS, Some(definitions), Some(repetitions), &mut values)?;
        Ok((read.0, values.into_iter().map(cell).collect()))
    }
}

impl ColumnDecoder {
    pub fn new(descriptor: ColumnDescPtr, pages: Box<dyn PageReader>) -> Self {
        let opened = Arc::<AtomicUsize>::default();
        let pages = Box::new(LimitedPages { pages, opened: opened.clone() });
        let reader = get_column_reader(descriptor.clone(), pages);
        let (cache, levels, cells, starts) = Default::default();
        Self { reader, descriptor, opened, cache, levels, cells, starts }
    }

    /// Decodes the next batch, and returns its number of rows.
    pub fn advance(&mut self, texts: &mut Texts) -> Result<usize> {
        self.opened.store(0, Ordering::Relaxed);
        let (rows, values) = self.read_values(texts)?;
        let (descriptor, Levels { definitions, repetitions }) = (&self.descriptor, &self.levels);
        let (of_value, of_item) =
            (descriptor.max_def_level(), descriptor.repeated_ancestor_def_level());
        self.starts.clear();
        if of_value == 0 {
            self.cells = values;
            return Ok(self.cells.len());
        }
        self.cells.clear();
        let mut values = values.into_iter();
        for (at, &level) in definitions.iter().enumerate() {
            if repetitions.get(at) == Some(&0) {
                self.starts.push(self.cells.len());
            }
            // A lower level stands for a list that is empty or null.
            if level >= of_item {
                self.cells
                    .push(if level == of_value { values.next() } else { None }.unwrap_or_default());
            }
        }
        self.starts.push(self.cells.len());
        Ok(rows)
    }

    /// The value in a row of the batch, for a column that is no list.
    pub fn cell(&self, row: usize) -> Cell {
        self.cells.get(row).copied().unwrap_or_default()
    }

    /// The items in a row of the batch, for a list.
    pub fn list(&self, row: usize) -> &[Cell] {
        self.starts.get(row..row + 2).map_or(&[], |ends| &self.cells[ends[0]..ends[1]])
    }

    fn read_values(&mut self, texts: &mut Texts) -> Result<(usize, Vec<Cell>)> {
        let Self { reader, descriptor, cache, levels, .. } = self;
        let kind = NumberKind::of(descriptor);
        if cache.len() > MOST_CACHED_TEXTS {
            cache.clear();
        }
        let mut of_bytes = |bytes: ByteArray| match kind {
            NumberKind::Decimal(scale) => decimal(big_endian(bytes.data()), scale),
            _ => {
                let place = (bytes.data().as_ptr().addr(), bytes.len());
                let new = || {
                    let id = texts.intern_ref(&*String::from_utf8_lossy(bytes.data()));
                    (bytes, id)
                };
                Cell::Text(cache.entry(place).or_insert_with(new).1)
            }
        };
        match reader {
            ColumnReader::BoolColumnReader(it) => {
                let [no, yes] = ["false", "true"].map(|text| Cell::Text(texts.intern_ref(text)));
                levels.read(it, |flag| if flag { yes } else { no })
            }
            ColumnReader::Int32ColumnReader(it) => levels.read(it, |whole| match kind {
                NumberKind::Unsigned => Cell::Unsigned(whole.cast_unsigned().into()),
                _ => kind.cell(whole.into()),
            }),
            ColumnReader::Int64ColumnReader(it) => levels.read(it, |whole| kind.cell(whole)),
            ColumnReader::Int96ColumnReader(it) => {
                levels.read(it, |time| Cell::Signed(time.to_nanos()))
            }
            ColumnReader::FloatColumnReader(it) => levels.read(it, |float| real(float.into())),
            ColumnReader::DoubleColumnReader(it) => levels.read(it, real),
            ColumnReader::ByteArrayColumnReader(it) => levels.read(it, of_bytes),
            ColumnReader::FixedLenByteArrayColumnReader(it) => match kind {
                NumberKind::Decimal(_) => levels.read(it, |bytes| of_bytes(bytes.into())),
                _ => levels.read(it, |bytes| Cell::Text(texts.intern(hex::encode(bytes.data())))),
            },
        }
    }
}

/// What the stored integers of a column stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum NumberKind {
    Signed,
    Unsigned,
    /// A decimal number with this many places.
    Decimal(i32),
    /// A time in steps of this many nanoseconds.
    Time(i64),
}

impl NumberKind {
    pub fn of(descriptor: &ColumnDescPtr) -> Self {
        use ConvertedType::{DATE, DECIMAL, UINT_8, UINT_16, UINT_32, UINT_64};
        match (descriptor.logical_type_ref(), descriptor.converted_type()) {
            (Some(LogicalType::Timestamp(time) | LogicalType::Time(time)), _) => match time.unit {
                TimeUnit::MILLIS => Self::Time(1_000_000),
                TimeUnit::MICROS => Self::Time(1_000),
                TimeUnit::NANOS => Self::Time(1),
            },
            (_, DATE) => Self::Time(86_400_000_000_000),
            (_, DECIMAL) => Self::Decimal(descriptor.type_scale()),
            (_, UINT_8 | UINT_16 | UINT_32 | UINT_64) => Self::Unsigned,
            _ => Self::Signed,
        }
    }

    #[inline]
    fn cell(self, stored: i64) -> Cell {
        match self {
            Self::Signed => Cell::Signed(stored),
            Self::Unsigned => Cell::Unsigned(stored.cast_unsigned()),
            Self::Decimal(scale) => decimal(stored.into(), scale),
            Self::Time(step) => Cell::Signed(stored.saturating_mul(step)),
        }
    }
}

/// NaN is how pandas spells a null, and no sum could hold an infinity.
fn real(float: f64) -> Cell {
    match float {
        _ if !float.is_finite() => Cell::Null,
        _ if float.fract() == 0.0 => Cell::Real(Amount::of_whole(float as i128)),
        _ => Cell::Real(Amount::of_real(float)),
    }
}

fn decimal(digits: i128, scale: i32) -> Cell {
    match scale {
        0 => Cell::Real(Amount::of_whole(digits)),
        _ => real(digits as f64 / 10_f64.powi(scale)),
    }
}

fn big_endian(bytes: &[u8]) -> i128 {
    let sign = if bytes.first().is_some_and(|&first| first >= 0x80) { -1 } else { 0 };
    bytes.iter().fold(sign, |number, &byte| number << u8::BITS | i128::from(byte))
}

/// Refuses a page before it is decoded, if its values would take a batch past [`BATCH_VALUES`].
struct LimitedPages {
    pages: Box<dyn PageReader>,
    opened: Arc<AtomicUsize>,
}

impl PageReader for LimitedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let page = self.pages.get_next_page()?;
        let values = page.as_ref().map_or(0, Page::num_values) as usize;
        let opened = self.opened.fetch_add(values, Ordering::Relaxed) + values;
        BATCH_VALUES.check(opened).map_err(|error| ParquetError::General(error.to_string()))?;
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}

impl Iterator for LimitedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
