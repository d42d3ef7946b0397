//! [`Place`]: a path on this machine, in a running container or in an archive.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::contents::{Contents, read_up_to};
use super::process::LiveProcess;
use super::regular_file::open_regular;
use super::tarball::{Tarball, normalized};
use crate::Reason;

/// A path together with the file system that it is in. Nothing need exist there.
#[derive(Clone, Default)]
pub struct Place {
    volume: Volume,
    path: PathBuf,
}

#[derive(Clone, Default)]
enum Volume {
    #[default]
    Host,
    /// A folder of this machine that has every file directly in it, whatever the file's path.
    Flat,
    Process(Arc<LiveProcess>),
    Tarball(Arc<Tarball>),
}

impl Place {
    pub fn on_host(path: &Path) -> Self {
        Self { volume: Volume::Host, path: path.into() }
    }

    pub fn flat_folder(path: &Path) -> Self {
        Self { volume: Volume::Flat, path: path.into() }
    }

    pub fn root_of_process(process: Arc<LiveProcess>) -> Self {
        Self { volume: Volume::Process(process), path: "/".into() }
    }

    pub fn root_of_tarball(tarball: Arc<Tarball>) -> Self {
        Self { volume: Volume::Tarball(tarball), path: PathBuf::new() }
    }

    /// `path` within this folder, even if `path` is absolute. Joining to the default place leaves
    /// `path` unchanged.
    pub fn join(&self, path: &Path) -> Self {
        let path = match self.volume {
            Volume::Tarball(_) => self.path.join(normalized(path)),
            Volume::Flat => {
                return Self::on_host(&self.path.join(path.file_name().unwrap_or_default()));
            }
            _ if self.path.as_os_str().is_empty() => path.into(),
            _ => self.path.join(path.strip_prefix("/").unwrap_or(path)),
        };
        Self { volume: self.volume.clone(), path }
    }

    /// Resolves a relative path that this file refers to. On this machine, symbolic links to the
    /// file are resolved first.
    pub fn beside(&self, link: &Path) -> Self {
        let real = match self.volume {
            Volume::Host => self.path.canonicalize().ok(),
            _ => None,
        };
        let path = real.as_ref().unwrap_or(&self.path).with_file_name(link);
        Self { volume: self.volume.clone(), path }
    }

    pub fn with_added_extension(&self, extension: &str) -> Self {
        Self { volume: self.volume.clone(), path: self.path.with_added_extension(extension) }
    }

    /// Whether the place is reached through a running process.
    pub fn is_in_process(&self) -> bool {
        matches!(self.volume, Volume::Process(_))
    }

    /// The path to show to the user.
    pub fn full_path(&self) -> PathBuf {
        match &self.volume {
            Volume::Host | Volume::Flat => self.path.clone(),
            Volume::Process(process) => process.root().join(normalized(&self.path)),
            Volume::Tarball(tarball) => tarball.name().join(&self.path),
        }
    }

    /// Opens a regular file. A FIFO or a device is refused, because opening one could block or have
    /// side effects. A member of an archive cannot be opened, but can be [read](Self::read).
    pub fn open(&self) -> Result<File, Reason> {
        match &self.volume {
            Volume::Host | Volume::Flat => open_regular(&self.path),
            Volume::Process(process) => process.open(&self.path),
            Volume::Tarball(_) => Err(Reason::Missing),
        }
    }

    pub fn read(&self) -> Result<Contents, Reason> {
        match &self.volume {
            Volume::Tarball(tarball) => tarball.file(&self.path).ok_or(Reason::Missing),
            _ => Contents::of_file(&self.open()?),
        }
    }

    /// As [`Self::read`], but always copies. It is for a file whose writer may truncate it at any
    /// moment.
    pub fn snapshot(&self) -> Result<Contents, Reason> {
        if let Volume::Tarball(_) = self.volume {
            return self.read();
        }
        let file = self.open()?;
        let metadata = file.metadata()?;
        Ok(Contents {
            bytes: read_up_to(&file, metadata.len())?,
            modified: metadata.modified().ok(),
        })
    }
}
