//! The binaries and debug files that the user has given with `--files-from`.

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use hists_core::{Error, Result, magic};

use crate::elf::{Elf, same_build_id};
use crate::files::Place;

#[derive(Clone)]
struct GivenFile {
    path: PathBuf,
    build_id: Vec<u8>,
    has_code: bool,
}

/// The paths and build ids of the given files. None of the files is kept open.
#[derive(Clone, Default)]
pub struct GivenFiles(Vec<GivenFile>);

impl GivenFiles {
    /// Whether `path` is a folder or an ELF file, which [`Self::add`] takes. Anything else may be
    /// an archive.
    pub fn takes(path: &Path) -> bool {
        path.is_dir() || is_elf(path)
    }

    /// Adds an ELF file, or those that are directly in a folder.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        let read = |path: &Path| {
            let elf =
                Elf::open(Place::on_host(path)).map_err(|why| Error::failed(why.to_string()))?;
            Ok(GivenFile { path: path.into(), has_code: elf.has_code(), build_id: elf.build_id })
        };
        if !path.is_dir() {
            return read(path).map(|file| self.0.push(file));
        }
        let mut paths = Vec::new();
        for entry in fs::read_dir(path)? {
            paths.extend(Some(entry?.path()).filter(|path| is_elf(path)));
        }
        paths.sort();
        let before = self.0.len();
        self.0.extend(paths.iter().filter_map(|path| read(path).ok()));
        if self.0.len() == before {
            return Err(Error::failed(
                "the folder has no binary or debug file; give a copy of a root folder with --symfs",
            ));
        }
        Ok(())
    }

    /// The files with this build id. They need not have code.
    pub fn with_id(&self, build_id: &[u8]) -> Vec<Place> {
        self.matching(|file| same_build_id(&file.build_id, build_id))
    }

    /// The binaries with this build id.
    pub fn binaries_with_id(&self, build_id: &[u8]) -> Vec<Place> {
        self.matching(|file| file.has_code && same_build_id(&file.build_id, build_id))
    }

    /// The files with this name.
    pub fn named(&self, name: Option<&OsStr>) -> Vec<Place> {
        self.matching(|file| file.path.file_name() == name)
    }

    fn matching(&self, fits: impl Fn(&GivenFile) -> bool) -> Vec<Place> {
        self.0.iter().filter(|file| fits(file)).map(|file| Place::on_host(&file.path)).collect()
    }
}

fn is_elf(path: &Path) -> bool {
    let mut start = [0; 4];
    let file = Place::on_host(path).open();
    file.is_ok_and(|mut file| file.read_exact(&mut start).is_ok()) && start == *magic::ELF
}
