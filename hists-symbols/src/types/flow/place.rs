//! From a pointer to the object that it points into, and to the bytes of that object.

use std::sync::{Arc, LazyLock};

use super::value::{Base, Value};
use crate::types::access::Unknown;
use crate::types::layout;
use crate::types::model::{Kind, Neighbours, Type};
use crate::types::program::{Program, TypeRef};

static CONTROL_BYTE: LazyLock<Arc<Type>> =
    LazyLock::new(|| Arc::new(Type::new("(hash table control byte)".into(), 1, Kind::Integer)));

/// The address `offset + stride * i` bytes into an object.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub ty: TypeRef<'a>,
    pub offset: i64,
    pub stride: u64,
    pub neighbours: Neighbours,
}

/// A [`Place`] without its unknown index: the offset of a byte within a type, which decides the
/// field.
#[derive(Clone, Copy)]
pub struct FieldOffset<'a> {
    pub ty: TypeRef<'a>,
    pub offset: u64,
    pub is_indexed: bool,
}

impl FieldOffset<'_> {
    pub fn is_same_field(&self, other: &Self) -> bool {
        let field = |it: &Self| layout::in_first_elements(it.ty, it.offset);
        layout::same(self.ty, other.ty) && field(self) == field(other)
    }
}

impl<'a> Place<'a> {
    /// Finds the field, if every value of the index leads to the same one.
    pub fn field(&self) -> Result<FieldOffset<'a>, Unknown> {
        let Self { ty, stride, neighbours, .. } = *self;
        let inside =
            u64::try_from(self.offset).ok().filter(|&it| it < ty.size || ty.is_open_ended());
        let is_variable = neighbours == Neighbours::Variables;
        let is_walked = !is_variable && stride != 0 && stride.checked_rem(ty.size) == Some(0);
        let is_element = match layout::is_composite(ty) {
            true => neighbours == Neighbours::Elements && stride == 0,
            false => neighbours >= Neighbours::Alike,
        };
        let outer = if is_variable { &[][..] } else { &[ty.size] };
        let in_array = inside.filter(|_| stride != 0 && (!is_walked || ty.is_open_ended()));
        let in_array = in_array.and_then(|it| layout::index(ty, it, stride, is_variable, outer));
        let offset = match (in_array, inside) {
            (Some(offset), _) => offset,
            (None, Some(offset)) if stride == 0 => offset,
            _ if is_walked || is_element => {
                let offset = self.offset.checked_rem_euclid(ty.size.cast_signed());
                offset.ok_or(Unknown::UntypedPointer)?.cast_unsigned()
            }
            (None, Some(_)) => return Err(Unknown::Arithmetic),
            (None, None) => return Err(Unknown::OutsideType),
        };
        Ok(FieldOffset { ty, offset, is_indexed: in_array.is_some() })
    }

    /// As [`Self::field`], for an access of `size` bytes. An access that makes no sense for the
    /// type shows that the pointer has been cast.
    pub fn accessed(&self, size: u64) -> Result<FieldOffset<'a>, Unknown> {
        let field = self.field()?;
        let (ty, offset) = layout::without_arrays(field.ty, field.offset);
        let is_whole_element = offset == 0 && size.checked_rem(ty.size) == Some(0);
        let is_first_element = self.stride == 0 && self.offset == offset.cast_signed();
        match ty.kind {
            Kind::Struct(_) | Kind::Union(_) => {
                let mut bytes = offset..offset.saturating_add(size);
                let has_data = bytes.any(|byte| layout::has_data_at(ty, byte));
                has_data.then_some(()).ok_or(Unknown::OutsideType)?;
                if size > 1 && self.may_add_bytes(&field) {
                    return Err(Unknown::Arithmetic);
                }
            }
            Kind::Function(_) | Kind::Opaque => return Err(Unknown::UntypedPointer),
            _ if matches!(self.neighbours, Neighbours::Variables | Neighbours::Elements) => {}
            // A pointer to bytes is how programs point to anything.
            _ if ty.size == 1 && size > 1 && field.ty.size == 1 => {
                return Err(Unknown::UntypedPointer);
            }
            _ if is_whole_element || (is_first_element && offset + size <= ty.size) => {}
            _ => return Err(Unknown::OutsideType),
        }
        Ok(FieldOffset {
            ty,
            offset,
            is_indexed: field.is_indexed && layout::is_in_array(ty, offset),
        })
    }

    /// Whether an index into an array of bytes may instead be a distance from the object's start,
    /// as in `*(long *)((char *)p + distance)` or C++'s `p->*member`. The two look the same if the
    /// array is near the start, and differ if other fields follow it.
    fn may_add_bytes(&self, field: &FieldOffset) -> bool {
        /// A larger constant is taken for the array's offset, and not for that of a field after a
        /// cast.
        const NEAR_START: u64 = 64;
        let (ty, offset) = layout::without_arrays(field.ty, field.offset);
        let is_followed = |(array, within): (TypeRef, u64)| {
            matches!(array.kind, Kind::Array { .. })
                && !array.is_open_ended()
                && (offset - within + array.size).saturating_add(ty.alignment) <= ty.size
        };
        field.is_indexed
            && self.stride == 1
            && offset < NEAR_START
            && layout::nested(ty, offset).any(is_followed)
    }
}

/// The place of a pointer that is not into the stack.
pub fn outside_stack<'a>(program: &Program<'a>, value: Value<'a>) -> Result<Place<'a>, Unknown> {
    let stride = value.stride.unsigned_abs();
    match value.base {
        Base::Object(object) => {
            let ty = program.defined(object.ty).ok_or(Unknown::UntypedPointer)?;
            let (ty, neighbours) = match object.neighbours {
                Neighbours::Buckets if value.offset >= 0 => (&*CONTROL_BYTE, Neighbours::Elements),
                Neighbours::Buckets => (ty, Neighbours::Elements),
                neighbours => (ty, neighbours),
            };
            Ok(Place { ty, offset: value.offset, stride, neighbours })
        }
        Base::Static(space) => {
            let address = value.offset.cast_unsigned();
            let (start, ty) = program.global_at(space, address).ok_or(Unknown::UnnamedGlobal)?;
            let offset = address.wrapping_sub(start).cast_signed();
            Ok(Place { ty, offset, stride, neighbours: Neighbours::Variables })
        }
        Base::Unknown(cause) => Err(cause),
        Base::Distance => Err(Unknown::Arithmetic),
        Base::Undefined | Base::Number | Base::Frame => Err(Unknown::NoVariable),
    }
}

/// The value of the word at an offset in a type, if that is a pointer.
///
/// The members of a union that are not pointers do not count: if the program uses the word as an
/// address, it meant none of them.
pub fn pointer_in<'a>(program: &Program<'a>, ty: TypeRef<'a>, offset: u64) -> Option<Value<'a>> {
    let mut pointers = Vec::new();
    layout::pointers_at(ty, offset, &mut pointers);
    let (first, others) = pointers.split_first()?;
    if !others.iter().all(|other| layout::same(first, other)) {
        return Some(Value::unknown(Unknown::Union));
    }
    let Kind::Pointer(target) = first.kind else { return None };

    Some(match target.and_then(|target| program.type_of(target)) {
        Some(target) => Value::object(target, 0, first.neighbours),
        None => Value::unknown(Unknown::UntypedPointer),
    })
}
