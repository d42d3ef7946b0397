//! One entry of DWARF, with the means to follow its references into other units and files.

use gimli::{AttributeValue, DwAt, DwTag, UnitOffset};

use super::units::{Die, Unit, Units};
use crate::dwarf::entries::{self, MAX_REFERENCES, Slice, read_if};
use crate::types::model::TypeId;

#[derive(Clone)]
pub struct Entry<'u, 'a> {
    pub units: &'u Units<'a>,
    pub unit: &'u Unit<'a>,
    position: usize,
    pub raw: entries::Entry<'a>,
}

impl<'a> Units<'a> {
    pub fn entry(&self, die: Die) -> Option<Entry<'_, 'a>> {
        let (position, offset) = (die.unit as usize, UnitOffset(die.offset as usize));
        let unit = self.unit(position)?;
        Some(Entry { units: self, unit, position, raw: unit.get().entry(offset).ok()? })
    }

    /// The entry at the top of a unit.
    pub fn root(&self, position: usize) -> Option<Entry<'_, 'a>> {
        self.entry(Die::new(position, self.unit(position)?.get().header.root_offset()))
    }
}

impl<'a> Entry<'_, 'a> {
    pub fn die(&self) -> Die {
        Die::new(self.position, self.raw.offset)
    }

    pub fn tag(&self) -> DwTag {
        self.raw.tag
    }

    pub fn has(&self, name: DwAt) -> bool {
        self.raw.has_attr(name)
    }

    pub fn value(&self, name: DwAt) -> Option<AttributeValue<Slice<'a>>> {
        self.raw.attr_value(name)
    }

    pub fn number(&self, name: DwAt) -> Option<u64> {
        self.raw.attr(name)?.udata_value()
    }

    pub fn address(&self, name: DwAt) -> Option<u64> {
        self.unit.get().attr_address(self.value(name)?).ok()?
    }

    pub fn text(&self, name: DwAt) -> Option<&'a [u8]> {
        Some(self.unit.get().attr_string(self.value(name)?).ok()?.slice())
    }

    pub fn referent(&self, name: DwAt) -> Option<Die> {
        self.units.referent(self.position, self.value(name)?)
    }

    pub fn follow(&self, name: DwAt) -> Option<Self> {
        self.units.entry(self.referent(name)?)
    }

    /// Asks this entry, and then the abstract entry and the declaration that it completes.
    pub fn inherited<T>(&self, get: impl Fn(&Self) -> Option<T>) -> Option<T> {
        let origin = |it: &Self| {
            it.follow(gimli::DW_AT_abstract_origin)
                .or_else(|| it.follow(gimli::DW_AT_specification))
        };
        get(self).or_else(|| {
            std::iter::successors(origin(self), origin).take(MAX_REFERENCES).find_map(|it| get(&it))
        })
    }

    /// The type of a variable, or of a function's result.
    pub fn type_id(&self) -> Option<TypeId> {
        self.inherited(|it| it.referent(gimli::DW_AT_type)).map(TypeId::from)
    }

    /// The name that the symbol of a function or a variable has.
    pub fn symbol_name(&self) -> Option<&'a [u8]> {
        let linkage_name = |it: &Self| {
            it.text(gimli::DW_AT_linkage_name).or_else(|| it.text(gimli::DW_AT_MIPS_linkage_name))
        };
        self.inherited(linkage_name).or_else(|| self.inherited(|it| it.text(gimli::DW_AT_name)))
    }

    /// Visits the wanted entries below this one, each with its depth. A child has the depth 1.
    /// Damage ends the walk.
    pub fn walk(
        &self,
        is_wanted: impl Fn(DwTag, isize) -> bool,
        mut visit: impl FnMut(&Self, isize),
    ) {
        let unit = self.unit.get();
        let Ok(mut entries) = unit.unit.entries_raw(Some(self.raw.offset)) else { return };
        let mut entry = Self { raw: entries::Entry::null(), ..*self };
        let mut outcome = read_if(&mut entries, &mut entry.raw, |_| false);
        while let (Ok(_), depth @ 1.., false) = (outcome, entries.next_depth(), entries.is_empty())
        {
            outcome = read_if(&mut entries, &mut entry.raw, |tag| is_wanted(tag, depth));
            if outcome == Ok(true) {
                visit(&entry, depth);
            }
        }
    }

    /// The children that have one of these tags.
    pub fn children(&self, tags: &[DwTag]) -> Vec<Self> {
        let mut children = Vec::new();
        self.walk(
            |tag, depth| depth == 1 && tags.contains(&tag),
            |it, _| children.push(it.clone()),
        );
        children
    }

    pub fn ranges(&self) -> Vec<std::ops::Range<u64>> {
        let ranges =
            self.unit.get().die_ranges(&self.raw).into_iter().flatten().map_while(Result::ok);
        ranges.map(|it| it.begin..it.end).filter(|it| !it.is_empty()).collect()
    }
}
