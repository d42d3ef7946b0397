//! Finds the separate debug file of a binary.

use std::path::Path;

use crate::Reason;
use crate::elf::Elf;
use crate::files::Place;
use crate::sources::{Artifact, SearchPath};

/// Finds the debug file that adds most to `binary`, which was recorded as `path`. Fails only if the
/// binary has neither DWARF nor symbols, and the only candidates were damaged.
pub fn find(binary: &Elf, path: &Path, search_path: &SearchPath) -> Result<Option<Elf>, Reason> {
    let mut selection = Selection { binary, best: None, damage: None };
    if selection.best_content() == COMPLETE {
        return Ok(None);
    }
    let link = binary.debug_link();
    let mut places =
        link.map_or(Vec::new(), |(name, _)| search_path.linked_debug_files(path, name));
    if !binary.build_id.is_empty() {
        places.extend(search_path.debug_files_by_id(&binary.build_id));
        places.extend(search_path.debug_files_by_path(path));
    }
    places.into_iter().for_each(|place| selection.consider(place));
    let DebugContent { dwarf, symbols } = selection.best_content();
    if (!symbols || (!dwarf && search_path.stores.wants_lines))
        && let Some(place) = search_path.download(&binary.build_id, Artifact::DebugInfo, path)
    {
        selection.consider(place);
    }
    match selection.damage.take().filter(|_| selection.best_content() == DebugContent::default()) {
        Some(cause) => Err(Reason::Damaged(format!("its debug file: {cause}"))),
        None => Ok(selection.best),
    }
}

/// What a file offers. The fields are in order of value, so the derived comparison prefers DWARF to
/// symbols.
#[derive(Default, PartialEq, PartialOrd)]
struct DebugContent {
    dwarf: bool,
    symbols: bool,
}

const COMPLETE: DebugContent = DebugContent { dwarf: true, symbols: true };

impl DebugContent {
    fn of(file: &Elf) -> Self {
        Self { dwarf: file.has_dwarf(), symbols: file.section(".symtab").is_some() }
    }
}

struct Selection<'a> {
    binary: &'a Elf,
    best: Option<Elf>,
    damage: Option<String>,
}

impl Selection<'_> {
    fn best_content(&self) -> DebugContent {
        DebugContent::of(self.best.as_ref().unwrap_or(self.binary))
    }

    fn consider(&mut self, place: Place) {
        if self.best_content() == COMPLETE {
            return;
        }
        // debuginfod's cache marks files that no server had with empty files.
        let Some(contents) = place.read().ok().filter(|found| !found.bytes.is_empty()) else {
            return;
        };
        match Elf::new(place, contents) {
            Ok(file)
                if DebugContent::of(&file) > self.best_content()
                    && self.belongs_to_binary(&file) =>
            {
                self.best = Some(file);
            }
            Err(Reason::Damaged(cause)) => self.damage = Some(cause),
            _ => {}
        }
    }

    /// Whether `file` is the binary's debug file: by the build id, or else by the checksum in
    /// `.gnu_debuglink`.
    fn belongs_to_binary(&self, file: &Elf) -> bool {
        match &self.binary.build_id[..] {
            [] => {
                self.binary.debug_link().is_some_and(|(_, sum)| crc32fast::hash(&file.bytes) == sum)
            }
            build_id => file.has_build_id(build_id),
        }
    }
}
