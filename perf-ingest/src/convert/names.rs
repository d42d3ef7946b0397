//! Gives new sites their locations: object, function, inline frames and source line.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hists_core::model::*;
use hists_core::objects::{Binary, Function, SourceFrame, Unavailable, demangle};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::sites::{Shape, Site};
use super::{Settings, World};
use crate::machine::{Image, ImageId};
use crate::trust::{Gap, GapId, Tally};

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
    objects: FxHashMap<ImageId, ObjectId>,
    functions: FxHashMap<(ImageId, u64, u64), SymbolId>,
    /// By mangled name.
    inlined: FxHashMap<String, SymbolId>,
}

impl Names {
    /// The shapes of `sites`, whose locations it adds to the tables.
    pub fn describe(
        &mut self,
        sites: &[Site],
        world: World,
        profile: &mut Profile,
        tally: &mut Tally,
    ) -> Vec<Shape> {
        // A file is parsed by one thread, so the files are shared out.
        let mut by_image = BTreeMap::<_, Vec<_>>::new();
        for (position, &site) in sites.iter().enumerate() {
            by_image.entry(site.image).or_default().push((position, site));
        }
        let by_image: Vec<_> = by_image.into_iter().collect();
        let described: Vec<Vec<_>> = (by_image.par_iter().with_max_len(1))
            .map(|(id, sites)| {
                let (image, binary) =
                    (world.machine.images.get(*id), world.machine.images.binary(*id));
                sites
                    .iter()
                    .map(|(_, site)| look_up(site, image, binary.ok(), world.settings))
                    .collect()
            })
            .collect();

        let columns = Columns::new(world.settings, &mut profile.meta);
        let mut shapes = vec![Shape::default(); sites.len()];
        for ((id, sites), descriptions) in by_image.iter().zip(described) {
            let (tables, mut gaps) = (&mut profile.tables, [None; 4]);
            let object = *self.objects.entry(*id).or_insert_with(|| object(*id, world, tables));
            for ((position, site), description) in sites.iter().zip(descriptions) {
                let shape = &mut shapes[*position];
                *shape = self.shape(site, object, &description, &columns, world.settings, tables);
                if description.function.is_none() {
                    let gap = || tally.gap(gap(*id, site.level, world));
                    shape.gap = *gaps[site.level as usize].get_or_insert_with(gap);
                }
            }
        }
        shapes
    }

    fn shape(
        &mut self,
        site: &Site,
        object: ObjectId,
        Description { function, frames }: &Description,
        columns: &Columns,
        settings: &Settings,
        tables: &mut Tables,
    ) -> Shape {
        let own = function.as_ref().map_or(SymbolId::NONE, |function| {
            let Function { name, start, size } = function;
            *self.functions.entry((site.image, *start, *size)).or_insert_with(|| {
                let name = intern_name(name, settings, tables);
                tables.symbols.push(Symbol { name, start: *start, size: *size, inlined: false })
            })
        });
        let place = |symbol, function: SymbolId, source, tables: &mut Tables| {
            let labels = columns.labels(tables.symbols[function].name, source, tables);
            let (address, level) = (site.address, site.level);
            tables.locations.push(Location { object, symbol, address, bias: 0, level, labels })
        };
        let shows_inlined = function.is_some() && settings.inlines(site.level);
        let Some((outermost, inner)) = frames.split_last().filter(|_| shows_inlined) else {
            let location = place(own, own, frames.first(), tables);
            return Shape { location, frame: location, inlined: 0, gap: GapId::NONE };
        };
        let (frame, mut innermost) = (place(own, own, Some(outermost), tables), own);
        for source in inner.iter().rev() {
            innermost = self.inlined(source.function.as_deref().unwrap_or("??"), settings, tables);
            place(innermost, innermost, Some(source), tables);
        }
        // Self belongs to the containing function, but its line and `func` are the innermost.
        let differs = !inner.is_empty() && (settings.inline_all || settings.source_lines);
        let location = if differs { place(own, innermost, frames.first(), tables) } else { frame };
        Shape { location, frame, inlined: inner.len() as u32, gap: GapId::NONE }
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

fn look_up<'a>(
    site: &Site,
    image: &'a Image,
    binary: Option<&'a Binary>,
    settings: &Settings,
) -> Description<'a> {
    let Some(binary) = binary else {
        let whole = |size| Function { name: image.name.as_str().into(), start: 0, size };
        return Description { function: image.sole_function.map(whole), frames: Vec::new() };
    };
    let function = binary.symbol_at(site.address);
    let is_first = function.as_ref().is_some_and(|function| function.start == site.address);
    let address = site.address.saturating_sub((site.is_return && !is_first).into());
    let frames = if settings.source_lines {
        binary.source_frames(address)
    } else if settings.inlines(site.level) {
        let names = binary.inlined_at(address).into_iter().map(Some).chain([None]);
        names.map(|function| SourceFrame { function, file: None, line: None }).collect()
    } else {
        Vec::new()
    };
    Description { function, frames }
}

fn object(id: ImageId, world: World, tables: &mut Tables) -> ObjectId {
    if id == ImageId::UNKNOWN {
        return ObjectId::UNKNOWN;
    }
    let Image { name, wanted, .. } = world.machine.images.get(id);
    let binary = world.machine.images.binary(id).ok();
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

/// Why an image has no name for some address.
fn gap(id: ImageId, level: Level, world: World) -> Gap {
    let images = &world.machine.images;
    let Image { name, wanted, .. } = images.get(id);
    let reason: Option<Unavailable> = match images.binary(id) {
        _ if id == ImageId::UNKNOWN => return Gap::Unmapped(level),
        Ok(binary) => binary.shortcoming(),
        Err(reason) => Some(reason.clone()),
    };
    let object = match wanted.kind {
        ObjectKind::File => wanted.path.display().to_string(),
        _ => name.clone(),
    };
    Gap::Unnamed { object, reason }
}
