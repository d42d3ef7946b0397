//! The line at which DWARF says that a function is declared.

use gimli::{AttributeValue, Reader, UnitOffset, UnitRef};

use super::entries::MAX_REFERENCES;

pub fn of_function<R: Reader>(unit: UnitRef<'_, R>, entry: UnitOffset<R::Offset>) -> Option<u32> {
    follow(unit, entry, MAX_REFERENCES)
}

fn follow<R: Reader>(
    unit: UnitRef<'_, R>,
    entry: UnitOffset<R::Offset>,
    left: usize,
) -> Option<u32> {
    let entry = unit.entry(entry).ok()?;
    if let Some(line) = entry.attr_value(gimli::DW_AT_decl_line) {
        return line.udata_value()?.try_into().ok().filter(|&line| line > 0);
    }
    let references = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
    let left = left.checked_sub(1)?;
    let (dwarf, offset) = match references.into_iter().find_map(|name| entry.attr_value(name))? {
        AttributeValue::UnitRef(offset) => return follow(unit, offset, left),
        // Link-time optimisation and dwz both move declarations to other units.
        AttributeValue::DebugInfoRef(offset) => (unit.dwarf, offset),
        AttributeValue::DebugInfoRefSup(offset) => (unit.dwarf.sup()?, offset),
        _ => return None,
    };
    let mut headers = dwarf.units().map_while(Result::ok);
    let (entry, header) = headers.find_map(|it| Some((offset.to_unit_offset(&it)?, it)))?;
    follow(dwarf.unit(header).ok()?.unit_ref(dwarf), entry, left)
}
