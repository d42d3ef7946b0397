//! Names, lines and inlined functions from the table that Go's runtime keeps for its own stack
//! traces, and that stripping therefore leaves. Addresses are link addresses.

mod locate;
mod runs;

use gimli::{Endianity, RunTimeEndian};
use runs::Runs;

use super::elf::Elf;
use super::{LazyFunction, LazyName, SourceFrame};
use crate::bytes::Bytes;

/// Which of a function's tables of values by address says what is inlined.
const INLINE_INDEX: u64 = 2;
/// Which of its data is the tree of those calls.
const INLINE_TREE: u64 = 3;
/// A damaged tree can lead in a circle.
const DEEPEST_INLINING: usize = 1000;

/// The releases that changed the layout.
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
    /// From the header on. The offsets below count from there.
    bytes: Bytes,
    endian: RunTimeEndian,
    version: Version,
    /// What every instruction's length is a multiple of.
    quantum: u64,
    word: u64,
    functions: u64,
    names: u64,
    units: u64,
    files: u64,
    values: u64,
    index: u64,
    /// What the addresses of functions count from.
    text: u64,
    /// What the addresses of their data count from, if it could be found.
    data: Option<u64>,
}

/// A function's addresses, and where its fields start.
struct Record {
    start: u64,
    end: u64,
    fields: u64,
}

impl GoTable {
    /// Nothing if this is no Go program, or one from before Go 1.16.
    pub fn new(elf: &Elf) -> Option<Self> {
        let (address, mut table) = locate::candidates(elf)
            .find_map(|(address, bytes)| Some((address, Self::from_header(bytes, elf)?)))?;
        if table.version >= Version::Go1_18 {
            let module = locate::Module::find(elf, address, address.wrapping_add(table.names));
            let data_word = if table.version == Version::Go1_18 { 38 } else { 40 };
            table.data = module.as_ref().and_then(|module| module.pointer(data_word));
            let in_header = table.number(8 + 2 * table.word, table.word).filter(|&text| text != 0);
            let in_module = || module.as_ref()?.pointer(22);
            table.text =
                in_header.or_else(in_module).or(elf.section(".text").map(|it| it.address))?;
        }
        Some(table)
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

    pub fn at(&self, address: u64) -> Option<LazyFunction<'_>> {
        let record = self.record_at(address)?;
        let name = self.name(self.field(&record, field::NAME)?)?;
        Some(LazyFunction { name, start: record.start, size: record.end - record.start })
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
        let table_count = self.field(record, field::TABLE_COUNT).filter(|&n| n > INLINE_INDEX)?;
        let tables = record.fields + 4 * if self.version >= Version::Go1_20 { 10 } else { 9 };
        let position =
            self.runs(record, self.number(tables + 4 * INLINE_INDEX, 4)?)?.at(address)?;

        self.number(tables - 1, 1).filter(|&data_count| data_count > INLINE_TREE)?;
        let data = tables + 4 * table_count;
        let tree = if self.version == Version::Go1_16 {
            self.number(data.next_multiple_of(self.word) + self.word * INLINE_TREE, self.word)?
        } else {
            let offset = self.number(data + 4 * INLINE_TREE, 4).filter(|&at| at != 0xffff_ffff)?;
            self.data?.checked_add(offset)?
        };
        let (size, name) = if self.version >= Version::Go1_20 { (16, 4) } else { (20, 12) };
        let call = elf.loaded_from(tree.checked_add(size * u64::from(position))?)?;
        let word = |offset| number(call, self.endian, offset, 4);
        Some([word(name)?, word(name + 4)?, word(12)?])
    }

    fn record_at(&self, address: u64) -> Option<Record> {
        let width = if self.version == Version::Go1_16 { self.word } else { 4 };
        let entry = |position: u64| self.index + 2 * width * position;
        let start = |position| self.text.checked_add(self.number(entry(position), width)?);
        let (mut low, mut high) = (0, self.functions);
        while high - low > 1 {
            let middle = low.midpoint(high);
            if start(middle)? <= address { low = middle } else { high = middle }
        }
        let (start, end) = (start(low)?, start(low + 1)?);
        let offset =
            self.number(entry(low) + width, width).filter(|&at| at < self.bytes.len() as u64)?;
        (start..end).contains(&address).then_some(Record {
            start,
            end,
            fields: self.index + offset + width,
        })
    }

    fn field(&self, record: &Record, field: u64) -> Option<u64> {
        self.number(record.fields + 4 * field, 4)
    }

    fn runs(&self, record: &Record, offset: u64) -> Option<Runs<'_>> {
        let encoded = self.bytes.get(usize::try_from(self.values + offset).ok()?..)?;
        (offset != 0).then(|| Runs::new(encoded, record.start, self.quantum))
    }

    fn name(&self, offset: u64) -> Option<LazyName<'_>> {
        self.text_at(self.names + offset)
    }

    fn file(&self, record: &Record, number: u32) -> Option<String> {
        let slot = self.field(record, field::UNIT)? + u64::from(number);
        self.text_at(self.files + self.number(self.units + 4 * slot, 4)?)
            .map(|it| it.text().into_owned())
    }

    fn text_at(&self, offset: u64) -> Option<LazyName<'_>> {
        let rest = self.bytes.get(usize::try_from(offset).ok()?..)?;
        Some(rest[..memchr::memchr(0, rest).filter(|&length| length > 0)?].into())
    }

    fn number(&self, offset: u64, width: u64) -> Option<u64> {
        number(&self.bytes, self.endian, offset, width)
    }
}

fn number(bytes: &[u8], mut endian: RunTimeEndian, offset: u64, width: u64) -> Option<u64> {
    Some(endian.read_uint(crate::bytes::within(bytes, offset, width)?))
}
