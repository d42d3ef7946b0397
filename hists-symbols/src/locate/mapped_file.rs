//! Finds the ELF file that a process or the kernel had mapped.

use std::fs::File;
use std::path::Path;

use hists_core::model::ObjectKind;

use super::verify::{Evidence, Route};
use crate::binary::elf_object::ElfObject;
use crate::binary::placement::Placement;
use crate::elf::{Elf, matching};
use crate::files::{Contents, Place};
use crate::object_identity::undeleted;
use crate::sources::{Artifact, SearchPath, build_id_cache};
use crate::{Binary, Cause, Finder, ObjectIdentity, Reason};

/// The verdict on the file at the recorded path, on this machine or under `--symfs`.
enum AtPath {
    /// The file is accepted, and no running process could offer a better candidate.
    Conclusive(Elf),
    /// Nothing speaks against the file, but a container may have another file at that path.
    Plausible(Elf),
    /// The file is not the one that ran, and perf may have recorded this file's build id by
    /// mistake.
    WrongFile(Cause),
    /// There is no usable file.
    Nothing(Cause),
}

impl Finder {
    /// Searches all places in order. The error describes the file at the recorded path.
    pub(super) fn mapped_file(&self, identity: &ObjectIdentity) -> Result<Binary, Cause> {
        let object = match self.packed_elf(identity).or_else(|| self.kept_elf(identity)) {
            Some(object) => object,
            None => self.elf_outside_archives(identity)?,
        };
        let placement = match identity.kind {
            ObjectKind::Module => Some(Placement::Shifted(0)),
            _ if self.options.like_perf && object.binary.has_code() => Some(Placement::FileOffset),
            _ => Placement::of_mapped_file(&object.binary, &identity.code_mappings),
        };
        match placement {
            Some(placement) => Ok(Binary::from_elf(object, placement)),
            None => {
                Err(self.with_build_id_remedies(Reason::OnlyDebugFile.into(), &identity.build_id))
            }
        }
    }

    /// Searches the places that come after the archives.
    fn elf_outside_archives(&self, identity: &ObjectIdentity) -> Result<ElfObject, Cause> {
        let path = undeleted(&identity.path);
        let search_path = self.search_path(self.containers(&identity.origin).next());
        let in_process = || self.in_process(identity);
        let mut build_id = &identity.build_id[..];
        if identity.superseded || self.archives.iter().any(|it| it.marks_as_replaced(identity)) {
            build_id = &[];
        }
        let binary = match self.at_path(identity, build_id) {
            AtPath::Conclusive(elf) => Ok(elf),
            AtPath::Plausible(elf) => Ok(in_process().unwrap_or(elf)),
            AtPath::WrongFile(cause) => {
                build_id = &[];
                in_process().ok_or(cause)
            }
            AtPath::Nothing(cause) => {
                in_process().or_else(|| copy_of(&search_path, path, build_id)).ok_or(cause)
            }
        };
        // Without a build id, a file from `--files-from` is accepted by its name alone, provided
        // that only one file had the path during the recording.
        let given_by_name = || {
            let given = self.stores.given_files.named(path.file_name()).into_iter();
            let mut files = given.filter_map(|place| Elf::open(place).ok());
            files.find(Elf::has_code).filter(|_| build_id.is_empty() && !identity.superseded)
        };
        match binary.or_else(|cause| given_by_name().ok_or(cause)) {
            Ok(binary) => Ok(self.elf_object(binary, path, search_path)),
            Err(cause) => {
                let cause =
                    self.with_build_id_remedies(self.with_circumstance(cause, identity), build_id);
                Err(Cause {
                    is_one_of_several: cause.is_one_of_several || identity.superseded,
                    ..cause
                })
            }
        }
    }

    /// What an archive holds for this object. It was verified when it was packed.
    pub(super) fn packed_elf(&self, identity: &ObjectIdentity) -> Option<ElfObject> {
        self.archives.iter().find_map(|archive| {
            let packed = archive.find(identity)?;
            let binary = Elf::open(packed.root.join(packed.path)).ok()?;
            let search_path = self.search_path(Some(packed.root));
            (hex::encode(&binary.build_id) == packed.build_id)
                .then(|| self.elf_object(binary, packed.path, search_path))
        })
    }

    /// The copy that the recorder made of a file without a build id.
    fn kept_elf(&self, identity: &ObjectIdentity) -> Option<ElfObject> {
        let search_path = self.search_path(None);
        let place = search_path
            .cached(&identity.origin.copy_id, build_id_cache::BINARY)
            .into_iter()
            .next()?;
        Some(self.elf_object(Elf::open(place).ok()?, undeleted(&identity.path), search_path))
    }

    fn at_path(&self, identity: &ObjectIdentity, trusted_id: &[u8]) -> AtPath {
        let place = self.host.join(undeleted(&identity.path));
        let route = if self.options.symfs.is_some() { Route::Copy } else { Route::Path };
        if self.is_from_archive && route == Route::Path {
            let found = matching([place], trusted_id).next();
            return found.map_or(AtPath::Nothing(Reason::Missing.into()), AtPath::Conclusive);
        }
        let examined = place.open().and_then(|file| self.examine(identity, &file, place, route));
        let (evidence, elf) = match examined {
            Ok(examined) => examined,
            Err(reason) => return AtPath::Nothing(reason.into()),
        };
        if let Some(cause) = evidence.as_wrong_file(elf.as_ref().ok()) {
            return AtPath::WrongFile(cause);
        }
        match elf.map_err(Cause::from).and_then(|elf| evidence.accept(elf)) {
            Ok(elf) if evidence.is_conclusive() => AtPath::Conclusive(elf),
            Ok(elf) => AtPath::Plausible(elf),
            Err(cause) => AtPath::Nothing(cause),
        }
    }

    /// Opens the mapped file through a process that still has it mapped, or else by its path in a
    /// running container.
    fn in_process(&self, identity: &ObjectIdentity) -> Option<Elf> {
        let path = undeleted(&identity.path);
        let mapped = identity.origin.mappings.iter().filter_map(|seen| {
            let process = self.live_process(seen.pid)?;
            let file = process.open_mapped(process.mapping(seen)?)?;
            Some((file, Place::root_of_process(process).join(path), Route::Mapping))
        });
        let at_path = self.containers(&identity.origin).filter_map(|root| {
            let place = root.join(path);
            Some((place.open().ok()?, place, Route::Path))
        });
        mapped.chain(at_path).find_map(|(file, place, route)| {
            let (evidence, elf) = self.examine(identity, &file, place, route).ok()?;
            let elf = elf.ok()?;
            if evidence.is_untouched_original()
                && (route == Route::Mapping || path == identity.path)
            {
                return Some(elf);
            }
            let has_trusted_id =
                !identity.build_id.is_empty() && evidence.as_wrong_file(Some(&elf)).is_none();
            evidence.accept(elf).ok().filter(|_| has_trusted_id)
        })
    }

    fn examine<'a>(
        &'a self,
        identity: &'a ObjectIdentity,
        file: &File,
        place: Place,
        route: Route,
    ) -> Result<(Evidence<'a>, Result<Elf, Reason>), Reason> {
        let elf = Contents::of_file(file).and_then(|contents| Elf::new(place, contents));
        Ok((Evidence::new(self, identity, file, route)?, elf))
    }
}

/// A copy of the binary that has its build id, or else a debug file that can stand in for it.
fn copy_of(search_path: &SearchPath, path: &Path, build_id: &[u8]) -> Option<Elf> {
    if build_id.is_empty() {
        return None;
    }
    let download =
        |artifact| std::iter::once_with(move || search_path.download(build_id, artifact, path));
    let candidates = (search_path.binaries_by_id(build_id).into_iter())
        .chain(download(Artifact::Executable).flatten())
        .chain(search_path.debug_files_by_id(build_id))
        .chain(search_path.debug_files_by_path(path))
        .chain(download(Artifact::DebugInfo).flatten());
    matching(candidates, build_id).next()
}
