//! Notes which processes mapped each DSO, and how. The finder needs that to reach a file through a
//! running process, and to check that a file is the one that ran.

use hists_symbols::{CodeMapping, ObjectIdentity, Origin, ProcessMapping};

use super::Dsos;
use crate::format::Mmap;
use crate::machine::address_space::DsoId;
use crate::machine::dso::{Witness, is_injected};

/// The most processes through whose `/proc` entries a file is looked for.
const MOST_PROCESS_MAPPINGS: usize = 8;

/// The most distinct code mappings that are remembered for a file. Most files have one.
const MOST_CODE_MAPPINGS: usize = 16;

impl Dsos {
    /// All that the recording has said about a DSO so far.
    pub fn identity(&self, id: DsoId) -> ObjectIdentity {
        ObjectIdentity { origin: self.origin(id), ..self.get(id).identity.clone() }
    }

    /// What the recording tells of where a DSO's file is: its device, and the processes through
    /// which it may be reached.
    pub fn origin(&self, id: DsoId) -> Origin {
        let dso = self.get(id);
        let latest_first = dso.mappers.iter().rev().copied();
        let mut mappers =
            Vec::from_iter(self.family.survivors(latest_first.clone()).take(MOST_PROCESS_MAPPINGS));
        let has_ended = mappers.is_empty() && !dso.mappers.is_empty();
        if has_ended {
            // A leader may have exited before its other threads.
            mappers.extend(latest_first.take(1));
        }
        let mut ancestors = Vec::new();
        for ancestor in mappers.iter().flat_map(|&(pid, _)| self.family.ancestors(pid)) {
            ancestors.extend(Some(ancestor).filter(|pid| !ancestors.contains(pid)));
        }
        let sighting = |&(pid, Witness { address, dso }): &(i32, Witness)| {
            let ObjectIdentity { inode, path, .. } = &self.get(dso).identity;
            ProcessMapping { pid, address, inode: *inode, path: path.clone() }
        };
        Origin {
            device: mappers.first().map_or(dso.device, |(_, witness)| self.get(witness.dso).device),
            mappings: mappers.iter().map(sighting).collect(),
            ancestors,
            has_own_build_id: dso.has_own_build_id,
            has_ended,
            copy_id: dso.copy_id.clone(),
            first_mapped: dso.first_mapped,
        }
    }

    /// The id of the process that has mapped a DSO last.
    pub fn last_mapper(&self, id: DsoId) -> Option<i32> {
        self.get(id).mappers.last().map(|&(pid, _)| pid)
    }

    /// Notes that a process has mapped a DSO. The process can be recognised by having `witness` at
    /// `address`.
    pub(in crate::machine) fn note_mapper(
        &mut self,
        id: DsoId,
        pid: i32,
        address: u64,
        witness: DsoId,
    ) {
        self.family.note(pid);
        let Some(dso) = self.dsos.get_mut(&id) else { return };
        // The later of two mappings is likelier to have lasted.
        dso.mappers.pop_if(|(last, _)| *last == pid);
        dso.mappers.push((pid, Witness { address, dso: witness }));
    }

    /// Notes how and when a file's code was mapped, which a copy of the file is checked against.
    pub(in crate::machine) fn note_code_mapping(&mut self, id: DsoId, moment: u64, mmap: &Mmap) {
        let Some(dso) = self.dsos.get_mut(&id) else { return };
        let (&Mmap { start, offset, size, .. }, known) = (mmap, &mut dso.identity.code_mappings);
        if known.is_empty() && !is_injected(&dso.name) {
            dso.first_mapped = moment;
        }
        let is_new = !known.iter().any(|it| (it.offset, it.size) == (offset, size));
        if is_new && known.len() < MOST_CODE_MAPPINGS {
            known.push(CodeMapping { start, offset, size });
        }
    }
}
