//! The units of a binary's DWARF, each parsed when it is first needed.

use std::sync::{Arc, Mutex, OnceLock};

use gimli::{AttributeValue, DebugInfoOffset, DebugTypeSignature, Dwarf, DwarfPackage};
use gimli::{DwLang, UnitHeader, UnitOffset, UnitRef, UnitType};
use rustc_hash::FxHashMap;

use super::sections::{self, Sections};
use crate::dwarf::entries::{self, Slice};
use crate::dwarf::ranges::Ranges;
use crate::types::function::Space;
use crate::types::model::{Type, TypeId};

/// Identifies an entry: the position of its unit, and its offset in that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Die {
    pub unit: u32,
    pub offset: u32,
}

impl Die {
    pub fn new(unit: usize, offset: UnitOffset) -> Self {
        Self { unit: unit as u32, offset: offset.0 as u32 }
    }
}

impl From<Die> for TypeId {
    fn from(die: Die) -> Self {
        Self(u64::from(die.unit) << 32 | u64::from(die.offset))
    }
}

impl From<TypeId> for Die {
    fn from(id: TypeId) -> Self {
        Self { unit: (id.0 >> 32) as u32, offset: id.0 as u32 }
    }
}

pub struct Units<'a> {
    sections: &'a Sections,
    /// The binary's own units, then those of the supplementary file, then those of `.debug_types`.
    pub list: Vec<LazyUnit<'a>>,
    own_count: usize,
    supplementary_count: usize,
    package: Option<DwarfPackage<Slice<'a>>>,
    /// The position of the unit that covers each address.
    pub by_address: Ranges<usize>,
    by_signature: FxHashMap<DebugTypeSignature, Die>,
    pub types: Mutex<FxHashMap<Die, Option<Arc<Type>>>>,
    /// The definitions that have been searched for, by the hash of the name and whether it is
    /// unique.
    pub definitions: Mutex<FxHashMap<(u64, bool), Option<Die>>>,
    /// The variables of all units.
    pub variables: OnceLock<Vec<(Space, u64, Die)>>,
}

pub struct LazyUnit<'a> {
    dwarf: Arc<Dwarf<Slice<'a>>>,
    header: UnitHeader<Slice<'a>>,
    parsed: OnceLock<Option<Box<Unit<'a>>>>,
}

/// A unit, or the split unit that a skeleton stands for, with the indexes that have been made of
/// it.
pub struct Unit<'a> {
    dwarf: Arc<Dwarf<Slice<'a>>>,
    unit: gimli::Unit<Slice<'a>>,
    /// `None` in the partial units that dwz makes, which state no language.
    pub language: Option<DwLang>,
    pub functions: OnceLock<Ranges<(u64, Die)>>,
    pub outline: OnceLock<Outline<'a>>,
    pub variables: OnceLock<Vec<(Space, u64, Die)>>,
    /// The functions and the variables that other units can see, by the names of their symbols.
    pub external: [OnceLock<FxHashMap<&'a [u8], Die>>; 2],
}

/// The namespaces and the composite types of a unit.
#[derive(Default)]
pub struct Outline<'a> {
    /// In the order of their offsets.
    pub scopes: Vec<Scope<'a>>,
    /// The hash of each definition's qualified name, with its size and its entry. Sorted.
    pub definitions: Vec<(u64, u64, Die)>,
    /// Whether the unit describes any types. Debug data that is only for backtraces describes none.
    pub has_types: bool,
}

pub struct Scope<'a> {
    /// The offsets of the scope's own entry, and of the first entry after its children.
    pub start: u32,
    pub end: u32,
    pub name: &'a [u8],
    pub parent: Option<usize>,
    /// The hash of the qualified name.
    pub hash: u64,
}

impl<'a> Unit<'a> {
    pub fn get(&self) -> UnitRef<'_, Slice<'a>> {
        self.unit.unit_ref(&self.dwarf)
    }

    pub fn is_rust(&self) -> bool {
        self.language == Some(gimli::DW_LANG_Rust)
    }
}

impl<'a> Units<'a> {
    pub fn new(sections: &'a Sections) -> gimli::Result<Self> {
        let slice = |bytes: &'a crate::bytes::Bytes| sections.slice(bytes);
        let own = Arc::new(sections.own.borrow_with_sup(Some(&sections.supplementary), slice));
        let supplementary = Arc::new(sections.supplementary.borrow(slice));
        let lazy = |dwarf: &Arc<_>, header| LazyUnit {
            dwarf: Arc::clone(dwarf),
            header,
            parsed: OnceLock::new(),
        };
        let headers = Vec::from_iter(own.units().map_while(Result::ok));
        let by_address = entries::units_by_address(&own, &headers)?;
        let mut list = Vec::from_iter(headers.iter().map(|&header| lazy(&own, header)));
        list.extend(supplementary.units().map_while(Result::ok).map(|it| lazy(&supplementary, it)));
        let supplementary_count = list.len() - headers.len();
        list.extend(own.type_units().map_while(Result::ok).map(|it| lazy(&own, it)));
        let signed = list.iter().enumerate().filter_map(|(position, it)| match it.header.type_() {
            UnitType::Type { type_signature, type_offset } => {
                Some((type_signature, Die::new(position, type_offset)))
            }
            _ => None,
        });
        Ok(Self {
            sections,
            by_signature: signed.collect(),
            list,
            own_count: headers.len(),
            supplementary_count,
            package: sections
                .package
                .as_ref()
                .and_then(|it| it.borrow(slice, sections.slice(&[])).ok()),
            by_address,
            types: Mutex::default(),
            definitions: Mutex::default(),
            variables: OnceLock::new(),
        })
    }

    pub fn unit(&self, position: usize) -> Option<&Unit<'a>> {
        let lazy = self.list.get(position)?;
        let parse = || {
            let (mut dwarf, mut unit) =
                (Arc::clone(&lazy.dwarf), lazy.dwarf.unit(lazy.header).ok()?);
            if unit.dwo_id.is_some() {
                let (split_dwarf, mut split) = self.split_unit(position, unit.unit_ref(&dwarf))?;
                split.copy_relocated_attributes(&unit);
                (dwarf, unit) = (Arc::new(split_dwarf), split);
            }
            let language =
                match unit.entry(unit.header.root_offset()).ok()?.attr_value(gimli::DW_AT_language)
                {
                    Some(AttributeValue::Language(language)) => Some(language),
                    _ => None,
                };
            let (functions, outline, variables, external) = Default::default();
            Some(Box::new(Unit { dwarf, unit, language, functions, outline, variables, external }))
        };
        lazy.parsed.get_or_init(parse).as_deref()
    }

    /// Finds the unit of a skeleton in the `.dwp` package, or else in a `.dwo` file.
    fn split_unit(
        &self,
        position: usize,
        skeleton: UnitRef<'_, Slice<'a>>,
    ) -> Option<(Dwarf<Slice<'a>>, gimli::Unit<Slice<'a>>)> {
        let sections = self.sections;
        let packed = self
            .package
            .as_ref()
            .and_then(|it| it.find_cu(skeleton.dwo_id?, skeleton.dwarf).ok()?);
        let dwarf = packed.or_else(|| {
            let name = skeleton.attr_string(skeleton.dwo_name().ok()??).ok()?;
            let (_, mut files) = sections.split_files.candidates(skeleton.comp_dir, name);
            let find = || {
                files.find_map(|file| {
                    let found = sections::of_split_file(&file)?;
                    let dwarf = found.borrow(|bytes| sections.slice(bytes));
                    let is_wanted = entries::unit_with_id(&dwarf, skeleton.dwo_id?).is_some();
                    is_wanted.then_some(found)
                })
            };
            let found = sections.split.get(position)?.get_or_init(find).as_ref()?;
            let mut dwarf = found.borrow(|bytes| sections.slice(bytes));
            dwarf.make_dwo(skeleton.dwarf);
            Some(dwarf)
        })?;
        let unit = entries::unit_with_id(&dwarf, skeleton.dwo_id?)?;
        Some((dwarf, unit))
    }

    /// The entry that an attribute of an entry in the unit at a position refers to.
    pub fn referent(&self, unit: usize, value: AttributeValue<Slice>) -> Option<Die> {
        let (own, supplementary) =
            (0..self.own_count, self.own_count..self.own_count + self.supplementary_count);
        let (file, offset): (_, DebugInfoOffset) = match value {
            AttributeValue::UnitRef(offset) => return Some(Die::new(unit, offset)),
            AttributeValue::DebugTypesRef(signature) => {
                return self.by_signature.get(&signature).copied();
            }
            AttributeValue::DebugInfoRef(offset)
                if let Some(split) = self.unit(unit).filter(|it| it.unit.dwo_id.is_some()) =>
            {
                return Some(Die::new(unit, offset.to_unit_offset(&split.unit.header)?));
            }
            AttributeValue::DebugInfoRef(offset) if !supplementary.contains(&unit) => (own, offset),
            AttributeValue::DebugInfoRef(offset) | AttributeValue::DebugInfoRefSup(offset) => {
                (supplementary, offset)
            }
            _ => return None,
        };
        let before = self.list[file.clone()].partition_point(|it| it.header.offset().0 <= offset.0);
        let position = file.start + before.checked_sub(1)?;
        Some(Die::new(position, offset.to_unit_offset(&self.list[position].header)?))
    }
}
