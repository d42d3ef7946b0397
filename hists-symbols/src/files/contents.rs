//! A whole file in memory, read or mapped.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use super::regular_file::open_regular;
use crate::Reason;
use crate::bytes::Bytes;

/// A file of up to this size is read and not mapped. That is as fast, and a process may have only a
/// limited number of mappings.
const SMALL_FILE_BYTES: u64 = 32 << 10;

/// A file's bytes and date.
#[derive(Clone)]
pub struct Contents {
    /// The whole file.
    pub bytes: Bytes,
    /// When the file was last written.
    pub modified: Option<SystemTime>,
}

impl Contents {
    /// Reads a regular file on this machine.
    pub fn read(path: &Path) -> Option<Self> {
        Self::of_file(&open_regular(path).ok()?).ok()
    }

    pub(crate) fn of_file(file: &File) -> Result<Self, Reason> {
        let metadata = file.metadata()?;
        let bytes = match metadata.len() {
            size @ ..=SMALL_FILE_BYTES => read_up_to(file, size)?,
            _ => Bytes::map(file)?,
        };
        Ok(Self { bytes, modified: metadata.modified().ok() })
    }
}

pub(super) fn read_up_to(file: &File, size: u64) -> Result<Bytes, Reason> {
    let mut bytes = Vec::with_capacity(size.min(SMALL_FILE_BYTES) as usize);
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}
