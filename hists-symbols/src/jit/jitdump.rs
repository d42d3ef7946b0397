//! Reads `jit-PID.dump`, in which a runtime logs each function that it generates or moves.
//!
//! A function is addressed by the file offset of its code. That stays unique when the runtime
//! reuses memory, and lets each load be treated like the mapping of a file.

use std::ops::Range;
use std::path::Path;

use gimli::{EndianSlice, Reader, RunTimeEndian};
use rustc_hash::FxHashMap;

use crate::bytes::{Bytes, within};
use crate::{Architecture, Reason, SourceFrame, SymbolRef};

const CODE_LOAD: u32 = 0;
const CODE_MOVE: u32 = 1;
const DEBUG_INFO: u32 = 2;
/// A header flag: times come from the processor's counter, not from a clock of perf's.
const ARCH_TIMESTAMP: u64 = 1;

type Cursor<'a> = EndianSlice<'a, RunTimeEndian>;

/// Generated code that was placed at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JitLoad {
    /// When the code was placed, by the monotonic clock. Zero if the dump uses another clock.
    pub time: u64,
    /// The virtual address.
    pub address: u64,
    /// The length of the code.
    pub size: u64,
    /// Where the code is in the dump.
    pub offset: u64,
}

/// Whether this is the name under which a runtime maps its jitdump.
pub fn is_jitdump(path: &Path) -> bool {
    let pid = || path.file_name()?.to_str()?.strip_prefix("jit-")?.strip_suffix(".dump");
    pid().is_some_and(|pid| pid.starts_with(|first: char| first.is_ascii_digit()))
}

/// The functions of a jitdump, by file offset.
pub struct JitDump {
    pub bytes: Bytes,
    pub architecture: Architecture,
    pub loads: Vec<JitLoad>,
    /// Set if the dump ends in the middle of a record. What came before it is kept.
    pub damage: Option<Reason>,
    endian: RunTimeEndian,
    functions: Vec<Generated>,
}

struct Generated {
    load: JitLoad,
    name: Range<usize>,
    /// The bytes of the dump that hold the function's line table.
    lines: Range<usize>,
}

/// What has been read so far that later records may refer to.
#[derive(Default)]
struct Pending {
    lines_by_address: FxHashMap<u64, Range<usize>>,
    loads_by_index: FxHashMap<u64, JitLoad>,
}

impl JitDump {
    pub fn new(bytes: Bytes) -> Result<Self, Reason> {
        let endian = match bytes.first_chunk() {
            Some(b"DTiJ") => RunTimeEndian::Little,
            Some(b"JiTD") => RunTimeEndian::Big,
            _ => return Err(Reason::damaged("it is not a jitdump")),
        };
        let mut records = Cursor::new(&bytes, endian);
        let (machine, flags) =
            header(&mut records).map_err(|_| Reason::damaged("its header is cut"))?;
        let mut dump = Self {
            bytes: bytes.clone(),
            architecture: Architecture::from_machine(machine as u16),
            loads: Vec::new(),
            damage: None,
            endian,
            functions: Vec::new(),
        };
        let mut pending = Pending::default();
        while !records.is_empty() && dump.damage.is_none() {
            let offset = bytes.len() - records.len();
            if dump.read_record(&mut records, &mut pending).is_err() {
                dump.damage = Some(Reason::Damaged(format!("bad record at offset {offset}")));
            }
        }
        dump.loads.sort_by_key(|load| load.time);
        if flags & ARCH_TIMESTAMP != 0 {
            dump.loads.iter_mut().for_each(|load| load.time = 0);
        }
        Ok(dump)
    }

    fn read_record(&mut self, records: &mut Cursor, pending: &mut Pending) -> gimli::Result<()> {
        let (kind, size) = (records.read_u32()?, records.read_u32()? as usize);
        let mut body = records.split(size.saturating_sub(8))?;
        let time = body.read_u64()?;
        match kind {
            CODE_LOAD => {
                let [_ids, _vma, address, size, index] = words(&mut body)?;
                let name = self.range_of(body.read_null_terminated_slice()?);
                let offset = self.range_of(body.split(size as usize)?).start as u64;
                let load = JitLoad { time, address, size, offset };
                let lines = pending.lines_by_address.remove(&address).unwrap_or_default();
                if size > 0 {
                    pending.loads_by_index.insert(index, load);
                    self.loads.push(load);
                    self.functions.push(Generated { load, name, lines });
                }
            }
            CODE_MOVE => {
                let [_ids, _vma, _from, address, _size, index] = words(&mut body)?;
                let moved = pending.loads_by_index.get(&index);
                self.loads.extend(moved.map(|&load| JitLoad { time, address, ..load }));
            }
            DEBUG_INFO => {
                let [address, _entries] = words(&mut body)?;
                pending.lines_by_address.insert(address, self.range_of(body));
            }
            _ => {}
        }
        Ok(())
    }

    fn range_of(&self, part: Cursor) -> Range<usize> {
        let start = part.offset_from(Cursor::new(&self.bytes, self.endian));
        start..start + part.len()
    }

    fn generated_at(&self, offset: u64) -> Option<&Generated> {
        let index = self.functions.partition_point(|f| f.load.offset + f.load.size <= offset);
        self.functions.get(index).filter(|function| function.load.offset <= offset)
    }

    pub fn at(&self, offset: u64) -> Option<SymbolRef<'_>> {
        let Generated { load, name, .. } = self.generated_at(offset)?;
        let name = self.bytes[name.clone()].into();
        Some(SymbolRef { name, start: load.offset, size: load.size })
    }

    pub fn code(&self, offset: u64, size: u64) -> Option<&[u8]> {
        within(&self.bytes, offset, size)
    }

    /// The address at which the code was first loaded.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let load = self.generated_at(offset)?.load;
        load.address.checked_add(offset - load.offset)
    }

    /// The file offset of the code that was last loaded at `address`.
    pub fn offset_of(&self, address: u64) -> Option<u64> {
        self.loads.iter().rev().find_map(|load| {
            let into = address.checked_sub(load.address).filter(|&into| into < load.size)?;
            Some(load.offset + into)
        })
    }

    /// The files that the function at `offset` was generated from.
    pub fn source_files(&self, offset: u64) -> Vec<String> {
        let lines = self.generated_at(offset).map(|it| it.lines.clone()).unwrap_or_default();
        let mut entries = Cursor::new(&self.bytes[lines], self.endian);
        let names = std::iter::from_fn(|| line_entry(&mut entries).ok()).map(|(_, _, name)| name);
        names
            .filter(|name| *name != [0xff])
            .map(|name| String::from_utf8_lossy(name).into())
            .collect()
    }

    pub fn source_frame(&self, offset: u64) -> Option<SourceFrame> {
        let address = self.address_of(offset)?;
        let lines = self.generated_at(offset)?.lines.clone();
        let mut entries = Cursor::new(&self.bytes[lines], self.endian);
        let (mut file, mut found) = (&[][..], None);
        while let Ok((start, line, name)) = line_entry(&mut entries)
            && start <= address
        {
            // The single byte 0xff stands for the previous entry's file.
            file = if name == [0xff] { file } else { name };
            found = Some(line);
        }
        Some(SourceFrame {
            line: Some(found?),
            function: Some(self.at(offset)?.name.text().into_owned()),
            file: Some(String::from_utf8_lossy(file).into_owned()),
        })
    }
}

/// Reads the machine and the flags, and leaves the cursor at the first record.
fn header(cursor: &mut Cursor) -> gimli::Result<(u32, u64)> {
    cursor.skip(8)?;
    let size = cursor.read_u32()? as usize;
    let mut rest = cursor.split(size.saturating_sub(12))?;
    let machine = rest.read_u32()?;
    let [_pid, _time, flags] = words(&mut rest)?;
    Ok((machine, flags))
}

fn line_entry<'a>(cursor: &mut Cursor<'a>) -> gimli::Result<(u64, u32, &'a [u8])> {
    let (address, line, _column) = (cursor.read_u64()?, cursor.read_u32()?, cursor.read_u32()?);
    Ok((address, line, cursor.read_null_terminated_slice()?.slice()))
}

fn words<const N: usize>(cursor: &mut Cursor) -> gimli::Result<[u64; N]> {
    let mut words = [0; N];
    for word in &mut words {
        *word = cursor.read_u64()?;
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(kind: u32, time: u64, words: &[u64], tail: &[u8]) -> Vec<u8> {
        let size = (16 + 8 * words.len() + tail.len()) as u64;
        let head = [u64::from(kind) | size << 32, time];
        head.iter().chain(words).flat_map(|word| word.to_le_bytes()).chain(tail.to_vec()).collect()
    }

    fn example() -> Vec<u8> {
        let line = |address: u64, line: u64, file: &[u8]| {
            [&address.to_le_bytes(), &line.to_le_bytes(), file].concat()
        };
        let lines = [line(0x1000, 7, b"a.js\0"), line(0x1002, 9, b"\xff\0")].concat();
        [
            [&b"DTiJ\x01\0\0\0\x28\0\0\0\x3e\0\0\0"[..], &[0; 24]].concat(),
            record(DEBUG_INFO, 10, &[0x1000, 2], &lines),
            record(CODE_LOAD, 10, &[0, 0x1000, 0x1000, 3, 1], b"first\0\x90\x90\xc3"),
            record(99, 15, &[1], b""),
            record(CODE_MOVE, 20, &[0, 0x2000, 0x1000, 0x2000, 3, 1], b""),
            record(CODE_LOAD, 30, &[0, 0x1000, 0x1000, 1, 2], b"second\0\xc3"),
        ]
        .concat()
    }

    #[test]
    fn loads_and_moves_lead_to_names_code_and_lines() {
        let dump = JitDump::new(Bytes::from(example())).unwrap();
        let name = |load: &JitLoad| dump.at(load.offset).unwrap().name.text().into_owned();
        let loads = dump.loads.iter().map(|l| format!("{} {:x} {}", l.time, l.address, name(l)));
        assert_eq!(Vec::from_iter(loads), ["10 1000 first", "20 2000 first", "30 1000 second"]);
        let first = dump.loads[0].offset;
        assert_eq!(dump.code(first, 3), Some(&[0x90, 0x90, 0xc3][..]));
        assert_eq!(dump.source_frame(first + 1).unwrap().line, Some(7));
        let last = dump.source_frame(first + 2).unwrap();
        assert_eq!((last.file.as_deref(), last.line), (Some("a.js"), Some(9)));
        assert_eq!(dump.source_frame(dump.loads[2].offset), None);
        assert_eq!((dump.architecture, dump.damage), (Architecture::X86_64, None));
    }

    #[test]
    fn a_cut_dump_keeps_its_whole_records() {
        let mut bytes = example();
        bytes.pop();
        let dump = JitDump::new(Bytes::from(bytes)).unwrap();
        assert_eq!(dump.loads.len(), 2);
        assert!(dump.damage.is_some());
    }
}
