//! Gives new sites their locations: object, function, inline frames and source line.

use std::borrow::Cow;

use hists_core::model::*;
use hists_core::objects::{Binary, Function, SourceFrame, Unavailable, demangle};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::location_labels::{LocationLabels, Source};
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
    /// The file that has them, and the address under which.
    origin: Option<(&'a Binary, u64)>,
}

#[derive(Default)]
pub struct Names {
    objects: FxHashMap<DsoId, ObjectId>,
    functions: FxHashMap<(DsoId, u64, u64), SymbolId>,
    gaps: FxHashMap<Region, ReasonId>,
    /// By mangled name.
    inlined: FxHashMap<String, SymbolId>,
    labels: LocationLabels,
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

        world.settings.declare_columns(&mut profile.meta);
        let mut shapes = Vec::with_capacity(sites.len());
        for (sites, descriptions) in by_region.into_iter().zip(described) {
            let (region, dso) = (sites[0].region, sites[0].region.dso());
            let tables = &mut profile.tables;
            let object = *self.objects.entry(dso).or_insert_with(|| object(dso, world, tables));
            if descriptions.iter().any(|description| description.function.is_none()) {
                self.gaps.entry(region).or_insert_with(|| tally.gap(gap(region, world)));
            }
            for (site, description) in sites.iter().zip(&descriptions) {
                shapes
                    .push((*site, self.frames(site, object, description, world.settings, profile)));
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
        Description { function, frames, origin }: &Description,
        settings: &Settings,
        profile: &mut Profile,
    ) -> InlineFrames {
        let own = function.as_ref().map_or(SymbolId::NONE, |function| {
            let Function { name: mangled, start, size } = function;
            *self.functions.entry((site.region.dso(), *start, *size)).or_insert_with(|| {
                let name = intern_name(mangled, settings, &mut profile.tables);
                let symbol = Symbol { name, start: *start, size: *size, inlined: false };
                let symbol = profile.tables.symbols.push(symbol);
                self.labels.name(symbol, mangled, profile);
                symbol
            })
        });
        let place = |names: &mut Self, symbol, function, depth: usize, profile: &mut Profile| {
            let source = origin.zip(frames.get(depth));
            let source =
                source.map(|((binary, address), frame)| Source { binary, address, depth, frame });
            let labels = names.labels.labels(symbol, function, source, settings, profile);
            let (address, level) = (site.address, site.region.level());
            profile.tables.locations.push(Location {
                object,
                symbol,
                address,
                bias: 0,
                level,
                labels,
            })
        };
        let shows_inlined = function.is_some() && settings.inlines(site.region.level());
        let Some((_, inner)) = frames.split_last().filter(|_| shows_inlined) else {
            let location = place(self, own, own, 0, profile);
            return InlineFrames { frame: location, inlined: 0, sampled: location };
        };
        let (frame, mut innermost) = (place(self, own, own, inner.len(), profile), own);
        for (depth, source) in inner.iter().enumerate().rev() {
            innermost = self.inlined(source.function.as_deref().unwrap_or("??"), settings, profile);
            place(self, innermost, innermost, depth, profile);
        }
        // Self belongs to the containing function, but its line and `func` are the innermost.
        let differs = !inner.is_empty() && (settings.inline_all || settings.source_lines);
        let sampled = if differs { place(self, own, innermost, 0, profile) } else { frame };
        InlineFrames { frame, inlined: inner.len() as u32, sampled }
    }

    fn inlined(&mut self, mangled: &str, settings: &Settings, profile: &mut Profile) -> SymbolId {
        self.inlined.get(mangled).copied().unwrap_or_else(|| {
            let tables = &mut profile.tables;
            let name = intern_name(mangled, settings, tables);
            let symbol = tables.symbols.push(Symbol { name, inlined: true, ..Symbol::default() });
            self.labels.name(symbol, mangled, profile);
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
        None => Description { function: dso.sole_function.map(whole), ..Description::default() },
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
    Description { function, frames, origin: Some((binary, address)) }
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
