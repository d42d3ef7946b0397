//! Finds the perf map or the jitdump in which a runtime describes the code that it generated.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::binary::Format;
use crate::binary::placement::Placement;
use crate::files::{Contents, Place};
use crate::jit::jitdump::JitDump;
use crate::jit::perf_map::PerfMap;
use crate::object_identity::undeleted;
use crate::sources::build_id_cache;
use crate::{Binary, Cause, Circumstance, Finder, ObjectIdentity, Origin, Reason, is_jitdump};

/// File systems date files by a coarse clock, and some only to the second.
pub const FILE_DATE_TOLERANCE: Duration = Duration::from_secs(1);

impl Finder {
    pub(super) fn generated_code(&self, identity: &ObjectIdentity) -> Result<Binary, Cause> {
        let path = undeleted(&identity.path);
        let read = |place: Place| {
            let contents = if is_jitdump(path) { place.read() } else { place.snapshot() };
            match contents {
                Err(Reason::Missing) => None,
                contents => Some(contents.map(|contents| (place, contents))),
            }
        };
        let packed = || {
            let packed = self.archives.iter().find_map(|archive| archive.find(identity))?;
            read(packed.root.join(packed.path))
        };
        // Runtimes write these files where they run, so they are also looked for outside `symfs`.
        let in_symfs = || self.options.symfs.as_ref().and_then(|_| read(self.host.join(path)));
        let on_host = || (!self.is_from_archive).then(|| read(Place::on_host(path)))?;
        let kept = || {
            let places =
                self.search_path(None).cached(&identity.origin.copy_id, build_id_cache::JIT_FILE);
            read(places.into_iter().next()?)
        };
        let original = || {
            let in_runtime = self.in_runtime(path, &identity.origin).map(Ok);
            let Some(found) = in_runtime.or_else(in_symfs).or_else(on_host) else {
                return Err(self.with_circumstance(Reason::NoJitMap.into(), identity));
            };
            let (place, contents) = found?;
            match self.is_of_another_process(&place, &contents, &identity.origin) {
                true => Err(Cause::from(Reason::NoJitMap).because(Circumstance::ReusedProcessId)),
                false => Ok((place, contents)),
            }
        };
        // The recorder's copy has everything only if the runtime ended while it was recorded.
        let (place, contents) = match packed().or_else(|| identity.origin.has_ended.then(kept)?) {
            Some(found) => found?,
            None => original().or_else(|cause| kept().and_then(Result::ok).ok_or(cause))?,
        };
        let format = if is_jitdump(path) {
            let packed = self.archives.iter().find_map(|archive| archive.find(identity));
            let own = packed
                .map(|packed| packed.root)
                .or_else(|| self.containers(&identity.origin).next());
            Format::JitDump(JitDump::new(contents.bytes.clone())?, self.search_path(own))
        } else {
            Format::PerfMap(PerfMap::new(contents.bytes.clone()))
        };
        Ok(Binary::from_symbol_file(place, contents, format, Placement::Shifted(0)))
    }

    /// Reads the file as the runtime sees it, if the runtime still runs. In a container, the
    /// runtime has its own `/tmp` and its own process id.
    fn in_runtime(&self, path: &Path, origin: &Origin) -> Option<(Place, Contents)> {
        let running = origin.mappings.iter().find_map(|seen| {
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

    /// Whether a perf map was written by another process that had the same id. Perf maps are never
    /// deleted, and ids are reused. This can be detected only if some process has the id now. If
    /// that is the recorded process, the map cannot be older than it. If it is a later process, the
    /// recorded one cannot have written the map after the later one started.
    fn is_of_another_process(&self, place: &Place, contents: &Contents, origin: &Origin) -> bool {
        let (Some(seen), Some(modified)) = (origin.mappings.first(), contents.modified) else {
            return false;
        };
        let Some(owner) = self.owner_of_id(seen.pid).filter(|_| place.open().is_ok()) else {
            return false;
        };
        if self.live_process(seen.pid).is_some() {
            owner.mapping(seen).is_some() && modified + FILE_DATE_TOLERANCE < owner.started()
        } else {
            self.recording.is_original && modified + FILE_DATE_TOLERANCE >= owner.started()
        }
    }
}

/// Where a runtime with this process id writes its perf map.
pub fn perf_map_path(pid: i32) -> PathBuf {
    format!("/tmp/perf-{pid}.map").into()
}
