//! Finds the files that describe a recorded object.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use hists_core::model::ObjectKind;

use crate::binary::elf_object::ElfObject;
use crate::elf::Elf;
use crate::files::{LiveProcess, LiveProcesses, Place};
use crate::kernel::kallsyms::SharedKallsyms;
use crate::sources::{Chain, Copies, DownloadCache, Stores};
use crate::symbols::table::AliasRule;
use crate::{
    Archive, Binary, Cause, Circumstance, Debuginfod, ObjectIdentity, Origin, Provenance, Search,
    Unavailable, is_jitdump, undeleted,
};

/// Opens objects, from several threads at once. The caller keeps what it has opened.
pub struct Finder {
    pub(super) search: Search,
    pub(super) provenance: Provenance,
    /// The root folder of this machine, or `symfs`.
    pub(super) host: Place,
    pub(super) stores: Arc<Stores>,
    pub(super) archives: Vec<Arc<Archive>>,
    /// Whether the recording came out of an archive. This machine's files then need a build id.
    pub(super) is_unpacked: bool,
    processes: LiveProcesses,
    /// The given kallsyms, or else the live one, which the kernel is slow to print.
    pub(super) kallsyms: SharedKallsyms,
}

impl Finder {
    /// Opens nothing yet.
    pub fn new(search: Search) -> Self {
        let home = || search.symfs.clone().or_else(std::env::home_dir);
        let cache = search.buildid_dir.clone().or_else(|| Some(home()?.join(".debug")));
        let stores = Stores {
            build_id_caches: cache.iter().map(|cache| Place::on_host(cache)).collect(),
            downloads: DownloadCache::from_environment(),
            ..Stores::default()
        };
        Self {
            host: search.symfs.as_deref().map(Place::on_host).unwrap_or_default(),
            search,
            provenance: Provenance::default(),
            stores: Arc::new(stores),
            archives: Vec::new(),
            is_unpacked: false,
            processes: LiveProcesses::default(),
            kallsyms: SharedKallsyms::default(),
        }
    }

    /// Puts an archive at the start of the chain of sources. It may hold the recording itself.
    pub fn add_archive(&mut self, archive: Arc<Archive>, holds_the_recording: bool) {
        Arc::make_mut(&mut self.stores).build_id_caches.push(archive.build_id_cache());
        self.is_unpacked |= holds_the_recording;
        self.archives.push(archive);
    }

    /// Adds what `--files-from` names: an archive, a binary, a debug file, or a folder of files.
    pub fn add_files_from(&mut self, path: &Path) -> hists_core::Result<()> {
        if Copies::takes(path) {
            let copies = &mut Arc::make_mut(&mut self.stores).copies;
            return copies.add(path).map_err(|error| error.at(path.display()));
        }
        self.add_archive(Arc::new(Archive::open(path)?), false);
        Ok(())
    }

    /// Puts servers at the end of the chain of sources.
    pub fn add_debuginfod(&mut self, debuginfod: Debuginfod) {
        Arc::make_mut(&mut self.stores).debuginfod = Some(Arc::new(debuginfod));
    }

    /// The servers, if there are any.
    pub fn debuginfod(&self) -> Option<&Debuginfod> {
        self.stores.debuginfod.as_deref()
    }

    /// Takes in what more of the recording has shown, and looks at processes afresh.
    pub fn learn(&mut self, provenance: Provenance) {
        if provenance.kernel_release.is_some() {
            self.search.kernel_release.clone_from(&provenance.kernel_release);
        }
        if self.stores.wants_lines != provenance.wants_lines {
            Arc::make_mut(&mut self.stores).wants_lines = provenance.wants_lines;
        }
        self.provenance = provenance;
        self.processes = LiveProcesses::default();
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
    pub fn open(&self, wanted: &ObjectIdentity) -> Result<Binary, Unavailable> {
        self.find(wanted, &Origin::default()).map_err(|cause| cause.reason)
    }

    /// Opens a source that holds the machine code too.
    pub fn open_code(&self, wanted: &ObjectIdentity) -> Result<Binary, Unavailable> {
        self.find_code(wanted, &Origin::default()).map_err(|cause| cause.reason)
    }

    /// As [`Self::open`], and also through the processes that the object ran in.
    pub fn find(&self, wanted: &ObjectIdentity, origin: &Origin) -> Result<Binary, Cause> {
        match wanted.kind {
            ObjectKind::File => self.mapped_file(wanted, origin),
            ObjectKind::Kernel => self.kernel(wanted).map_err(|why| {
                self.served(Cause::from(why).because(Circumstance::Kernel), &wanted.build_id)
            }),
            ObjectKind::Module => self.module(wanted),
            ObjectKind::Vdso => {
                self.vdso(wanted).map_err(|why| Cause::from(why).because(Circumstance::Vdso))
            }
            ObjectKind::Jit => self.generated_code(wanted, origin),
            ObjectKind::Other => Err(Unavailable::NoFile.into()),
        }
    }

    /// As [`Self::open_code`], and also through the processes that the object ran in.
    pub fn find_code(&self, wanted: &ObjectIdentity, origin: &Origin) -> Result<Binary, Cause> {
        let reason = match wanted.kind {
            ObjectKind::File => Unavailable::OnlyDebugFile,
            _ => Unavailable::NoCode,
        };
        let no_code = || self.served(reason.clone().into(), &wanted.build_id);
        let binary = match wanted.kind {
            ObjectKind::Kernel => self.vmlinux(wanted, true)?.ok_or_else(no_code)?,
            ObjectKind::Module => self.mapped_file(wanted, origin)?,
            ObjectKind::Jit if !is_jitdump(&wanted.path) => return Err(no_code()),
            _ => self.find(wanted, origin)?,
        };
        if binary.has_code() { Ok(binary) } else { Err(no_code()) }
    }

    /// [`Binary::shortcoming`], with its remedies.
    pub fn shortcoming(&self, binary: &Binary) -> Option<Cause> {
        Some(self.served(binary.shortcoming()?.into(), binary.build_id()))
    }

    pub(super) fn served(&self, cause: Cause, build_id: &[u8]) -> Cause {
        let has_build_id = !build_id.is_empty();
        Cause { has_build_id, may_be_served: has_build_id && self.debuginfod().is_none(), ..cause }
    }

    /// No file that was written later can have run.
    pub(super) fn ended_by(&self) -> Option<SystemTime> {
        [self.search.written_at, self.provenance.ended_by].into_iter().flatten().min()
    }

    /// Whether the recorded processes, paths and kernel can be this machine's.
    pub(super) fn may_have_run_here(&self) -> bool {
        self.search.symfs.is_none() && !self.is_unpacked
    }

    /// The process that has this id now.
    pub(super) fn owner_of_id(&self, pid: i32) -> Option<Arc<LiveProcess>> {
        self.may_have_run_here().then(|| self.processes.get(pid))?
    }

    /// The same, unless it is too young to be the recorded one.
    pub(super) fn live_process(&self, pid: i32) -> Option<Arc<LiveProcess>> {
        let is_old_enough =
            |process: &Arc<LiveProcess>| self.ended_by().is_none_or(|end| process.started() <= end);
        self.owner_of_id(pid).filter(is_old_enough)
    }

    /// The root folders of the containers that an object's processes or their ancestors run in.
    pub(super) fn containers(&self, origin: &Origin) -> impl Iterator<Item = Place> {
        let pids =
            origin.sightings.iter().map(|seen| seen.pid).chain(origin.ancestors.iter().copied());
        let processes = pids.filter_map(|pid| self.live_process(pid));
        processes.filter(|process| process.has_own_root).map(Place::root_of_process)
    }

    /// The chain of sources that starts at the `own` root folder of an object, if it has one.
    pub(super) fn chain(&self, own: Option<Place>) -> Chain {
        let roots = own.into_iter().chain([self.host.clone()]).collect();
        Chain { roots, stores: Arc::clone(&self.stores) }
    }

    /// `binary`, which was recorded as `path`, with the debug files that `chain` has for it.
    pub(super) fn elf_object(&self, binary: Elf, path: &Path, chain: Chain) -> ElfObject {
        ElfObject::new(binary, path, chain, self.alias_rule())
    }

    pub(super) fn alias_rule(&self) -> AliasRule {
        if self.search.like_perf { AliasRule::LikePerf } else { AliasRule::FunctionsFirst }
    }

    /// Adds why no source had the file, as far as the recording and this machine show.
    pub(super) fn explained(
        &self,
        cause: Cause,
        wanted: &ObjectIdentity,
        origin: &Origin,
    ) -> Cause {
        let is_local = self.may_have_run_here() && self.provenance.is_of_this_host;
        let mut processes = origin.sightings.iter().filter_map(|seen| self.live_process(seen.pid));
        let is_elsewhere = origin.device != 0 && !crate::files::is_mounted_here(origin.device);
        let circumstance = match cause.reason {
            Unavailable::Damaged(_) => return cause,
            _ if self.is_unpacked && self.search.symfs.is_none() => Circumstance::NotPacked,
            _ if is_local && processes.any(|process| process.is_forbidden) => {
                Circumstance::ForbiddenProcess
            }
            _ if wanted.path.to_string_lossy().starts_with("/memfd:") => Circumstance::NeverOnDisk,
            _ if undeleted(&wanted.path) != wanted.path => Circumstance::Deleted,
            _ if is_local && is_elsewhere && self.containers(origin).next().is_none() => {
                Circumstance::EndedContainer
            }
            _ => return cause,
        };
        cause.because(circumstance)
    }
}
