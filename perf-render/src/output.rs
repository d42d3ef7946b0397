//! Where the output goes. A file appears whole, or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hists_core::{Error, Result};
use tempfile::TempPath;

pub struct Output {
    file: BufWriter<File>,
    name: String,
    /// The file being written, which is removed if it is dropped, and the one that it replaces.
    draft: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// Opens a file, or standard output.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let path = path.filter(|path| *path != Path::new("-"));
        let name = path.map_or("standard output".into(), |path| path.display().to_string());
        let opened = match path {
            // `Stdout` would flush at every line.
            None => io::stdout().as_fd().try_clone_to_owned().map(|fd| (fd.into(), None)),
            // A device or a pipe cannot be replaced.
            Some(path) if fs::metadata(path).is_ok_and(|found| !found.is_file()) => {
                File::create(path).map(|file| (file, None))
            }
            Some(path) => draft_for(path),
        };
        let (file, draft) = opened.map_err(|error| cannot_write(&name, error))?;
        Ok(Self { file: BufWriter::with_capacity(1 << 16, file), name, draft })
    }

    /// Puts the file in its place.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        let Some((draft, path)) = self.draft else { return Ok(()) };
        let placed = self.file.get_ref().sync_all().and_then(|()| Ok(draft.persist(path)?));
        Ok(placed.map_err(|error| cannot_write(&self.name, error))?)
    }
}

fn draft_for(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    // A link stays a link, and the file behind it is replaced.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let mut builder = tempfile::Builder::new();
    let draft = builder
        .prefix(".perf-render")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder);
    // The draft's own name would only confuse.
    let (file, draft) = draft.map_err(|error| io::Error::from(error.kind()))?.into_parts();
    if let Ok(old) = fs::metadata(&path) {
        file.set_permissions(old.permissions())?;
    }
    Ok((file, Some((draft, path))))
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
