//! Finds the functions that are inlined at an address, from DWARF.
//!
//! This is asked for every frame of an unwound stack, where no line is needed. addr2line could
//! answer, but it parses the root of every unit and runs the line program of each unit that is hit,
//! which takes most of its time.
//!
//! With addr2line in place of this module, a report of 120 MB of DWARF stacks takes 30% longer.

use std::cmp::Reverse;
use std::sync::OnceLock;

use gimli::{AttributeValue, Dwarf, Result};
use gimli::{DebugInfoOffset, Unit, UnitHeader, UnitOffset, UnitRef};

use super::entries::{Entry, MAX_REFERENCES, Slice, add_ranges, read_if, units_by_address};
use super::ranges::Ranges;
use crate::SourceFrame;

pub struct Inlines<'a> {
    /// The binary's own DWARF.
    own: File<'a>,
    /// The supplementary file, into which dwz moved what several binaries share.
    shared: File<'a>,
    /// The index in `own.units` of the unit that covers each address.
    units: Ranges<usize>,
}

struct File<'a> {
    dwarf: Dwarf<Slice<'a>>,
    units: Vec<LazyUnit<'a>>,
}

struct LazyUnit<'a> {
    header: UnitHeader<Slice<'a>>,
    parsed: OnceLock<Result<Box<Unit<Slice<'a>>>>>,
    /// The unit's functions, indexed by [`Scope`].
    functions: [OnceLock<Result<Functions>>; 2],
}

/// Which functions of a unit are indexed. Most of a unit's entries lie inside functions, and few of
/// those are functions themselves. So the outermost functions are tried first, skipping their
/// contents.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Outermost,
    Everywhere,
}

struct Functions {
    /// Each function's entry, with its inlined calls once they have been read.
    list: Vec<(UnitOffset, OnceLock<Result<Calls>>)>,
    /// The index in `list` of the function at each address. Of functions with equal ranges the last
    /// wins, as it does in addr2line.
    positions: Ranges<Reverse<usize>>,
}

/// For each depth of inlining, the entry of the call at each address.
type Calls = Vec<Ranges<Reverse<UnitOffset>>>;

impl<'a> Inlines<'a> {
    pub fn new(dwarf: Dwarf<Slice<'a>>, shared: Dwarf<Slice<'a>>) -> Result<Self> {
        let (own, shared) = (File::new(dwarf)?, File::new(shared)?);
        let headers = Vec::from_iter(own.units.iter().map(|unit| unit.header));
        Ok(Self { units: units_by_address(&own.dwarf, &headers)?, own, shared })
    }

    /// The functions that are inlined at an address, innermost first. `None`
    /// if the address is in a split unit, which this reader does not load.
    pub fn at(&self, address: u64) -> Result<Option<Vec<SourceFrame>>> {
        for scope in [Scope::Outermost, Scope::Everywhere] {
            for position in self.units.at(address) {
                let lazy = &self.own.units[position];
                let unit = self.own.parsed(lazy)?;
                if unit.dwo_id.is_some() {
                    return Ok(None);
                }
                let functions = once(&lazy.functions[scope as usize], || functions(unit, scope))?;
                if let Some(Reverse(function)) = functions.positions.at(address).next() {
                    let (entry, known) = &functions.list[function];
                    let calls = once(known, || calls(unit, *entry))?.iter();
                    let calls = Vec::from_iter(calls.map_while(|it| it.at(address).next()));
                    let frames = calls.into_iter().rev().map(|call| self.callee(unit, call.0));
                    return frames.filter_map(Result::transpose).collect::<Result<_>>().map(Some);
                }
            }
        }
        Ok(Some(Vec::new()))
    }

    /// The function of an inlined call, with the file that declares it. Its name is the first
    /// linkage name or else the first plain name that the references lead to.
    fn callee(
        &self,
        unit: UnitRef<'_, Slice<'a>>,
        mut at: UnitOffset,
    ) -> Result<Option<SourceFrame>> {
        let (mut file, mut unit, mut path) = (&self.own, unit, None);
        for _ in 0..MAX_REFERENCES {
            let entry = unit.entry(at)?;
            let value = |attribute| entry.attr_value(attribute);
            path = path.or_else(|| source_path(unit, value(gimli::DW_AT_decl_file)?));
            let names =
                [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name, gimli::DW_AT_name];
            if let Some(name) = names.into_iter().find_map(|it| unit.attr_string(value(it)?).ok()) {
                let function = Some(name.to_string_lossy().into());
                return Ok(Some(SourceFrame { function, file: path, line: None }));
            }
            let far;
            (file, far) =
                match value(gimli::DW_AT_abstract_origin).or(value(gimli::DW_AT_specification)) {
                    Some(AttributeValue::UnitRef(near)) => {
                        at = near;
                        continue;
                    }
                    // Link-time optimisation and dwz both move declarations to other units.
                    Some(AttributeValue::DebugInfoRef(far)) => (file, far),
                    Some(AttributeValue::DebugInfoRefSup(far)) => (&self.shared, far),
                    _ => break,
                };
            let Some(other) = file.position_of(far).map(|it| &file.units[it]) else { break };
            let Some(near) = far.to_unit_offset(&other.header) else { break };
            (unit, at) = (file.parsed(other)?, near);
        }
        Ok(None)
    }
}

impl<'a> File<'a> {
    fn new(dwarf: Dwarf<Slice<'a>>) -> Result<Self> {
        let lazy =
            |header| LazyUnit { header, parsed: OnceLock::new(), functions: Default::default() };
        Ok(Self { units: dwarf.units().map(|it| it.map(lazy)).collect::<Result<_>>()?, dwarf })
    }

    /// The index of the last unit that starts at or before `offset`.
    fn position_of(&self, offset: DebugInfoOffset) -> Option<usize> {
        self.units.partition_point(|it| it.header.offset().0 <= offset.0).checked_sub(1)
    }

    fn parsed<'b>(&'b self, unit: &'b LazyUnit<'a>) -> Result<UnitRef<'b, Slice<'a>>> {
        let parsed = once(&unit.parsed, || self.dwarf.unit(unit.header).map(Box::new))?;
        Ok(parsed.unit_ref(&self.dwarf))
    }
}

/// The path of an entry in a unit's table of files. It may be relative to the unit's folder.
fn source_path(unit: UnitRef<Slice>, index: AttributeValue<Slice>) -> Option<String> {
    let AttributeValue::FileIndex(index) = index else { return None };
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index)?;
    let name = unit.attr_string(file.path_name()).ok()?.to_string_lossy();
    let folder = file.directory(header).and_then(|folder| unit.attr_string(folder).ok());
    Some(match folder.filter(|_| !name.starts_with('/')) {
        Some(folder) => [&folder.to_string_lossy(), "/", &name].concat(),
        None => name.into(),
    })
}

fn once<T>(cell: &OnceLock<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(make).as_ref().map_err(|&error| error)
}

fn functions(unit: UnitRef<Slice>, scope: Scope) -> Result<Functions> {
    let (mut list, mut ranges) = (Vec::new(), Vec::new());
    let (mut entries, mut entry) = (unit.entries_raw(None)?, Entry::null());
    while !entries.is_empty() {
        if read_if(&mut entries, &mut entry, |tag| tag == gimli::DW_TAG_subprogram)? {
            let before = ranges.len();
            add_ranges(unit.die_ranges(&entry)?, Reverse(list.len()), &mut ranges)?;
            list.extend((ranges.len() > before).then(|| (entry.offset, OnceLock::new())));
            if scope == Scope::Outermost
                && let Some(AttributeValue::UnitRef(next)) = entry.attr_value(gimli::DW_AT_sibling)
                && next > entry.offset
            {
                entries = unit.entries_raw(Some(next))?;
            }
        }
    }
    // The linker moves discarded functions to address zero. Such a function must not win over a
    // nested one that was skipped.
    ranges.retain(|(range, _)| scope == Scope::Everywhere || range.start != 0);
    Ok(Functions { list, positions: Ranges::new(ranges) })
}

fn calls(unit: UnitRef<Slice>, function: UnitOffset) -> Result<Calls> {
    let (mut entries, mut entry) = (unit.entries_raw(Some(function))?, Entry::null());
    read_if(&mut entries, &mut entry, |_| false)?;
    // `outer` has the tree depths of the inlined calls around the next entry. `nested` is the depth
    // of any nested function around it, whose calls are not ours.
    let (mut outer, mut nested, mut by_depth) = (Vec::new(), isize::MAX, Vec::new());
    while let depth @ 1.. = entries.next_depth() {
        while outer.pop_if(|it| *it >= depth).is_some() {}
        nested = if depth > nested { nested } else { isize::MAX };
        let is_wanted =
            |tag| matches!(tag, gimli::DW_TAG_subprogram | gimli::DW_TAG_inlined_subroutine);
        if !read_if(&mut entries, &mut entry, |tag| depth < nested && is_wanted(tag))? {
            continue;
        }
        if entry.tag == gimli::DW_TAG_subprogram {
            nested = depth;
        } else {
            by_depth.resize(by_depth.len().max(outer.len() + 1), Vec::new());
            add_ranges(
                unit.die_ranges(&entry)?,
                Reverse(entry.offset),
                &mut by_depth[outer.len()],
            )?;
            outer.push(depth);
        }
    }
    Ok(by_depth.into_iter().map(Ranges::new).collect())
}
