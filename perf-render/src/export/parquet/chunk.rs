//! Encodes the values that one column has in one row group, which Parquet calls a column chunk.
//!
//! The parquet crate's own writer hashes and compares every value, and a recording has tens of
//! millions of frames. Here a list names its elements by number, so each distinct frame of a row
//! group is looked up once. The crate still writes the page headers and the file's metadata.
//!
//! A chunk is a dictionary page, where that pays, and one data page. The data page has three parts:
//!
//! | Part | Tells | Stored as |
//! |---|---|---|
//! | repetition levels | where the list of each row starts | runs of equal levels |
//! | definition levels | which values are null | the same |
//! | values | the values that are not null | positions in the dictionary, or else plainly |
//!
//! Positions take whole bytes, though fewer bits would do. zstd can then find the outer frames that
//! stacks share, wherever in the page they start.

use std::hash::Hash;
use std::io::Write;
use std::ops::Range;

use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use prost::encoding::encode_varint;
use rustc_hash::FxHashMap;

const ZSTD_LEVEL: i32 = 1;
/// A column of more distinct numbers than this, such as the time, is stored without a dictionary.
const MOST_DISTINCT_NUMBERS: usize = 4096;
/// Stands for a null among positions in a dictionary.
const NULL: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Text,
    Signed,
    Unsigned,
    Real,
    Flag,
}

/// The texts of a row group, one after another.
#[derive(Default)]
pub struct Texts(pub String);

/// The start and the length of one of the [`Texts`], in one word.
#[derive(Clone, Copy)]
pub struct TextSpan(pub u64);

impl Texts {
    #[inline]
    pub fn add(&mut self, text: &str) -> TextSpan {
        let start = self.0.len() as u64;
        self.0.push_str(text);
        TextSpan(start << u32::BITS | text.len() as u64)
    }

    fn get(&self, TextSpan(word): TextSpan) -> &[u8] {
        &self.0.as_bytes()[(word >> u32::BITS) as usize..][..word as u32 as usize]
    }
}

/// The values of a column, by row. For a field of a list's elements, they are by element.
#[derive(Default)]
pub struct Values {
    /// The rows that are not null.
    filled: Vec<Range<u32>>,
    /// For each of those rows, the bits of its number or flag, or its [`TextSpan`].
    words: Vec<u64>,
}

impl Values {
    /// Rows must come in order. A row keeps the first value that it is given.
    #[inline]
    pub fn set(&mut self, row: u32, word: u64) {
        match self.filled.last_mut() {
            Some(last) if last.end > row => return,
            Some(last) if last.end == row => last.end += 1,
            _ => self.filled.push(row..row + 1),
        }
        self.words.push(word);
    }

    pub fn clear(&mut self) {
        self.filled.clear();
        self.words.clear();
    }
}

/// The lists of a row group. None of them is empty.
#[derive(Default)]
pub struct Lists {
    /// How many distinct elements there are.
    pub elements: u32,
    /// The numbers of the elements in each list, one list after another.
    pub items: Vec<u32>,
    /// The repetition levels of the complete lists, and how many items those have.
    starts: Vec<u8>,
    complete: usize,
}

impl Lists {
    /// Ends a row, whose list has the items that were added since the last one.
    #[inline]
    pub fn end_row(&mut self) {
        let length = self.items.len() - std::mem::replace(&mut self.complete, self.items.len());
        if length > 0 {
            push_run(&mut self.starts, 0, 1);
            push_run(&mut self.starts, 1, length - 1);
        }
    }

    pub fn clear(&mut self) {
        (self.elements, self.complete) = (0, 0);
        self.items.clear();
        self.starts.clear();
    }
}

/// The compressed pages of a column chunk.
pub struct Chunk {
    pages: Vec<CompressedPage>,
    statistics: Option<Statistics>,
}

impl Chunk {
    /// Encodes a column that has a value or a null in each of `rows` rows.
    pub fn of_rows(kind: Kind, values: &Values, texts: &Texts, rows: u32) -> Result<Self> {
        let (mut page, mut definitions, mut next) = (Vec::new(), Vec::new(), 0);
        for filled in &values.filled {
            push_run(&mut definitions, 0, (filled.start - next) as usize);
            push_run(&mut definitions, 1, filled.len());
            next = filled.end;
        }
        push_run(&mut definitions, 0, (rows - next) as usize);
        push_sized(&mut page, &definitions);
        let dictionary = match Dictionary::of(kind, &values.words, texts, MOST_DISTINCT_NUMBERS) {
            Some((dictionary, positions)) => dictionary.encode(kind, &positions, &mut page),
            None => {
                page.extend(values.words.iter().flat_map(|word| word.to_le_bytes()));
                None
            }
        };
        Self::new(dictionary, &page, rows, statistics(kind, &values.words, rows))
    }

    /// Encodes a field of the elements of `lists`.
    pub fn of_lists(kind: Kind, values: &Values, texts: &Texts, lists: &Lists) -> Result<Self> {
        let (dictionary, of_filled) =
            Dictionary::of(kind, &values.words, texts, usize::MAX).expect("it has no limit");
        let mut of_element = vec![NULL; lists.elements as usize];
        for (element, position) in values.filled.iter().cloned().flatten().zip(of_filled) {
            of_element[element as usize] = position;
        }
        let mut positions = Vec::from_iter(lists.items.iter().map(|&it| of_element[it as usize]));
        // In a list, level 1 is an element whose field is null, and level 2 one that has a value.
        let mut definitions = Vec::new();
        if values.words.len() == of_element.len() {
            push_run(&mut definitions, 2, positions.len());
        } else {
            for run in positions.chunk_by(|&a, &b| (a == NULL) == (b == NULL)) {
                push_run(&mut definitions, if run[0] == NULL { 1 } else { 2 }, run.len());
            }
            positions.retain(|&position| position != NULL);
        }
        let mut page = Vec::new();
        push_sized(&mut page, &lists.starts);
        push_sized(&mut page, &definitions);
        let dictionary = dictionary.encode(kind, &positions, &mut page);
        Self::new(dictionary, &page, lists.items.len() as u32, None)
    }

    /// `count` includes the nulls.
    fn new(
        dictionary: Option<Dictionary>,
        data: &[u8],
        count: u32,
        statistics: Option<Statistics>,
    ) -> Result<Self> {
        let compress = |bytes| zstd::bulk::compress(bytes, ZSTD_LEVEL);
        let mut pages = Vec::new();
        if let Some(Dictionary { bytes, length }) = &dictionary {
            let page = Page::DictionaryPage {
                buf: compress(bytes)?.into(),
                num_values: *length,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            };
            pages.push(CompressedPage::new(page, bytes.len()));
        }
        let page = Page::DataPage {
            buf: compress(data)?.into(),
            num_values: count,
            encoding: if dictionary.is_some() { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN },
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        pages.push(CompressedPage::new(page, data.len()));
        Ok(Self { pages, statistics })
    }

    /// Writes the pages, and returns their place and their description for the file's metadata.
    pub fn write(
        self,
        column: &ColumnDescPtr,
        rows: u32,
        out: &mut TrackedWrite<impl Write + Send>,
    ) -> Result<ColumnCloseResult> {
        let encodings = self.pages.iter().map(CompressedPage::encoding).chain([Encoding::RLE]);
        let mut metadata = ColumnChunkMetaData::builder(column.clone())
            .set_compression(Compression::ZSTD(Default::default()))
            .set_encodings(encodings.collect());
        let (mut compressed, mut uncompressed) = (0, 0);
        for page in self.pages {
            let is_dictionary = page.compressed_page().is_dictionary_page();
            let written = SerializedPageWriter::new(out).write_page(page)?;
            let offset = written.offset as i64;
            metadata = match is_dictionary {
                true => metadata.set_dictionary_page_offset(Some(offset)),
                false => {
                    metadata.set_data_page_offset(offset).set_num_values(written.num_values.into())
                }
            };
            compressed += written.compressed_size as i64;
            uncompressed += written.uncompressed_size as i64;
        }
        if let Some(statistics) = self.statistics {
            metadata = metadata.set_statistics(statistics);
        }
        let metadata = metadata
            .set_total_compressed_size(compressed)
            .set_total_uncompressed_size(uncompressed);
        Ok(ColumnCloseResult {
            bytes_written: compressed as u64,
            rows_written: rows.into(),
            metadata: metadata.build()?,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        })
    }
}

/// The distinct values of a chunk, in Parquet's plain encoding.
#[derive(Default)]
struct Dictionary {
    bytes: Vec<u8>,
    length: u32,
}

impl Dictionary {
    /// The dictionary of `words`, and the position of each in it. `None` if they are more than
    /// `most_numbers` distinct numbers. Flags have no dictionary, and are their own positions.
    fn of(
        kind: Kind,
        words: &[u64],
        texts: &Texts,
        most_numbers: usize,
    ) -> Option<(Self, Vec<u32>)> {
        match kind {
            Kind::Flag => Some((Self::default(), words.iter().map(|&flag| flag as u32).collect())),
            Kind::Text => {
                let text = |word| texts.get(TextSpan(word));
                Self::by_key(words, usize::MAX, text, push_sized)
            }
            _ => {
                let push = |bytes: &mut Vec<u8>, word: u64| bytes.extend(word.to_le_bytes());
                Self::by_key(words, most_numbers, |word| word, push)
            }
        }
    }

    fn by_key<Key: Copy + Hash + Eq>(
        words: &[u64],
        most: usize,
        key: impl Fn(u64) -> Key,
        push: impl Fn(&mut Vec<u8>, Key),
    ) -> Option<(Self, Vec<u32>)> {
        let (mut bytes, mut known) = (Vec::new(), FxHashMap::default());
        let mut positions = Vec::with_capacity(words.len());
        for run in words.chunk_by(|a, b| a == b) {
            let next = known.len() as u32;
            let position = *known.entry(key(run[0])).or_insert_with_key(|&new| {
                push(&mut bytes, new);
                next
            });
            if known.len() > most {
                return None;
            }
            positions.extend(run.iter().map(|_| position));
        }
        Some((Self { bytes, length: known.len() as u32 }, positions))
    }

    /// Appends the values at `positions` to a data page. Returns the dictionary if they need it.
    fn encode(self, kind: Kind, positions: &[u32], page: &mut Vec<u8>) -> Option<Self> {
        match self.length {
            _ if kind == Kind::Flag => {
                let bits = |eight: &[u32]| eight.iter().rfold(0, |byte, &it| byte << 1 | it as u8);
                page.extend(positions.chunks(8).map(bits));
            }
            0 => {}
            1 => {
                page.push(1);
                push_run(page, 0, positions.len());
            }
            2..=0x100 => push_packed::<1>(page, positions),
            0x101..=0x1_0000 => push_packed::<2>(page, positions),
            _ => push_packed::<4>(page, positions),
        }
        (self.length > 0).then_some(self)
    }
}

/// Appends a run of equal values of at most eight bits, in Parquet's hybrid of runs and packed
/// bits.
#[inline]
fn push_run(out: &mut Vec<u8>, value: u8, length: usize) {
    if length > 0 {
        encode_varint((length as u64) << 1, out);
        out.push(value);
    }
}

/// Appends a width of `BYTES`, and then `values` as the packed bits of that same hybrid, which come
/// in groups of eight.
fn push_packed<const BYTES: usize>(out: &mut Vec<u8>, values: &[u32]) {
    let groups = values.len().div_ceil(8);
    out.push(8 * BYTES as u8);
    encode_varint((groups as u64) << 1 | 1, out);
    let start = out.len();
    out.resize(start + 8 * groups * BYTES, 0);
    for (bytes, value) in out[start..].as_chunks_mut::<BYTES>().0.iter_mut().zip(values) {
        bytes.copy_from_slice(&value.to_le_bytes()[..BYTES]);
    }
}

/// Appends `bytes` after their length.
fn push_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

/// The range of a column of whole numbers, by which a query for some time skips most row groups.
fn statistics(kind: Kind, words: &[u64], rows: u32) -> Option<Statistics> {
    let signed = || words.iter().map(|word| word.cast_signed());
    let [least, most] = match kind {
        Kind::Signed => [signed().min(), signed().max()],
        Kind::Unsigned => {
            [words.iter().min(), words.iter().max()].map(|end| end.map(|it| it.cast_signed()))
        }
        _ => return None,
    };
    Some(Statistics::int64(least, most, None, Some(u64::from(rows) - words.len() as u64), false))
}
