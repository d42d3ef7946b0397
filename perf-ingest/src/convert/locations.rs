//! Adds new sites to the profile's tables as locations, with their objects, functions, inlined
//! frames and source lines.
//!
//! [`symbolise`] reads the files in parallel. This module then gives out the ids on one thread, in
//! the order of the sites.

use std::ops::Range;

use hists_core::demangle::demangle;
use hists_core::model::*;
use hists_core::names::ELLIPSIS;
use hists_symbols::unwind::FrameFacts;
use hists_symbols::{Binary, SymbolRef, split_tier};
use rustc_hash::FxHashMap;

use super::location_labels::{DebugFrame, LocationLabels};
use super::sites::{InlineFrames, NamedSite, Region, Site};
use super::symbolise::{self, Description, KnownNames};
use super::{Addresses, DecodeContext, Settings};
use crate::machine::{Dso, DsoId, GENERATED};
use crate::trust::{FoldedFunction, FoldedId, ReasonId, TrustCounts, UnresolvedReason};

/// The most regions whose files are held open at once.
const REGIONS_AT_ONCE: usize = 1024;

#[derive(Default)]
pub struct LocationBuilder {
    objects: FxHashMap<DsoId, ObjectId>,
    /// The symbol of each function, by its DSO, start and size.
    functions: FxHashMap<(DsoId, u64, u64), SymbolId>,
    /// The symbol of each inlined function, by its mangled name.
    inlined: FxHashMap<String, SymbolId>,
    /// The demangled names and folded functions of the [`symbolise`] task that is being added.
    demangled: FxHashMap<String, String>,
    new_folded: FxHashMap<u64, Vec<String>>,
    unresolved: FxHashMap<Region, ReasonId>,
    folded: FxHashMap<SymbolId, FoldedId>,
    /// The Python interpreters that have not named their functions, with their file names.
    pub interpreters: FxHashMap<Region, String>,
    labels: LocationLabels,
    /// With `--omit addresses`, the one location of each function, or of a region's unnamed code.
    /// Addresses with different facts get different locations, because facts are kept by location.
    shared: FxHashMap<(SymbolId, Region, FrameFacts), InlineFrames>,
}

/// A new site, with what is known of it.
#[derive(Clone, Copy)]
struct NewSite<'a> {
    site: Site,
    object: ObjectId,
    /// The function that contains the site, as the symbol table has it.
    containing: SymbolId,
    description: &'a Description<'a>,
}

impl KnownNames for LocationBuilder {
    fn symbol(&self, dso: DsoId, function: &SymbolRef) -> Option<SymbolId> {
        self.functions.get(&(dso, function.start, function.size)).copied()
    }

    fn has_inlined(&self, mangled: &str) -> bool {
        self.inlined.contains_key(mangled)
    }
}

impl LocationBuilder {
    /// A DSO that `object` stands for.
    pub fn dso_of(&self, object: ObjectId) -> Option<DsoId> {
        self.objects.iter().filter(|&(_, &known)| known == object).map(|(&dso, _)| dso).max()
    }

    /// The addresses of the functions that have been met, by DSO.
    pub fn functions(&self) -> FxHashMap<DsoId, Vec<Range<u64>>> {
        let mut by_dso: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for &(dso, start, size) in self.functions.keys() {
            by_dso.entry(dso).or_default().push(start..start.saturating_add(size));
        }
        by_dso
    }

    /// Each region that has unnamed sites, with the reason.
    pub fn unresolved_reasons(&self) -> impl Iterator<Item = (Region, ReasonId)> {
        self.unresolved.iter().map(|(&region, &reason)| (region, reason))
    }

    pub fn unresolved_reason(&self, region: Region) -> Option<ReasonId> {
        self.unresolved.get(&region).copied()
    }

    /// The trust summary's id for a `symbol` that stands for several folded functions.
    pub fn folded(&self, symbol: SymbolId) -> FoldedId {
        self.folded[&symbol]
    }

    /// Adds the locations of `sites` to the tables. The sites must be sorted by [`Site::rank`].
    pub fn describe(
        &mut self,
        sites: &[Site],
        context: DecodeContext,
        profile: &mut Profile,
        counts: &mut TrustCounts,
    ) -> Vec<NamedSite> {
        let by_region: Vec<_> = sites.chunk_by(|a, b| a.region == b.region).collect();
        context.settings.declare_columns(&mut profile.meta);
        let mut named = Vec::with_capacity(sites.len());
        for regions in by_region.chunks(REGIONS_AT_ONCE) {
            symbolise::download(regions, context);
            let mut binaries = vec![None; regions.len()];
            for (sites, binary, tasks) in symbolise::regions(regions, &mut binaries, context, self)
            {
                let (region, dso) = (sites[0].region, sites[0].region.dso());
                let object = *self
                    .objects
                    .entry(dso)
                    .or_insert_with(|| object(dso, binary, context, profile));
                if context.machine.dsos.hides_python_functions(dso) {
                    self.interpreters.insert(region, context.machine.dsos.get(dso).name.clone());
                }
                let mut sites = sites.iter();
                for task in tasks {
                    (self.demangled, self.new_folded) = (task.demangled, task.folded);
                    if task.descriptions.iter().any(|description| !description.has_name()) {
                        let reason =
                            || counts.reason_id(unresolved_reason(region, binary, context));
                        self.unresolved.entry(region).or_insert_with(reason);
                    }
                    let extent =
                        |it: &Description| it.function.as_ref().map(|it| (it.start, it.size));
                    for alike in task.descriptions.chunk_by(|a, b| extent(a) == extent(b)) {
                        let containing = alike[0].symbol.unwrap_or_else(|| {
                            self.function(dso, &alike[0], context, profile, counts)
                        });
                        let is_folded = self.folded.contains_key(&containing);
                        let shares =
                            shares_location(containing, &alike[0], context.settings, profile);
                        let mut shared = None;
                        for (description, &site) in alike.iter().zip(&mut sites) {
                            let new_site = NewSite { object, containing, site, description };
                            let facts = description.facts;
                            shared.take_if(|&mut (shared_facts, _)| shared_facts != facts);
                            let frames = match shares && description.frames.len() <= 1 {
                                true => {
                                    let find = || {
                                        (
                                            facts,
                                            self.shared_frames(new_site, context.settings, profile),
                                        )
                                    };
                                    shared.get_or_insert_with(find).1
                                }
                                false => self.frames(new_site, context.settings, profile),
                            };
                            named.push(NamedSite {
                                site,
                                frames,
                                has_name: description.has_name(),
                                is_folded,
                                facts,
                            });
                        }
                    }
                }
            }
        }
        named
    }

    fn function(
        &mut self,
        dso: DsoId,
        Description { function, is_stripped, .. }: &Description,
        context: DecodeContext,
        profile: &mut Profile,
        counts: &mut TrustCounts,
    ) -> SymbolId {
        let Some(SymbolRef { name, start, size }) = function else { return SymbolId::NONE };
        if let Some(&known) = self.functions.get(&(dso, *start, *size)) {
            return known;
        }
        let symbol = Symbol { start: *start, size: *size, ..Symbol::default() };
        let name = match is_stripped {
            true => Symbol::stripped_name(&context.machine.dsos.get(dso).name, *start).into(),
            false => name.text(),
        };
        let symbol = match context.machine.dsos.get(dso).is_generated() {
            true => self.add_generated(symbol, &name, context.settings, profile),
            false => self.add_symbol(symbol, &name, context.settings, profile),
        };
        self.functions.insert((dso, *start, *size), symbol);
        if let Some(names) = self.new_folded.remove(start) {
            let shown = profile.tables.strings[profile.tables.symbols[symbol].name].clone();
            self.folded.insert(symbol, counts.folded_id(FoldedFunction { shown, names }));
        }
        symbol
    }

    /// The location that all addresses of a function share. Its address is the function's start.
    fn shared_frames(
        &mut self,
        new_site: NewSite,
        settings: &Settings,
        profile: &mut Profile,
    ) -> InlineFrames {
        let key = (new_site.containing, new_site.site.region, new_site.description.facts);
        self.shared.get(&key).copied().unwrap_or_else(|| {
            let site = Site {
                address: profile.tables.symbols[new_site.containing].start,
                ..new_site.site
            };
            let frames = self.frames(NewSite { site, ..new_site }, settings, profile);
            self.shared.insert(key, frames);
            frames
        })
    }

    fn frames(
        &mut self,
        new_site: NewSite,
        settings: &Settings,
        profile: &mut Profile,
    ) -> InlineFrames {
        let NewSite {
            object,
            containing,
            site,
            description: Description { function, frames, origin, .. },
        } = new_site;
        let place = |names: &mut Self, symbol, function, depth: usize, profile: &mut Profile| {
            let source = origin.zip(frames.get(depth));
            let source = source.map(|((binary, address), frame)| DebugFrame {
                binary,
                address,
                depth,
                frame,
            });
            let labels = names.labels.labels(symbol, function, source, settings, profile);
            let (address, level) = (site.address, site.region.level());
            let location = Location { object, symbol, address, bias: 0, level, labels };
            profile.tables.locations.push(location)
        };
        let shows_inlined = function.is_some() && settings.inlines(site.region.level());
        let Some((_, inner)) = frames.split_last().filter(|_| shows_inlined) else {
            let location = place(self, containing, containing, 0, profile);
            return InlineFrames { frame: location, inlined: 0, sampled: location };
        };
        let (frame, mut innermost) =
            (place(self, containing, containing, inner.len(), profile), containing);
        for (depth, source) in inner.iter().enumerate().rev() {
            innermost = self.inlined(source.function.as_deref().unwrap_or("??"), settings, profile);
            place(self, innermost, innermost, depth, profile);
        }
        // Self belongs to the containing function, but its line and `func` are the innermost.
        let differs = !inner.is_empty() && (settings.inline_all || settings.source_lines);
        let sampled = if differs { place(self, containing, innermost, 0, profile) } else { frame };
        InlineFrames { frame, inlined: inner.len() as u32, sampled }
    }

    fn inlined(&mut self, mangled: &str, settings: &Settings, profile: &mut Profile) -> SymbolId {
        self.inlined.get(mangled).copied().unwrap_or_else(|| {
            let symbol = Symbol { inlined: true, ..Symbol::default() };
            let symbol = self.add_symbol(symbol, mangled, settings, profile);
            self.inlined.insert(mangled.into(), symbol);
            symbol
        })
    }

    /// Adds one compilation of a generated function. All of them are joined into one entry, but each
    /// keeps its own code, for annotation.
    fn add_generated(
        &mut self,
        symbol: Symbol,
        name: &str,
        settings: &Settings,
        profile: &mut Profile,
    ) -> SymbolId {
        let (function, tier) = split_tier(name);
        let name = if settings.like_perf { name } else { &function };
        let symbol = self.add_symbol(symbol, name, settings, profile);
        if !settings.like_perf {
            let tables = &mut profile.tables;
            tables.joined_functions.insert(tables.strings[tables.symbols[symbol].name].clone());
        }
        tier.into_iter().for_each(|tier| self.labels.tier(symbol, tier, profile));
        symbol
    }

    fn add_symbol(
        &mut self,
        symbol: Symbol,
        mangled: &str,
        settings: &Settings,
        profile: &mut Profile,
    ) -> SymbolId {
        let strings = &mut profile.tables.strings;
        let name = match self.demangled.remove(mangled) {
            Some(plain) => strings.intern(plain),
            None if settings.demangle => strings.intern_ref(&*demangle(mangled)),
            None => strings.intern_ref(mangled),
        };
        let symbol = profile.tables.symbols.push(Symbol { name, ..symbol });
        self.labels.name(symbol, mangled, profile);
        symbol
    }
}

/// Whether all addresses of a function share one location. Unnamed addresses count as one function.
fn shares_location(
    symbol: SymbolId,
    Description { function, .. }: &Description,
    settings: &Settings,
    Profile { tables, .. }: &Profile,
) -> bool {
    match (&settings.addresses, function) {
        (Addresses::All | Addresses::None, _) | (Addresses::Unnamed, None) => false,
        (Addresses::Unnamed, Some(_)) | (Addresses::Of(_), None) => true,
        // The wanted name may have a suffix, which a later stage adds to tell functions of one name
        // apart.
        (Addresses::Of(wanted), Some(_)) => {
            let name = tables.strings[tables.symbols[symbol].name].as_str();
            let may_be_short_for_it =
                wanted.split_once(ELLIPSIS).is_some_and(|(start, _)| name.starts_with(start));
            !may_be_short_for_it
                && ![wanted, &*demangle(wanted)].iter().any(|wanted| wanted.starts_with(name))
        }
    }
}

fn object(
    id: DsoId,
    binary: Option<&Binary>,
    context: DecodeContext,
    profile: &mut Profile,
) -> ObjectId {
    if id == DsoId::UNKNOWN {
        return ObjectId::UNKNOWN;
    }
    let dso @ Dso { name, identity, .. } = context.machine.dsos.get(id);
    let name = if dso.is_generated() && !context.settings.like_perf { GENERATED } else { name };
    let vmlinux = binary.filter(|binary| identity.kind == ObjectKind::Kernel && binary.has_code());
    let path = vmlinux.map_or(&*identity.path, Binary::path).to_string_lossy();
    let recorded_id = if identity.superseded { &[][..] } else { &identity.build_id };
    let build_id = binary.map(Binary::build_id).filter(|id| !id.is_empty()).unwrap_or(recorded_id);
    let object = Object {
        name: profile.tables.strings.intern_ref(name),
        path: profile.tables.strings.intern_ref(&*path),
        build_id: build_id.to_vec(),
        inode: identity.inode,
        kind: identity.kind,
    };
    let object = profile.tables.objects.intern(object);
    let dsos = &context.machine.dsos;
    if binary.is_some_and(Binary::depends_on_process) || dsos.get(id).has_copy_id() {
        profile.tables.set_origin(object, dsos.origin(id));
    }
    let is_listable = context.settings.source_lines && identity.kind == ObjectKind::File;
    // Annotation has no mappings, so it needs the segments to read a copy with other offsets.
    if let Some(binary) = binary.filter(|binary| is_listable || binary.has_recorded_offsets()) {
        profile.tables.set_segments(object, binary.code_segments().collect());
    }
    object
}

fn unresolved_reason(
    region: Region,
    binary: Option<&Binary>,
    context: DecodeContext,
) -> UnresolvedReason {
    let (id, dsos) = (region.dso(), &context.machine.dsos);
    let reason = match binary {
        _ if id == DsoId::UNKNOWN => return UnresolvedReason::Unmapped(region.level()),
        Some(binary) => dsos.finder().shortcoming(binary),
        None if dsos.is_described(id) && dsos.get(id).generator.is_some() => None,
        None => dsos.binary(id).err(),
    };
    UnresolvedReason::Unnamed { object: dsos.get(id).title(), reason }
}
