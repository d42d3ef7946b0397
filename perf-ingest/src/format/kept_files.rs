//! A feature of our own, which perf skips: what the recorder found for each mapped file.
//!
//! perf's table of build ids goes by path, and so fails when `./app` is rebuilt during a recording.
//! This table goes by the inode too. It also has the copy ids of files without a build id.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Builder, Cursor};

/// Tells this feature from one that perf may give the same number some day.
const MAGIC: &[u8] = b"perf-hists files";

/// A file as a mapping record names it. Its device, inode and generation are zero if unknown.
pub type Inode = [u64; 3];

/// Both ids are empty if the file was not found, or had several contents.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeptFile {
    pub build_id: Vec<u8>,
    /// Where the build-id cache has a file that has no build id.
    pub copy_id: Vec<u8>,
}

#[derive(Debug, Default)]
pub struct KeptFiles(BTreeMap<PathBuf, BTreeMap<Inode, KeptFile>>);

impl KeptFiles {
    pub fn get(&self, path: &Path, [device, inode, generation]: Inode) -> Option<&KeptFile> {
        let mut files = self.0.get(path)?.range([device, inode, 0]..=[device, inode, u64::MAX]);
        let agrees = |known: u64| known == generation || known == 0 || generation == 0;
        files.find(|(known, _)| agrees(known[2])).map(|(_, file)| file)
    }

    /// If the inode is listed with other ids already, it is left with none.
    pub fn add(&mut self, path: PathBuf, inode: Inode, file: KeptFile) {
        let known = self.0.entry(path).or_default().entry(inode).or_insert_with(|| file.clone());
        if *known != file {
            *known = KeptFile::default();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns `None` if the feature is damaged.
    pub(super) fn read(&mut self, mut body: Cursor) -> Option<()> {
        if body.bytes(MAGIC.len() as u64) != Some(MAGIC) {
            return Some(());
        }
        while !body.rest().is_empty() {
            let inode = [body.u64()?, body.u64()?, body.u64()?];
            let path = OsStr::from_bytes(body.counted()?).into();
            let (build_id, copy_id) = (body.counted()?.to_vec(), body.counted()?.to_vec());
            self.add(path, inode, KeptFile { build_id, copy_id });
        }
        Some(())
    }

    pub fn write(&self, feature: &mut Builder) {
        feature.raw(MAGIC);
        for (path, files) in &self.0 {
            for (&[device, inode, generation], file) in files {
                feature.u64(device).u64(inode).u64(generation).counted(path.as_os_str().as_bytes());
                feature.counted(&file.build_id).counted(&file.copy_id);
            }
        }
    }
}
