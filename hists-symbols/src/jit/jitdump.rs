//! Reads `jit-PID.dump`, in which a runtime logs each function that it generates or moves.
//!
//! A function is addressed by the file offset of its code. That stays unique when the runtime
//! reuses memory, and lets each load be treated like the mapping of a file.

use std::ops::Range;
use std::path::Path;

use gimli::{BaseAddresses, CieOrFde, EhFrame, EndianSlice, Reader, RunTimeEndian, UnwindSection};
use rustc_hash::FxHashMap;

use super::line_table::{LineTable, V8Function};
use super::records::{CODE_LOAD, CODE_MOVE, DEBUG_INFO, Records, UNWINDING_INFO};
use crate::bytes::{Bytes, within};
use crate::dwarf::call_frames::{CallFrameEntry, CallFrameFormat};
use crate::{Architecture, Reason, SourceFrame, SymbolRef};

/// What V8 puts in the header's padding, by which its dumps are known.
const V8_PADDING: u32 = 0xdead_beef;
/// The ELF machine number of this machine. It is assumed for a dump that states no machine.
const THIS_MACHINE: u32 = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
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
    /// Set if a record is torn or cut. All whole records are kept.
    pub damage: Option<Reason>,
    endian: RunTimeEndian,
    is_from_v8: bool,
    functions: Vec<Generated>,
}

struct Generated {
    load: JitLoad,
    name: Range<usize>,
    /// The bytes of the dump that hold the function's line table.
    lines: Range<usize>,
    /// The bytes of the dump that hold the function's `.eh_frame`.
    eh_frame: Range<usize>,
}

struct Header {
    size: usize,
    machine: u32,
    padding: u32,
    pid: u32,
    flags: u64,
}

/// What has been read so far that later records may refer to.
#[derive(Default)]
struct Pending {
    lines_by_address: FxHashMap<u64, Range<usize>>,
    loads_by_index: FxHashMap<u64, JitLoad>,
    /// The `.eh_frame` of the function that is loaded next.
    eh_frame: Range<usize>,
}

impl JitDump {
    pub fn new(bytes: Bytes) -> Result<Self, Reason> {
        let endian = match bytes.first_chunk() {
            Some(b"DTiJ") => RunTimeEndian::Little,
            Some(b"JiTD") => RunTimeEndian::Big,
            _ => return Err(Reason::damaged("it is not a jitdump")),
        };
        let Header { size, machine, padding, pid, flags } = header(Cursor::new(&bytes, endian))
            .map_err(|_| Reason::damaged("its header is cut"))?;
        // Python 3.13.0 leaves the machine out.
        let machine = if machine == 0 { THIS_MACHINE } else { machine };
        let mut dump = Self {
            bytes: bytes.clone(),
            architecture: Architecture::from_machine(machine as u16),
            loads: Vec::new(),
            damage: None,
            endian,
            is_from_v8: padding == V8_PADDING,
            functions: Vec::new(),
        };
        let mut records = Records { bytes: &bytes, endian, pid, next: size, first_tear: None };
        let (mut pending, mut first_bad) = (Pending::default(), None);
        for place in &mut records {
            if dump.read_record(Cursor::new(&bytes[place.clone()], endian), &mut pending).is_err() {
                first_bad.get_or_insert(place.start);
            }
        }
        let damage = |offset| Reason::Damaged(format!("bad record at offset {offset}"));
        dump.damage = first_bad.or(records.first_tear).map(damage);
        dump.loads.sort_by_key(|load| load.time);
        if flags & ARCH_TIMESTAMP != 0 {
            dump.loads.iter_mut().for_each(|load| load.time = 0);
        }
        Ok(dump)
    }

    fn read_record(&mut self, mut body: Cursor, pending: &mut Pending) -> gimli::Result<()> {
        let (kind, _size, time) = (body.read_u32()?, body.read_u32()?, body.read_u64()?);
        match kind {
            CODE_LOAD => {
                let [_ids, _vma, address, size, index] = words(&mut body)?;
                let name = self.range_of(body.read_null_terminated_slice()?);
                let offset = self.range_of(body.split(size as usize)?).start as u64;
                let load = JitLoad { time, address, size, offset };
                let lines = pending.lines_by_address.remove(&address).unwrap_or_default();
                let eh_frame = std::mem::take(&mut pending.eh_frame);
                if size > 0 {
                    pending.loads_by_index.insert(index, load);
                    self.loads.push(load);
                    self.functions.push(Generated { load, name, lines, eh_frame });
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
            UNWINDING_INFO => {
                // A search table (`.eh_frame_hdr`) follows the entries. It is skipped, because one
                // function has so few entries.
                let [size, table_size, _mapped_size] = words(&mut body)?;
                let entries = body.split(size.saturating_sub(table_size) as usize)?;
                pending.eh_frame = self.range_of(entries);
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

    fn lines(&self, Generated { load, name, lines, .. }: &Generated) -> LineTable<'_> {
        let addresses = load.address..load.address.saturating_add(load.size);
        let v8 = self.is_from_v8.then(|| V8Function { name: &self.bytes[name.clone()], addresses });
        LineTable::new(&self.bytes[lines.clone()], self.endian, v8)
    }

    /// The files that the function at `offset` was generated from.
    pub fn source_files(&self, offset: u64) -> Vec<String> {
        let lines = self.generated_at(offset).into_iter().flat_map(|function| self.lines(function));
        lines.filter_map(|line| Some(String::from_utf8_lossy(line.file?).into())).collect()
    }

    pub fn source_frame(&self, offset: u64) -> Option<SourceFrame> {
        let (address, lines) = (self.address_of(offset)?, self.lines(self.generated_at(offset)?));
        let line = lines.take_while(|line| line.address <= address).last()?;
        let file = String::from_utf8_lossy(line.file?);
        Some(SourceFrame {
            line: Some(line.number),
            function: Some(self.at(offset)?.name.text().into_owned()),
            // Node.js names a module by its URL.
            file: Some(file.strip_prefix("file://").unwrap_or(&file).to_owned()),
        })
    }

    /// The call frame information for the code at `offset`, by the address of its first load.
    pub fn call_frame_entry(&self, offset: u64) -> Option<CallFrameEntry<'_>> {
        let (function, address) = (self.generated_at(offset)?, self.address_of(offset)?);
        let section = &self.bytes[function.eh_frame.clone()];
        let (mut eh_frame, bases) = (EhFrame::new(section, self.endian), BaseAddresses::default());
        eh_frame.set_address_size(8);
        // Entries count from the section, and runtimes disagree on where that is. So the section
        // is put where the first entry starts with the function.
        let bases = bases.set_eh_frame(function.load.address);
        let (mut entries, mut shift) = (eh_frame.entries(&bases), None);
        while let Some(entry) = entries.next().ok()? {
            let CieOrFde::Fde(partial) = entry else { continue };
            let entry = partial.parse(EhFrame::cie_from_offset).ok()?;
            let shift =
                *shift.get_or_insert(function.load.address.wrapping_sub(entry.initial_address()));
            let start = entry.initial_address().wrapping_add(shift);
            if address.wrapping_sub(start) < entry.len() {
                return Some(CallFrameEntry {
                    format: CallFrameFormat::EhFrame,
                    section,
                    section_address: function.load.address.wrapping_add(shift),
                    offset: entry.offset(),
                    code: (start, start.wrapping_add(entry.len())),
                });
            }
        }
        None
    }
}

fn header(mut cursor: Cursor) -> gimli::Result<Header> {
    cursor.skip(8)?;
    let size = cursor.read_u32()? as usize;
    let mut rest = cursor.split(size.saturating_sub(12))?;
    let (machine, padding, pid) = (rest.read_u32()?, rest.read_u32()?, rest.read_u32()?);
    let [_time, flags] = words(&mut rest)?;
    Ok(Header { size, machine, padding, pid, flags })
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
    fn the_functions_after_a_torn_record_are_found() {
        let load = |name: &[u8], size: u64| {
            let mut load = record(CODE_LOAD, 40, &[0, 0x3000, 0x3000, size, 3], name);
            load.resize(load.len() + size as usize, 0x90);
            let length = load.len() as u32;
            load[4..8].copy_from_slice(&length.to_le_bytes());
            load
        };
        // The claimed bytes end within the next function's code, or beyond the end of the dump.
        for claimed in [100, 9000] {
            let torn = &load(b"stubs\0", claimed)[..62];
            let bytes = [&example(), torn, &load(b"third\0", 200), &load(b"last\0", 1)].concat();
            let dump = JitDump::new(Bytes::from(bytes)).unwrap();
            let name = |load: &JitLoad| dump.at(load.offset).unwrap().name.text().into_owned();
            assert_eq!(
                Vec::from_iter(dump.loads[2..].iter().map(name)),
                ["second", "third", "last"]
            );
        }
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
