//! Finds the records and the strings of BTF by their numbers.
//!
//! Each type is a record of three words, followed by some more that depend on its kind. Types are
//! numbered from 1, and 0 is `void`. A module's BTF is *split*: it continues the numbers of the
//! kernel's types and strings, and refers to them.

use std::sync::Arc;

use crate::bytes::Bytes;

/// The magic number in little-endian order, and the only version.
const START: [u8; 3] = [0x9f, 0xeb, 1];
const WORD: usize = 4;
const HEAD_WORDS: usize = 3;

/// The kinds of record.
pub mod kind {
    pub const INTEGER: u32 = 1;
    pub const POINTER: u32 = 2;
    pub const ARRAY: u32 = 3;
    pub const STRUCT: u32 = 4;
    pub const UNION: u32 = 5;
    pub const ENUM: u32 = 6;
    pub const FORWARD: u32 = 7;
    pub const TYPEDEF: u32 = 8;
    pub const VOLATILE: u32 = 9;
    pub const CONST: u32 = 10;
    pub const RESTRICT: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const PROTOTYPE: u32 = 13;
    pub const VARIABLE: u32 = 14;
    pub const SECTION: u32 = 15;
    pub const FLOAT: u32 = 16;
    pub const DECLARATION_TAG: u32 = 17;
    pub const TYPE_TAG: u32 = 18;
    pub const WIDE_ENUM: u32 = 19;
}

/// One type, function, variable or section.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// The offset of its name among the strings.
    pub name: u32,
    pub kind: u32,
    /// For a structure, whether its members' offsets include the sizes of bit fields. For a forward
    /// declaration, whether it is of a union.
    pub flag: bool,
    /// Its size in bytes, or the number of the type that it refers to, depending on its kind.
    pub size_or_type: u32,
    tail: &'a [[u8; WORD]],
}

impl<'a> Record<'a> {
    /// The record at the start of `words`. `None` if it is cut, or of an unknown kind.
    fn first(words: &'a [[u8; WORD]]) -> Option<Self> {
        use kind::*;
        let (head, rest) = words.split_first_chunk::<HEAD_WORDS>()?;
        let [name, info, size_or_type] = head.map(u32::from_le_bytes);
        let (kind, count) = (info >> 24 & 0x7f, (info & 0xff_ffff) as usize);
        let tail_words = match kind {
            POINTER | FORWARD..=FUNCTION | FLOAT | TYPE_TAG => 0,
            INTEGER | VARIABLE | DECLARATION_TAG => 1,
            ARRAY => 3,
            ENUM | PROTOTYPE => 2 * count,
            STRUCT | UNION | SECTION | WIDE_ENUM => 3 * count,
            _ => return None,
        };
        Some(Self {
            name,
            kind,
            flag: info >> 31 == 1,
            size_or_type,
            tail: rest.get(..tail_words)?,
        })
    }

    /// The members, parameters or other items of `N` words that follow the record's head.
    pub fn items<const N: usize>(&self) -> impl Iterator<Item = [u32; N]> + use<'a, N> {
        self.tail.as_chunks::<N>().0.iter().map(|item| item.map(u32::from_le_bytes))
    }
}

pub struct Records {
    base: Option<Arc<Records>>,
    types: Bytes,
    strings: Bytes,
    /// The position of each record in `types`, in words.
    starts: Vec<u32>,
}

impl Records {
    /// `None` if the bytes are damaged, or are not little-endian BTF of the known kinds.
    pub fn parse(bytes: &Bytes, base: Option<Arc<Self>>) -> Option<Self> {
        let header =
            bytes.as_chunks::<WORD>().0.first_chunk().filter(|_| bytes.starts_with(&START));
        let [_, header_size, types_at, types_size, strings_at, strings_size] =
            header?.map(|word| u64::from(u32::from_le_bytes(word)));
        let types = bytes.part(header_size + types_at, types_size)?;
        let strings = bytes.part(header_size + strings_at, strings_size)?;
        let (words, mut starts, mut next) = (types.as_chunks().0, Vec::new(), 0);
        while next < words.len() {
            starts.push(next as u32);
            next += HEAD_WORDS + Record::first(&words[next..])?.tail.len();
        }
        Some(Self { base, types, strings, starts })
    }

    fn first_number(&self) -> u32 {
        self.base.as_ref().map_or(1, |base| base.first_number() + base.starts.len() as u32)
    }

    /// The record with this number.
    pub fn get(&self, number: u32) -> Option<Record<'_>> {
        let Some(position) = number.checked_sub(self.first_number()) else {
            return self.base.as_ref()?.get(number);
        };
        let start = *self.starts.get(position as usize)?;
        Record::first(&self.types.as_chunks().0[start as usize..])
    }

    /// The records that are not the base's.
    pub fn own(&self) -> impl Iterator<Item = Record<'_>> {
        let first = self.first_number();
        (first..first + self.starts.len() as u32).filter_map(|number| self.get(number))
    }

    /// The string at `offset`.
    pub fn text(&self, offset: u32) -> Option<&str> {
        let before = self.base.as_ref().map_or(0, |base| base.strings.len());
        let Some(start) = (offset as usize).checked_sub(before) else {
            return self.base.as_ref()?.text(offset);
        };
        let rest = self.strings.get(start..)?;
        str::from_utf8(&rest[..memchr::memchr(0, rest)?]).ok()
    }
}
