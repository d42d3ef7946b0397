//! Finds the `.dwo` files, in which `-gsplit-dwarf` leaves the units of a binary.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::entries::Slice;
use crate::elf::Elf;
use crate::sources::SearchPath;

#[derive(Clone)]
pub struct SplitFiles {
    /// The path that the binary was recorded under.
    pub binary: PathBuf,
    pub search_path: SearchPath,
}

impl SplitFiles {
    /// The path that a unit's file was compiled under, and the files that may be it.
    pub fn candidates<'a>(
        &self,
        folder: Option<Slice<'a>>,
        name: Slice<'a>,
    ) -> (PathBuf, impl Iterator<Item = Elf> + use<>) {
        let path_of = |slice: Slice<'a>| Path::new(OsStr::from_bytes(slice.slice()));
        let name = path_of(name);
        let compiled = folder.map_or(Path::new(""), path_of).join(name);
        let names = [name.as_os_str()].into_iter().chain(name.file_name());
        let paths =
            [compiled.clone()].into_iter().chain(names.map(|it| self.binary.with_file_name(it)));
        let places = Vec::from_iter(paths.flat_map(|path| self.search_path.rooted(&path)));
        (compiled, places.into_iter().filter_map(|place| Elf::open(place).ok()))
    }
}
