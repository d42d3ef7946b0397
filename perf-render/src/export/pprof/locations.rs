//! Converts frames to pprof's locations, lines and functions.

use hists_core::model::{ColumnId, Id, LocationId, Profile, StackId, StackNode};
use hists_core::pprof::{Function, Line, Location};
use hists_core::source::{self, SourceColumns, SourceLine};
use rustc_hash::FxHashMap;

use super::mappings::Mappings;
use super::strings::Strings;
use crate::export::stack_samples::{Frames, frame_name};

pub struct Locations<'a> {
    profile: &'a Profile,
    source: Option<SourceColumns>,
    srcline: Option<ColumnId>,
    mangled: Option<ColumnId>,
    pub mappings: Mappings<'a>,
    pub list: Vec<Location>,
    pub functions: Vec<Function>,
    /// Indexed by location.
    is_inlined: Vec<bool>,
    /// For each frame without inlined functions, its pprof id, or zero if it has none yet.
    plain_ids: Vec<u64>,
    inlined_ids: FxHashMap<Vec<LocationId>, u64>,
    /// For each stack, the id of its innermost location, and the stack beyond that location's
    /// frames. The id is zero if the stack has not been added.
    of_stack: Vec<(u32, StackId)>,
    /// Indexed by name, linker name, file and first line.
    function_ids: FxHashMap<[u32; 4], u64>,
}

impl<'a> Locations<'a> {
    pub fn new(profile: &'a Profile, strings: &mut Strings) -> Self {
        let symbols = profile.tables.locations.items().iter().map(|location| location.symbol);
        Self {
            profile,
            source: SourceColumns::of(&profile.meta),
            srcline: profile.meta.column_named("srcline"),
            mangled: profile.meta.column_named(source::MANGLED),
            mappings: Mappings::new(profile, strings),
            list: Vec::new(),
            functions: Vec::new(),
            is_inlined: symbols.map(|symbol| profile.tables.symbols[symbol].inlined).collect(),
            plain_ids: vec![0; profile.tables.locations.len()],
            inlined_ids: FxHashMap::default(),
            of_stack: vec![(0, StackId::EMPTY); profile.tables.stacks.len()],
            function_ids: FxHashMap::default(),
        }
    }

    /// Adds the locations of a sample that are new.
    pub fn add(&mut self, frames: Frames, strings: &mut Strings) {
        match frames {
            Frames::Stack(stack) => self.add_stack(stack, strings),
            Frames::Alone(frame) => _ = self.id(&[frame], strings),
            Frames::Branch { from, to } => _ = [to, from].map(|end| self.id(&[end], strings)),
        }
    }

    fn add_stack(&mut self, mut stack: StackId, strings: &mut Strings) {
        let tables = &self.profile.tables;
        while stack != StackId::EMPTY && self.of_stack[stack.index()].0 == 0 {
            let StackNode { location, caller: mut rest } = tables.stacks[stack];
            let id = if self.is_inlined[location.index()] {
                let mut frames = vec![location];
                while rest != StackId::EMPTY && self.is_inlined[frames[frames.len() - 1].index()] {
                    frames.push(tables.stacks[rest].location);
                    rest = tables.stacks[rest].caller;
                }
                self.id(&frames, strings)
            } else {
                self.id(&[location], strings)
            };
            self.of_stack[stack.index()] = (id as u32, rest);
            stack = rest;
        }
    }

    /// Calls `visit` with each location id of a sample that has been added, innermost first. A
    /// branch is its target, then its source.
    #[inline]
    pub fn for_each_id(&self, frames: Frames, mut visit: impl FnMut(u64)) {
        match frames {
            Frames::Stack(mut stack) => {
                while stack != StackId::EMPTY {
                    let id;
                    (id, stack) = self.of_stack[stack.index()];
                    visit(id.into());
                }
            }
            Frames::Alone(frame) => visit(self.plain_ids[frame.index()]),
            Frames::Branch { from, to } => {
                [to, from].into_iter().for_each(|end| visit(self.plain_ids[end.index()]));
            }
        }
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
