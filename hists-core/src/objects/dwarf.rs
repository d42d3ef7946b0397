//! Source lines and inlined functions, from DWARF in one file or spread over several.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::{Context, Frame, LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{Dwarf, DwarfPackage, EndianSlice, RunTimeEndian, SectionId};
use typed_arena::Arena;

use super::elf::Elf;
use super::roots::Roots;
use super::{SourceFrame, Unavailable};
use crate::bytes::Bytes;

type Slice<'a> = EndianSlice<'a, RunTimeEndian>;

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

/// The debug data of one binary. Each unit is parsed when an address in it is first looked up.
pub struct DebugData {
    loaded: Loaded,
    roots: Arc<Roots>,
    /// Where the binary is, for `.dwo` files that moved with it.
    folder: PathBuf,
}

impl DebugData {
    /// `file` holds the DWARF of the binary that was recorded as `binary`.
    pub fn new(file: &Elf, binary: &Path, roots: Arc<Roots>) -> Result<Self, Unavailable> {
        let loaded = Loaded::try_new(Sections::new(), |sections| {
            let mut dwarf =
                Dwarf::load(|id| load(sections, file, needed(id).map(SectionId::name)))?;
            if let Some(shared) = dwz_file(file, &roots) {
                dwarf.load_sup(|id| load(sections, &shared, needed(id).map(SectionId::name)))?;
            }
            let package = [binary, &file.path].into_iter().find_map(|path| {
                let package = Elf::open(&path.with_added_extension("dwp")).ok()?;
                // The index points into every section, so a package cannot do without any.
                let section = |id: SectionId| load(sections, &package, id.dwo_name());
                DwarfPackage::load(section, Slice::new(&[], package.endian)).ok()
            });
            Ok::<_, Unavailable>(Parsed { context: Context::from_dwarf(dwarf)?, package })
        })?;
        Ok(Self { loaded, roots, folder: binary.parent().unwrap_or(binary).into() })
    }

    /// The frames at a link address, innermost first. Lines are filled in only `with_lines`.
    pub fn frames(&self, address: u64, with_lines: bool) -> Result<Vec<SourceFrame>, Unavailable> {
        self.loaded.with_dependent(|sections, parsed| {
            let mut lookup = parsed.context.find_frames(address);
            let mut found = loop {
                match lookup {
                    LookupResult::Output(found) => break found?,
                    LookupResult::Load { load, continuation } => {
                        let unit = self.split_unit(sections, parsed, &load);
                        lookup = continuation.resume(unit.map(Arc::new));
                    }
                }
            };
            let mut frames = Vec::new();
            while let Some(Frame { function, location, .. }) = found.next()? {
                let location = location.filter(|_| with_lines);
                frames.push(SourceFrame {
                    function: function.map(|function| function.name.to_string_lossy().into()),
                    file: location.as_ref().and_then(|location| location.file).map(str::to_owned),
                    line: location.and_then(|location| location.line),
                });
            }
            Ok(frames)
        })
    }

    /// The line that declares the function of one of [`frames`](Self::frames), which must have been
    /// asked first, as that loads split units.
    pub fn first_line(&self, address: u64, depth: usize) -> Option<u32> {
        self.loaded.with_dependent(|_, parsed| {
            let mut frames = parsed.context.find_frames(address).skip_all_loads().ok()?;
            let frame = std::iter::from_fn(|| frames.next().ok()?).nth(depth)?;
            let unit = parsed.context.find_dwarf_and_unit(address).skip_all_loads()?;
            super::declarations::first_line(unit, frame.dw_die_offset?)
        })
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
        let path_of = |slice: Slice<'a>| Path::new(OsStr::from_bytes(slice.slice()));
        let name = path_of(wanted.path?);
        let compiled = wanted.comp_dir.map_or(Path::new(""), path_of).join(name);
        let beside = [self.folder.join(name), self.folder.join(name.file_name()?)];
        [self.roots.rooted(&compiled)].into_iter().chain(beside).find_map(|path| {
            let file = Elf::open(&path).ok()?;
            let mut dwarf = Dwarf::load(|id| load(sections, &file, id.dwo_name())).ok()?;
            dwarf.make_dwo(&wanted.parent);
            let mut units = dwarf.units().map_while(|header| dwarf.unit(header.ok()?).ok());
            units.any(|unit| unit.dwo_id == Some(wanted.dwo_id)).then_some(dwarf)
        })
    }
}

/// Leaves out what describes variables, macros and types, which may be costly to decompress.
fn needed(id: SectionId) -> Option<SectionId> {
    use SectionId::*;
    let unused = [DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugNames, DebugTypes];
    (!unused.contains(&id)).then_some(id)
}

fn load<'a>(
    sections: &'a Sections,
    file: &Elf,
    name: Option<&str>,
) -> Result<Slice<'a>, Unavailable> {
    let bytes = name.map_or(Ok(None), |name| file.contents(name))?;
    Ok(Slice::new(bytes.map_or(&[], |bytes| sections.alloc(bytes)), file.endian))
}

/// The file into which dwz moved what several debug files share.
fn dwz_file(file: &Elf, roots: &Roots) -> Option<Elf> {
    let (link, build_id) = file.dwz_link()?;
    let linked = if link.is_absolute() {
        roots.rooted(link)
    } else {
        // Entries under .build-id are symbolic links, and `link` starts from their target.
        file.path.canonicalize().ok()?.with_file_name(link)
    };
    let mut candidates = [linked].into_iter().chain(roots.debug_files_by_id(build_id));
    candidates.find_map(|path| Elf::open(&path).ok().filter(|elf| elf.has_build_id(build_id)))
}

impl From<gimli::Error> for Unavailable {
    fn from(error: gimli::Error) -> Self {
        Self::Damaged(format!("debug data: {error}"))
    }
}
