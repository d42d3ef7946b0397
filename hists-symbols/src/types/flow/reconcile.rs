//! Reconciles what the instructions say about a pointer with what variables say.
//!
//! The larger type wins if it holds the other. So `&order->link`, passed to an inlined function
//! whose parameter is a `struct list*`, stays a pointer into `struct order`. If neither holds the
//! other, the program has cast the pointer, and the variable wins.

use super::facts::Facts;
use super::value::{Base, Object, Value, gcd};
use crate::types::access::Unknown;
use crate::types::function::Space;
use crate::types::layout::{self, Holding};
use crate::types::model::{Kind, Neighbours};

/// The value of a register or a slot that the instructions give as `value`, and about which
/// variables make some `claims`.
pub fn reconcile<'a>(
    facts: &Facts<'_, 'a>,
    at: usize,
    value: Value<'a>,
    claims: impl Iterator<Item = Value<'a>> + Clone,
) -> Value<'a> {
    // GCC says that a variable is still in its register while the register holds the address of a
    // GOT entry, on the way to a thread-local variable.
    let is_in_got = value.base == Base::Static(Space::Global)
        && facts.program.image.is_in_got(value.offset.cast_unsigned());
    // LLVM may go on giving a register for a pointer, after turning it into a loop's byte offset.
    let is_offset = value.base == Base::Number && value.stride.unsigned_abs() > 1;
    // A pointer into the stack must stay one, so that stores through it are seen.
    if value.base == Base::Frame || value.is_null() || is_in_got || is_offset {
        return value;
    }
    let result = claims.clone().fold(value, |value, claim| match claim.base {
        Base::Object(object) => with_claim(facts, at, value, object, claim.offset),
        _ if value.base == Value::UNKNOWN.base => Value { base: claim.base, ..value },
        _ => value,
    });
    let winner = match result.base {
        Base::Object(winner) if winner.neighbours != Neighbours::Buckets => winner,
        _ => return result,
    };
    let disagrees = |claim: Value<'a>| match claim.base {
        Base::Object(other) if claim.offset == 0 && layout::is_composite(other.ty) => {
            held_by(facts, at, result, other, 0) == Holding::Not
                && layout::holds(other.ty, 0, winner.ty) == Holding::Not
        }
        _ => false,
    };
    if claims.clone().nth(1).is_some() && claims.clone().any(disagrees) {
        return Value::unknown(Unknown::Conflict);
    }
    if claims.into_iter().any(|claim| is_header(result, winner, claim)) {
        let header = Object { neighbours: Neighbours::Variables, ..winner };
        return Value { base: Base::Object(header), ..result };
    }
    result
}

/// Whether a claim shows that another type follows the object `own`, into which `value` points, as
/// after `items = (struct item *)(header + 1)`. The object is then no element of an array.
fn is_header<'a>(value: Value<'a>, own: Object<'a>, claim: Value<'a>) -> bool {
    let Base::Object(other) = claim.base else { return false };
    let start = u64::try_from(value.offset.wrapping_sub(claim.offset)).ok();
    let in_neighbour = start.and_then(|it| it.checked_sub(own.ty.size)?.checked_rem(own.ty.size));
    value.stride == 0
        && other.ty.size > 1
        && layout::is_composite(own.ty)
        && in_neighbour.is_some_and(|it| layout::holds(own.ty, it, other.ty) == Holding::Not)
}

/// How the object that `value` points into holds `inner`, which starts `offset` bytes before it.
fn held_by<'a>(
    facts: &Facts<'_, 'a>,
    at: usize,
    value: Value<'a>,
    inner: Object<'a>,
    offset: i64,
) -> Holding {
    let field = facts.place(at, value.moved(offset.wrapping_neg())).and_then(|place| place.field());
    field.map_or(Holding::Not, |field| layout::holds(field.ty, field.offset, inner.ty))
}

/// A variable says that `value` is `offset` bytes into `claimed`.
fn with_claim<'a>(
    facts: &Facts<'_, 'a>,
    at: usize,
    value: Value<'a>,
    claimed: Object<'a>,
    offset: i64,
) -> Value<'a> {
    let claim = Value::exact(Base::Object(claimed), offset);
    match value.base {
        // A hash table's pointer is cast to many types, but only that of its entries lies below it.
        Base::Object(own) if own.neighbours == Neighbours::Buckets && value.offset >= 0 => {
            return value;
        }
        _ if claimed.neighbours == Neighbours::Buckets => return claim,
        Base::Object(own) if layout::same(own.ty, claimed.ty) => {
            return rebased(value, own, claimed, offset);
        }
        Base::Object(own) if own.ty.kind == Kind::Opaque => return claim,
        Base::Object(_) | Base::Static(_) if claimed.ty.kind == Kind::Opaque => return value,
        Base::Object(_) | Base::Static(_) => {}
        _ => return claim,
    }
    let field = facts.place(at, value).and_then(|place| place.field());
    let is_in_field = field.is_ok_and(|field| layout::is_composite(field.ty));
    let encloses = || {
        let (Base::Object(own), Ok(start)) =
            (value.base, offset.wrapping_sub(value.offset).try_into())
        else {
            return false;
        };
        layout::holds(claimed.ty, start, own.ty) == Holding::Surely
    };
    let keeps_value = match held_by(facts, at, value, claimed, offset) {
        Holding::Surely => true,
        // A variable that points to one member of a union says which is in use.
        Holding::Maybe => offset != 0 || !layout::is_composite(claimed.ty),
        Holding::Not if encloses() => false,
        Holding::Not if offset != 0 => {
            is_in_field || (field.is_ok() && !layout::is_composite(claimed.ty))
        }
        Holding::Not if !layout::is_composite(claimed.ty) => {
            let is_element =
                matches!(value.base, Base::Object(own) if own.neighbours >= Neighbours::Elements);
            is_in_field || (field.is_ok() && (claimed.ty.size <= 1 || is_element))
        }
        // If the variable points to a union, and the value to one of that union's members, the
        // member says more and is kept.
        Holding::Not => matches!(value.base, Base::Object(own) if value.offset == 0
            && layout::is_composite(own.ty)
            && layout::holds(claimed.ty, 0, own.ty) == Holding::Maybe),
    };
    if keeps_value { value } else { claim }
}

/// Combines a value and a variable's claim that have the same type. If the pointer has moved by
/// whole objects, those objects form an array.
fn rebased<'a>(value: Value<'a>, own: Object<'a>, claimed: Object<'a>, offset: i64) -> Value<'a> {
    let size = own.ty.size.cast_signed();
    let movement = gcd(value.offset.wrapping_sub(offset), value.stride);
    let stride = if movement != 0 && movement.checked_rem(size) == Some(0) { size } else { 0 };
    let neighbours = own.neighbours.max(claimed.neighbours).min(Neighbours::Elements);
    Value { stride, ..Value::object(own.ty, offset, neighbours) }
}
