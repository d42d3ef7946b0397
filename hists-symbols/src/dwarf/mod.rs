//! Source lines and inlined functions, from DWARF in one file or spread over several.

pub mod call_frames;
mod declarations;
mod inlines;
pub mod missing_inlines;
mod ranges;
pub mod supplementary;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use addr2line::{Context, Frame, LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{Dwarf, DwarfPackage, DwarfSections, EndianSlice, RunTimeEndian, SectionId};
use typed_arena::Arena;

use self::inlines::Inlines;
use crate::bytes::Bytes;
use crate::elf::Elf;
use crate::files::backing_file::BackingFile;
use crate::sources::{Chain, installed_debug_files};
use crate::{MissingInlines, SourceFrame, Unavailable};

/// Less DWARF than this for each reader is not worth another.
const SHARD_BYTES: u64 = 2 << 20;
const MOST_SHARDS: usize = 16;
/// Hot code lies close together, so each reader gets several stretches of the code.
const STRETCHES_PER_SHARD: u64 = 4;

pub type Slice<'a> = EndianSlice<'a, RunTimeEndian>;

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
        // The file's own, and those that it shares.
        owner: [DwarfSections<Bytes>; 2],
        #[not_covariant]
        dependent: Inlines,
    }
);

/// One reader, which is loaded when it is first needed.
type Shard = Mutex<Option<Result<Loaded, Unavailable>>>;

/// The debug data of one binary. Each unit is parsed when an address in it is first looked up.
///
/// A reader serves one thread at a time, so a large binary has several. Each has its own
/// stretches of addresses, and thereby mostly its own units.
pub struct DebugData {
    shards: Box<[Shard]>,
    stretch: u64,
    inlines: OnceLock<Result<LoadedInlines, Unavailable>>,
    /// The file into which dwz moved what several debug files share.
    shared: Option<Elf>,
    package: Option<Elf>,
    /// The `.dwo` files that have been needed, by the path that they were compiled under.
    split_units: Mutex<BTreeMap<PathBuf, BackingFile>>,
    /// The first, in their order, of the files that were needed and not found.
    missing_file: Mutex<Option<MissingInlines>>,
    binary: PathBuf,
    chain: Chain,
}

impl DebugData {
    /// `file` holds the DWARF of the binary that was recorded as `binary`. The other methods must
    /// be given the same.
    pub fn new(file: &Elf, binary: &Path, chain: &Chain) -> Self {
        let size = file.section(".debug_info").map_or(0, |section| section.size);
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let shards = match (size / SHARD_BYTES) as usize {
            0 | 1 => 1,
            most => most.min(cores()).min(MOST_SHARDS),
        };
        let code = file.sections.iter().filter(|section| section.executable).map(|it| it.size);
        let beside = file.place.with_added_extension("dwp");
        let mut packages =
            chain.rooted(&binary.with_added_extension("dwp")).into_iter().chain([beside]);
        let link = supplementary::Link::of(file);
        let shared = link.as_ref().and_then(|link| link.follow(file, binary, chain));
        let broken_link = link.filter(|_| shared.is_none());
        Self {
            shards: (0..shards).map(|_| Mutex::default()).collect(),
            stretch: 1 + code.fold(0, u64::saturating_add) / (shards as u64 * STRETCHES_PER_SHARD),
            inlines: OnceLock::new(),
            shared,
            missing_file: broken_link.map(|it| MissingInlines::SupplementaryFile(it.path)).into(),
            package: packages.find_map(|place| Elf::open(place).ok()),
            split_units: Mutex::default(),
            binary: binary.into(),
            chain: chain.clone(),
        }
    }

    pub fn missing_file(&self) -> Option<MissingInlines> {
        self.missing_file.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Keeps the least of the paths, so that the order of the threads does not show.
    fn note_missing_unit(&self, path: PathBuf) {
        let mut known = self.missing_file.lock().unwrap_or_else(PoisonError::into_inner);
        *known = known.take().into_iter().chain([MissingInlines::SplitUnit(path)]).min();
    }

    pub fn shard_of(&self, address: u64) -> usize {
        (address / self.stretch % self.shards.len() as u64) as usize
    }

    /// The mangled names of the functions that are inlined at a link address, innermost first.
    pub fn inlined_at(&self, file: &Elf, address: u64) -> Result<Vec<String>, Unavailable> {
        let inlines = self.inlines.get_or_init(|| self.load_inlines(file));
        let inlines = inlines.as_ref().map_err(Clone::clone)?;
        match inlines.with_dependent(|_, inlines| inlines.at(address))? {
            Some(names) => Ok(names),
            None => self.frames(file, address).map(inlined_names),
        }
    }

    /// The frames at a link address, innermost first.
    pub fn frames(&self, file: &Elf, address: u64) -> Result<Vec<SourceFrame>, Unavailable> {
        self.read(file, address, |sections, parsed| {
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
        let line = self.read(file, address, |sections, parsed| {
            let mut frames =
                self.complete(parsed.context.find_frames(address), sections, parsed)?;
            let frame = std::iter::from_fn(|| frames.next().ok()?).nth(depth);
            let unit = self.complete(parsed.context.find_dwarf_and_unit(address), sections, parsed);
            Ok(unit
                .zip(frame)
                .and_then(|(unit, it)| declarations::first_line(unit, it.dw_die_offset?)))
        });
        line.ok()?
    }

    /// The files that the code at some link addresses was compiled from. They may repeat.
    pub fn source_files(&self, file: &Elf, code: Range<u64>) -> Result<Vec<String>, Unavailable> {
        self.read(file, code.start, |sections, parsed| {
            // That is for `parts`, which lists the split units that have been needed.
            self.complete(parsed.context.find_dwarf_and_unit(code.start), sections, parsed);
            let lines = parsed.context.find_location_range(code.start, code.end)?;
            let mut files = Vec::from_iter(lines.filter_map(|(_, _, location)| location.file));
            files.dedup();
            Ok(files.into_iter().map(str::to_owned).collect())
        })
    }

    /// The files in use beside the one with the DWARF.
    pub fn parts(&self) -> Vec<BackingFile> {
        let shared = self.shared.as_ref().and_then(|file| {
            Some(file.as_part("debug file", installed_debug_files(&file.build_id).next()?))
        });
        let package = self.package.as_ref();
        let package =
            package.map(|it| it.as_part("debug file", self.binary.with_added_extension("dwp")));
        let split_units = self.split_units.lock().unwrap_or_else(PoisonError::into_inner);
        shared.into_iter().chain(package).chain(split_units.values().cloned()).collect()
    }

    fn read<T>(
        &self,
        file: &Elf,
        address: u64,
        work: impl for<'a> FnOnce(&'a Sections, &Parsed<'a>) -> Result<T, Unavailable>,
    ) -> Result<T, Unavailable> {
        let mut shard =
            self.shards[self.shard_of(address)].lock().unwrap_or_else(PoisonError::into_inner);
        let loaded = shard.get_or_insert_with(|| self.load(file)).as_ref().map_err(Clone::clone)?;
        loaded.with_dependent(|sections, parsed| work(sections, parsed))
    }

    fn load(&self, file: &Elf) -> Result<Loaded, Unavailable> {
        Loaded::try_new(Sections::new(), |sections| {
            let mut dwarf =
                Dwarf::load(|id| load(sections, file, needed(id).map(SectionId::name)))?;
            if let Some(shared) = &self.shared {
                dwarf.load_sup(|id| load(sections, shared, needed(id).map(SectionId::name)))?;
            }
            let package = self.package.as_ref().and_then(|package| {
                // The index points into every section, so a package cannot do without any.
                let section = |id: SectionId| load(sections, package, id.dwo_name());
                DwarfPackage::load(section, Slice::new(&[], package.endian)).ok()
            });
            Ok(Parsed { context: Context::from_dwarf(dwarf)?, package })
        })
    }

    fn load_inlines(&self, file: &Elf) -> Result<LoadedInlines, Unavailable> {
        let sections = |file: Option<&Elf>| {
            DwarfSections::load(|id| match file.zip(needed(id)) {
                Some((file, id)) => file.contents(id.name()).map(Option::unwrap_or_default),
                None => Ok(Bytes::default()),
            })
        };
        let both = [sections(Some(file))?, sections(self.shared.as_ref())?];
        LoadedInlines::try_new(both, |[own, shared]| {
            let own = own.borrow_with_sup(Some(shared), |bytes| Slice::new(bytes, file.endian));
            Ok(Inlines::new(own, shared.borrow(|bytes| Slice::new(bytes, file.endian)))?)
        })
    }

    /// Supplies the split units that a look-up asks for.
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
        let path_of = |slice: Slice<'a>| Path::new(OsStr::from_bytes(slice.slice()));
        let name = path_of(wanted.path?);
        let compiled = wanted.comp_dir.map_or(Path::new(""), path_of).join(name);
        let beside =
            [name, name.file_name()?.as_ref()].map(|name| self.binary.with_file_name(name));
        let mut places =
            [&compiled].into_iter().chain(&beside).flat_map(|path| self.chain.rooted(path));
        let found = places.find_map(|place| {
            let file = Elf::open(place).ok()?;
            let mut dwarf = Dwarf::load(|id| load(sections, &file, id.dwo_name())).ok()?;
            dwarf.make_dwo(&wanted.parent);
            let mut units = dwarf.units().map_while(|header| dwarf.unit(header.ok()?).ok());
            units.any(|unit| unit.dwo_id == Some(wanted.dwo_id)).then_some((file, dwarf))
        });
        let Some((file, dwarf)) = found else {
            self.note_missing_unit(compiled.clone());
            return None;
        };
        let mut split_units = self.split_units.lock().unwrap_or_else(PoisonError::into_inner);
        split_units.insert(compiled.clone(), file.as_part("debug file", compiled.clone()));
        Some(dwarf)
    }
}

/// The functions of all frames but the last, which holds them.
pub fn inlined_names(mut frames: Vec<SourceFrame>) -> Vec<String> {
    frames.pop();
    frames.into_iter().filter_map(|frame| frame.function).collect()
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

impl From<gimli::Error> for Unavailable {
    fn from(error: gimli::Error) -> Self {
        Self::Damaged(format!("debug data: {error}"))
    }
}
