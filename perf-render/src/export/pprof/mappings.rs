//! Lays out the profile's objects in one made-up address space, as pprof's mappings.
//!
//! A merged row stands for many processes, each with its own addresses, so the code is laid out
//! afresh as if for one process. The main program is placed at its link address, because the pprof
//! of older Go releases can disassemble nothing else. Other files are spaced apart, and pprof
//! derives their addresses from the mappings. The kernel and generated code keep their addresses.

use std::ops::RangeInclusive;

use hists_core::model::*;
use hists_core::pprof::Mapping;

use rustc_hash::FxHashMap;

use super::strings::Strings;

const PAGE: u64 = 4096;
const FIRST_LIBRARY: u64 = 0x7000_0000_0000;
const LIBRARY_ROOM: u64 = 1 << 32;

pub struct Mappings<'a> {
    profile: &'a Profile,
    program: Option<ObjectId>,
    /// The range of addresses that the locations of each object span.
    extents: Vec<Option<RangeInclusive<u64>>>,
    /// For each object that has been placed, the positions of its mappings.
    placed: FxHashMap<ObjectId, Vec<usize>>,
    pub list: Vec<Mapping>,
}

impl<'a> Mappings<'a> {
    pub fn new(profile: &'a Profile, strings: &mut Strings) -> Self {
        let mut extents = vec![None::<RangeInclusive<u64>>; profile.tables.objects.len()];
        for &Location { object, address, .. } in profile.tables.locations.items() {
            let extent = extents[object.index()].get_or_insert(address..=address);
            *extent = address.min(*extent.start())..=address.max(*extent.end());
        }
        let program = main_program(profile);
        let mut mappings =
            Self { profile, program, extents, placed: FxHashMap::default(), list: Vec::new() };
        // pprof treats the first mapping as the main program.
        if let Some(program) = program {
            mappings.place(program, strings);
        }
        mappings
    }

    /// The id of the mapping that holds `location`, and its address there.
    pub fn locate(&mut self, location: &Location, strings: &mut Strings) -> (u64, u64) {
        if !self.placed.contains_key(&location.object) {
            self.place(location.object, strings);
        }
        let own = &self.placed[&location.object];
        if !has_offsets(&self.profile.tables.objects[location.object]) {
            return (self.list[own[0]].id, location.virtual_address());
        }
        let into = |mapping: &Mapping| location.address.wrapping_sub(mapping.offset);
        let holds = |mapping: &&Mapping| into(mapping) < mapping.limit.wrapping_sub(mapping.start);
        let mapping =
            own.iter().map(|&at| &self.list[at]).find(holds).unwrap_or(&self.list[own[0]]);
        (mapping.id, mapping.start.wrapping_add(into(mapping)))
    }

    fn place(&mut self, id: ObjectId, strings: &mut Strings) {
        let (tables, object) = (&self.profile.tables, &self.profile.tables.objects[id]);
        let path = if object.path == StrId::EMPTY { object.name } else { object.path };
        let has_lines = self.profile.meta.column_named("srcline").is_some();
        let whole_memory = Mapping {
            limit: u64::MAX,
            path: strings.of(&tables.strings[path]),
            build_id: strings.of(&hex::encode(&object.build_id)),
            has_functions: true,
            has_filenames: has_lines,
            has_line_numbers: has_lines,
            ..Mapping::default()
        };
        let base = match self.program == Some(id) {
            true => 0,
            false => FIRST_LIBRARY + self.placed.len() as u64 * LIBRARY_ROOM,
        };
        let in_pages = |CodeSegment { address, offset, size }| {
            let start = base.wrapping_add(address - address % PAGE);
            let length = size.saturating_add(address % PAGE + PAGE - 1) / PAGE * PAGE;
            let offset = offset.wrapping_sub(address % PAGE);
            Mapping { start, limit: start.saturating_add(length), offset, ..whole_memory.clone() }
        };
        let mappings = match has_offsets(object) {
            true => self.segments(id).into_iter().map(in_pages).collect(),
            false => vec![whole_memory],
        };
        let first = self.list.len();
        for mapping in mappings {
            self.list.push(Mapping { id: self.list.len() as u64 + 1, ..mapping });
        }
        self.placed.insert(id, (first..self.list.len()).collect());
    }

    /// If the stream has no segments, code is assumed to be linked at its file offset, as most is.
    fn segments(&self, object: ObjectId) -> Vec<CodeSegment> {
        let mut segments = self.profile.tables.segments_of(object).to_vec();
        if segments.is_empty() {
            let (first, last) = self.extents[object.index()].clone().unwrap_or(0..=0).into_inner();
            let size = (last - first).saturating_add(1);
            segments.push(CodeSegment { address: first, offset: first, size });
        }
        segments
    }
}

fn has_offsets(object: &Object) -> bool {
    matches!(object.kind, ObjectKind::File | ObjectKind::Module | ObjectKind::Vdso)
}

/// The most sampled executable.
fn main_program(profile: &Profile) -> Option<ObjectId> {
    let tables = &profile.tables;
    let mut samples = vec![0_u64; tables.objects.len()];
    for row in &profile.rows.rows {
        let count = &mut samples[tables.locations[row.location].object.index()];
        *count = count.saturating_add(row.count);
    }
    let is_program = |object: &Object| {
        object.kind == ObjectKind::File && !tables.strings[object.name].contains(".so")
    };
    let programs = tables.objects.iter().filter(|(_, object)| is_program(object));
    programs.map(|(id, _)| id).max_by_key(|id| samples[id.index()])
}
