//! The addresses at which an object's code is linked. Locations hold file offsets, but other tools
//! expect the addresses that a disassembler shows.

use crate::model::{ObjectId, Profile};

const KIND: &str = "code segments";

/// An executable segment of an ELF file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeSegment {
    /// The virtual address at which the segment is linked.
    pub address: u64,
    /// Where the segment starts in the file.
    pub offset: u64,
    /// Its length in bytes.
    pub size: u64,
}

/// Stores the segments of `object` in an attachment, with one line of text for each.
pub fn attach(profile: &mut Profile, object: ObjectId, segments: &[CodeSegment]) {
    let line = |it: &CodeSegment| format!("{:x} {:x} {:x}\n", it.address, it.offset, it.size);
    if !segments.is_empty() {
        profile.attach(KIND, &name(profile, object), String::from_iter(segments.iter().map(line)));
    }
}

/// The segments that [`attach`] stored for `object`, if any.
pub fn attached(profile: &Profile, object: ObjectId) -> Vec<CodeSegment> {
    let segment = |line: &str| {
        let mut numbers = line.split(' ').map(|number| u64::from_str_radix(number, 16).ok());
        Some(CodeSegment {
            address: numbers.next()??,
            offset: numbers.next()??,
            size: numbers.next()??,
        })
    };
    let text = profile.attachments().text(KIND, &name(profile, object));
    text.unwrap_or_default().lines().filter_map(segment).collect()
}

fn name(profile: &Profile, object: ObjectId) -> String {
    match &profile.tables.objects[object] {
        object if object.build_id.is_empty() => profile.tables.strings[object.path].clone(),
        object => hex::encode(&object.build_id),
    }
}
