//! Supplementary debug files, into which dwz moves the DWARF that several debug files share.
//!
//! A debug file names its supplementary file in `.gnu_debugaltlink`, with that file's build id, or
//! since DWARF 5 in `.debug_sup`, with a checksum. The supplementary file then has no build id,
//! but repeats the checksum in a `.debug_sup` of its own, and the checksum serves as its build id.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use gimli::{EndianSlice, Reader, RunTimeEndian};

/// A debug file's reference to its supplementary file.
pub struct Link {
    pub path: PathBuf,
    pub build_id: Vec<u8>,
}

impl Link {
    pub fn new(path: &[u8], build_id: &[u8]) -> Self {
        Self { path: OsStr::from_bytes(path).into(), build_id: build_id.into() }
    }
}

/// What the section `.debug_sup` says.
pub enum DebugSup {
    /// The file is a debug file, and this is its supplementary file.
    Link(Link),
    /// The file is itself supplementary, and has this checksum.
    OwnChecksum(Vec<u8>),
}

impl DebugSup {
    pub fn parse(mut section: EndianSlice<RunTimeEndian>) -> Option<Self> {
        section.read_u16().ok().filter(|&version| version == 5)?;
        let is_supplementary = section.read_u8().ok()? != 0;
        let path = section.read_null_terminated_slice().ok()?;
        let length = usize::try_from(section.read_uleb128().ok()?).ok()?;
        let checksum = section.get(..length)?;
        Some(match is_supplementary {
            true => Self::OwnChecksum(checksum.into()),
            false => Self::Link(Link::new(&path, checksum)),
        })
    }
}
