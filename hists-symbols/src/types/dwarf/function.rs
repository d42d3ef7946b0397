//! Reads a function: its code, the variables of its scopes and inlined calls, and its call sites.

use std::ops::Range;

use gimli::AttributeValue;

use super::entry::Entry;
use super::units::{Die, Units};
use super::{index, location};
use crate::dwarf::ranges::Ranges;
use crate::types::function::{Callee, Function, Origin, Variable};

#[derive(Clone, Copy)]
pub struct FunctionId {
    /// The address of the first instruction.
    pub entry: u64,
    pub(super) die: Die,
}

pub fn find(units: &Units, address: u64) -> Option<FunctionId> {
    let in_unit = |position| {
        let root = units.root(position)?;
        let functions = root.unit.functions.get_or_init(|| {
            let mut all = Vec::new();
            root.walk(
                |tag, _| tag == gimli::DW_TAG_subprogram,
                |it, _| {
                    // The first range has the function's entry, even if its cold part lies at a
                    // lower address.
                    let ranges = it.ranges();
                    let owner = (ranges.first().map_or(0, |it| it.start), it.die());
                    all.extend(ranges.into_iter().map(|range| (range, owner)));
                },
            );
            Ranges::new(all)
        });
        functions.at(address).next()
    };
    // The linker moves the functions that it discards to address zero, over the real ones.
    let found = units.by_address.at(address).filter_map(in_unit);
    let (entry, die) =
        found.enumerate().take(2).min_by_key(|&(order, (entry, _))| (entry == 0, order))?.1;
    Some(FunctionId { entry, die })
}

pub fn callee(function: &Entry) -> Callee {
    let never_returns = function.inherited(|it| it.value(gimli::DW_AT_noreturn)).is_some();
    Callee { result: function.type_id(), never_returns }
}

pub fn read(units: &Units, id: FunctionId) -> Option<Function> {
    let root = units.entry(id.die)?;
    let mut ranges = root.ranges();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| later.start < earlier.end);
    let mut function =
        Function { entry: id.entry, ranges, is_rust: root.unit.is_rust(), ..Function::default() };
    function.result = root.type_id();
    let frame_base = location::frame_base(&root);
    // The scopes around the next entry, each with its depth. A nested function has no code of ours.
    let mut scopes = vec![(0, Some(function.ranges.clone()))];
    root.walk(
        |_, _| true,
        |entry, depth| {
            while scopes.pop_if(|(opened, _)| *opened >= depth).is_some() {}
            let Some((_, Some(scope))) = scopes.last() else { return };
            match entry.tag() {
                gimli::DW_TAG_subprogram => scopes.push((depth, None)),
                gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine
                    if entry.has(gimli::DW_AT_low_pc) || entry.has(gimli::DW_AT_ranges) =>
                {
                    scopes.push((depth, Some(entry.ranges())));
                }
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                    add_variable(entry, scope, frame_base, &mut function);
                }
                gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site => {
                    function.calls.extend(call(entry))
                }
                _ => {}
            }
        },
    );
    function.calls.sort_by_key(|call| call.0);
    let unit = id.die.unit as usize;
    let has_types = !function.variables.is_empty() || index::outline(units, unit)?.has_types;
    Some(Function { unit: has_types.then_some(unit), ..function })
}

fn call(site: &Entry) -> Option<(u64, Callee)> {
    let returns_to =
        site.address(gimli::DW_AT_call_return_pc).or_else(|| site.address(gimli::DW_AT_low_pc))?;
    let origin = site
        .follow(gimli::DW_AT_call_origin)
        .or_else(|| site.follow(gimli::DW_AT_abstract_origin))?;
    // GCC describes the built-in functions that it calls without their types.
    let is_built_in =
        origin.text(gimli::DW_AT_name).is_some_and(|it| it.starts_with(b"__builtin_"));
    (origin.tag() == gimli::DW_TAG_subprogram && !is_built_in)
        .then(|| (returns_to, callee(&origin)))
}

fn add_variable(
    entry: &Entry,
    scope: &[Range<u64>],
    frame_base: Option<Origin>,
    function: &mut Function,
) -> Option<()> {
    let value = entry.value(gimli::DW_AT_location)?;
    let ty = entry.type_id()?;
    let at_entry = function.entry..function.entry.saturating_add(1);
    let mut add = |expression, code: &[Range<u64>]| {
        for part in location::parts(entry, expression, frame_base) {
            for code in if part.is_at_entry { std::slice::from_ref(&at_entry) } else { code } {
                let (code, piece) = (code.clone(), part.piece.clone());
                function.variables.push(Variable { code, ty, piece, location: part.location });
            }
        }
    };
    if let AttributeValue::Exprloc(expression) = value {
        add(expression, scope);
        return Some(());
    }
    for listed in entry.unit.get().attr_locations(value).ok()??.map_while(Result::ok) {
        add(listed.data, std::slice::from_ref(&(listed.range.begin..listed.range.end)));
    }
    Some(())
}
