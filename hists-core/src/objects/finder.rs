//! Finds the files that describe a recorded object.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use super::binary::{Placement, Source};
use super::codec::open_regular;
use super::elf::Elf;
use super::elf_object::ElfObject;
use super::identity::Evidence;
use super::jitdump::JitDump;
use super::kallsyms::Kallsyms;
use super::perf_map::PerfMap;
use super::roots::Roots;
use super::{Binary, Unavailable, is_jitdump};
use crate::bytes::Bytes;
use crate::model::ObjectKind;

/// Where to look, and what is known about the recording as a whole.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// A copy of the recorded machine's root folder.
    pub symfs: Option<PathBuf>,
    /// perf's build-id cache, if it is not `.debug` in the home folder or in `symfs`.
    pub buildid_dir: Option<PathBuf>,
    /// A copy of the recorded kernel's `/proc/kallsyms`.
    pub kallsyms: Option<PathBuf>,
    /// The recorded kernel's image.
    pub vmlinux: Option<PathBuf>,
    /// When the recording's file was created.
    pub started_at: Option<SystemTime>,
    /// When the recording's file was last written.
    pub written_at: Option<SystemTime>,
    /// The recorded kernel's release, as `uname -r` prints it.
    pub kernel_release: Option<String>,
}

/// What a recording says about an object.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// How its addresses and its path are to be read.
    pub kind: ObjectKind,
    /// The recorded path. For generated code it is that of the perf map or the jitdump.
    pub path: PathBuf,
    /// Empty if it is unknown.
    pub build_id: Vec<u8>,
    /// Zero if it is unknown.
    pub inode: u64,
    /// Tells apart files that had the same inode. Zero if it is unknown.
    pub inode_generation: u64,
    /// Whether another file was later mapped from this path, and `build_id` may be that one's.
    pub superseded: bool,
    /// For the kernel: a symbol and its address in the recording, which give the relocation.
    pub anchor: Option<(String, u64)>,
    /// For a module or the vdso: where it was loaded. Zero if it is unknown.
    pub load_address: u64,
    /// For a module: its kernel's build id, under which the cache keeps kallsyms.
    pub kernel_build_id: Vec<u8>,
}

/// Opens objects, from several threads at once. The caller keeps what it has opened.
pub struct Finder {
    pub(super) search: Search,
    pub(super) roots: Arc<Roots>,
    /// The given kallsyms, or else the live one, which the kernel is slow to print.
    pub(super) kallsyms: Arc<OnceLock<Result<Kallsyms, Unavailable>>>,
}

impl Finder {
    /// Opens nothing yet.
    pub fn new(search: Search) -> Self {
        let roots = Roots::new(search.symfs.as_deref(), search.buildid_dir.as_deref());
        Self { search, roots: Arc::new(roots), kallsyms: Arc::default() }
    }

    /// Checks the paths that the user gave, so that a typing error does not pass for missing
    /// symbols. The error is one line that names the option.
    pub fn check_paths(&self) -> Result<(), String> {
        let Search { symfs, buildid_dir, kallsyms, vmlinux, .. } = &self.search;
        for (option, path, needed) in [
            ("--symfs", symfs, "folder"),
            ("--buildid-dir", buildid_dir, "folder"),
            ("--kallsyms", kallsyms, "file"),
            ("--vmlinux", vmlinux, "file"),
        ] {
            let Some(path) = path else { continue };
            let cause = match fs::metadata(path) {
                Ok(found) if found.is_dir() == (needed == "folder") => continue,
                Ok(_) => format!("not a {needed}"),
                Err(error) => error.to_string(),
            };
            return Err(format!("{}: {cause}; give {option} an existing {needed}", path.display()));
        }
        Ok(())
    }

    /// Opens the best source of names. It may still have a [`Binary::shortcoming`].
    pub fn open(&self, wanted: &Wanted) -> Result<Binary, Unavailable> {
        match wanted.kind {
            ObjectKind::File => Ok(Binary::from_image(self.image(wanted)?, Placement::FileOffset)),
            ObjectKind::Kernel => self.kernel(wanted),
            ObjectKind::Module => self.module(wanted),
            ObjectKind::Vdso => self.vdso(wanted),
            ObjectKind::Jit => self.generated_code(&wanted.path),
            ObjectKind::Other => Err(Unavailable::NoFile),
        }
    }

    /// Opens a source that holds the machine code too.
    pub fn open_code(&self, wanted: &Wanted) -> Result<Binary, Unavailable> {
        let binary = match wanted.kind {
            ObjectKind::Kernel => self.vmlinux(wanted)?.ok_or(Unavailable::NoCode)?,
            ObjectKind::Module => Binary::from_image(self.image(wanted)?, Placement::Shifted(0)),
            ObjectKind::Jit if !is_jitdump(&wanted.path) => return Err(Unavailable::NoCode),
            _ => self.open(wanted)?,
        };
        if binary.has_code() { Ok(binary) } else { Err(Unavailable::NoCode) }
    }

    /// The file at the recorded path, or else a copy that has its build id. The error is about the
    /// recorded path.
    pub(super) fn image(&self, wanted: &Wanted) -> Result<ElfObject, Unavailable> {
        let live = wanted.path.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
        let path = live.map_or(&*wanted.path, Path::new);
        let mut build_id = if wanted.superseded { &[][..] } else { &wanted.build_id };
        let in_place = open_regular(&self.roots.rooted(path)).and_then(|file| {
            let evidence = Evidence::new(&self.search, wanted, &file)?;
            if evidence.was_replaced_while_recording() || (live.is_some() && build_id.is_empty()) {
                build_id = &[];
                return Err(Unavailable::Replaced);
            }
            evidence.accept(Elf::from_file(&self.roots.rooted(path), &file)?)
        });
        let binary = in_place.or_else(|reason| self.copy_of(path, build_id).ok_or(reason))?;
        Ok(self.with_debug_file(binary, path))
    }

    /// The cached binary, or else a debug file that can stand in for it.
    fn copy_of(&self, path: &Path, build_id: &[u8]) -> Option<Elf> {
        if build_id.is_empty() {
            return None;
        }
        let mut candidates = self.roots.cached(build_id, "elf");
        candidates.extend(self.roots.debug_files_by_id(build_id));
        candidates.extend(self.roots.debug_files_by_path(path));
        matching(candidates, build_id).find_map(Elf::with_offsets_of_binary)
    }

    /// Adds the debug file of the binary that was recorded as `path`, if it lacks anything.
    pub(super) fn with_debug_file(&self, binary: Elf, path: &Path) -> ElfObject {
        let worth = |file: &Elf| (file.has_dwarf(), file.section(".symtab").is_some());
        let (mut best, mut damage) = (None, None);
        for found in self.debug_files(&binary, path) {
            match found {
                Ok(file) if worth(&file) > worth(best.as_ref().unwrap_or(&binary)) => {
                    best = Some(file);
                }
                Err(Unavailable::Damaged(cause)) => damage = Some(cause),
                _ => {}
            }
            if worth(best.as_ref().unwrap_or(&binary)) == (true, true) {
                break;
            }
        }
        let damage = damage.filter(|_| best.is_none() && worth(&binary) == (false, false));
        let image = ElfObject::new(binary, best, self.roots.rooted(path), self.roots.clone());
        if let Some(cause) = damage {
            image.tolerate::<()>(Err(Unavailable::Damaged(format!("its debug file: {cause}"))));
        }
        image
    }

    /// Opens each place where a debug file may be. One must prove that it belongs to `binary`, by
    /// its build id, or else by the checksum in the link.
    fn debug_files(
        &self,
        binary: &Elf,
        path: &Path,
    ) -> impl Iterator<Item = Result<Elf, Unavailable>> {
        let link = binary.debug_link();
        let mut paths = link.map_or(Vec::new(), |link| self.roots.linked_debug_files(path, link.0));
        if !binary.build_id.is_empty() {
            paths.extend(self.roots.debug_files_by_id(&binary.build_id));
            paths.extend(self.roots.debug_files_by_path(path));
        }
        paths.into_iter().map(move |path| {
            let file = Elf::open(&path)?;
            let belongs = if binary.build_id.is_empty() {
                link.is_some_and(|(_, checksum)| crc32fast::hash(&file.bytes) == checksum)
            } else {
                file.has_build_id(&binary.build_id)
            };
            if belongs { Ok(file) } else { Err(Unavailable::BuildIdMismatch) }
        })
    }

    /// Runtimes write these files where they run, so they are also looked for outside `symfs`.
    fn generated_code(&self, path: &Path) -> Result<Binary, Unavailable> {
        let places = [self.roots.rooted(path), path.into()];
        let path = places.into_iter().find(|path| path.exists()).ok_or(Unavailable::NoJitMap)?;
        let source = if is_jitdump(&path) {
            Source::JitDump(JitDump::new(Bytes::map(&open_regular(&path)?)?)?)
        } else {
            Source::PerfMap(PerfMap::new(read_regular(&path)?))
        };
        Ok(Binary::new(path, source, Placement::Shifted(0)))
    }
}

/// Those of the candidates that have this build id.
pub(super) fn matching(candidates: Vec<PathBuf>, build_id: &[u8]) -> impl Iterator<Item = Elf> {
    let files = candidates.into_iter().filter_map(|path| Elf::open(&path).ok());
    files.filter(|file| file.has_build_id(build_id))
}

/// Reads no further than the file's present size, as its writer may still be running.
pub(super) fn read_regular(path: &Path) -> Result<Vec<u8>, Unavailable> {
    let (file, mut bytes) = (open_regular(path)?, Vec::new());
    let size = file.metadata()?.len();
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}
