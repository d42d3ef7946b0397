//! Archives: a recording with the files that describe it, or only the files.
//!
//! An archive from `perf-hists archive` has a manifest, and for each object a folder that stands
//! for the object's root folder. An archive from `perf archive` is a build-id cache. With `--all`,
//! perf wraps that archive in another, which also holds the recording.

mod manifest;
mod pack;

use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use manifest::{Entry, MANIFEST, Manifest, RECORDING, VERSION};
pub use pack::{ListedFile, Outcome, Packer};
use rustc_hash::FxHashMap;

use crate::ObjectIdentity;
use crate::bytes::Bytes;
use crate::files::{Place, Tarball};
use hists_core::{Error, Result, compression, magic};

const PERF_SYMBOLS: &str = "perf.symbols.tar.bz2";

/// An archive that has been read.
pub struct Archive {
    tarball: Arc<Tarball>,
    build_id_cache: Place,
    written: Option<SystemTime>,
    /// The manifest's entries, by [`manifest::key`].
    entries: FxHashMap<String, Vec<Entry>>,
}

/// Where an object is in an archive.
pub(super) struct Packed<'a> {
    pub root: Place,
    pub path: &'a Path,
    /// The build id of the packed file, in hexadecimal.
    pub build_id: &'a str,
}

impl Archive {
    /// Reads a tar file, however it is compressed.
    pub fn open(path: &Path) -> Result<Self> {
        let read = || Self::read(path, compression::decompressed(std::fs::File::open(path)?)?);
        read().map_err(|error| error.at(path.display()))
    }

    /// Reads an uncompressed tar file, which messages call `name`.
    pub fn read(name: &Path, input: impl Read) -> Result<Self> {
        let tarball = Arc::new(Tarball::read(name, input)?);
        let manifest = match tarball.file(MANIFEST.as_ref()) {
            Some(found) => Manifest::parse(&found.bytes)?,
            None => Manifest { version: VERSION, ..Manifest::default() },
        };
        let cache = match tarball.file(PERF_SYMBOLS.as_ref()) {
            Some(inner) => {
                let input = compression::decompressed(Cursor::new(inner.bytes))?;
                Arc::new(Tarball::read(&name.join(PERF_SYMBOLS), input)?)
            }
            None => Arc::clone(&tarball),
        };
        let mut entries: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for entry in manifest.objects {
            entries.entry(entry.path.clone()).or_default().push(entry);
        }
        let build_id_cache = Place::root_of_tarball(cache);
        Ok(Self { tarball, build_id_cache, written: manifest.written, entries })
    }

    /// The archive's name in messages.
    pub fn name(&self) -> &Path {
        self.tarball.name()
    }

    /// When the packed recording was last written.
    pub fn written(&self) -> Option<SystemTime> {
        self.written
    }

    /// The packed recording: the file that has the header, and any `data.N` files with their names.
    pub fn recording(&self) -> Result<(Bytes, Vec<(String, Bytes)>)> {
        let is_recording = |path: &&Path| {
            let is_part =
                path.extension().is_some_and(|it| it.to_string_lossy().parse::<u32>().is_ok());
            !is_part
                && self.tarball.file(path).is_some_and(|found| magic::is_recording(&found.bytes))
        };
        let mut paths = Vec::from_iter(self.tarball.paths().filter(is_recording));
        if paths.iter().any(|path| path.starts_with(RECORDING)) {
            paths.retain(|path| path.starts_with(RECORDING));
        }
        let main = match paths[..] {
            [main] => main,
            [] => {
                return Err(Error::failed(
                    "the archive holds no recording; name the recording, and give the archive with --files-from",
                ));
            }
            _ => {
                return Err(Error::failed(
                    "the archive holds several recordings; unpack it, and name one",
                ));
            }
        };
        let bytes = |path: &Path| self.tarball.file(path).map(|found| found.bytes);
        let parts = self
            .tarball
            .paths()
            .filter(|path| main.ends_with("data") && path.parent() == main.parent());
        let mut parts = Vec::from_iter(parts.filter_map(|path| {
            let name = path.file_name()?.to_str()?;
            Some((name.strip_prefix("data.")?.parse::<u32>().ok()?, name.to_owned(), bytes(path)?))
        }));
        parts.sort_by_key(|part| part.0);
        let parts = parts.into_iter().map(|(_, name, bytes)| (name, bytes));
        Ok((bytes(main).unwrap_or_default(), parts.collect()))
    }

    pub(super) fn build_id_cache(&self) -> Place {
        self.build_id_cache.clone()
    }

    pub(super) fn find(&self, identity: &ObjectIdentity) -> Option<Packed<'_>> {
        let file = self.entries(identity).find_map(|entry| entry.file.as_ref())?;
        let root = Place::root_of_tarball(Arc::clone(&self.tarball)).join(file.root.as_ref());
        Some(Packed { root, path: file.path.as_ref(), build_id: &file.build_id })
    }

    /// Whether packing found that the recorded build id belongs to a file that had replaced the one
    /// that ran.
    pub(super) fn marks_as_replaced(&self, identity: &ObjectIdentity) -> bool {
        self.entries(identity).any(|entry| entry.was_replaced)
    }

    fn entries<'a>(&'a self, identity: &ObjectIdentity) -> impl Iterator<Item = &'a Entry> {
        let candidates = self.entries.get(&*manifest::key(identity)).into_iter().flatten();
        candidates.filter(|entry| entry.describes(identity))
    }
}
