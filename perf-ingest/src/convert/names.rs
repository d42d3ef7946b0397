//! Gives new sites their locations: object, function, inline frames and source line.

use std::borrow::Cow;

use hists_core::model::*;
use hists_core::objects::{Binary, Function, SourceFrame, Unavailable, demangle};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::sites::{InlineFrames, Region, Site};
use super::{Settings, World};
use crate::machine::{Dso, DsoId};
use crate::trust::{ReasonId, TrustCounts, UnresolvedReason};

/// What a file says about a site.
#[derive(Default)]
struct Description<'a> {
    function: Option<Function<'a>>,
    /// Innermost first. The last is the function itself. Empty if there is no debug data.
    frames: Vec<SourceFrame>,
}

/// The columns that options add to locations.
struct Columns {
    function: Option<ColumnId>,
    line_and_file: Option<(ColumnId, ColumnId)>,
}

impl Settings {
    /// Declares the columns, so that they exist even where no sample does.
    pub fn declare_columns(&self, meta: &mut Meta) {
        Columns::new(self, meta);
    }
}

impl Columns {
    fn new(settings: &Settings, meta: &mut Meta) -> Self {
        let mut declare = |name: &str, title: &str| {
            meta.declare(Column {
                name: name.into(),
                title: title.into(),
                kind: ColumnKind::LocationKey,
            })
        };
        Self {
            function: settings.inline_all.then(|| declare("func", "Function")),
            line_and_file: (settings.source_lines)
                .then(|| (declare("srcline", "Source:Line"), declare("srcfile", "Source File"))),
        }
    }

    fn labels(
        &self,
        function: StrId,
        source: Option<&SourceFrame>,
        tables: &mut Tables,
    ) -> LabelsId {
        let mut labels = Vec::new();
        if let Some(column) = self.function.filter(|_| function != StrId::EMPTY) {
            labels.push(Label { column, value: function });
        }
        if let Some((line_column, file_column)) = self.line_and_file {
            let path = source.and_then(|source| source.file.as_deref());
            let file = path.and_then(|path| path.rsplit('/').next());
            let line = source.and_then(|source| source.line).unwrap_or(0);
            let line = tables.strings.intern(format!("{}:{line}", file.unwrap_or("??")));
            labels.push(Label { column: line_column, value: line });
            let file = tables.strings.intern_ref(file.unwrap_or_default());
            labels.push(Label { column: file_column, value: file });
        }
        if labels.is_empty() { LabelsId::NONE } else { tables.labels.intern(labels) }
    }
}

#[derive(Default)]
pub struct Names {
    objects: FxHashMap<DsoId, ObjectId>,
    functions: FxHashMap<(DsoId, u64, u64), SymbolId>,
    gaps: FxHashMap<Region, ReasonId>,
    /// By mangled name.
    inlined: FxHashMap<String, SymbolId>,
}

impl Names {
    /// A DSO that `object` stands for.
    pub fn dso_of(&self, object: ObjectId) -> Option<DsoId> {
        self.objects.iter().filter(|&(_, &known)| known == object).map(|(&dso, _)| dso).max()
    }

    /// Adds the locations of `sites` to the tables.
    pub fn describe(
        &mut self,
        mut sites: Vec<Site>,
        world: World,
        profile: &mut Profile,
        tally: &mut TrustCounts,
    ) -> Vec<(Site, InlineFrames)> {
        // Neighbours share their function. A file is parsed by one thread, so files are shared out.
        sites.sort_unstable_by_key(|site| (site.region, site.address, site.is_return));
        let by_region: Vec<_> = sites.chunk_by(|a, b| a.region == b.region).collect();
        let described: Vec<_> =
            by_region.par_iter().with_max_len(1).map(|sites| look_up(sites, world)).collect();

        let columns = Columns::new(world.settings, &mut profile.meta);
        let (tables, mut shapes) = (&mut profile.tables, Vec::with_capacity(sites.len()));
        for (sites, descriptions) in by_region.into_iter().zip(described) {
            let (region, dso) = (sites[0].region, sites[0].region.dso());
            let object = *self.objects.entry(dso).or_insert_with(|| object(dso, world, tables));
            if descriptions.iter().any(|description| description.function.is_none()) {
                self.gaps.entry(region).or_insert_with(|| tally.gap(gap(region, world)));
            }
            for (site, description) in sites.iter().zip(&descriptions) {
                shapes.push((
                    *site,
                    self.frames(site, object, description, &columns, world.settings, tables),
                ));
            }
        }
        shapes
    }

    /// Why sites of this region have no name.
    #[inline]
    pub fn gap(&self, region: Region) -> ReasonId {
        self.gaps[&region]
    }

    fn frames(
        &mut self,
        site: &Site,
        object: ObjectId,
        Description { function, frames }: &Description,
        columns: &Columns,
        settings: &Settings,
        tables: &mut Tables,
    ) -> InlineFrames {
        let own = function.as_ref().map_or(SymbolId::NONE, |function| {
            let Function { name, start, size } = function;
            *self.functions.entry((site.region.dso(), *start, *size)).or_insert_with(|| {
                let name = intern_name(name, settings, tables);
                tables.symbols.push(Symbol { name, start: *start, size: *size, inlined: false })
            })
        });
        let place = |symbol, function: SymbolId, source, tables: &mut Tables| {
            let labels = columns.labels(tables.symbols[function].name, source, tables);
            let (address, level) = (site.address, site.region.level());
            tables.locations.push(Location { object, symbol, address, bias: 0, level, labels })
        };
        let shows_inlined = function.is_some() && settings.inlines(site.region.level());
        let Some((outermost, inner)) = frames.split_last().filter(|_| shows_inlined) else {
            let location = place(own, own, frames.first(), tables);
            return InlineFrames { frame: location, inlined: 0, sampled: location };
        };
        let (frame, mut innermost) = (place(own, own, Some(outermost), tables), own);
        for source in inner.iter().rev() {
            innermost = self.inlined(source.function.as_deref().unwrap_or("??"), settings, tables);
            place(innermost, innermost, Some(source), tables);
        }
        // Self belongs to the containing function, but its line and `func` are the innermost.
        let differs = !inner.is_empty() && (settings.inline_all || settings.source_lines);
        let sampled = if differs { place(own, innermost, frames.first(), tables) } else { frame };
        InlineFrames { frame, inlined: inner.len() as u32, sampled }
    }

    fn inlined(&mut self, mangled: &str, settings: &Settings, tables: &mut Tables) -> SymbolId {
        self.inlined.get(mangled).copied().unwrap_or_else(|| {
            let name = intern_name(mangled, settings, tables);
            let symbol = tables.symbols.push(Symbol { name, inlined: true, ..Symbol::default() });
            self.inlined.insert(mangled.into(), symbol);
            symbol
        })
    }
}

fn intern_name(mangled: &str, settings: &Settings, tables: &mut Tables) -> StrId {
    let name = if settings.demangle { demangle(mangled) } else { Cow::Borrowed(mangled) };
    tables.strings.intern_ref(&*name)
}

/// Describes sites of one region.
fn look_up<'a>(sites: &[Site], world: World<'a>) -> Vec<Description<'a>> {
    let (id, dsos) = (sites[0].region.dso(), &world.machine.dsos);
    let (dso, binary) = (dsos.get(id), dsos.binary(id).ok());
    let whole = |size| Function { name: dso.name.as_str().into(), start: 0, size };
    let describe = |site| match binary {
        Some(binary) => in_binary(site, binary, world.settings),
        None => Description { function: dso.sole_function.map(whole), frames: Vec::new() },
    };
    sites.iter().map(describe).collect()
}

fn in_binary<'a>(site: &Site, binary: &'a Binary, settings: &Settings) -> Description<'a> {
    let function = binary.symbol_at(site.address);
    let is_first = function.as_ref().is_some_and(|function| function.start == site.address);
    let address = site.address.saturating_sub((site.is_return && !is_first).into());
    let frames = if settings.source_lines {
        binary.source_frames(address)
    } else if settings.inlines(site.region.level()) {
        let names = binary.inlined_at(address).into_iter().map(Some).chain([None]);
        names.map(|function| SourceFrame { function, file: None, line: None }).collect()
    } else {
        Vec::new()
    };
    Description { function, frames }
}

fn object(id: DsoId, world: World, tables: &mut Tables) -> ObjectId {
    if id == DsoId::UNKNOWN {
        return ObjectId::UNKNOWN;
    }
    let Dso { name, wanted, .. } = world.machine.dsos.get(id);
    let binary = world.machine.dsos.binary(id).ok();
    let vmlinux = binary.filter(|binary| wanted.kind == ObjectKind::Kernel && binary.has_code());
    let path = vmlinux.map_or(&*wanted.path, Binary::path).to_string_lossy();
    let recorded_id = if wanted.superseded { &[][..] } else { &wanted.build_id };
    let build_id = binary.map(Binary::build_id).filter(|id| !id.is_empty()).unwrap_or(recorded_id);
    let object = Object {
        name: tables.strings.intern_ref(name),
        path: tables.strings.intern_ref(&*path),
        build_id: build_id.to_vec(),
        inode: wanted.inode,
        kind: wanted.kind,
    };
    tables.objects.intern(object)
}

/// Why a DSO has no name for some address.
fn gap(region: Region, world: World) -> UnresolvedReason {
    let (id, dsos) = (region.dso(), &world.machine.dsos);
    let Dso { name, wanted, .. } = dsos.get(id);
    let reason: Option<Unavailable> = match dsos.binary(id) {
        _ if id == DsoId::UNKNOWN => return UnresolvedReason::Unmapped(region.level()),
        Ok(binary) => binary.shortcoming(),
        Err(reason) => Some(reason.clone()),
    };
    let object = match wanted.kind {
        ObjectKind::File => wanted.path.display().to_string(),
        _ => name.clone(),
    };
    UnresolvedReason::Unnamed { object, reason }
}
