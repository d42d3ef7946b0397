//! The names of types, as their language writes them but without qualifiers.

use super::entry::Entry;
use super::index::{self, KEYWORDS};

/// How many pointers, arrays and typedefs deep a name goes. In damaged data, they could form a
/// loop.
const DEEPEST: u32 = 32;

pub fn of(entry: &Entry) -> String {
    nested(Some(entry), DEEPEST)
}

fn nested(entry: Option<&Entry>, depth: u32) -> String {
    let (Some(entry), Some(depth)) = (entry, depth.checked_sub(1)) else { return "void".into() };
    if let Some(definition) = entry.follow(gimli::DW_AT_signature) {
        return nested(Some(&definition), depth);
    }
    let target = || nested(entry.follow(gimli::DW_AT_type).as_ref(), depth);
    let own = entry.inherited(|it| it.text(gimli::DW_AT_name)).map(String::from_utf8_lossy);
    if let Some((_, keyword)) = KEYWORDS.iter().find(|(tag, _)| *tag == entry.tag()) {
        let keyword = if entry.unit.is_rust() { "" } else { keyword };
        return match own {
            Some(own) => format!("{keyword}{}{own}", prefix(entry).unwrap_or_default()),
            None => format!("{keyword}(anonymous)"),
        };
    }
    match (entry.tag(), own) {
        (gimli::DW_TAG_typedef, _) if !keeps_its_name(entry) => target(),
        (_, Some(own)) => own.into_owned(),
        (gimli::DW_TAG_pointer_type, _) if entry.unit.is_rust() => format!("*const {}", target()),
        (gimli::DW_TAG_pointer_type, _) => target() + "*",
        (gimli::DW_TAG_reference_type, _) => target() + "&",
        (gimli::DW_TAG_rvalue_reference_type, _) => target() + "&&",
        (gimli::DW_TAG_ptr_to_member_type, _) => target() + " ::*",
        (gimli::DW_TAG_subroutine_type, _) => target() + "()",
        (gimli::DW_TAG_array_type, _) => array(&target(), &dimensions(entry), entry.unit.is_rust()),
        _ => target(),
    }
}

/// Whether a typedef is of a number, or gives a structure its only name. Other typedefs are
/// replaced by their targets, so that one type does not appear under several names.
pub fn keeps_its_name(typedef: &Entry) -> bool {
    let target =
        |it: &Entry<'_, '_>| it.referent(gimli::DW_AT_signature).or(it.referent(gimli::DW_AT_type));
    let next = |it: &Entry<'_, '_>| typedef.units.entry(target(it)?);
    let mut is_direct = true;
    for entry in std::iter::successors(next(typedef), |it| next(it)).take(DEEPEST as usize) {
        match entry.tag() {
            gimli::DW_TAG_base_type | gimli::DW_TAG_enumeration_type => return true,
            gimli::DW_TAG_typedef => is_direct = false,
            gimli::DW_TAG_const_type | gimli::DW_TAG_volatile_type | gimli::DW_TAG_atomic_type => {}
            _ if entry.has(gimli::DW_AT_signature) => {}
            tag => {
                let is_composite = KEYWORDS.iter().any(|it| it.0 == tag);
                return is_direct
                    && is_composite
                    && entry.inherited(|it| it.value(gimli::DW_AT_name)).is_none();
            }
        }
    }
    false
}

/// The name of an array with these numbers of elements, the outermost first.
pub fn array(element: &str, dimensions: &[Option<u64>], is_rust: bool) -> String {
    let counts = dimensions.iter().map(|count| count.map_or(String::new(), |it| it.to_string()));
    match is_rust {
        true => counts.rev().fold(element.into(), |inner, count| format!("[{inner}; {count}]")),
        false => counts.fold(element.into(), |outer, count| format!("{outer}[{count}]")),
    }
}

pub fn dimensions(array: &Entry) -> Vec<Option<u64>> {
    let count = |range: &Entry| {
        let by_bound = || Some(range.number(gimli::DW_AT_upper_bound)?.wrapping_add(1));
        range.number(gimli::DW_AT_count).or_else(by_bound)
    };
    array
        .children(&[gimli::DW_TAG_subrange_type])
        .iter()
        .take(DEEPEST as usize)
        .map(count)
        .collect()
}

/// The namespaces and classes around an entry, each followed by `::`.
fn prefix(entry: &Entry) -> Option<String> {
    let die = entry.die();
    let scopes = &index::outline(entry.units, die.unit as usize)?.scopes;
    let last = scopes[..scopes.partition_point(|it| it.start <= die.offset)].last()?;
    let outward = std::iter::successors(Some(last), |it| it.parent.map(|parent| &scopes[parent]));
    let around = outward.skip_while(|it| {
        it.start == die.offset || (last.start != die.offset && it.end <= die.offset)
    });
    let names = Vec::from_iter(around.map(|it| it.name).filter(|name| !name.is_empty()));
    Some(names.iter().rev().map(|name| String::from_utf8_lossy(name) + "::").collect())
}
