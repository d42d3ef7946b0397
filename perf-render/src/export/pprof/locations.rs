//! Converts frames to pprof's locations, lines and functions.

use hists_core::model::{ColumnId, LocationId, Profile};
use hists_core::pprof::{Function, Line, Location};
use hists_core::source::{self, SourceColumns, SourceLine};
use rustc_hash::FxHashMap;

use super::mappings::Mappings;
use super::strings::Strings;
use crate::export::stack_samples::frame_name;

pub struct Locations<'a> {
    profile: &'a Profile,
    source: Option<SourceColumns>,
    srcline: Option<ColumnId>,
    mangled: Option<ColumnId>,
    pub mappings: Mappings<'a>,
    pub list: Vec<Location>,
    pub functions: Vec<Function>,
    /// For each frame without inlined functions, its pprof id, or zero if it has none yet.
    plain_ids: Vec<u64>,
    inlined_ids: FxHashMap<Vec<LocationId>, u64>,
    /// Indexed by name, linker name, file and first line.
    function_ids: FxHashMap<[u32; 4], u64>,
}

impl<'a> Locations<'a> {
    pub fn new(profile: &'a Profile, strings: &mut Strings) -> Self {
        Self {
            profile,
            source: SourceColumns::of(&profile.meta),
            srcline: profile.meta.column_named("srcline"),
            mangled: profile.meta.column_named(source::MANGLED),
            mappings: Mappings::new(profile, strings),
            list: Vec::new(),
            functions: Vec::new(),
            plain_ids: vec![0; profile.tables.locations.len()],
            inlined_ids: FxHashMap::default(),
            function_ids: FxHashMap::default(),
        }
    }

    /// The pprof location ids of a stack. Both lists are innermost first.
    pub fn of_stack(&mut self, frames: &[LocationId], strings: &mut Strings) -> Vec<u64> {
        let tables = &self.profile.tables;
        let is_real = |&frame: &LocationId| !tables.symbols[tables.locations[frame].symbol].inlined;
        frames.split_inclusive(is_real).map(|frames| self.id(frames, strings)).collect()
    }

    /// The id of one pprof location. The last of `frames` is the function into which the others
    /// were inlined.
    fn id(&mut self, frames: &[LocationId], strings: &mut Strings) -> u64 {
        let known = match frames {
            [frame] => self.plain_ids[frame.0 as usize],
            _ => self.inlined_ids.get(frames).copied().unwrap_or(0),
        };
        if known != 0 {
            return known;
        }
        let id = self.list.len() as u64 + 1;
        let location = &self.profile.tables.locations[frames[frames.len() - 1]];
        let (mapping, address) = self.mappings.locate(location, strings);
        let lines = frames.iter().map(|&frame| self.line(frame, strings)).collect();
        self.list.push(Location { id, mapping, address, lines });
        match frames {
            [frame] => self.plain_ids[frame.0 as usize] = id,
            _ => _ = self.inlined_ids.insert(frames.to_vec(), id),
        }
        id
    }

    fn line(&mut self, frame: LocationId, strings: &mut Strings) -> Line {
        let tables = &self.profile.tables;
        let symbol = &tables.symbols[tables.locations[frame].symbol];
        let name = match symbol.inlined {
            true => strings.of(tables.shown_name(symbol.name)),
            false => strings.of(&frame_name(self.profile, frame)),
        };
        // If this repeated the name, pprof would strip the name of its template arguments.
        let system_name = strings.of(self.label(frame, self.mangled).unwrap_or_default());
        let source = self.source_line(frame);
        let file = strings.of(source.map_or("", |source| source.path));
        let first_line = source.and_then(|source| source.first_line).unwrap_or(0);
        let functions = &mut self.functions;
        let known = self.function_ids.entry([name, system_name, file, first_line]);
        let function = *known.or_insert_with(|| {
            let id = functions.len() as u64 + 1;
            functions.push(Function { id, name, system_name, file, first_line: first_line.into() });
            id
        });
        Line { function, line: source.map_or(0, |source| source.line.into()) }
    }

    /// A stream that a script wrote may have `srcline` alone.
    fn source_line(&self, frame: LocationId) -> Option<SourceLine<'a>> {
        self.source.and_then(|columns| columns.line(&self.profile.tables, frame)).or_else(|| {
            let (tables, (path, _)) =
                (&self.profile.tables, self.label(frame, self.srcline)?.rsplit_once(':')?);
            let line = source::line_number(tables, tables.locations[frame].labels, self.srcline?)?;
            Some(SourceLine { path, line, first_line: None })
        })
    }

    fn label(&self, frame: LocationId, column: Option<ColumnId>) -> Option<&'a str> {
        let tables = &self.profile.tables;
        Some(&tables.strings[tables.label(tables.locations[frame].labels, column?)?])
    }
}
