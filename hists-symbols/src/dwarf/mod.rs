//! Source lines and inlined functions, from DWARF in one file or spread over several.

pub mod call_frames;
pub mod entries;
mod first_line;
mod inlines;
pub mod missing_inlines;
pub mod ranges;
pub mod sections;
pub mod split;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use addr2line::{Context, Frame, LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{Dwarf, DwarfPackage, DwarfSections, SectionId};
use hists_core::locks::locked;
use typed_arena::Arena;

use self::entries::Slice;
use self::inlines::Inlines;
use self::sections::{expand_large_sections, is_needed_for_lines, load_sections, section_bytes};
use self::split::SplitFiles;
use crate::bytes::Bytes;
use crate::elf::{Elf, matching, supplementary};
use crate::files::backing_file::BackingFile;
use crate::sources::{Artifact, SearchPath, installed_debug_files};
use crate::{MissingInlines, Reason, SourceFrame};

/// Keeps the sections that have been loaded. Split units add to it as they are needed.
type Sections = Arena<Bytes>;

struct Parsed<'a> {
    context: Context<Slice<'a>>,
    package: Option<DwarfPackage<Slice<'a>>>,
}

self_cell::self_cell!(
    struct Loaded {
        owner: Sections,
        #[not_covariant]
        dependent: Parsed,
    }
);

self_cell::self_cell!(
    struct LoadedInlines {
        // The sections of the file itself, and those of its supplementary file.
        owner: [DwarfSections<Bytes>; 2],
        #[not_covariant]
        dependent: Inlines,
    }
);

/// The debug data of one binary. Each unit is parsed when an address in it is first looked up.
pub struct DebugData {
    /// addr2line's reader, which is loaded when first needed and serves one thread at a time.
    reader: Mutex<Option<Result<Loaded, Reason>>>,
    inlines: OnceLock<Result<LoadedInlines, Reason>>,
    /// The file into which dwz moved what several debug files share.
    supplementary_file: Option<Elf>,
    package: Option<Elf>,
    /// The `.dwo` files that have been needed, by the path that they were compiled under.
    split_units: Mutex<BTreeMap<PathBuf, BackingFile>>,
    /// A debug file that was needed and not found. Of several, it is the one that sorts first.
    missing_file: Mutex<Option<MissingInlines>>,
    split_files: SplitFiles,
}

/// The files that the DWARF of one binary is spread over.
pub struct Files<'a> {
    pub own: &'a Elf,
    pub supplementary: Option<&'a Elf>,
    pub package: Option<&'a Elf>,
    pub split_files: SplitFiles,
}

impl DebugData {
    /// `file` holds the DWARF of the binary that was recorded as `binary`. The other methods must
    /// be given the same file.
    pub fn new(file: &Elf, binary: &Path, search_path: &SearchPath) -> Self {
        let beside = file.place.with_added_extension("dwp");
        let mut packages =
            search_path.rooted(&binary.with_added_extension("dwp")).into_iter().chain([beside]);
        let link = file.supplementary_link();
        let supplementary_file =
            link.as_ref().and_then(|link| find_supplementary(link, file, binary, search_path));
        let broken_link = link.filter(|_| supplementary_file.is_none());
        Self {
            reader: Mutex::default(),
            inlines: OnceLock::new(),
            supplementary_file,
            missing_file: broken_link.map(|it| MissingInlines::SupplementaryFile(it.path)).into(),
            package: packages.find_map(|place| Elf::open(place).ok()),
            split_units: Mutex::default(),
            split_files: SplitFiles { binary: binary.into(), search_path: search_path.clone() },
        }
    }

    pub fn files<'a>(&'a self, own: &'a Elf) -> Files<'a> {
        let (supplementary, package) = (self.supplementary_file.as_ref(), self.package.as_ref());
        Files { own, supplementary, package, split_files: self.split_files.clone() }
    }

    pub fn missing_file(&self) -> Option<MissingInlines> {
        locked(&self.missing_file).clone()
    }

    /// Keeps the path that sorts first, so that the message does not depend on the timing of
    /// threads.
    fn note_missing_unit(&self, path: PathBuf) {
        let mut known = locked(&self.missing_file);
        *known = known.take().into_iter().chain([MissingInlines::SplitUnit(path)]).min();
    }

    /// The functions that are inlined at a link address, innermost first.
    pub fn inlined_at(&self, file: &Elf, address: u64) -> Result<Vec<SourceFrame>, Reason> {
        let inlines = self.inlines.get_or_init(|| self.load_inlines(file));
        let inlines = inlines.as_ref().map_err(Clone::clone)?;
        match inlines.with_dependent(|_, inlines| inlines.at(address))? {
            Some(frames) => Ok(frames),
            None => self.frames(file, address).map(inlined_frames),
        }
    }

    /// The frames at a link address, innermost first.
    pub fn frames(&self, file: &Elf, address: u64) -> Result<Vec<SourceFrame>, Reason> {
        self.read(file, |sections, parsed| {
            let mut found = self.complete(parsed.context.find_frames(address), sections, parsed)?;
            let mut frames = Vec::new();
            while let Some(Frame { function, location, .. }) = found.next()? {
                frames.push(SourceFrame {
                    function: function.map(|function| function.name.to_string_lossy().into()),
                    file: location.as_ref().and_then(|location| location.file).map(str::to_owned),
                    line: location.and_then(|location| location.line),
                });
            }
            Ok(frames)
        })
    }

    /// The line that declares the function of one of the frames at a link address.
    pub fn first_line(&self, file: &Elf, address: u64, depth: usize) -> Option<u32> {
        let line = self.read(file, |sections, parsed| {
            let mut frames =
                self.complete(parsed.context.find_frames(address), sections, parsed)?;
            let frame = std::iter::from_fn(|| frames.next().ok()?).nth(depth);
            let unit = self.complete(parsed.context.find_dwarf_and_unit(address), sections, parsed);
            Ok(unit
                .zip(frame)
                .and_then(|(unit, it)| first_line::of_function(unit, it.dw_die_offset?)))
        });
        line.ok()?
    }

    /// The files that the code at some link addresses was compiled from. They may repeat.
    pub fn source_files(&self, file: &Elf, code: Range<u64>) -> Result<Vec<String>, Reason> {
        self.read(file, |sections, parsed| {
            // This loads the function's split unit, so that `backing_files` lists it.
            self.complete(parsed.context.find_dwarf_and_unit(code.start), sections, parsed);
            let lines = parsed.context.find_location_range(code.start, code.end)?;
            let mut files = Vec::from_iter(lines.filter_map(|(_, _, location)| location.file));
            files.dedup();
            Ok(files.into_iter().map(str::to_owned).collect())
        })
    }

    /// The files in use other than the one that holds the main DWARF.
    pub fn backing_files(&self) -> Vec<BackingFile> {
        let supplementary_file = self.supplementary_file.as_ref().and_then(|file| {
            Some(file.as_backing_file("debug file", installed_debug_files(&file.build_id).next()?))
        });
        let package = self.package.as_ref();
        let package = package.map(|it| {
            it.as_backing_file("debug file", self.split_files.binary.with_added_extension("dwp"))
        });
        let split_units = locked(&self.split_units);
        supplementary_file.into_iter().chain(package).chain(split_units.values().cloned()).collect()
    }

    fn read<T>(
        &self,
        file: &Elf,
        work: impl for<'a> FnOnce(&'a Sections, &Parsed<'a>) -> Result<T, Reason>,
    ) -> Result<T, Reason> {
        let mut reader = locked(&self.reader);
        let loaded =
            reader.get_or_insert_with(|| self.load(file)).as_ref().map_err(Clone::clone)?;
        loaded.with_dependent(|sections, parsed| work(sections, parsed))
    }

    fn load(&self, file: &Elf) -> Result<Loaded, Reason> {
        expand_large_sections(file, &[]);
        let name_if_needed = |id: SectionId| is_needed_for_lines(id).then_some(id.name());
        Loaded::try_new(Sections::new(), |sections| {
            let mut dwarf = Dwarf::load(|id| load(sections, file, name_if_needed(id)))?;
            if let Some(supplementary_file) = &self.supplementary_file {
                dwarf.load_sup(|id| load(sections, supplementary_file, name_if_needed(id)))?;
            }
            let package = self.package.as_ref().and_then(|package| {
                // A package's index points into every section, so all sections must be loaded.
                let section = |id: SectionId| load(sections, package, id.dwo_name());
                DwarfPackage::load(section, Slice::new(&[], package.endian)).ok()
            });
            Ok(Parsed { context: Context::from_dwarf(dwarf)?, package })
        })
    }

    fn load_inlines(&self, file: &Elf) -> Result<LoadedInlines, Reason> {
        expand_large_sections(file, &[]);
        let sections = |file| load_sections(file, is_needed_for_lines);
        let both = [sections(Some(file))?, sections(self.supplementary_file.as_ref())?];
        LoadedInlines::try_new(both, |[own, supplementary_file]| {
            let own = own
                .borrow_with_sup(Some(supplementary_file), |bytes| Slice::new(bytes, file.endian));
            Ok(Inlines::new(
                own,
                supplementary_file.borrow(|bytes| Slice::new(bytes, file.endian)),
            )?)
        })
    }

    /// Finishes a lookup, by loading each split unit that it asks for.
    fn complete<'a, L: LookupContinuation<Buf = Slice<'a>>>(
        &self,
        mut lookup: LookupResult<L>,
        sections: &'a Sections,
        parsed: &Parsed<'a>,
    ) -> L::Output {
        loop {
            match lookup {
                LookupResult::Output(found) => return found,
                LookupResult::Load { load, continuation } => {
                    let unit = self.split_unit(sections, parsed, &load);
                    lookup = continuation.resume(unit.map(Arc::new));
                }
            }
        }
    }

    /// Finds a unit in the `.dwp` package, or else in a `.dwo` file that has the unit's id.
    fn split_unit<'a>(
        &self,
        sections: &'a Sections,
        parsed: &Parsed<'a>,
        wanted: &SplitDwarfLoad<Slice<'a>>,
    ) -> Option<Dwarf<Slice<'a>>> {
        if let Some(package) = &parsed.package
            && let Ok(Some(unit)) = package.find_cu(wanted.dwo_id, &wanted.parent)
        {
            return Some(unit);
        }
        let (compiled, mut files) = self.split_files.candidates(wanted.comp_dir, wanted.path?);
        let found = files.find_map(|file| {
            let mut dwarf = Dwarf::load(|id| load(sections, &file, id.dwo_name())).ok()?;
            dwarf.make_dwo(&wanted.parent);
            entries::unit_with_id(&dwarf, wanted.dwo_id).is_some().then_some((file, dwarf))
        });
        let Some((file, dwarf)) = found else {
            self.note_missing_unit(compiled.clone());
            return None;
        };
        let mut split_units = locked(&self.split_units);
        split_units.insert(compiled.clone(), file.as_backing_file("debug file", compiled.clone()));
        Some(dwarf)
    }
}

/// Finds the supplementary file of `file`, which has the DWARF of `binary`.
fn find_supplementary(
    link: &supplementary::Link,
    file: &Elf,
    binary: &Path,
    search_path: &SearchPath,
) -> Option<Elf> {
    let supplementary::Link { path, build_id } = link;
    // Entries under .build-id are symbolic links, and a relative path starts from their target.
    let linked =
        if path.is_absolute() { search_path.rooted(path) } else { vec![file.place.beside(path)] };
    let download =
        std::iter::once_with(|| search_path.download(build_id, Artifact::DebugInfo, binary));
    let candidates = linked.into_iter().chain(search_path.debug_files_by_id(build_id));
    matching(candidates.chain(download.flatten()), build_id).next()
}

/// The inlined functions among `frames`, which are all but the last.
pub fn inlined_frames(mut frames: Vec<SourceFrame>) -> Vec<SourceFrame> {
    frames.pop();
    frames.retain(|frame| frame.function.is_some());
    frames
}

fn load<'a>(sections: &'a Sections, file: &Elf, name: Option<&str>) -> Result<Slice<'a>, Reason> {
    Ok(Slice::new(sections.alloc(section_bytes(Some(file), name)?), file.endian))
}

impl From<gimli::Error> for Reason {
    fn from(error: gimli::Error) -> Self {
        Self::Damaged(format!("debug data: {error}"))
    }
}
