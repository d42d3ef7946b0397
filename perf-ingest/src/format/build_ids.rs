//! Writes the entries of perf's table of build ids.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use hists_core::perf_data::flag;

use super::{Builder, Cursor, Order};

/// An entry is a record's header, a process id, 24 bytes for the id and its size, and the path.
const ID_OFFSET: usize = 12;
const PATH_OFFSET: usize = 36;
const MOST_ID_BYTES: usize = 20;
const PATH_ALIGNMENT: usize = 64;
/// The process id that stands for the host, as opposed to a virtual machine.
const HOST: u32 = u32::MAX;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct BuildIdEntry {
    pub path: PathBuf,
    pub build_id: Vec<u8>,
    pub is_kernel: bool,
}

impl BuildIdEntry {
    pub fn write(&self, table: &mut Builder) {
        let path = self.path.as_os_str().as_bytes();
        let path_bytes = (path.len() + 1).next_multiple_of(PATH_ALIGNMENT);
        let Ok(size) = u16::try_from(PATH_OFFSET + path_bytes) else { return };
        let id = &self.build_id[..self.build_id.len().min(MOST_ID_BYTES)];
        let mode = if self.is_kernel { flag::IN_KERNEL } else { flag::IN_USER };
        table.u32(0).u16(mode | flag::BUILD_ID_HAS_SIZE).u16(size).u32(HOST);
        table.padded(id, MOST_ID_BYTES).padded(&[id.len() as u8], 4).padded(path, path_bytes);
    }

    /// Gives an id that no file has to the entries of `table` whose path passes `test`.
    pub fn void(mut table: &mut [u8], order: Order, test: impl Fn(&[u8]) -> bool) {
        while let Some(size) = Cursor::new(table, order).at(6).and_then(|mut field| field.u16())
            && usize::from(size) > PATH_OFFSET
            && let Some(entry) = table.split_off_mut(..size.into())
        {
            if test(Cursor::new(&entry[PATH_OFFSET..], order).until_nul()) {
                entry[ID_OFFSET..][..MOST_ID_BYTES].fill(0xff);
            }
        }
    }
}
