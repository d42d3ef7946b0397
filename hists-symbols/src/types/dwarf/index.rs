//! Finds entries by name or by address. Each index of a unit is made when it is first needed.

use gimli::{DwLang, DwTag, UnitOffset};
use hists_core::locks::locked;

use super::entry::Entry;
use super::location;
use super::units::{Die, Outline, Scope, Units};
use crate::dwarf::entries::{self, read_if};
use crate::types::function::Space;

/// The words before the name of a type in C and C++.
pub const KEYWORDS: [(DwTag, &str); 4] = [
    (gimli::DW_TAG_structure_type, "struct "),
    (gimli::DW_TAG_class_type, "class "),
    (gimli::DW_TAG_union_type, "union "),
    (gimli::DW_TAG_enumeration_type, "enum "),
];

/// The languages that allow one definition of a name. C allows one in each unit.
const WITH_ONE_DEFINITION: [DwLang; 4] = [
    gimli::DW_LANG_C_plus_plus,
    gimli::DW_LANG_C_plus_plus_11,
    gimli::DW_LANG_C_plus_plus_14,
    gimli::DW_LANG_Rust,
];

const EMPTY_HASH: u64 = 0xcbf2_9ce4_8422_2325;

/// FNV-1a, which gives a qualified name the same hash whether it comes whole or in parts.
fn hash(start: u64, text: &[u8]) -> u64 {
    text.iter().fold(start, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

pub fn outline<'u, 'a>(units: &'u Units<'a>, position: usize) -> Option<&'u Outline<'a>> {
    let unit = units.unit(position)?;
    Some(unit.outline.get_or_init(|| {
        let mut outline = Outline::default();
        // What precedes any damage is still of use.
        let _ = read_outline(unit.get(), position, &mut outline);
        outline.definitions.sort_unstable();
        outline
    }))
}

fn read_outline<'a>(
    unit: gimli::UnitRef<'_, entries::Slice<'a>>,
    position: usize,
    outline: &mut Outline<'a>,
) -> gimli::Result<()> {
    let (mut entries, mut entry) = (unit.entries_raw(None)?, entries::Entry::null());
    let mut open: Vec<(usize, isize)> = Vec::new();
    while !entries.is_empty() {
        let (depth, UnitOffset(offset)) = (entries.next_depth(), entries.next_offset());
        while let Some((scope, _)) = open.pop_if(|(_, opened)| *opened >= depth) {
            outline.scopes[scope].end = offset as u32;
        }
        let is_scope = |tag| {
            outline.has_types |= matches!(
                tag,
                gimli::DW_TAG_imported_unit
                    | gimli::DW_TAG_formal_parameter
                    | gimli::DW_TAG_base_type
            );
            matches!(
                tag,
                gimli::DW_TAG_namespace
                    | gimli::DW_TAG_structure_type
                    | gimli::DW_TAG_class_type
                    | gimli::DW_TAG_union_type
            )
        };
        if !read_if(&mut entries, &mut entry, is_scope)? {
            continue;
        }
        let name = entry.attr_value(gimli::DW_AT_name).and_then(|it| unit.attr_string(it).ok());
        let (mut name, mut parent) =
            (name.map_or(&[][..], |it| it.slice()), open.last().map(|it| it.0));
        // A definition may stand apart from the scope that declares it.
        if let Some(gimli::AttributeValue::UnitRef(declaration)) =
            entry.attr_value(gimli::DW_AT_specification)
            && let Ok(at) =
                outline.scopes.binary_search_by_key(&declaration.0, |it| it.start as usize)
        {
            (name, parent) = (outline.scopes[at].name, outline.scopes[at].parent);
        }
        let prefix = parent.map_or(EMPTY_HASH, |it| outline.scopes[it].hash);
        let separator: &[u8] = if prefix == EMPTY_HASH || name.is_empty() { b"" } else { b"::" };
        let hash = hash(hash(prefix, separator), name);
        if let Some(size) = entry.attr(gimli::DW_AT_byte_size).and_then(|it| it.udata_value())
            && !name.is_empty()
            && !entry.has_attr(gimli::DW_AT_declaration)
        {
            outline.definitions.push((hash, size, Die::new(position, entry.offset)));
        }
        open.push((outline.scopes.len(), depth));
        outline.scopes.push(Scope { start: offset as u32, end: u32::MAX, name, parent, hash });
    }
    Ok(())
}

/// The definition of the composite type with this name, which the unit at `wanting` needs.
pub fn definition(units: &Units, name: &str, wanting: usize) -> Option<Die> {
    let name = KEYWORDS.iter().find_map(|(_, it)| name.strip_prefix(it)).unwrap_or(name);
    let wanted = hash(EMPTY_HASH, name.as_bytes());
    let language = units.unit(wanting)?.language;
    let key = (wanted, language.is_some_and(|it| WITH_ONE_DEFINITION.contains(&it)));
    let known = || locked(&units.definitions);
    if let Some(&found) = known().get(&key) {
        return found;
    }
    let found = search(units, key.0, key.1);
    known().insert(key, found);
    found
}

/// The first definition whose name has the hash `wanted`. Unless the name `is_unique`, all its
/// definitions must have the same size and the same field names.
fn search(units: &Units, wanted: u64, is_unique: bool) -> Option<Die> {
    let in_unit = |position| {
        let definitions = &outline(units, position)?.definitions;
        let first = definitions.get(definitions.partition_point(|it| it.0 < wanted))?;
        (first.0 == wanted).then_some((first.1, first.2))
    };
    let mut found = (0..units.list.len()).filter_map(in_unit);
    let (size, first) = found.next()?;
    let fields = |die| {
        let members = units.entry(die).map(|it| it.children(&[gimli::DW_TAG_member]));
        Vec::from_iter(members.iter().flatten().map(|it| it.text(gimli::DW_AT_name)))
    };
    let expected = fields(first);
    (is_unique || found.all(|other| other.0 == size && fields(other.1) == expected))
        .then_some(first)
}

fn variables<'u>(units: &'u Units, position: usize) -> &'u [(Space, u64, Die)] {
    let Some(root) = units.root(position) else { return &[] };
    root.unit.variables.get_or_init(|| {
        let mut found = Vec::new();
        root.walk(
            |tag, _| tag == gimli::DW_TAG_variable,
            |it, _| {
                found.extend(location::fixed(it).map(|(space, address)| (space, address, it.die())))
            },
        );
        found.sort_unstable();
        found
    })
}

fn last_before(variables: &[(Space, u64, Die)], space: Space, address: u64) -> Option<(u64, Die)> {
    let last =
        variables[..variables.partition_point(|it| (it.0, it.1) <= (space, address))].last()?;
    (last.0 == space).then_some((last.1, last.2))
}

/// The variable of a unit that starts last before an address, with its own address.
pub fn variable_in(
    units: &Units,
    position: usize,
    space: Space,
    address: u64,
) -> Option<(u64, Die)> {
    last_before(variables(units, position), space, address)
}

pub fn variable_anywhere(units: &Units, space: Space, address: u64) -> Option<(u64, Die)> {
    let all = units.variables.get_or_init(|| {
        let mut all =
            Vec::from_iter((0..units.list.len()).flat_map(|it| variables(units, it)).copied());
        all.sort_unstable();
        all
    });
    last_before(all, space, address)
}

/// The function or variable that a unit has under the name of a symbol.
pub fn declared<'u, 'a>(
    units: &'u Units<'a>,
    position: usize,
    tag: DwTag,
    name: &[u8],
) -> Option<Entry<'u, 'a>> {
    let root = units.root(position)?;
    let names = root.unit.external[usize::from(tag == gimli::DW_TAG_variable)].get_or_init(|| {
        let mut names = rustc_hash::FxHashMap::default();
        root.walk(
            |found, _| found == tag,
            |it, depth| {
                // The name of a static variable that has an address may be another unit's too.
                let is_unplaced =
                    depth == 1 && tag == gimli::DW_TAG_variable && !it.has(gimli::DW_AT_location);
                let is_found_by_name = it.has(gimli::DW_AT_external) || is_unplaced;
                names.extend(
                    is_found_by_name.then(|| Some((it.symbol_name()?, it.die()))).flatten(),
                );
            },
        );
        names
    });
    units.entry(*names.get(name)?)
}
