//! Supplementary debug files, into which dwz moves the DWARF that several debug files share.
//!
//! A debug file names its supplementary file in `.gnu_debugaltlink`, with that file's build id, or
//! since DWARF 5 in `.debug_sup`, with a checksum. The supplementary file then has no build id,
//! but repeats the checksum in a `.debug_sup` of its own, and the checksum serves as its build id.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use gimli::{EndianSlice, Reader};
use object::Object;

use super::Elf;

/// A debug file's reference to its supplementary file.
pub struct Link {
    pub path: PathBuf,
    pub build_id: Vec<u8>,
}

impl Link {
    pub fn of(file: &Elf) -> Option<Self> {
        match file.parsed()?.gnu_debugaltlink() {
            Ok(Some((path, build_id))) => Some(Self::new(path, build_id)),
            _ => debug_sup(file)
                .and_then(|(is_supplementary, link)| (!is_supplementary).then_some(link)),
        }
    }

    fn new(path: &[u8], build_id: &[u8]) -> Self {
        Self { path: OsStr::from_bytes(path).into(), build_id: build_id.into() }
    }
}

/// The checksum of `file`, if it is a supplementary file of DWARF 5.
pub fn own_checksum(file: &Elf) -> Option<Vec<u8>> {
    debug_sup(file).and_then(|(is_supplementary, link)| is_supplementary.then_some(link.build_id))
}

/// Reads `.debug_sup`: whether the file is itself supplementary, then a path and a checksum.
fn debug_sup(file: &Elf) -> Option<(bool, Link)> {
    file.section(".debug_sup")?;
    let bytes = file.contents(".debug_sup").ok()??;
    let mut section = EndianSlice::new(&bytes, file.endian);
    section.read_u16().ok().filter(|&version| version == 5)?;
    let is_supplementary = section.read_u8().ok()? != 0;
    let path = section.read_null_terminated_slice().ok()?;
    let length = usize::try_from(section.read_uleb128().ok()?).ok()?;
    Some((is_supplementary, Link::new(&path, section.get(..length)?)))
}
