//! Finds the separate debug file of a binary.

use std::path::Path;

use crate::Unavailable;
use crate::elf::Elf;
use crate::files::Place;
use crate::sources::{Artifact, Chain};

/// The file that adds most to `binary`, which was recorded as `path`. It is an error only if the
/// binary has nothing of its own and a damaged candidate was all that there was.
pub fn find(binary: &Elf, path: &Path, chain: &Chain) -> Result<Option<Elf>, Unavailable> {
    let mut search = Search { binary, best: None, damage: None };
    if search.worth() == COMPLETE {
        return Ok(None);
    }
    let link = binary.debug_link();
    let mut places = link.map_or(Vec::new(), |(name, _)| chain.linked_debug_files(path, name));
    if !binary.build_id.is_empty() {
        places.extend(chain.debug_files_by_id(&binary.build_id));
        places.extend(chain.debug_files_by_path(path));
    }
    places.into_iter().for_each(|place| search.consider(place));
    let Worth { dwarf, symbols } = search.worth();
    if (!symbols || (!dwarf && chain.stores.wants_lines))
        && let Some(place) = chain.download(&binary.build_id, Artifact::DebugInfo, path)
    {
        search.consider(place);
    }
    match search.damage.take().filter(|_| search.worth() == Worth::default()) {
        Some(cause) => Err(Unavailable::Damaged(format!("its debug file: {cause}"))),
        None => Ok(search.best),
    }
}

/// What a file has, the more valuable first.
#[derive(Default, PartialEq, PartialOrd)]
struct Worth {
    dwarf: bool,
    symbols: bool,
}

const COMPLETE: Worth = Worth { dwarf: true, symbols: true };

impl Worth {
    fn of(file: &Elf) -> Self {
        Self { dwarf: file.has_dwarf(), symbols: file.section(".symtab").is_some() }
    }
}

struct Search<'a> {
    binary: &'a Elf,
    best: Option<Elf>,
    damage: Option<String>,
}

impl Search<'_> {
    fn worth(&self) -> Worth {
        Worth::of(self.best.as_ref().unwrap_or(self.binary))
    }

    fn consider(&mut self, place: Place) {
        if self.worth() == COMPLETE {
            return;
        }
        // debuginfod's cache has empty files for what was asked for in vain.
        let Some(contents) = place.read().ok().filter(|found| !found.bytes.is_empty()) else {
            return;
        };
        match Elf::new(place, contents) {
            Ok(file) if Worth::of(&file) > self.worth() && self.is_its_own(&file) => {
                self.best = Some(file);
            }
            Err(Unavailable::Damaged(cause)) => self.damage = Some(cause),
            _ => {}
        }
    }

    /// By the build id, or else by the checksum in the link.
    fn is_its_own(&self, file: &Elf) -> bool {
        match &self.binary.build_id[..] {
            [] => {
                self.binary.debug_link().is_some_and(|(_, sum)| crc32fast::hash(&file.bytes) == sum)
            }
            build_id => file.has_build_id(build_id),
        }
    }
}
