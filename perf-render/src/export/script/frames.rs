//! Caches the text of each location, so it is formatted once however many stacks contain it.

use std::fmt::Write;
use std::sync::OnceLock;

use hists_core::model::{Id, Location, LocationId, ObjectKind, Profile, StrId, SymbolId, Tables};
use hists_core::names::ShortNames;
use hists_core::text::printable;

use super::fields::{Part, Parts};

pub struct FrameTexts {
    pub parts: Parts,
    /// Indexed by location, and filled lazily, because most locations are never printed.
    lines: Vec<OnceLock<Box<str>>>,
    /// Empty unless names are shortened.
    pub short_names: ShortNames,
}

impl FrameTexts {
    pub fn new(parts: Parts) -> Self {
        Self { parts, lines: Vec::new(), short_names: ShortNames::default() }
    }

    /// Makes room for the locations added since the last batch.
    pub fn catch_up(&mut self, profile: &Profile) {
        self.lines.resize_with(profile.tables.locations.len(), OnceLock::new);
    }

    /// A frame's line in a stack.
    #[inline]
    pub fn line(&self, profile: &Profile, location: LocationId) -> &[u8] {
        let make = || {
            let mut line = String::from('\t');
            write(&mut line, profile, location, self).expect("a string takes any text");
            line.push('\n');
            line.as_str().into()
        };
        self.lines[location.index()].get_or_init(make).as_bytes()
    }

    /// A frame's text without the tab and the newline, for use within a sample's line.
    #[inline]
    pub fn bare(&self, profile: &Profile, location: LocationId) -> &[u8] {
        let line = self.line(profile, location);
        &line[1..line.len() - 1]
    }
}

fn write(
    out: &mut String,
    profile: &Profile,
    id: LocationId,
    texts: &FrameTexts,
) -> std::fmt::Result {
    let parts = texts.parts;
    let (tables, location) = (&profile.tables, &profile.tables.locations[id]);
    let is_inlined = tables.symbols[location.symbol].inlined;
    write!(out, "{:16x}", location.virtual_address())?;
    if parts.has(Part::Sym) {
        out.push(' ');
        write_symbol(out, tables, &texts.short_names, id, parts.has(Part::SymOff))?;
    }
    if (parts.has(Part::Dso) || parts.has(Part::DsoOff)) && !is_inlined {
        write!(out, " ({}", printable(path(tables, location)))?;
        if parts.has(Part::DsoOff)
            && matches!(tables.objects[location.object].kind, ObjectKind::File | ObjectKind::Vdso)
        {
            write!(out, "+{:#x}", location.address)?;
        }
        out.push(')');
    }
    let srcline = profile.meta.column_named("srcline").filter(|_| parts.has(Part::SrcLine));
    if let Some(column) = srcline {
        match tables.label(location.labels, column).map(|line| tables.strings[line].as_str()) {
            None | Some("??:0") if tables.objects[location.object].name == StrId::EMPTY => {}
            None | Some("??:0") => write!(
                out,
                "\n  {}[{:x}]",
                printable(tables.object_name(location.object)),
                location.address
            )?,
            Some(line) => write!(out, "\n  {}", printable(line))?,
        }
    }
    out.push_str(if is_inlined { " (inlined)" } else { "" });
    Ok(())
}

pub fn write_symbol(
    out: &mut String,
    tables: &Tables,
    short_names: &ShortNames,
    id: LocationId,
    with_offset: bool,
) -> std::fmt::Result {
    let location = &tables.locations[id];
    if location.symbol == SymbolId::NONE {
        return out.write_str("[unknown]");
    }
    let name = tables.symbols[location.symbol].name;
    out.push_str(&printable(short_names.get(name).unwrap_or(&tables.strings[name])));
    // An inlined frame's offset is relative to the containing function, whose location precedes it.
    let earlier = tables.locations.items()[..=id.index()].iter().rev();
    let same_code =
        earlier.take_while(|it| (it.object, it.address) == (location.object, location.address));
    let holder = same_code.map(|it| &tables.symbols[it.symbol]).find(|symbol| !symbol.inlined);
    match holder.filter(|symbol| with_offset && (symbol.start, symbol.size) != (0, 0)) {
        Some(symbol) => write!(out, "+{:#x}", location.address.wrapping_sub(symbol.start)),
        None => Ok(()),
    }
}

fn path<'a>(tables: &'a Tables, location: &Location) -> &'a str {
    let object = &tables.objects[location.object];
    match object.kind {
        ObjectKind::Kernel | ObjectKind::Vdso => tables.object_name(location.object),
        _ if object.path == StrId::EMPTY => tables.object_name(location.object),
        _ => &tables.strings[object.path],
    }
}
