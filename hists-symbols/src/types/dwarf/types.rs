//! Builds the model of a type from its entry.

use std::sync::Arc;

use gimli::{AttributeValue, Operation};
use hists_core::locks::locked;

use super::entry::Entry;
use super::units::{Die, Units};
use super::{index, names, rust};
use crate::types::code::instruction::WORD;
use crate::types::model::{Kind, Member, Neighbours, Type, TypeId};

/// How deep types may be nested by value. In damaged data, a type could hold itself.
const DEEPEST: usize = 100;

/// No real type is larger, and offsets within one must not overflow.
const LARGEST: u64 = 1 << 48;

pub fn build(units: &Units, die: Die) -> Option<Arc<Type>> {
    Builder { units, open: Vec::new() }.build(die)
}

struct Builder<'u, 'a> {
    units: &'u Units<'a>,
    /// The types that are being built, the outermost first.
    open: Vec<Die>,
}

impl Builder<'_, '_> {
    fn build(&mut self, die: Die) -> Option<Arc<Type>> {
        let cache = || locked(&self.units.types);
        if let Some(known) = cache().get(&die) {
            return known.clone();
        }
        if self.open.len() >= DEEPEST || self.open.contains(&die) {
            return None;
        }
        self.open.push(die);
        let built =
            self.units.entry(die).and_then(|it| self.read(&it)).filter(|it| it.size <= LARGEST);
        self.open.pop();
        // If another thread has built the type meanwhile, its copy is the one that all use.
        locked(&self.units.types).entry(die).or_insert(built).clone()
    }

    /// The type of a member or an element, which needs a definition.
    fn held_by(&mut self, entry: &Entry) -> Option<Arc<Type>> {
        let ty = self.build(entry.referent(gimli::DW_AT_type)?)?;
        let unit = entry.die().unit as usize;
        let definition =
            (ty.kind == Kind::Opaque).then(|| index::definition(self.units, &ty.name, unit));
        definition.flatten().and_then(|die| self.build(die)).or(Some(ty))
    }

    fn read(&mut self, entry: &Entry) -> Option<Arc<Type>> {
        if let Some(definition) = entry.referent(gimli::DW_AT_signature) {
            return self.build(definition);
        }
        let target = entry.referent(gimli::DW_AT_type);
        let size = entry.number(gimli::DW_AT_byte_size);
        let (size, kind) = match entry.tag() {
            gimli::DW_TAG_const_type | gimli::DW_TAG_volatile_type => return self.build(target?),
            gimli::DW_TAG_restrict_type | gimli::DW_TAG_atomic_type => return self.build(target?),
            gimli::DW_TAG_typedef => return Some(renamed(self.build(target?)?, entry)),
            gimli::DW_TAG_array_type => return self.array(entry),
            gimli::DW_TAG_base_type => (size?, scalar_kind(entry)),
            gimli::DW_TAG_enumeration_type => {
                (size.or_else(|| Some(self.build(target?)?.size))?, Kind::Integer)
            }
            gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type => {
                (WORD, Kind::Pointer(target.map(TypeId::from)))
            }
            gimli::DW_TAG_unspecified_type => (WORD, Kind::Pointer(None)),
            gimli::DW_TAG_ptr_to_member_type => {
                let is_method = self.units.entry(target?)?.tag() == gimli::DW_TAG_subroutine_type;
                (if is_method { 2 * WORD } else { WORD }, Kind::Integer)
            }
            gimli::DW_TAG_subroutine_type => (0, Kind::Function(target.map(TypeId::from))),
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => {
                match size.filter(|_| !entry.has(gimli::DW_AT_declaration)) {
                    Some(size) => (size, self.composite(entry)),
                    None => (0, Kind::Opaque),
                }
            }
            _ => return None,
        };
        let mut ty = Type::new(names::of(entry), size, kind);
        ty.alignment = entry
            .number(gimli::DW_AT_alignment)
            .filter(|it| it.is_power_of_two())
            .unwrap_or(ty.alignment);
        ty.has_virtual_base = has_virtual_base(entry, &ty);
        if ty.name.starts_with('&') || ty.name.ends_with('&') {
            ty.neighbours = Neighbours::Unknown;
        }
        Some(if entry.unit.is_rust() { rust::simplified(entry, ty) } else { Arc::new(ty) })
    }

    fn array(&mut self, entry: &Entry) -> Option<Arc<Type>> {
        let innermost = self.held_by(entry)?;
        let dimensions = names::dimensions(entry);
        let mut ty = Arc::clone(&innermost);
        for (at, &count) in dimensions.iter().enumerate().rev() {
            let name = names::array(&innermost.name, &dimensions[at..], entry.unit.is_rust());
            let size = ty.size.checked_mul(count.unwrap_or(0))?;
            ty = Arc::new(Type::new(name, size, Kind::Array { element: ty, count }));
        }
        Some(ty)
    }

    fn composite(&mut self, entry: &Entry) -> Kind {
        let tags = [gimli::DW_TAG_member, gimli::DW_TAG_inheritance, gimli::DW_TAG_variant_part];
        let children = entry.children(&tags);
        if let Some(variants) = children.iter().find(|it| it.tag() == gimli::DW_TAG_variant_part) {
            return self.variants(variants);
        }
        let mut members = Vec::from_iter(children.iter().filter_map(|it| self.member(it)));
        if entry.tag() == gimli::DW_TAG_union_type {
            return Kind::Union(members);
        }
        members.sort_by_key(|member| member.offset);
        Kind::Struct(members)
    }

    /// The variants of a Rust enum. Each is a member that is as large as the whole.
    fn variants(&mut self, part: &Entry) -> Kind {
        let variants = part.children(&[gimli::DW_TAG_variant]);
        let entries = variants.iter().flat_map(|it| it.children(&[gimli::DW_TAG_member]));
        let members = Vec::from_iter(entries.filter_map(|it| self.member(&it)));
        let tag = part.follow(gimli::DW_AT_discr).and_then(|it| self.member(&it));
        Kind::Union(rust::with_tag(members, tag))
    }

    fn member(&mut self, entry: &Entry) -> Option<Member> {
        // A static member is not part of the object, and a virtual base has no fixed offset.
        if entry.has(gimli::DW_AT_declaration) || entry.has(gimli::DW_AT_virtuality) {
            return None;
        }
        let ty = self.held_by(entry)?;
        let mut offset = member_offset(entry).filter(|&it| it <= LARGEST)?;
        let mut bits = None;
        if let Some(width) = entry.number(gimli::DW_AT_bit_size) {
            let first = first_bit(entry, offset, width, ty.size).filter(|it| it / 8 <= LARGEST)?;
            let within = (first % 8) as u32;
            (offset, bits) =
                (first / 8, Some(within..within + u32::from(u8::try_from(width).ok()?)));
        }
        let name = String::from_utf8_lossy(entry.text(gimli::DW_AT_name).unwrap_or_default());
        let name = if entry.unit.is_rust() { rust::field_name(&name) } else { &name };
        Some(Member {
            name: name.into(),
            ty,
            offset,
            bits,
            is_base: entry.tag() == gimli::DW_TAG_inheritance,
        })
    }
}

fn has_virtual_base(entry: &Entry, ty: &Type) -> bool {
    let is_virtual = |base: &Entry| base.has(gimli::DW_AT_virtuality);
    matches!(ty.kind, Kind::Struct(_))
        && (ty.members().iter().any(|it| it.is_base && it.ty.has_virtual_base)
            || entry.children(&[gimli::DW_TAG_inheritance]).iter().any(is_virtual))
}

fn scalar_kind(entry: &Entry) -> Kind {
    match entry.value(gimli::DW_AT_encoding) {
        Some(AttributeValue::Encoding(gimli::DW_ATE_float | gimli::DW_ATE_complex_float)) => {
            Kind::Float
        }
        _ => Kind::Integer,
    }
}

fn renamed(ty: Arc<Type>, typedef: &Entry) -> Arc<Type> {
    if !names::keeps_its_name(typedef) {
        return ty;
    }
    Arc::new(Type { name: names::of(typedef), kind: ty.kind.clone(), ..*ty })
}

fn member_offset(member: &Entry) -> Option<u64> {
    let Some(value) = member.value(gimli::DW_AT_data_member_location) else { return Some(0) };
    value.udata_value().or_else(|| {
        match value.exprloc_value()?.operations(member.unit.get().encoding()).next().ok()?? {
            Operation::PlusConstant { value } => Some(value),
            _ => None,
        }
    })
}

/// The first bit of a bit field, from the start of its structure.
fn first_bit(member: &Entry, offset: u64, width: u64, type_size: u64) -> Option<u64> {
    member.number(gimli::DW_AT_data_bit_offset).or_else(|| {
        // Before DWARF 4, the bits were counted from the highest of the word that holds them.
        let value = member.raw.attr(gimli::DW_AT_bit_offset)?;
        let from_top = value.udata_value().or(value.sdata_value().map(i64::cast_unsigned))?;
        let word = member.number(gimli::DW_AT_byte_size).unwrap_or(type_size);
        offset.checked_add(word)?.checked_mul(8)?.wrapping_sub(from_top).checked_sub(width)
    })
}
