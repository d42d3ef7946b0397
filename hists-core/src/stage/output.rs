//! Where a command's output goes. A file appears whole, or not at all.
//!
//! It is written as a draft that has no name, so that whatever ends the process leaves nothing
//! behind. Only a complete draft gets a name, and then takes the place of an earlier file.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, linkat};

use super::stored::{Stored, free_backup_path, is_recording_folder, refuse_to_replace_stored};
use crate::stream::privacy;
use crate::{Error, Result};

/// Standard output or a file, buffered. Dropping it unfinished leaves an earlier file as it was.
pub struct Output {
    file: BufWriter<File>,
    name: String,
    /// Where the file is to appear, if it is a draft.
    destination: Option<PathBuf>,
    /// Whether the file holds nothing but this output, so that its permissions are ours to set.
    is_own_file: bool,
    is_private: bool,
}

impl Output {
    /// Opens a file or, for `None` and `-`, standard output. It refuses to take the place of
    /// [stored](Stored) work, unless that is of the kind which is being `written`.
    pub fn open(path: Option<&Path>, written: Option<Stored>) -> Result<Self> {
        let path = path.filter(|path| *path != Path::new("-"));
        path.map_or(Ok(()), |path| refuse_to_replace_stored(path, written))?;
        let name = path.map_or("standard output".into(), |path| path.display().to_string());
        let is_earlier_recording =
            |path| written == Some(Stored::Recording) && is_recording_folder(path);
        let opened = match path {
            // `Stdout` would flush at every line.
            None => io::stdout().as_fd().try_clone_to_owned().map(|fd| (fd.into(), None)),
            // A device or a pipe cannot be replaced.
            Some(path)
                if fs::metadata(path).is_ok_and(|found| !found.is_file())
                    && !is_earlier_recording(path) =>
            {
                File::create(path).map(|file| (file, None))
            }
            Some(path) => draft_for(path).map(|(file, path)| (file, Some(path))),
        };
        let (file, destination) = opened.map_err(|error| cannot_write(&name, error))?;
        let is_own_file = privacy::is_new_file(&file);
        let file = BufWriter::with_capacity(1 << 16, file);
        Ok(Self { file, name, destination, is_own_file, is_private: false })
    }

    /// Lets only its owner read the file, as it is going to hold a program's arguments.
    pub fn make_private(&mut self) {
        if self.is_own_file && !std::mem::replace(&mut self.is_private, true) {
            privacy::restrict_to_owner(self.file.get_ref());
        }
    }

    /// Whether nothing is seen until [`finish`](Self::finish).
    pub fn is_draft(&self) -> bool {
        self.destination.is_some()
    }

    /// The file itself, for a writer that does not go from start to end.
    pub fn file(&self) -> &File {
        self.file.get_ref()
    }

    /// What errors call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Like [`finish`](Self::finish), but an earlier file gets another name, which is returned.
    pub fn finish_and_keep_earlier(mut self) -> Result<Option<PathBuf>> {
        self.flush()?;
        let earlier = self.destination.as_deref().filter(|path| path.exists());
        let keep = |earlier: &Path| {
            let backup = free_backup_path(earlier);
            fs::rename(earlier, &backup).map(|()| backup)
        };
        let kept =
            earlier.map(keep).transpose().map_err(|error| cannot_write(&self.name, error))?;
        self.finish().map(|()| kept)
    }

    /// Puts the file in its place.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        let Some(path) = self.destination else { return Ok(()) };
        let published = publish(self.file.get_mut(), &path, self.is_private);
        Ok(published.map_err(|error| cannot_write(&self.name, error))?)
    }
}

fn draft_for(path: &Path) -> io::Result<(File, PathBuf)> {
    // A link stays a link, and the file behind it is replaced.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    // Only the error's kind is kept, because its text names a temporary path that would confuse the
    // user.
    let draft = tempfile::tempfile_in(folder(&path)).map_err(|error| error.kind())?;
    Ok((draft, path))
}

fn publish(draft: &mut File, path: &Path, is_private: bool) -> io::Result<()> {
    if let Some(earlier) = fs::metadata(path).ok().filter(|_| !is_private) {
        draft.set_permissions(earlier.permissions())?;
    }
    draft.sync_all()?;
    let handle = format!("/proc/self/fd/{}", draft.as_raw_fd());
    let named = tempfile::Builder::new().prefix(".perf-hists").make_in(folder(path), |name| {
        // Some file systems, such as NFS, cannot give a name to a file that has none.
        linkat(CWD, &handle, CWD, name, AtFlags::SYMLINK_FOLLOW).or_else(|_| copy(draft, name))
    })?;
    Ok(named.persist(path)?)
}

fn copy(draft: &mut File, name: &Path) -> io::Result<()> {
    let mode = draft.metadata()?.permissions().mode();
    let mut copy = File::options().write(true).create_new(true).mode(mode).open(name)?;
    let copied = draft.rewind().and_then(|()| io::copy(draft, &mut copy));
    copied.and_then(|_| copy.sync_all()).inspect_err(|_| _ = fs::remove_file(name))
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn cannot_write(name: &str, error: io::Error) -> io::Error {
    let advice = "check the folder, its permissions and its free space";
    io::Error::new(
        error.kind(),
        Error::failed(format!("{name}: cannot write it: {error}; {advice}")),
    )
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|error| cannot_write(&self.name, error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|error| cannot_write(&self.name, error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_that_cannot_be_linked_is_copied() {
        let folder = tempfile::tempdir().unwrap();
        let mut unlinked = tempfile::NamedTempFile::new_in(&folder).unwrap().into_file();
        unlinked.write_all(b"whole").unwrap();
        publish(&mut unlinked, &folder.path().join("report"), false).unwrap();
        assert_eq!(fs::read(folder.path().join("report")).unwrap(), b"whole");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
