//! Reads the source lines that a jitdump has for one function.
//!
//! An entry has an address, a line, a column, and a file name that ends in a zero. V8's entries
//! need two corrections. Their addresses are 64 bytes late, to suit the ELF header that
//! `perf inject` once put before the code. And Node.js 20 writes freed memory in place of the name.
//! That memory has the name's length, but may have zeros in it, so the entry ends only where the
//! next one is seen to start.

use std::ops::Range;

use gimli::{Endianity, RunTimeEndian};

const FIXED_BYTES: usize = 16;
const V8_ADDRESS_SHIFT: u64 = 64;
/// Stands for the previous entry's file.
const SAME_FILE: &[u8] = &[0xff];
/// A writer may pad a record with up to so many zeros.
const MOST_PADDING: usize = 7;

/// The entries of one function, in the order of their addresses.
pub struct LineTable<'a> {
    rest: &'a [u8],
    endian: RunTimeEndian,
    previous_file: &'a [u8],
    v8: Option<V8Function<'a>>,
}

/// The name and the addresses of a V8 function, from its load record. They are needed to read
/// entries whose file names are garbled.
pub struct V8Function<'a> {
    /// A name such as `JS:*parse /srv/a.js:3:1`.
    pub name: &'a [u8],
    pub addresses: Range<u64>,
}

/// The line of the code from `address` on.
pub struct Line<'a> {
    pub address: u64,
    pub number: u32,
    /// The source file's name. `None` if the runtime has garbled the name.
    pub file: Option<&'a [u8]>,
}

impl<'a> LineTable<'a> {
    pub fn new(entries: &'a [u8], endian: RunTimeEndian, v8: Option<V8Function<'a>>) -> Self {
        Self { rest: entries, endian, previous_file: &[], v8 }
    }
}

impl<'a> Iterator for LineTable<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        let (fixed, text) = self.rest.split_at_checked(FIXED_BYTES)?;
        let (address, number) = (self.endian.read_u64(fixed), self.endian.read_u32(&fixed[8..]));
        let Some(function) = &self.v8 else {
            let name = &text[..memchr::memchr(0, text)?];
            self.rest = &text[name.len() + 1..];
            self.previous_file = if name == SAME_FILE { self.previous_file } else { name };
            return Some(Line { address, number, file: Some(self.previous_file) });
        };
        let starts_entry = |bytes: &[u8]| {
            let next = bytes.get(..FIXED_BYTES).map(|fixed| self.endian.read_u64(fixed));
            let code = &function.addresses;
            next.is_some_and(|it| {
                (code.start..=code.end).contains(&it.wrapping_sub(V8_ADDRESS_SHIFT))
            })
        };
        let end = memchr::memchr_iter(0, text).find(|&end| starts_entry(&text[end + 1..]));
        let name = &text[..end.or(text.len().checked_sub(1))?];
        self.rest = &text[name.len() + 1..];
        let file = function.file(name, if end.is_some() { 0 } else { MOST_PADDING });
        Some(Line { address: address.wrapping_sub(V8_ADDRESS_SHIFT), number, file })
    }
}

impl<'a> V8Function<'a> {
    /// The file that an entry's `name` stands for. The name may be followed by zeros of `padding`.
    fn file(&self, name: &'a [u8], padding: usize) -> Option<&'a [u8]> {
        let unpadded = &name[..memchr::memchr(0, name).unwrap_or(name.len())];
        let is_text = str::from_utf8(unpadded).is_ok_and(|it| !it.contains(char::is_control));
        if is_text && !unpadded.is_empty() && name.len() - unpadded.len() <= padding {
            return Some(unpadded);
        }
        // A name of another length is that of a function which was inlined from another script.
        let script = self.script()?;
        (name.len().checked_sub(script.len())? <= padding).then_some(script)
    }

    fn script(&self) -> Option<&'a [u8]> {
        let with_script = self.name.rsplitn(3, |&byte| byte == b':').nth(2)?;
        // Both the function's name and the script's path may have spaces.
        let starts = [&b" /"[..], b" file:", b" node:"].into_iter();
        let space = starts.filter_map(|start| memchr::memmem::find(with_script, start)).min();
        Some(&with_script[space.or(memchr::memrchr(b' ', with_script))? + 1..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn v8s_lines_are_moved_back_and_get_their_files() {
        let entry = |address: u64, line: u64, file: &[u8]| {
            [&address.to_le_bytes(), &line.to_le_bytes(), file, &[0]].concat()
        };
        let entries = [
            entry(0x1040, 1, b"\xda\0\0\x01ab\0c"),
            entry(0x1044, 2, b"/b.js"),
            entry(0x1046, 3, b"\0\xda"),
            entry(0x1048, 4, b"\xda\0\0\x01ab\0c\0\0"),
        ];
        let function = V8Function { name: b"JS:*get x /m y/.js:1:15", addresses: 0x1000..0x1010 };
        let entries = entries.concat();
        let lines = LineTable::new(&entries, RunTimeEndian::Little, Some(function));
        let own = Some(&b"/m y/.js"[..]);
        assert_eq!(
            Vec::from_iter(lines.map(|line| (line.address, line.number, line.file))),
            [(0x1000, 1, own), (0x1004, 2, Some(b"/b.js")), (0x1006, 3, None), (0x1008, 4, own)]
        );
    }
}
