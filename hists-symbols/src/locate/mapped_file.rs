//! Finds the ELF file that a process or the kernel had mapped.

use std::fs::File;
use std::path::Path;

use hists_core::model::ObjectKind;

use super::verify::{Evidence, Route};
use crate::binary::elf_object::ElfObject;
use crate::binary::placement::Placement;
use crate::elf::{Elf, matching};
use crate::files::{Contents, Place};
use crate::sources::{Artifact, Chain};
use crate::{Binary, Cause, Finder, ObjectIdentity, Origin, Unavailable, undeleted};

/// What is at the recorded path of this machine, or of `--symfs`.
enum AtPath {
    /// No process could show a likelier file.
    Conclusive(Elf),
    /// Nothing speaks against it, but a container may have another at that path.
    Plausible(Elf),
    /// It is not the file that ran, and the recorded build id may be its own.
    Stranger(Cause),
    Nothing(Cause),
}

impl Finder {
    /// Follows the chain of sources. The error is about the recorded path.
    pub(super) fn mapped_file(
        &self,
        wanted: &ObjectIdentity,
        origin: &Origin,
    ) -> Result<Binary, Cause> {
        let object = match self.packed_elf(wanted, origin) {
            Some(object) => object,
            None => self.elf_outside_archives(wanted, origin)?,
        };
        let placement = match wanted.kind {
            ObjectKind::Module => Some(Placement::Shifted(0)),
            _ if self.search.like_perf && object.binary.has_code() => Some(Placement::FileOffset),
            _ => Placement::of_mapped_file(&object.binary, &wanted.code_mappings),
        };
        match placement {
            Some(placement) => Ok(Binary::from_elf(object, placement)),
            None => Err(self.served(Unavailable::OnlyDebugFile.into(), &wanted.build_id)),
        }
    }

    /// The file from the first source after the archives that has it.
    fn elf_outside_archives(
        &self,
        wanted: &ObjectIdentity,
        origin: &Origin,
    ) -> Result<ElfObject, Cause> {
        let path = undeleted(&wanted.path);
        let chain = self.chain(self.containers(origin).next());
        let in_process = || self.in_process(wanted, origin);
        let mut build_id = &wanted.build_id[..];
        if wanted.superseded || self.archives.iter().any(|it| it.discredits(wanted, origin)) {
            build_id = &[];
        }
        let binary = match self.at_path(wanted, origin, build_id) {
            AtPath::Conclusive(elf) => Ok(elf),
            AtPath::Plausible(elf) => Ok(in_process().unwrap_or(elf)),
            AtPath::Stranger(cause) => {
                build_id = &[];
                in_process().ok_or(cause)
            }
            AtPath::Nothing(cause) => {
                in_process().or_else(|| copy_of(&chain, path, build_id)).ok_or(cause)
            }
        };
        // Without a build id only the user can vouch for a file, and only if the path had just one.
        let namesake = || {
            let given = self.stores.copies.named(path.file_name()).into_iter();
            let mut files = given.filter_map(|place| Elf::open(place).ok());
            files.find(Elf::has_code).filter(|_| build_id.is_empty() && !wanted.superseded)
        };
        match binary.or_else(|cause| namesake().ok_or(cause)) {
            Ok(binary) => Ok(self.elf_object(binary, path, chain)),
            Err(cause) => {
                let cause = self.served(self.explained(cause, wanted, origin), build_id);
                Err(Cause {
                    is_one_of_several: cause.is_one_of_several || wanted.superseded,
                    ..cause
                })
            }
        }
    }

    /// What an archive holds for this object. It was verified when it was packed.
    pub(super) fn packed_elf(&self, wanted: &ObjectIdentity, origin: &Origin) -> Option<ElfObject> {
        self.archives.iter().find_map(|archive| {
            let packed = archive.find(wanted, origin)?;
            let binary = Elf::open(packed.root.join(packed.path)).ok()?;
            let chain = self.chain(Some(packed.root));
            (hex::encode(&binary.build_id) == packed.build_id)
                .then(|| self.elf_object(binary, packed.path, chain))
        })
    }

    fn at_path(&self, wanted: &ObjectIdentity, origin: &Origin, credible_id: &[u8]) -> AtPath {
        let place = self.host.join(undeleted(&wanted.path));
        let route = if self.search.symfs.is_some() { Route::Copy } else { Route::Path };
        if self.is_unpacked && route == Route::Path {
            let found = matching([place], credible_id).next();
            return found.map_or(AtPath::Nothing(Unavailable::Missing.into()), AtPath::Conclusive);
        }
        let examined =
            place.open().and_then(|file| self.examine((wanted, origin), &file, place, route));
        let (evidence, elf) = match examined {
            Ok(examined) => examined,
            Err(reason) => return AtPath::Nothing(reason.into()),
        };
        if let Some(cause) = evidence.as_stranger(elf.as_ref().ok()) {
            return AtPath::Stranger(cause);
        }
        match elf.map_err(Cause::from).and_then(|elf| evidence.accept(elf)) {
            Ok(elf) if evidence.is_conclusive() => AtPath::Conclusive(elf),
            Ok(elf) => AtPath::Plausible(elf),
            Err(cause) => AtPath::Nothing(cause),
        }
    }

    /// The mapping itself if a process still has it, or else the file in a running container.
    fn in_process(&self, wanted: &ObjectIdentity, origin: &Origin) -> Option<Elf> {
        let path = undeleted(&wanted.path);
        let mapped = origin.sightings.iter().filter_map(|seen| {
            let process = self.live_process(seen.pid)?;
            let file = process.open_mapped(process.mapping(seen)?)?;
            Some((file, Place::root_of_process(process).join(path), Route::Mapping))
        });
        let at_path = self.containers(origin).filter_map(|root| {
            let place = root.join(path);
            Some((place.open().ok()?, place, Route::Path))
        });
        mapped.chain(at_path).find_map(|(file, place, route)| {
            let (evidence, elf) = self.examine((wanted, origin), &file, place, route).ok()?;
            let elf = elf.ok()?;
            if evidence.is_untouched_original() && (route == Route::Mapping || path == wanted.path)
            {
                return Some(elf);
            }
            let is_vouched_for =
                !wanted.build_id.is_empty() && evidence.as_stranger(Some(&elf)).is_none();
            evidence.accept(elf).ok().filter(|_| is_vouched_for)
        })
    }

    fn examine<'a>(
        &'a self,
        object: (&'a ObjectIdentity, &'a Origin),
        file: &File,
        place: Place,
        route: Route,
    ) -> Result<(Evidence<'a>, Result<Elf, Unavailable>), Unavailable> {
        let elf = Contents::of_file(file).and_then(|contents| Elf::new(place, contents));
        Ok((Evidence::new(self, object, file, route)?, elf))
    }
}

/// A copy of the binary that has its build id, or else a debug file that can stand in for it.
fn copy_of(chain: &Chain, path: &Path, build_id: &[u8]) -> Option<Elf> {
    if build_id.is_empty() {
        return None;
    }
    let download =
        |artifact| std::iter::once_with(move || chain.download(build_id, artifact, path));
    let candidates = (chain.binaries_by_id(build_id).into_iter())
        .chain(download(Artifact::Executable).flatten())
        .chain(chain.debug_files_by_id(build_id))
        .chain(chain.debug_files_by_path(path))
        .chain(download(Artifact::DebugInfo).flatten());
    matching(candidates, build_id).next()
}
