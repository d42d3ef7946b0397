//! Merges the values that a register has on two paths, into one that is true on both.

use super::facts::Facts;
use super::place::{FieldOffset, Place};
use super::value::{Base, Value};
use crate::types::access::Unknown;
use crate::types::layout;
use crate::types::model::Neighbours;

/// How the second value arrives.
#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    Forward,
    /// From the end of a loop, whose first round has the first value.
    Back,
}

/// Merges `a` and `b`, whose paths meet before the instruction at the position `at`.
pub fn merge<'a>(
    facts: &Facts<'_, 'a>,
    at: usize,
    a: Value<'a>,
    b: Value<'a>,
    edge: Edge,
) -> Value<'a> {
    if a == b {
        return a;
    }
    // A symbol from an earlier round of a loop would be mistaken for that of this round.
    let b = Value { symbol: 0, ..b };
    match (a.base, b.base) {
        (_, Base::Undefined) => a,
        (Base::Undefined, _) => b,
        _ if a.is_pointer() && b.is_pointer() => pointers(facts, at, a, b, edge),
        // An access through a null pointer faults, so only the other path can lead to one.
        _ if a.is_pointer() && b.is_null() => a,
        _ if b.is_pointer() && a.is_null() => b,
        (Base::Number, Base::Number) => numbers(a, b, edge),
        (Base::Unknown(x), Base::Unknown(y)) => {
            Value { base: Base::Unknown(x.max(y)), ..a.widened(b) }
        }
        (base @ Base::Unknown(_), Base::Number) | (Base::Number, base @ Base::Unknown(_)) => {
            Value { base, ..a.widened(b) }
        }
        (Base::Distance, _) | (_, Base::Distance) => {
            Value { base: Base::Distance, ..Value::NUMBER }
        }
        (Base::Unknown(cause), _) | (_, Base::Unknown(cause)) => Value::unknown(cause),
        _ => Value::UNKNOWN,
    }
}

fn numbers<'a>(a: Value<'a>, b: Value<'a>, edge: Edge) -> Value<'a> {
    let merged = a.widened(b);
    let distance = b.offset.wrapping_sub(a.offset) as i32;
    // A loop's counter would spread further with each pass, so only its second value counts.
    let is_alternative = edge == Edge::Forward || a.stride == 0;
    match is_alternative && distance.unsigned_abs() > merged.spread.unsigned_abs() {
        true => Value { spread: distance, ..merged },
        false => merged,
    }
}

fn pointers<'a>(
    facts: &Facts<'_, 'a>,
    at: usize,
    mut a: Value<'a>,
    mut b: Value<'a>,
    edge: Edge,
) -> Value<'a> {
    if let (Base::Object(x), Base::Object(y)) = (&mut a.base, &mut b.base)
        && layout::same(x.ty, y.ty)
        && (x.neighbours == Neighbours::Buckets) == (y.neighbours == Neighbours::Buckets)
    {
        x.neighbours = x.neighbours.min(y.neighbours);
        *y = *x;
    }
    let has_one_base = a.base == b.base;
    if has_one_base && a.offset == b.offset {
        return a.widened(b);
    }
    let places = facts.place(at, a).ok().zip(facts.place(at, b).ok());
    let distance = a.offset.wrapping_sub(b.offset);
    let in_one_object =
        places.filter(|(x, y)| has_one_base && x.offset.wrapping_sub(y.offset) == distance);
    if in_one_object.is_some_and(|(x, y)| is_same_field(x, y)) {
        return if edge == Edge::Forward && b.offset < a.offset {
            b.widened(a)
        } else {
            a.widened(b)
        };
    }
    let common = places.and_then(|(x, y)| common_part(x, y));
    // A loop may step through an array with a pointer that is not itself in the array, as in
    // `p = s; ...; p[16]; p += 4`. Whether an array explains that is seen at the access.
    let is_walk =
        has_one_base && edge == Edge::Back && !places.is_some_and(|(x, y)| are_twins(x, y, common));
    match common {
        _ if is_walk => a.widened(b),
        Some(common) => common,
        None => Value::unknown(Unknown::Conflict),
    }
}

/// Whether two places in one object differ only by the indexes of arrays.
fn is_same_field(a: Place, b: Place) -> bool {
    let is_whole_objects =
        a.offset.wrapping_sub(b.offset).checked_rem(a.ty.size.cast_signed()) == Some(0);
    let [x, y] = [a, b].map(|place| Place { stride: 0, ..place }.field().ok());
    (is_whole_objects && a.neighbours != Neighbours::Variables)
        || x.zip(y).is_some_and(|(x, y)| x.is_same_field(&y))
}

/// Whether two different fields or variables are arrays or structures that a pointer may alternate
/// between, as it does between two buffers.
fn are_twins(a: Place, b: Place, common: Option<Value>) -> bool {
    let is_in_array = |place: Place| {
        Place { stride: 0, ..place }
            .field()
            .is_ok_and(|field| layout::is_in_array(field.ty, field.offset))
    };
    let is_structure =
        |it: Value| matches!(it.base, Base::Object(it) if layout::is_composite(it.ty));
    common.is_some_and(is_structure) || (is_in_array(a) && is_in_array(b))
}

/// A pointer into the largest type that both places are at the same field of.
fn common_part<'a>(a: Place<'a>, b: Place<'a>) -> Option<Value<'a>> {
    let (x, y) = (a.field().ok()?, b.field().ok()?);
    let (ty, offset) = layout::nested(x.ty, x.offset).find(|&(ty, offset)| {
        layout::nested(y.ty, y.offset).any(|(other, at)| at == offset && layout::same(ty, other))
    })?;
    let is_element = |place: Place, field: FieldOffset| {
        layout::is_in_array(field.ty, field.offset)
            || (place.neighbours >= Neighbours::Alike && layout::same(field.ty, ty))
    };
    let (ty, offset) = layout::without_arrays(ty, offset);
    let neighbours =
        if is_element(a, x) && is_element(b, y) { Neighbours::Alike } else { Neighbours::Unknown };
    Some(Value::object(ty, offset.cast_signed(), neighbours))
}
