//! Follows the perf map or the jitdump of a running process, and keeps a copy of it up to date.
//!
//! The file and its folder are held open. So the last lines can still be read when the file has
//! been deleted, and a map that a runtime writes as it exits can be read when its container is
//! gone.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{AtFlags, FileType, Mode, OFlags};

use super::CacheWriter;
use crate::files::open_folder;
use crate::locate::jit::FILE_DATE_TOLERANCE;
use crate::object_identity::undeleted;
use crate::sources::build_id_cache;
use crate::{Finder, is_jitdump, perf_map_path};

/// This many bytes at the end of a copy are compared with the original. If they are equal, the
/// original is taken to have only grown, and just its new bytes are copied.
const COMPARED_BYTES: u64 = 256;

/// A perf map or a jitdump, which need not exist yet.
pub struct JitFile {
    /// The path that the recording knows the file by.
    path: PathBuf,
    folder: File,
    name: OsString,
    /// When the process started. A file that is older was written by an earlier process with the
    /// same id.
    process_started: SystemTime,
    original: Option<File>,
}

impl Finder {
    /// Starts to follow the file that is recorded as `path`, where the process `pid` sees it.
    pub fn follow_jit_file(&self, pid: i32, path: PathBuf) -> Option<JitFile> {
        let process = self.live_process(pid);
        let own_pid = process.as_ref().and_then(|process| process.own_pid()).unwrap_or(pid);
        let own_path = match is_jitdump(undeleted(&path)) {
            true => undeleted(&path).to_owned(),
            false => perf_map_path(own_pid),
        };
        let (folder, name) = (own_path.parent()?, own_path.file_name()?.to_owned());
        let folder = match process.as_ref().filter(|process| process.has_own_root) {
            Some(process) => process.open_folder(folder).ok()?,
            None => open_folder(folder).ok()?,
        };
        let process_started = process.map_or_else(SystemTime::now, |process| process.started());
        let mut file = JitFile { path, folder, name, process_started, original: None };
        file.open_latest();
        Some(file)
    }
}

impl JitFile {
    /// The file at `path` on this machine, if a process that started after `started` has written
    /// it.
    pub fn written_since(started: SystemTime, path: &Path) -> Option<Self> {
        let (folder, name) = (open_folder(path.parent()?).ok()?, path.file_name()?.to_owned());
        let mut file =
            Self { path: path.into(), folder, name, process_started: started, original: None };
        file.open_latest();
        file.original.is_some().then_some(file)
    }

    /// Removes the file from its folder.
    pub fn remove(self) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.folder, &self.name, AtFlags::empty())?)
    }

    /// Opens the file that has the name now, if any has. Another user may own the folder, so a
    /// link is not followed, and only a regular file is read.
    pub fn open_latest(&mut self) {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let is_regular = rustix::fs::statat(&self.folder, &self.name, AtFlags::empty())
            .is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_file());
        let opened =
            is_regular.then(|| rustix::fs::openat(&self.folder, &self.name, flags, Mode::empty()));
        let is_current = |file: &File| {
            let modified = file.metadata().and_then(|found| found.modified());
            modified.is_ok_and(|modified| modified + FILE_DATE_TOLERANCE >= self.process_started)
        };
        if let Some(file) = opened.and_then(Result::ok).map(File::from).filter(is_current) {
            self.original = Some(file);
        }
    }
}

impl CacheWriter {
    /// Brings the copy of `file`, which is filed under `id`, up to date.
    pub fn keep_jit_file(&mut self, file: &mut JitFile, id: &[u8]) -> io::Result<()> {
        file.open_latest();
        let Some(mut original) = file.original.as_ref() else { return Ok(()) };
        let length = original.metadata()?.size();
        // A runtime that rewrites its map empties it first.
        if length == 0 {
            return Ok(());
        }
        let path = self.entry(undeleted(&file.path), id)?.join(build_id_cache::JIT_FILE);
        let mut options = File::options();
        let mut copy =
            options.read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
        let mut copied = copy.metadata()?.size();
        if bytes_before(&copy, copied) != bytes_before(original, copied) {
            copy.set_len(0)?;
            copied = 0;
        }
        let missing = length.saturating_sub(copied);
        self.make_room(&copy, missing)?;
        original.seek(SeekFrom::Start(copied))?;
        copy.seek(SeekFrom::Start(copied))?;
        io::copy(&mut original.take(missing), &mut copy).map(drop)
    }
}

fn bytes_before(file: &File, end: u64) -> Option<Vec<u8>> {
    let start = end.saturating_sub(COMPARED_BYTES);
    let mut bytes = vec![0; (end - start) as usize];
    file.read_exact_at(&mut bytes, start).ok().map(|()| bytes)
}
