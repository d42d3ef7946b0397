//! Reads names, lines and inlined functions from `pclntab`. Go's runtime needs this table for its
//! own stack traces, so stripping leaves it in place. Addresses are link addresses.

mod locate;
mod runs;

use gimli::{Endianity, RunTimeEndian};

use crate::bytes::Bytes;
use crate::elf::Elf;
use crate::{SourceFrame, SymbolName, SymbolRef};
use locate::number;
use runs::Runs;

/// The index of the pc-value table (`PCDATA`) that gives the inlined call at each address.
const INLINE_INDEX: u64 = 2;
/// The index of the function data (`FUNCDATA`) that holds the tree of inlined calls.
const INLINE_TREE: u64 = 3;
/// The most inlined frames at one address. In a damaged inline tree, the calls can form a loop.
const DEEPEST_INLINING: usize = 1000;
/// The words of the runtime's `moduledata` that may point to the functions' data.
const DATA_POINTER_WORDS: std::ops::Range<u64> = 32..64;
/// A candidate for that pointer is tried on the inline trees of this many functions.
const PROBED_FUNCTIONS: usize = 32;

/// The releases of Go that changed the layout of the table.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Version {
    Go1_16,
    Go1_18,
    Go1_20,
}

/// The fields of a function's record, in 32-bit words after its entry address.
mod field {
    pub const NAME: u64 = 0;
    pub const FILES: u64 = 4;
    pub const LINES: u64 = 5;
    pub const TABLE_COUNT: u64 = 6;
    pub const UNIT: u64 = 7;
    pub const FIRST_LINE: u64 = 8;
}

pub struct GoTable {
    /// The table, starting at its header. The offsets below count from there.
    bytes: Bytes,
    endian: RunTimeEndian,
    version: Version,
    /// The number of which every instruction's length is a multiple.
    quantum: u64,
    word: u64,
    functions: u64,
    names: u64,
    units: u64,
    files: u64,
    values: u64,
    index: u64,
    /// The base address for the offsets of functions.
    text: u64,
    /// The base address for the offsets of function data, if it could be found.
    data: Option<u64>,
}

/// A function's addresses, and where its fields start.
struct Record {
    start: u64,
    end: u64,
    fields: u64,
}

impl GoTable {
    /// `None` if the file is no Go program, or one from before Go 1.16.
    pub fn new(elf: &Elf) -> Option<Self> {
        let (address, mut table) = locate::candidates(elf)
            .find_map(|(address, bytes)| Some((address, Self::from_header(bytes, elf)?)))?;
        if table.version >= Version::Go1_18 {
            let module = locate::Module::find(elf, address, address.wrapping_add(table.names));
            let in_header = table.number(8 + 2 * table.word, table.word).filter(|&text| text != 0);
            let in_module = || module.as_ref()?.pointer(22);
            table.text =
                in_header.or_else(in_module).or(elf.section(".text").map(|it| it.address))?;
            table.data = module.and_then(|module| table.find_data(elf, &module));
        }
        Some(table)
    }

    /// Whether calls are inlined in the program, but their trees were not found.
    pub fn lacks_inline_trees(&self) -> bool {
        self.version >= Version::Go1_18 && self.data.is_none() && !self.probes().is_empty()
    }

    /// Finds the address that the functions' data counts from. Go moves that pointer within the
    /// `moduledata` without changing the table's version: it is word 38 in Go 1.18, word 40 in
    /// Go 1.20 and word 43 in Go 1.27. The right word is the one that leads to sound inline trees.
    fn find_data(&self, elf: &Elf, module: &locate::Module) -> Option<u64> {
        let probes = self.probes();
        DATA_POINTER_WORDS.filter_map(|word| module.pointer(word)).find(|&data| {
            let is_valid = |(record, offset): &&(Record, u64)| {
                let call = data.checked_add(*offset).and_then(|tree| self.call(elf, tree, 0));
                call.is_some_and(|[name, call_offset, _]| {
                    let starts_a_name =
                        name > 0 && self.number(self.names + name - 1, 1) == Some(0);
                    starts_a_name
                        && self.names + name < self.units
                        && call_offset < record.end - record.start
                })
            };
            // A valid call may have its name at offset zero, which looks like empty memory. So
            // three quarters of the probes are enough.
            4 * probes.iter().filter(is_valid).count() > 3 * probes.len()
        })
    }

    /// The first few functions that have inlined calls, each with the offset of its tree.
    fn probes(&self) -> Vec<(Record, u64)> {
        let records = (0..self.functions).map_while(|position| self.record(position));
        let with_trees = records.filter_map(|record| {
            let (_, tree) = self.inline_tables(&record)?;
            Some((record, tree))
        });
        with_trees.take(PROBED_FUNCTIONS).collect()
    }

    fn from_header(bytes: Bytes, elf: &Elf) -> Option<Self> {
        let &[a, b, c, d, 0, 0, quantum @ (1 | 2 | 4), word] = bytes.first_chunk()? else {
            return None;
        };
        let version = match elf.endian.read_u32(&[a, b, c, d]) {
            0xffff_fffa => Version::Go1_16,
            0xffff_fff0 => Version::Go1_18,
            0xffff_fff1 => Version::Go1_20,
            _ => return None,
        };
        let word = u64::from(Some(word).filter(|&word| word == elf.address_size)?);
        let header = |position: u64| number(&bytes, elf.endian, 8 + position * word, word);
        let first = if version == Version::Go1_16 { 2 } else { 3 };
        let offset = |position: u64| header(first + position).filter(|&at| at < bytes.len() as u64);
        let table = Self {
            endian: elf.endian,
            version,
            quantum: quantum.into(),
            word,
            functions: header(0).filter(|&count| count < bytes.len() as u64)?,
            names: offset(0)?,
            units: offset(1)?,
            files: offset(2)?,
            values: offset(3)?,
            index: offset(4)?,
            text: 0,
            data: None,
            bytes,
        };
        [table.names, table.units, table.files, table.values, table.index]
            .is_sorted()
            .then_some(table)
    }

    pub fn at(&self, address: u64) -> Option<SymbolRef<'_>> {
        let record = self.record_at(address)?;
        let name = self.name(self.field(&record, field::NAME)?)?;
        Some(SymbolRef { name, start: record.start, size: record.end - record.start })
    }

    /// The frames at an address, innermost first, each with the first line of its function.
    pub fn frames(&self, elf: &Elf, mut address: u64) -> Option<Vec<(SourceFrame, Option<u32>)>> {
        let record = self.record_at(address)?;
        let frame = |name, first_line: Option<u64>, address| {
            let value = |field| self.runs(&record, self.field(&record, field)?)?.at(address);
            let source = SourceFrame {
                function: self.name(name).map(|name| name.text().into_owned()),
                file: value(field::FILES).and_then(|file| self.file(&record, file)),
                line: value(field::LINES),
            };
            let first_line = first_line.filter(|_| self.version >= Version::Go1_20);
            (source, first_line.map(|line| line as u32))
        };
        let mut frames = Vec::new();
        while frames.len() < DEEPEST_INLINING
            && let Some([name, call_offset, first_line]) = self.inlined_at(elf, &record, address)
        {
            frames.push(frame(name, Some(first_line), address));
            address = record.start.wrapping_add(call_offset);
        }
        let first_line = self.field(&record, field::FIRST_LINE);
        frames.push(frame(self.field(&record, field::NAME)?, first_line, address));
        Some(frames)
    }

    /// The source files of the function at an address.
    pub fn source_files(&self, address: u64) -> Option<Vec<String>> {
        let record = self.record_at(address)?;
        let runs = self.runs(&record, self.field(&record, field::FILES)?)?;
        Some(runs.filter_map(|(_, file)| self.file(&record, file.try_into().ok()?)).collect())
    }

    /// The innermost inlined call: its function's name, its offset, and the function's first line.
    fn inlined_at(&self, elf: &Elf, record: &Record, address: u64) -> Option<[u64; 3]> {
        let (index, tree) = self.inline_tables(record)?;
        let position = self.runs(record, index)?.at(address)?;
        let base = if self.version == Version::Go1_16 { 0 } else { self.data? };
        self.call(elf, base.checked_add(tree)?, position)
    }

    /// Where a function's table of inlined calls by address is, and where its inline tree is.
    fn inline_tables(&self, record: &Record) -> Option<(u64, u64)> {
        let table_count = self.field(record, field::TABLE_COUNT).filter(|&n| n > INLINE_INDEX)?;
        let tables = record.fields + 4 * if self.version >= Version::Go1_20 { 10 } else { 9 };
        self.number(tables - 1, 1).filter(|&data_count| data_count > INLINE_TREE)?;
        let data = tables + 4 * table_count;
        let tree = if self.version == Version::Go1_16 {
            self.number(data.next_multiple_of(self.word) + self.word * INLINE_TREE, self.word)?
        } else {
            self.number(data + 4 * INLINE_TREE, 4).filter(|&at| at != 0xffff_ffff)?
        };
        Some((self.number(tables + 4 * INLINE_INDEX, 4)?, tree))
    }

    /// One call in the inline tree at a link address, as [`Self::inlined_at`] gives it.
    fn call(&self, elf: &Elf, tree: u64, position: u32) -> Option<[u64; 3]> {
        let (size, name) = if self.version >= Version::Go1_20 { (16, 4) } else { (20, 12) };
        let call = elf.loaded_from(tree.checked_add(size * u64::from(position))?)?;
        let word = |offset| number(call, self.endian, offset, 4);
        Some([word(name)?, word(name + 4)?, word(12)?])
    }

    fn record_at(&self, address: u64) -> Option<Record> {
        let (mut low, mut high) = (0, self.functions);
        while high - low > 1 {
            let middle = low.midpoint(high);
            if self.start(middle)? <= address { low = middle } else { high = middle }
        }
        self.record(low).filter(|record| (record.start..record.end).contains(&address))
    }

    /// The function at a position of the index. For each function, the index has the start of its
    /// code and the offset of its record.
    fn record(&self, position: u64) -> Option<Record> {
        let width = self.index_width();
        let offset = self.number(self.index + (2 * position + 1) * width, width);
        let fields = self.index + offset.filter(|&at| at < self.bytes.len() as u64)? + width;
        let (start, end) = (self.start(position)?, self.start(position + 1)?);
        (start <= end).then_some(Record { start, end, fields })
    }

    fn start(&self, position: u64) -> Option<u64> {
        let width = self.index_width();
        self.text.checked_add(self.number(self.index + 2 * position * width, width)?)
    }

    fn index_width(&self) -> u64 {
        if self.version == Version::Go1_16 { self.word } else { 4 }
    }

    fn field(&self, record: &Record, field: u64) -> Option<u64> {
        self.number(record.fields + 4 * field, 4)
    }

    fn runs(&self, record: &Record, offset: u64) -> Option<Runs<'_>> {
        let encoded = self.bytes.get(usize::try_from(self.values + offset).ok()?..)?;
        (offset != 0).then(|| Runs::new(encoded, record.start, self.quantum))
    }

    fn name(&self, offset: u64) -> Option<SymbolName<'_>> {
        self.text_at(self.names + offset)
    }

    fn file(&self, record: &Record, number: u32) -> Option<String> {
        let slot = self.field(record, field::UNIT)? + u64::from(number);
        self.text_at(self.files + self.number(self.units + 4 * slot, 4)?)
            .map(|it| it.text().into_owned())
    }

    fn text_at(&self, offset: u64) -> Option<SymbolName<'_>> {
        let rest = self.bytes.get(usize::try_from(offset).ok()?..)?;
        Some(rest[..memchr::memchr(0, rest).filter(|&length| length > 0)?].into())
    }

    fn number(&self, offset: u64, width: u64) -> Option<u64> {
        number(&self.bytes, self.endian, offset, width)
    }
}
