//! Which files describe the code that a process generates.
//!
//! A mapping does not tell that. .NET runs its code from a file in memory, and from libraries that
//! are not ELF, but names it in its perf map. A forked worker runs what its parent compiled, and
//! compiles more into the same memory, which it names in files of its own. So a process has a list
//! of *describers*, and an address belongs to the first one that has a function there.

use std::path::Path;
use std::sync::Arc;

use hists_core::model::ObjectKind;
use hists_symbols::{Runtime, perf_map_path};

use super::address_space::{AddressSpace, DsoId, Mapping};
use super::dsos::Dsos;
use super::mapped;
use super::timeline::Timeline;

/// The most describers that a child takes over, which are those of its nearest ancestors.
const MOST_INHERITED: usize = 6;
/// The most describers that are tried to learn whether a runtime names its functions.
const MOST_NOTED: usize = 16;

/// A perf map or a jitdump.
#[derive(Clone, Copy, Debug)]
pub struct Describer {
    pub dso: DsoId,
    pub is_jitdump: bool,
    /// For an ancestor's file, the moment of the fork. Later code is not in the child's memory.
    inherited_at: Option<u64>,
}

/// What is known of a process's generated code since its last exec.
#[derive(Clone, Debug, Default)]
pub struct GeneratedCode {
    /// The process's own come first, and a jitdump before a perf map.
    describers: Option<Arc<[Describer]>>,
    /// The runtime that was loaded last, with the DSO of its program or library.
    runtime: Option<(Runtime, DsoId)>,
}

impl GeneratedCode {
    pub fn describers(&self) -> &[Describer] {
        self.describers.as_deref().unwrap_or_default()
    }

    fn own_perf_map(&self) -> Option<DsoId> {
        let is_it = |it: &&Describer| !it.is_jitdump && it.inherited_at.is_none();
        self.describers().iter().find(is_it).map(|describer| describer.dso)
    }

    /// Adds a file of the process's own, in place of an earlier one of its kind.
    pub(super) fn add(&mut self, dso: DsoId, is_jitdump: bool) {
        let stays = |it: &Describer| it.is_jitdump != is_jitdump || it.inherited_at.is_some();
        let mut describers = Vec::from_iter(self.describers().iter().copied().filter(stays));
        describers.push(Describer { dso, is_jitdump, inherited_at: None });
        describers.sort_by_key(|it| {
            (std::cmp::Reverse(it.inherited_at.unwrap_or(u64::MAX)), !it.is_jitdump)
        });
        self.describers = Some(describers.into());
    }

    /// Notes that the process `pid`, which runs `program`, has mapped code.
    pub(super) fn note_code(
        &mut self,
        pid: i32,
        program: Option<Mapping>,
        new: DsoId,
        dsos: &mut Dsos,
    ) {
        let dso = dsos.get(new);
        let runtime = Runtime::of_file(&dso.identity.path).map(|runtime| (runtime, new));
        let may_be_generated = match dso.identity.kind {
            ObjectKind::Jit => dso.identity.path == perf_map_path(pid),
            ObjectKind::File => {
                let is_program = program.is_none_or(|program| program.dso == new);
                !is_program && runtime.is_none() && !is_library(&dso.identity.path)
            }
            _ => false,
        };
        self.runtime = runtime.or(self.runtime);
        if may_be_generated && self.own_perf_map().is_none() {
            self.add_perf_map(pid, program, dsos);
        }
        let Some((runtime, runtime_dso)) = self.runtime else { return };
        let is_dotnets = may_be_generated && runtime == Runtime::DotNet;
        for id in self.own_perf_map().into_iter().chain(is_dotnets.then_some(new)) {
            dsos.change(id, |dso| dso.generator = Some(runtime));
        }
        let interpreter = (runtime == Runtime::Python).then_some(runtime_dso);
        for id in interpreter.into_iter().chain(is_dotnets.then_some(new)) {
            dsos.change(id, |dso| self.note_describers(&mut dso.describers));
        }
    }

    fn note_describers(&self, noted: &mut Vec<DsoId>) {
        for Describer { dso, .. } in self.describers() {
            if noted.len() < MOST_NOTED && !noted.contains(dso) {
                noted.push(*dso);
            }
        }
    }

    fn add_perf_map(&mut self, pid: i32, program: Option<Mapping>, dsos: &mut Dsos) {
        let id = dsos.intern(mapped::jit(pid, perf_map_path(pid)));
        if let Some(program) = program {
            dsos.note_mapper(id, pid, program.start, program.dso);
        }
        dsos.change(id, |dso| dso.generator = self.runtime.map(|(runtime, _)| runtime));
        self.add(id, false);
    }

    /// The generated code of the child `pid`, which was forked at `moment`.
    pub(super) fn forked(
        &self,
        moment: u64,
        pid: i32,
        program: Option<Mapping>,
        dsos: &mut Dsos,
    ) -> Self {
        if self.describers.is_none() || dsos.finder().is_like_perf() {
            return self.clone();
        }
        let inherit =
            |it: &Describer| Describer { inherited_at: it.inherited_at.or(Some(moment)), ..*it };
        let describers = self.describers().iter().take(MOST_INHERITED).map(inherit).collect();
        let mut child = Self { describers: Some(describers), runtime: self.runtime };
        child.add_perf_map(pid, program, dsos);
        child
    }
}

fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".so") || name.contains(".so.")
}

impl Dsos {
    /// The function that `describers` have at `address`, as a mapping. `mapped` is the DSO that is
    /// mapped there, and `time` is the sample's, if it is on the clock that jitdumps use.
    pub fn generated_at(
        &self,
        describers: &[Describer],
        (mapped, address): (DsoId, u64),
        time: Option<u64>,
    ) -> Option<Mapping> {
        let mapped_kind = self.get(mapped).identity.kind;
        // perf looks only in the perf map of the process that has mapped anonymous memory.
        let asks_perf_maps = matches!(mapped_kind, ObjectKind::File | ObjectKind::Jit)
            && !self.finder().is_like_perf();
        describers.iter().find_map(|&Describer { dso, is_jitdump, inherited_at }| {
            if is_jitdump {
                let time = time.map(|time| time.min(inherited_at.unwrap_or(time)));
                return self.jit_code(dso, address, time);
            }
            let binary = asks_perf_maps.then(|| self.binary(dso).ok())??;
            binary.symbol_at(address).and(Mapping::new(address, 1, 0, dso))
        })
    }

    /// The function that a jitdump had at `address` at `moment`. Without a `moment`, it is the last
    /// function there.
    fn jit_code(&self, id: DsoId, address: u64, moment: Option<u64>) -> Option<Mapping> {
        let timeline = self.get(id).jit_code.get_or_init(|| {
            let (mut timeline, mut space) = (Timeline::default(), AddressSpace::default());
            for load in self.binary(id).iter().flat_map(|binary| binary.jit_loads()) {
                let bias = load.address.wrapping_sub(load.offset);
                if let Some(mapping) = Mapping::new(load.address, load.size, bias, id) {
                    space = space.with(mapping);
                    timeline.set(load.time, space.clone());
                }
            }
            timeline
        });
        let space = timeline.at(moment.unwrap_or(u64::MAX), &mut (0..=u64::MAX))?;
        Some(space.find(address)).filter(|mapping| mapping.dso == id)
    }

    /// Whether a process that ran a Python interpreter, or .NET's code in a file, has named
    /// functions.
    pub fn is_described(&self, id: DsoId) -> bool {
        self.get(id).describers.iter().any(|&describer| self.binary(describer).is_ok())
    }

    /// Whether `id` is a Python interpreter that has not named the functions that it ran.
    pub fn hides_python_functions(&self, id: DsoId) -> bool {
        Runtime::of_file(&self.get(id).identity.path) == Some(Runtime::Python)
            && !self.is_described(id)
    }
}
