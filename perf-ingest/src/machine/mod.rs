//! The recorded machine as it was at each moment: its threads, and what they had mapped.
//!
//! Changes are applied in time order. Each adds a version to a [`Timeline`], and the earlier
//! versions stay. If a process maps `a.so` at moment 10 and `b.so` over it at moment 20, a sample
//! of moment 15 still finds `a.so`. Samples can thus be looked up in any order, by many threads at
//! once.

mod address_space;
mod dso;
mod dsos;
mod family;
mod generated;
mod mapped;
mod moved;
mod open_files;
mod process;
mod timeline;

use std::ops::RangeInclusive;
use std::sync::Arc;

use hists_core::model::ObjectKind;
use hists_symbols::keep::RuntimeProcesses;
use hists_symbols::{Finder, ObjectIdentity, is_jitdump};
use rustc_hash::{FxHashMap, FxHashSet};

pub use address_space::{AddressSpace, DsoId, Mapping};
pub use dso::Dso;
pub use dsos::Dsos;
pub use generated::Describer;
use generated::GeneratedCode;
pub use mapped::{GENERATED, module_name};
pub use process::Process;
use timeline::Timeline;

use crate::format::{Change, Features, Mmap, Mode};

/// A thread, between two changes of its name.
#[derive(Clone, Debug)]
struct ThreadEntry {
    pid: i32,
    name: Option<Arc<str>>,
    /// When the thread was forked, which tells it from other threads that had its id. Zero if the
    /// fork was not recorded.
    born: u64,
    exited: Option<u64>,
}

/// A thread's name and address spaces, which are all that is needed to decode its samples.
pub struct ThreadState<'a> {
    pub name: Option<&'a Arc<str>>,
    pub process: Option<&'a Process>,
    pub kernel: Option<&'a AddressSpace>,
    /// The moments during which none of the other fields changes.
    pub span: RangeInclusive<u64>,
}

pub struct Machine {
    pub dsos: Dsos,
    /// The processes that ran a known runtime. They are noted only if this is set.
    pub runtimes: Option<RuntimeProcesses>,
    tasks: FxHashMap<i32, Timeline<ThreadEntry>>,
    processes: FxHashMap<i32, Timeline<Process>>,
    kernel: Timeline<AddressSpace>,
}

impl Machine {
    pub fn new(finder: Finder) -> Self {
        let (tasks, processes, kernel) = Default::default();
        let mut machine =
            Self { dsos: Dsos::new(finder), runtimes: None, tasks, processes, kernel };
        machine.rename(0, 0, 0, "swapper");
        machine
    }

    pub fn thread_state(&self, pid: i32, tid: i32, moment: u64) -> ThreadState<'_> {
        let mut span = 0..=u64::MAX;
        let task = self.tasks.get(&tid).and_then(|task| task.at(moment, &mut span));
        let process = self.processes.get(&pid).and_then(|process| process.at(moment, &mut span));
        let kernel = self.kernel.at(moment, &mut span);
        ThreadState { name: task.and_then(|task| task.name.as_ref()), process, kernel, span }
    }

    /// The process of the thread that had the id `tid` at `moment`.
    pub fn process_of(&self, tid: i32, moment: u64) -> Option<i32> {
        Some(self.tasks.get(&tid)?.at(moment, &mut (0..=u64::MAX))?.pid)
    }

    /// The last name of the thread that had the id `tid` at `moment`.
    pub fn last_name(&self, tid: i32, moment: u64) -> Option<&str> {
        let timeline = self.tasks.get(&tid)?;
        let born = timeline.at(moment, &mut (0..=u64::MAX))?.born;
        timeline.since(moment).take_while(|task| task.born == born).last()?.name.as_deref()
    }

    pub fn apply(&mut self, moment: u64, change: Change, features: &Features) {
        match change {
            Change::Map(mmap) => match mmap.mode {
                Mode::Guest => {}
                Mode::Kernel => {
                    if let Some((dso, bias)) = mapped::in_kernel(&mmap, features) {
                        // Without the right to see kernel addresses, perf records an empty range.
                        let hidden = mmap.start == 0 && mmap.size == 0 && dso.is_kernel();
                        let size = if hidden { u64::MAX } else { mmap.size };
                        let (is_kernel, dso) = (dso.is_kernel(), self.dsos.add(dso));
                        if is_kernel {
                            (self.dsos.kernel, self.dsos.kernel_size) = (dso, mmap.size);
                        }
                        self.map_in_kernel(moment, Mapping::new(mmap.start, size, bias, dso));
                    }
                }
                _ => self.map_in_process(moment, &mmap, features),
            },
            Change::KernelCode { start, size, name } => {
                let mapping = match name {
                    Some(name) => {
                        let mut dso = Dso::new(name, ObjectIdentity::default());
                        dso.sole_function = Some(size);
                        Mapping::new(start, size, start, self.dsos.add(dso))
                    }
                    None => Mapping::new(start, size, 0, DsoId::UNKNOWN),
                };
                self.map_in_kernel(moment, mapping);
            }
            Change::Rename { pid, tid, name, is_exec, arguments } => {
                self.rename(moment, pid, tid, &name);
                if is_exec {
                    self.exec(moment, pid);
                }
                if arguments.is_some() {
                    let timeline = self.processes.entry(pid).or_default();
                    let process = timeline.latest().cloned().unwrap_or_default();
                    timeline.set(moment, Process { arguments, ..process });
                }
            }
            Change::Fork { pid, tid, parent_pid, parent_tid, inherits_mappings } => {
                self.fork_thread(moment, pid, tid, (parent_pid, parent_tid));
                if pid == tid && pid != parent_pid {
                    self.dsos.family.fork(parent_pid, pid, inherits_mappings);
                    self.runtimes.iter_mut().for_each(|it| it.note_fork(parent_pid, pid));
                    self.fork_process(moment, pid, parent_pid, inherits_mappings);
                }
            }
            Change::Exit { tid } => {
                self.dsos.family.exit(tid);
                if let Some(task) = self.tasks.get_mut(&tid).and_then(Timeline::latest_mut) {
                    task.exited = Some(moment);
                }
            }
        }
    }

    /// Opens the code that `mmap` maps, before the change can be applied in its turn. Returns its
    /// DSO, if that is a file or generated code. A JIT's file is not opened, as it has only begun.
    pub fn foresee(&mut self, moment: u64, mmap: &Mmap) -> Option<DsoId> {
        let dso = match mmap.mode {
            Mode::Kernel | Mode::Guest => return None,
            _ if is_jitdump(&mmap.path) => mapped::jit(mmap.pid, mmap.path.clone()),
            _ if mmap.executable => mapped::in_process(mmap).0,
            _ => return None,
        };
        let kind = dso.identity.kind;
        let id =
            matches!(kind, ObjectKind::File | ObjectKind::Jit).then(|| self.dsos.intern(dso))?;
        self.dsos.expect_use(id);
        if kind == ObjectKind::File && self.dsos.get(id).open_binary().is_none() {
            self.dsos.note_mapper(id, mmap.pid, mmap.start, id);
            self.dsos.note_code_mapping(id, moment, mmap);
            // A failure is not cached, because a later search may succeed through an ancestor that
            // is not yet known.
            self.dsos.close(id);
            if self.dsos.binary(id).is_err() {
                self.dsos.close(id);
            }
        }
        Some(id)
    }

    fn map_in_kernel(&mut self, moment: u64, mapping: Option<Mapping>) {
        if let Some(mapping) = mapping {
            let space = self.kernel.latest().unwrap_or(&AddressSpace::default()).with(mapping);
            self.kernel.set(moment, space);
        }
    }

    fn map_in_process(&mut self, moment: u64, mmap: &Mmap, features: &Features) {
        self.runtimes.iter_mut().for_each(|it| it.note_mapping(mmap.pid, &mmap.path));
        let (timeline, dsos) = (self.processes.entry(mmap.pid).or_default(), &mut self.dsos);
        let mut process = timeline.latest().cloned().unwrap_or_default();
        // A JIT compiler maps its jitdump only so that the recording has the file's path.
        if is_jitdump(&mmap.path) {
            let dso = dsos.intern(mapped::jit(mmap.pid, mmap.path.clone()));
            dsos.note_mapper(dso, mmap.pid, mmap.start, dso);
            process.generated.add(dso, true);
            process.generated.note_code(mmap.pid, process.program, dso, dsos);
            return timeline.set(moment, process);
        }
        let (dso, bias) = mapped::in_process(mmap);
        let (kind, dso) = (dso.identity.kind, dsos.intern(dso));
        let Some(mapping) = Mapping::new(mmap.start, mmap.size, bias, dso) else { return };
        let witness = match kind {
            ObjectKind::File => Some(mapping),
            ObjectKind::Jit => {
                Some(process.program.unwrap_or(Mapping { dso: DsoId::UNKNOWN, ..mapping }))
            }
            _ => None,
        };
        if let Some(witness) = witness {
            dsos.note_mapper(dso, mmap.pid, witness.start, witness.dso);
        }
        let is_snapshot = timeline.last_change() == Some(moment);
        let is_code = mmap.executable;
        if is_code && kind == ObjectKind::File {
            dsos.note_code_mapping(dso, moment, mmap);
        }
        let moved =
            is_code.then(|| moved::restored(&process, mapping, is_snapshot, dsos, features));
        process.space = process.space.with(mapping);
        if let Some(moved) = moved.flatten() {
            process.space = process.space.with(moved);
        }
        if is_code && kind == ObjectKind::File {
            process.program.get_or_insert(mapping);
        }
        if is_code {
            process.generated.note_code(mmap.pid, process.program, dso, dsos);
        }
        timeline.set(moment, process);
    }

    fn exec(&mut self, moment: u64, pid: i32) {
        // A thread that execs takes over the id of its leader, which has exited.
        self.dsos.family.revive(pid);
        let Some(timeline) = self.processes.get_mut(&pid) else { return };
        // In a live run, the exec record can arrive after the new program's mappings.
        if let Some(old) = timeline.latest().filter(|_| timeline.last_change() <= Some(moment)) {
            let before_exec = Some(old.space.clone());
            let generated = GeneratedCode::default();
            timeline.set(
                moment,
                Process { program: None, arguments: None, before_exec, generated, ..old.clone() },
            );
        }
    }

    /// A thread's first name also holds for the time before it.
    fn rename(&mut self, moment: u64, pid: i32, tid: i32, name: &str) {
        let (timeline, name) = (self.tasks.entry(tid).or_default(), Some(name.into()));
        match timeline.latest_mut() {
            None => timeline.set(0, ThreadEntry { pid, name, born: 0, exited: None }),
            Some(task) if task.name.is_none() => task.name = name,
            // A thread that execs takes over the id of its leader, which has exited.
            Some(&mut ThreadEntry { born, .. }) => {
                timeline.set(moment, ThreadEntry { pid, name, born, exited: None })
            }
        }
    }

    fn fork_thread(&mut self, moment: u64, pid: i32, tid: i32, parent: (i32, i32)) {
        let parent_task = self.tasks.get(&parent.1).and_then(Timeline::latest);
        // If the parent's id belongs to another process, that is an earlier thread whose exit was
        // not recorded.
        let name =
            parent_task.filter(|task| task.pid == parent.0).and_then(|task| task.name.clone());
        let timeline = self.tasks.entry(tid).or_default();
        if timeline.last_change().is_none_or(|change| change <= moment) {
            timeline.set(moment, ThreadEntry { pid, name, born: moment, exited: None });
        }
    }

    fn fork_process(&mut self, moment: u64, pid: i32, parent: i32, inherits_mappings: bool) {
        let inherited = self.processes.get(&parent).filter(|_| inherits_mappings);
        let mut child = inherited.and_then(Timeline::latest).cloned().unwrap_or_default();
        child.space = child.space.forked();
        child.generated = child.generated.forked(moment, pid, child.program, &mut self.dsos);
        if !child.generated.describers().is_empty() {
            child.space = child.space.with_new_serial();
        }
        let timeline = self.processes.entry(pid).or_default();
        // In a live run a fork can arrive after the child's own mappings, which must survive it.
        if let Some(own) = timeline.latest().filter(|_| timeline.last_change() > Some(moment)) {
            let space =
                own.space.mappings().into_iter().fold(child.space, |space, m| space.with(m));
            child = Process { space, ..own.clone() };
        }
        timeline.set(moment, Process { parent: Some(parent), ..child });
    }

    /// Drops what only samples before `moment` could need, so that a live run does not grow.
    pub fn forget_before(&mut self, moment: u64) {
        let mut dead = FxHashSet::default();
        self.tasks.retain(|_, timeline| {
            timeline.forget_before(moment);
            let gone = timeline.latest().filter(|task| task.exited.is_some_and(|at| at < moment));
            dead.extend(gone.map(|task| task.pid));
            gone.is_none()
        });
        for task in self.tasks.values().filter_map(Timeline::latest) {
            dead.remove(&task.pid);
        }
        self.processes.retain(|pid, _| !dead.contains(pid));
        self.processes.values_mut().for_each(|timeline| timeline.forget_before(moment));
        self.kernel.forget_before(moment);
        self.dsos.family.retain(|pid| self.processes.contains_key(&pid));

        let processes = || self.processes.values().filter_map(Timeline::latest);
        let spaces = processes().map(|process| &process.space).chain(self.kernel.latest());
        let mapped = spaces.flat_map(AddressSpace::mappings).map(|mapping| mapping.dso);
        let describers = processes().flat_map(|process| process.generated.describers());
        let mapped = mapped.chain(describers.map(|describer| describer.dso)).collect();
        self.dsos.sweep(&mapped);
    }
}
