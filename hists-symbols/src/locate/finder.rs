//! [`Finder`]: its setup, and what the searches for all kinds of object share. The searches
//! themselves are in `mapped_file`, `kernel` and `jit`.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use hists_core::model::ObjectKind;
use hists_core::ui::Ui;

use super::embedded::EmbeddedSymbols;
use crate::binary::elf_object::ElfObject;
use crate::elf::Elf;
use crate::files::{LiveProcess, LiveProcesses, Place};
use crate::kernel::kallsyms::SharedKallsyms;
use crate::object_identity::undeleted;
use crate::sources::{BuildIdStores, DownloadCache, GivenFiles, SearchPath};
use crate::symbols::table::AliasRule;
use crate::{
    Archive, Binary, Cause, Circumstance, Debuginfod, ObjectIdentity, Origin, Reason,
    RecordingContext, SearchOptions, is_jitdump,
};

/// Finds and opens the files of recorded objects. Several threads may use it at once. It keeps no
/// binary open, so the caller should cache the results.
pub struct Finder {
    pub(crate) options: SearchOptions,
    pub(super) recording: RecordingContext,
    /// The root folder of this machine, or `symfs`.
    pub(super) host: Place,
    pub(super) stores: Arc<BuildIdStores>,
    pub(super) archives: Vec<Arc<Archive>>,
    /// Whether the recording came out of an archive. A file on this machine is then accepted only
    /// by its build id.
    pub(super) is_from_archive: bool,
    /// The folders of `perf record --kcore`.
    pub(super) kcore_folders: Vec<std::path::PathBuf>,
    processes: LiveProcesses,
    /// The given kallsyms, or else the live one, which the kernel is slow to print.
    pub(super) kallsyms: SharedKallsyms,
    embedded: Arc<EmbeddedSymbols>,
}

impl Finder {
    /// A finder that knows nothing of the recording until [`Self::set_recording`] is called.
    pub fn new(mut options: SearchOptions) -> Self {
        let root = if options.take_symfs_layout() { Place::flat_folder } else { Place::on_host };
        let cache = options.cache_folder();
        let stores = BuildIdStores {
            build_id_caches: cache.iter().map(|cache| Place::on_host(cache)).collect(),
            downloads: DownloadCache::from_environment(),
            ..BuildIdStores::default()
        };
        Self {
            host: options.symfs.as_deref().map(root).unwrap_or_default(),
            options,
            recording: RecordingContext::default(),
            stores: Arc::new(stores),
            archives: Vec::new(),
            is_from_archive: false,
            kcore_folders: Vec::new(),
            processes: LiveProcesses::default(),
            kallsyms: SharedKallsyms::default(),
            embedded: Arc::default(),
        }
    }

    /// The full paths of the finder's archives, except for any that was read from a pipe.
    pub fn archive_paths(&self) -> impl Iterator<Item = String> {
        let paths = self.archives.iter().filter_map(|archive| archive.name().canonicalize().ok());
        paths.filter(|path| path.is_file()).map(|path| path.to_string_lossy().into_owned())
    }

    /// Adds an archive, which is searched before all other places. `holds_the_recording` says that
    /// the recording itself came out of it.
    pub fn add_archive(&mut self, archive: Arc<Archive>, holds_the_recording: bool) {
        Arc::make_mut(&mut self.stores).build_id_caches.push(archive.build_id_cache());
        self.is_from_archive |= holds_the_recording;
        self.archives.push(archive);
    }

    /// Adds what `--files-from` names: an archive, a binary, a debug file, a folder of files,
    /// or the kernel's code as `perf record --kcore` saves it.
    pub fn add_files_from(&mut self, path: &Path) -> hists_core::Result<()> {
        let mut folders = [path.to_owned(), path.join("kcore_dir")].into_iter();
        if let Some(folder) = folders.find(|folder| crate::is_kcore_folder(folder)) {
            self.kcore_folders.push(folder);
            return Ok(());
        }
        if GivenFiles::takes(path) {
            let given_files = &mut Arc::make_mut(&mut self.stores).given_files;
            return given_files.add(path).map_err(|error| error.at(path.display()));
        }
        self.add_archive(Arc::new(Archive::open(path)?), false);
        Ok(())
    }

    /// Checks the paths in the options, and opens the files and the servers that they name. The
    /// servers are asked after all other places.
    pub fn open_named_sources(&mut self, ui: &Ui) -> hists_core::Result<()> {
        self.check_paths().map_err(hists_core::Error::failed)?;
        for path in self.options.files_from.clone() {
            self.add_files_from(&path)?;
        }
        if let Some(urls) = &self.options.debuginfod {
            let servers = Debuginfod::new(urls.as_deref(), ui.clone())?;
            Arc::make_mut(&mut self.stores).debuginfod = Some(Arc::new(servers));
        }
        Ok(())
    }

    /// Whether names are to be those that perf would give.
    pub fn is_like_perf(&self) -> bool {
        self.options.like_perf
    }

    /// The servers, if there are any.
    pub fn debuginfod(&self) -> Option<&Debuginfod> {
        self.stores.debuginfod.as_deref()
    }

    /// Replaces what is known of the recording, and forgets what was read of running processes.
    /// Call it again as more of the recording is read.
    pub fn set_recording(&mut self, recording: RecordingContext) {
        if self.stores.wants_lines != recording.wants_lines {
            Arc::make_mut(&mut self.stores).wants_lines = recording.wants_lines;
        }
        self.recording = recording;
        self.forget_processes();
    }

    /// Forgets what was read of running processes, which may have mapped more since.
    pub fn forget_processes(&mut self) {
        self.processes = LiveProcesses::default();
    }

    /// Checks the paths that the user gave, so that a typing error does not pass for missing
    /// symbols. The error is one line that names the option.
    fn check_paths(&self) -> Result<(), String> {
        let SearchOptions { symfs, buildid_dir, kallsyms, vmlinux, .. } = &self.options;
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

    /// Opens the best source of names for an object. The result may still have a
    /// [shortcoming](Self::shortcoming).
    pub fn find(&self, identity: &ObjectIdentity) -> Result<Binary, Cause> {
        self.or_embedded(identity, self.search(identity))
    }

    fn search(&self, identity: &ObjectIdentity) -> Result<Binary, Cause> {
        match identity.kind {
            ObjectKind::File => self.mapped_file(identity),
            ObjectKind::Kernel => self.kernel(identity).map_err(|why| {
                self.with_build_id_remedies(
                    Cause::from(why).because(Circumstance::Kernel),
                    &identity.build_id,
                )
            }),
            ObjectKind::Module => self.module(identity),
            ObjectKind::Vdso => {
                self.vdso(identity).map_err(|why| Cause::from(why).because(Circumstance::Vdso))
            }
            ObjectKind::Jit => self.generated_code(identity),
            ObjectKind::Other => Err(Reason::NoFile.into()),
        }
    }

    /// Replaces the symbols that the recording carries. Call it again as more of them are read.
    pub fn set_embedded_symbols(&mut self, symbols: Arc<EmbeddedSymbols>) {
        self.embedded = symbols;
    }

    /// What a search has `found`, unless the recording's own table is the better source of names.
    fn or_embedded(
        &self,
        identity: &ObjectIdentity,
        found: Result<Binary, Cause>,
    ) -> Result<Binary, Cause> {
        let Some(embedded) = self.embedded.binary(identity, self.alias_rule()) else {
            return found;
        };
        let options = &self.options;
        let is_users_choice = match identity.kind {
            ObjectKind::Kernel => options.kallsyms.is_some() || options.vmlinux.is_some(),
            _ => options.symfs.is_some(),
        };
        let is_better = |binary: &Binary| {
            let is_verified = !identity.build_id.is_empty() && !binary.build_id().is_empty();
            (is_verified || is_users_choice) && binary.shortcoming().is_none()
        };
        Ok(found.ok().filter(is_better).unwrap_or(embedded))
    }

    /// Opens a file that holds the object's machine code as well as its names.
    pub fn find_code(&self, identity: &ObjectIdentity) -> Result<Binary, Cause> {
        let reason = match identity.kind {
            ObjectKind::File => Reason::OnlyDebugFile,
            _ => Reason::NoCode,
        };
        let no_code = || self.with_build_id_remedies(reason.clone().into(), &identity.build_id);
        let binary = match identity.kind {
            ObjectKind::Kernel => self.kernel_code(identity)?.ok_or_else(no_code)?,
            ObjectKind::Module => self.mapped_file(identity)?,
            ObjectKind::Jit if !is_jitdump(&identity.path) => return Err(no_code()),
            _ => self.search(identity)?,
        };
        if binary.has_code() { Ok(binary) } else { Err(no_code()) }
    }

    /// Why some of a binary's names may be missing. Damage is known only after a lookup has met it.
    pub fn shortcoming(&self, binary: &Binary) -> Option<Cause> {
        Some(self.with_build_id_remedies(binary.shortcoming()?.into(), binary.build_id()))
    }

    /// Adds to `cause` whether a copy could be recognised by its build id, and whether debuginfod
    /// is worth a try.
    pub(super) fn with_build_id_remedies(&self, cause: Cause, build_id: &[u8]) -> Cause {
        let has_build_id = !build_id.is_empty();
        Cause { has_build_id, may_be_served: has_build_id && self.debuginfod().is_none(), ..cause }
    }

    /// The latest time at which recording can have ended. No file that was written later can have
    /// run.
    pub(super) fn ended_by(&self) -> Option<SystemTime> {
        [self.recording.written_at, self.recording.ended_by].into_iter().flatten().min()
    }

    /// Whether the recorded processes, paths and kernel can be this machine's.
    pub(super) fn may_have_run_here(&self) -> bool {
        self.options.symfs.is_none() && !self.is_from_archive
    }

    /// The process that has this id now.
    pub(super) fn owner_of_id(&self, pid: i32) -> Option<Arc<LiveProcess>> {
        self.may_have_run_here().then(|| self.processes.get(pid))?
    }

    /// The process that has this id now, unless it started too late to be the recorded one.
    pub(crate) fn live_process(&self, pid: i32) -> Option<Arc<LiveProcess>> {
        let is_old_enough =
            |process: &Arc<LiveProcess>| self.ended_by().is_none_or(|end| process.started() <= end);
        self.owner_of_id(pid).filter(is_old_enough)
    }

    /// The root folders of the containers that an object's processes or their ancestors run in.
    pub(super) fn containers(&self, origin: &Origin) -> impl Iterator<Item = Place> {
        let pids =
            origin.mappings.iter().map(|seen| seen.pid).chain(origin.ancestors.iter().copied());
        let processes = pids.filter_map(|pid| self.live_process(pid));
        processes.filter(|process| process.has_own_root).map(Place::root_of_process)
    }

    /// The search path that starts at an object's `own` root folder, if it has one.
    pub(super) fn search_path(&self, own: Option<Place>) -> SearchPath {
        let roots = own.into_iter().chain([self.host.clone()]).collect();
        SearchPath { roots, stores: Arc::clone(&self.stores) }
    }

    /// Joins `binary`, which was recorded as `path`, with the debug files on its search path.
    pub(super) fn elf_object(
        &self,
        binary: Elf,
        path: &Path,
        search_path: SearchPath,
    ) -> ElfObject {
        ElfObject::new(binary, path, search_path, self.alias_rule())
    }

    pub(super) fn alias_rule(&self) -> AliasRule {
        if self.options.like_perf { AliasRule::LikePerf } else { AliasRule::FunctionsFirst }
    }

    /// Adds the circumstance that explains why the file was not found, as far as the recording and
    /// this machine show it.
    pub(super) fn with_circumstance(&self, cause: Cause, identity: &ObjectIdentity) -> Cause {
        let is_local = self.may_have_run_here() && self.recording.is_of_this_host;
        let mut processes =
            identity.origin.mappings.iter().filter_map(|seen| self.live_process(seen.pid));
        let is_elsewhere =
            identity.origin.device != 0 && !crate::files::is_mounted_here(identity.origin.device);
        let circumstance = match cause.reason {
            Reason::Damaged(_) => return cause,
            _ if self.is_from_archive && self.options.symfs.is_none() => Circumstance::NotPacked,
            _ if is_local && processes.any(|process| process.is_forbidden) => {
                Circumstance::ForbiddenProcess
            }
            _ if identity.path.to_string_lossy().starts_with("/memfd:") => {
                Circumstance::NeverOnDisk
            }
            _ if undeleted(&identity.path) != identity.path => Circumstance::Deleted,
            _ if is_local && is_elsewhere && self.containers(&identity.origin).next().is_none() => {
                Circumstance::EndedContainer
            }
            _ => return cause,
        };
        cause.because(circumstance)
    }
}
