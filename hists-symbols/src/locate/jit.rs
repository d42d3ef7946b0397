//! Finds the perf map or the jitdump in which a runtime describes the code that it generated.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::binary::Source;
use crate::binary::placement::Placement;
use crate::files::{Contents, Place};
use crate::jit::jitdump::JitDump;
use crate::jit::perf_map::PerfMap;
use crate::{
    Binary, Cause, Circumstance, Finder, ObjectIdentity, Origin, Unavailable, is_jitdump, undeleted,
};

/// File systems date files by a coarse clock, and some only to the second.
const DATE_ERROR: Duration = Duration::from_secs(1);

impl Finder {
    pub(super) fn generated_code(
        &self,
        wanted: &ObjectIdentity,
        origin: &Origin,
    ) -> Result<Binary, Cause> {
        let path = undeleted(&wanted.path);
        let read = |place: Place| {
            let contents = if is_jitdump(path) { place.read() } else { place.snapshot() };
            match contents {
                Err(Unavailable::Missing) => None,
                contents => Some(contents.map(|contents| (place, contents))),
            }
        };
        let packed = || {
            let packed = self.archives.iter().find_map(|archive| archive.find(wanted, origin))?;
            read(packed.root.join(packed.path))
        };
        // Runtimes write these files where they run, so they are also looked for outside `symfs`.
        let in_symfs = || self.search.symfs.as_ref().and_then(|_| read(self.host.join(path)));
        let on_host = || (!self.is_unpacked).then(|| read(Place::on_host(path)))?;
        let found = (packed().or_else(|| self.in_runtime(path, origin).map(Ok)))
            .or_else(in_symfs)
            .or_else(on_host);
        let no_map = Cause::from(Unavailable::NoJitMap);
        let Some(found) = found else { return Err(self.explained(no_map, wanted, origin)) };
        let (place, contents) = found?;
        if self.is_of_another_process(&place, &contents, origin) {
            return Err(no_map.because(Circumstance::ReusedProcessId));
        }
        let source = if is_jitdump(path) {
            let packed = self.archives.iter().find_map(|archive| archive.find(wanted, origin));
            let own = packed.map(|packed| packed.root).or_else(|| self.containers(origin).next());
            Source::JitDump(JitDump::new(contents.bytes.clone())?, self.chain(own))
        } else {
            Source::PerfMap(PerfMap::new(contents.bytes.clone()))
        };
        Ok(Binary::from_listing(place, contents, source, Placement::Shifted(0)))
    }

    /// The file as the runtime itself sees it, if that still runs.
    fn in_runtime(&self, path: &Path, origin: &Origin) -> Option<(Place, Contents)> {
        let running = origin.sightings.iter().find_map(|seen| {
            let process = self.live_process(seen.pid)?;
            let mapping = process.mapping(seen)?;
            let root = Place::root_of_process(process.clone());
            if is_jitdump(path) {
                return Some((
                    root.join(path),
                    Contents::of_file(&process.open_mapped(mapping)?).ok()?,
                ));
            }
            let place = root.join(&perf_map_path(process.own_pid()?));
            place.snapshot().ok().map(|contents| (place, contents))
        });
        // A jitdump's path was recorded, so any process of its container will do.
        let mut beside =
            self.containers(origin).filter(|_| is_jitdump(path)).map(|root| root.join(path));
        running.or_else(|| beside.find_map(|place| place.read().ok().map(|found| (place, found))))
    }

    /// Perf maps stay behind, and process ids are reused. That shows if the id has an owner now:
    /// the recorded process cannot have written before it started, nor after another had its id.
    fn is_of_another_process(&self, place: &Place, contents: &Contents, origin: &Origin) -> bool {
        let (Some(seen), Some(modified)) = (origin.sightings.first(), contents.modified) else {
            return false;
        };
        let Some(owner) = self.owner_of_id(seen.pid).filter(|_| place.open().is_ok()) else {
            return false;
        };
        if self.live_process(seen.pid).is_some() {
            owner.mapping(seen).is_some() && modified + DATE_ERROR < owner.started()
        } else {
            self.provenance.is_original && modified + DATE_ERROR >= owner.started()
        }
    }
}

/// Where a runtime with this process id writes its perf map.
pub fn perf_map_path(pid: i32) -> PathBuf {
    format!("/tmp/perf-{pid}.map").into()
}
