//! What the readers of inlined functions and of types share: finding units, and skipping quickly
//! through their entries.

use std::ops::Range;

use gimli::{
    DebuggingInformationEntry, Dwarf, DwoId, EntriesRaw, Result, Unit, UnitHeader, UnitType,
};

use super::ranges::Ranges;

/// The most references that are followed to find an attribute. An inlined call refers to its
/// function, and the function to its declaration. In damaged data, the references could form a
/// loop.
pub const MAX_REFERENCES: usize = 16;

pub type Slice<'a> = gimli::EndianSlice<'a, gimli::RunTimeEndian>;
pub type Entry<'a> = DebuggingInformationEntry<Slice<'a>>;

/// The position among `headers` of the unit that covers each address. Only the units that
/// `.debug_aranges` does not list are parsed.
pub fn units_by_address<'a>(
    dwarf: &Dwarf<Slice<'a>>,
    headers: &[UnitHeader<Slice<'a>>],
) -> Result<Ranges<usize>> {
    let (mut ranges, mut is_listed) = (Vec::new(), vec![false; headers.len()]);
    for list in dwarf.debug_aranges.headers() {
        let list = list?;
        let before = headers.partition_point(|it| it.offset().0 <= list.debug_info_offset().0);
        let Some(unit) = before.checked_sub(1) else { continue };
        // GCC gives a unit without code an empty list.
        is_listed[unit] = true;
        // rustc gives some variables a range that overflows.
        let listed = list.entries().flatten().map(|entry| entry.range());
        ranges.extend(listed.map(|range| (range.begin..range.end, unit)));
    }
    for (position, &header) in headers.iter().enumerate() {
        if !is_listed[position]
            && matches!(header.type_(), UnitType::Compilation | UnitType::Skeleton(_))
            && let Ok(unit) = dwarf.unit(header)
        {
            add_ranges(dwarf.unit_ranges(&unit)?, position, &mut ranges)?;
        }
    }
    Ok(Ranges::new(ranges))
}

/// The split unit that has this id.
pub fn unit_with_id<'a>(dwarf: &Dwarf<Slice<'a>>, id: DwoId) -> Option<Unit<Slice<'a>>> {
    let mut units =
        dwarf.units().map_while(Result::ok).filter_map(|header| dwarf.unit(header).ok());
    units.find(|unit| unit.dwo_id == Some(id))
}

/// Advances past the next entry. If its tag is wanted, reads it into `entry` and returns `true`.
#[inline]
pub fn read_if<'a>(
    entries: &mut EntriesRaw<Slice<'a>>,
    entry: &mut Entry<'a>,
    is_wanted: impl FnOnce(gimli::DwTag) -> bool,
) -> Result<bool> {
    let offset = entries.next_offset();
    let Some(form) = entries.read_abbreviation()? else { return Ok(false) };
    if !is_wanted(form.tag()) {
        return entries.skip_attributes(form.attributes()).map(|()| false);
    }
    (entry.tag, entry.offset) = (form.tag(), offset);
    entries.read_attributes(form.attributes(), &mut entry.attrs).map(|()| true)
}

pub fn add_ranges<T: Copy>(
    mut ranges: gimli::RangeIter<Slice>,
    owner: T,
    list: &mut Vec<(Range<u64>, T)>,
) -> Result<()> {
    while let Some(range) = ranges.next()? {
        list.push((range.begin..range.end, owner));
    }
    Ok(())
}
