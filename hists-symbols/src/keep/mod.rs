//! Copies files into perf's build-id cache while they are recorded, so that their names outlive a
//! rebuild, a deletion or the end of a container.
//!
//! The cache has perf's layout, so perf finds the copies too, and `perf buildid-cache` removes
//! them:
//!
//! ```text
//! ~/.debug/usr/bin/app/ab01…/elf
//! ~/.debug/.build-id/ab/01…  ->  ../../usr/bin/app/ab01…
//! ```
//!
//! A binary without a build id, a perf map and a jitdump are filed under a *copy id*, which the
//! recording notes. Files are copied and never linked, because `cp` would overwrite a link's
//! contents too. Only their owner may read the copies, as root records other users' programs.

mod jit_file;
mod runtime_processes;

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use hists_core::model::KERNEL;
use hists_core::model::ObjectKind;
use hists_core::units;
pub use jit_file::JitFile;
pub use runtime_processes::{RuntimeProcess, RuntimeProcesses};

use crate::elf::Elf;
use crate::files::{Contents, normalized};
use crate::locate::kernel::LIVE_KALLSYMS;
pub use crate::locate::kernel::live_build_id as kernel_build_id;
use crate::object_identity::undeleted;
use crate::sources::{DEBUG_FOLDER, build_id_cache};
use crate::{Binary, Finder, ObjectIdentity};

/// One recording adds at most this much to the cache.
const MOST_COPIED_BYTES: u64 = 2 << 30;

/// Adds files to the build-id cache.
pub struct CacheWriter {
    folder: PathBuf,
    copied_bytes: u64,
}

impl Finder {
    /// A writer for the cache that this finder searches, if there is a home folder to hold one.
    pub fn cache_writer(&self) -> Option<CacheWriter> {
        Some(CacheWriter { folder: self.options.cache_folder()?, copied_bytes: 0 })
    }
}

/// Makes a copy id by hashing `facts`, which must tell the file apart from all other files.
pub fn copy_id(facts: impl Hash) -> Vec<u8> {
    let half = |number: u8| {
        let mut hasher = DefaultHasher::new();
        (number, &facts).hash(&mut hasher);
        hasher.finish().to_be_bytes()
    };
    [half(0), half(1)].concat()
}

/// The copy id of the perf map or the jitdump at `path`, in the recording that `started` so many
/// nanoseconds after 1970. The recorder and each reader work it out alone, so it must never change.
pub fn jit_copy_id(started: u64, path: &Path) -> Vec<u8> {
    let parts = [path.parent().map(Path::as_os_str), path.file_name()];
    let sums = parts.map(|part| crc32fast::hash(part.unwrap_or_default().as_encoded_bytes()));
    [started.to_be_bytes().as_slice(), sums.map(u32::to_be_bytes).as_flattened()].concat()
}

impl CacheWriter {
    /// Copies a binary or the vdso, and files it under `id`. Its debug file is copied too, unless a
    /// package of this machine has installed it.
    pub fn keep_binary(
        &mut self,
        identity: &ObjectIdentity,
        binary: &Binary,
        id: &[u8],
    ) -> io::Result<()> {
        let name = if identity.kind == ObjectKind::Vdso {
            build_id_cache::VDSO
        } else {
            build_id_cache::BINARY
        };
        let entry = self.entry(undeleted(&identity.path), id)?;
        if !binary.has_code() || entry.is_file() || entry.join(name).exists() {
            return Ok(());
        }
        let files = binary.backing_files();
        // The file is mapped, and so shows whatever has been written over it since it was opened.
        let contents = Contents { bytes: files[0].contents.bytes.clone(), modified: None };
        let now = Elf::new(files[0].place.clone(), contents);
        if !now.is_ok_and(|elf| elf.build_id == binary.build_id()) {
            return Err(io::Error::other("it was overwritten before it could be copied"));
        }
        self.add(&entry, name, &files[0].contents.bytes)?;
        let debug_file = files.iter().find(|file| file.role == "debug file");
        match debug_file.filter(|file| !file.place.full_path().starts_with(DEBUG_FOLDER)) {
            Some(file) => self.add(&entry, build_id_cache::DEBUG_FILE, &file.contents.bytes),
            None => Ok(()),
        }
    }

    /// Copies the symbols of the running kernel, which has this build id, if the user may see their
    /// addresses.
    pub fn keep_kernel(&mut self, build_id: &[u8]) -> io::Result<()> {
        let entry = self.entry(KERNEL.as_ref(), build_id)?;
        if entry.is_file() || entry.join(build_id_cache::KALLSYMS).exists() {
            return Ok(());
        }
        let text = fs::read(LIVE_KALLSYMS)?;
        let is_hidden = |line: &[u8]| line.is_empty() || line.starts_with(b"0000000000000000");
        match text.split(|&byte| byte == b'\n').all(is_hidden) {
            true => Ok(()),
            false => self.add(&entry, build_id_cache::KALLSYMS, &text),
        }
    }

    /// The folder of the files with this id. If there is none yet, it is made beneath `path`. In an
    /// old cache, the entry is the binary itself.
    fn entry(&self, path: &Path, id: &[u8]) -> io::Result<PathBuf> {
        let link = self
            .folder
            .join(build_id_cache::entries(id).next().ok_or(io::ErrorKind::InvalidInput)?);
        if !link.exists() {
            let entry = normalized(path).join(hex::encode(id));
            for folder in [&self.folder.join(&entry), link.parent().unwrap_or(&link)] {
                DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            }
            // A link that leads nowhere may be in the way, and another recorder may be quicker.
            if !link.exists() {
                fs::remove_file(&link).ok();
                let linked = symlink(Path::new("../..").join(entry), &link);
                linked.or_else(|error| if link.exists() { Ok(()) } else { Err(error) })?;
            }
        }
        Ok(link)
    }

    /// Writes a file into an entry through a temporary file, so that no reader sees a partial copy.
    fn add(&mut self, entry: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(entry)?;
        self.make_room(draft.as_file(), bytes.len() as u64)?;
        draft.write_all(bytes)?;
        Ok(draft.persist(entry.join(name)).map(drop)?)
    }

    /// Fails unless `file` may grow by so many `bytes`. The recording may need the same disk.
    fn make_room(&mut self, file: &File, bytes: u64) -> io::Result<()> {
        let disk = rustix::fs::fstatvfs(file)?;
        if bytes > disk.f_bavail.saturating_mul(disk.f_frsize) / 2 {
            return Err(io::Error::other("it would take more than half of the free space"));
        }
        if self.copied_bytes + bytes > MOST_COPIED_BYTES {
            let limit = units::size(MOST_COPIED_BYTES);
            return Err(io::Error::other(format!("a recording copies at most {limit}")));
        }
        self.copied_bytes += bytes;
        Ok(())
    }

    /// Where the cache is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }
}
