//! Where a shrunk recording goes, and what becomes of the file that was there.
//!
//! The recording starts as a draft without a name, so a recorder that cannot start costs no earlier
//! recording. While a recorder runs, the draft gets its name with its first records, and the
//! earlier recording then becomes `perf.data.old`, as with perf. Otherwise it gets its name when it
//! is whole.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Seek};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hists_core::stage::{Output, Stored, is_recording_folder};
use hists_core::ui::Ui;
use hists_core::{Error, Result};

/// A file, a device or standard output that is ready for a shrunk recording.
pub struct ShrunkOutput {
    name: String,
    path: PathBuf,
    /// `None` once the file has its name, or if it never gets one.
    output: Option<Output>,
    /// What the file form is written to. It needs to seek, so a stream gets it by way of a
    /// temporary file.
    file: File,
    keeps_earlier_file: bool,
}

impl ShrunkOutput {
    /// Opens `path`, or standard output for `-`. No file is changed yet.
    pub fn open(path: &Path) -> Result<Self> {
        if path == "-" && io::stdout().is_terminal() {
            return Err(Error::usage("a recording cannot go to a terminal; name a file"));
        }
        if path != "-" && path.is_dir() && !is_recording_folder(path) {
            let cause = "it is a folder; move it, or give the output another name";
            return Err(Error::usage(cause).at(path.display()));
        }
        let mut output = Output::open(Some(path), Some(Stored::Recording))?;
        // Only the owner may read a recording, as it holds the arguments of programs and the
        // kernel's addresses.
        output.make_private();
        let name = output.name().to_owned();
        let file = if output.is_draft() { output.file().try_clone()? } else { temporary_file()? };
        // A link stays a link, and the file behind it is replaced.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        Ok(Self { name, path, output: Some(output), file, keeps_earlier_file: true })
    }

    /// Lets the shrunk form of a file take that file's place, once it is whole.
    pub fn replacing_earlier_file(self) -> Self {
        Self { keeps_earlier_file: false, ..self }
    }

    pub(super) fn temporary() -> Result<Self> {
        let (name, file) = ("a temporary file in $TMPDIR".into(), temporary_file()?);
        Ok(Self { name, path: PathBuf::new(), output: None, file, keeps_earlier_file: false })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn has_its_name(&self) -> bool {
        self.output.is_none()
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    /// The output, if it is a pipe or a device, which takes bytes only in their order.
    pub(super) fn stream(&mut self) -> Option<&mut Output> {
        self.output.as_mut().filter(|output| !output.is_draft())
    }

    /// Gives the file its name while it is still being written.
    pub(super) fn publish(&mut self) -> Result<()> {
        let Some(draft) = self.output.take_if(|output| output.is_draft()) else { return Ok(()) };
        let old = self.path.with_added_extension("old");
        let has_earlier = fs::metadata(&self.path).is_ok_and(|it| it.is_dir() || it.len() > 0);
        if has_earlier && fs::rename(&self.path, old).is_err() {
            // A folder neither replaces nor is replaced, so the earlier recording gets the next
            // free name.
            draft.finish_and_keep_earlier()?;
        } else {
            draft.finish()?;
        }
        // Some file systems can give a draft its name only by copying it.
        let reopened = File::options().write(true).open(&self.path);
        self.file = reopened.map_err(|error| Error::from(error).at(&self.name))?;
        Ok(())
    }

    /// Completes the output. A file gets `written`, the date of the original, because readers
    /// compare that date with those of binaries: a binary that is younger cannot have run.
    pub(super) fn finish(mut self, written: Option<SystemTime>, ui: &Ui) -> Result<()> {
        let Some(mut output) = self.output else { return Ok(()) };
        if !output.is_draft() {
            self.file.rewind()?;
            io::copy(&mut self.file, &mut output)?;
        } else if let Some(written) = written {
            self.file.set_modified(written)?;
        }
        if !self.keeps_earlier_file {
            return output.finish();
        }
        if let Some(kept) = output.finish_and_keep_earlier()? {
            ui.warn(format_args!("the earlier recording is now {}", kept.display()));
        }
        Ok(())
    }
}

fn temporary_file() -> Result<File> {
    tempfile::tempfile().map_err(|error| {
        Error::failed(format!("cannot make a temporary file: {error}; set TMPDIR"))
    })
}
