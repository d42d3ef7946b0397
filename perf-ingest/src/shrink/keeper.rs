//! Copies the binaries of a running recording, so that its functions can be named even if the files
//! are later changed or deleted.
//!
//! A file is opened as soon as its mapping arrives, while its process can still lead to it. It is
//! copied into the build-id cache only when a sample needs it, and the recording then lists it.

use std::time::UNIX_EPOCH;

use hists_core::Result;
use hists_core::model::KERNEL;
use hists_core::model::ObjectKind;
use hists_core::ui::Ui;
use hists_symbols::keep::{copy_id, jit_copy_id, kernel_build_id};
use hists_symbols::{ObjectIdentity, is_jitdump};
use rustc_hash::FxHashSet;

use super::copier::{Copier, Job};
use super::description::Description;
use crate::Options;
use crate::format::{BuildIdEntry, Change, KeptFile};
use crate::machine::{DsoId, Machine};

pub struct Keeper {
    /// `None` if no copies are wanted.
    copier: Option<Copier>,
    /// Tells the JIT files of this recording from others with the same paths.
    pub started: u64,
    /// The DSOs that have had a sample.
    kept: FxHashSet<DsoId>,
    /// The JIT files that the copier follows.
    followed: FxHashSet<DsoId>,
}

impl Keeper {
    pub fn new(machine: &Machine, options: &Options) -> Result<Self> {
        let cache = machine.dsos.finder().cache_writer().filter(|_| !options.no_buildid_cache);
        Ok(Self {
            copier: cache.map(Copier::start).transpose()?,
            started: UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,
            kept: FxHashSet::default(),
            followed: FxHashSet::default(),
        })
    }

    /// Opens the files that `changes` map, ahead of their turn.
    pub fn foresee(
        &mut self,
        changes: &[(u64, Change)],
        machine: &mut Machine,
        description: &mut Description,
    ) {
        for (moment, change) in changes {
            let Change::Map(mmap) = change else { continue };
            let Some(id) = machine.foresee(*moment, mmap) else { continue };
            let dso = machine.dsos.get(id);
            if dso.identity.kind == ObjectKind::Jit {
                let is_jitdump = is_jitdump(&dso.identity.path);
                self.follow(id, mmap.pid, machine);
                // A runtime may write a function to its jitdump long after the function's last
                // sample.
                if is_jitdump {
                    self.keep([id], machine, description);
                }
            } else if mmap.build_id.is_empty()
                && dso.open_binary().is_some_and(|binary| binary.is_outdated())
            {
                // The inode has had two contents, and its samples cannot be told apart.
                let path = dso.identity.path.clone();
                description.kept_files.add(path, dso.inode(), KeptFile::default());
                machine.dsos.close(id);
            }
        }
    }

    fn follow(&mut self, id: DsoId, pid: i32, machine: &Machine) {
        let Some(copier) = &self.copier else { return };
        let path = &machine.dsos.get(id).identity.path;
        if self.followed.insert(id)
            && let Some(file) = machine.dsos.finder().follow_jit_file(pid, path.clone())
        {
            copier.send(Job::Follow(id, file));
        }
    }

    /// Copies and lists those of the `sampled` DSOs that are new.
    pub fn keep(
        &mut self,
        sampled: impl IntoIterator<Item = DsoId>,
        machine: &Machine,
        description: &mut Description,
    ) {
        for id in Vec::from_iter(sampled.into_iter().filter(|&id| self.kept.insert(id))) {
            let dso = machine.dsos.get(id);
            let job = match dso.identity.kind {
                ObjectKind::File | ObjectKind::Vdso => self.list_binary(id, machine, description),
                ObjectKind::Kernel | ObjectKind::Module => list_kernel(description),
                ObjectKind::Jit if self.copier.is_some() => {
                    // No mapping has told of the perf map of a forked child, or of code in a file.
                    machine
                        .dsos
                        .last_mapper(id)
                        .into_iter()
                        .for_each(|pid| self.follow(id, pid, machine));
                    let path = dso.identity.path.clone();
                    let copy_id = jit_copy_id(self.started, &path);
                    let file = KeptFile { copy_id: copy_id.clone(), ..KeptFile::default() };
                    description.kept_files.add(path.clone(), dso.inode(), file);
                    Some(Job::KeepFollowed(id, path, copy_id))
                }
                _ => None,
            };
            if let Some((copier, job)) = self.copier.as_ref().zip(job) {
                copier.send(job);
            }
        }
    }

    fn list_binary(
        &self,
        id: DsoId,
        machine: &Machine,
        description: &mut Description,
    ) -> Option<Job> {
        let (dso, binary) = (machine.dsos.get(id), machine.dsos.binary(id).ok());
        let ObjectIdentity { kind, path, .. } = &dso.identity;
        let mut file = KeptFile::default();
        match &binary {
            Some(binary) if !binary.build_id().is_empty() => {
                file.build_id = binary.build_id().into()
            }
            Some(binary) if self.copier.is_some() => {
                file.copy_id = copy_id((path, dso.inode(), binary.modified()));
            }
            _ => {}
        }
        let cache_id = [&file.build_id[..], &file.copy_id].concat();
        if !file.build_id.is_empty() {
            let (path, build_id) = (path.clone(), file.build_id.clone());
            description.build_ids.insert(BuildIdEntry { path, build_id, is_kernel: false });
        }
        if *kind == ObjectKind::File && !dso.has_own_build_id() {
            description.kept_files.add(path.clone(), dso.inode(), file);
        }
        Some(Job::Binary(Box::new(dso.identity.clone()), binary?, cache_id))
    }

    /// Drops what belongs to the DSOs and the processes that the machine has forgotten.
    pub fn sweep(&mut self, machine: &Machine) {
        self.kept.retain(|&id| machine.dsos.contains(id));
        for id in self.followed.extract_if(|&id| machine.dsos.is_unmapped(id)) {
            self.kept.remove(&id);
            self.copier.iter().for_each(|copier| copier.send(Job::Release(id)));
        }
    }

    /// Waits for the copies, and tells of those that failed.
    pub fn finish(self, ui: &Ui) {
        if let Some(warning) = self.copier.and_then(Copier::finish) {
            ui.warn(warning);
        }
    }
}

fn list_kernel(description: &mut Description) -> Option<Job> {
    let build_id = kernel_build_id()?;
    let entry = BuildIdEntry { path: KERNEL.into(), build_id: build_id.clone(), is_kernel: true };
    description.build_ids.insert(entry).then_some(Job::Kernel(build_id))
}
