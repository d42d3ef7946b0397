//! Questions about what lies at an offset within a type.

use std::sync::Arc;

use super::model::{Kind, Member, Type};

/// Whether two descriptions are of one type. Each unit of DWARF has its own copy of a type.
pub fn same(a: &Arc<Type>, b: &Arc<Type>) -> bool {
    let first_name = |ty| Type::members(ty).first().map(|member| &member.name);
    Arc::ptr_eq(a, b)
        || a.size == b.size
            && match (&a.kind, &b.kind) {
                (Kind::Integer, Kind::Integer) | (Kind::Float, Kind::Float) => true,
                (Kind::Pointer(_), Kind::Pointer(_)) => a.name == b.name,
                _ => a.name == b.name && first_name(a) == first_name(b),
            }
}

/// Whether the type has fields.
pub fn is_composite(ty: &Type) -> bool {
    matches!(innermost_element(ty).kind, Kind::Struct(_) | Kind::Union(_))
}

fn innermost_element(ty: &Type) -> &Type {
    match &ty.kind {
        Kind::Array { element, .. } => innermost_element(element),
        _ => ty,
    }
}

/// Replaces an array by the element that holds the offset.
pub fn without_arrays(mut ty: &Arc<Type>, mut offset: u64) -> (&Arc<Type>, u64) {
    while let Kind::Array { element, .. } = &ty.kind
        && element.size > 0
    {
        (ty, offset) = (element, offset % element.size);
    }
    (ty, offset)
}

/// The members that have data at an offset. Empty base classes, and the variants of an enum that
/// have only padding there, are left out.
fn members_at(ty: &Type, offset: u64) -> impl Iterator<Item = &Member> {
    let members = ty.members();
    let is_last = move |at: usize| at + 1 == members.len() || matches!(ty.kind, Kind::Union(_));
    let holds = move |&(at, member): &(usize, &Member)| {
        member.offset <= offset
            && (offset < member.bytes().end || (is_last(at) && member.ty.is_open_ended()))
            && (member.bits.is_some() || has_data_at(&member.ty, offset - member.offset))
    };
    members.iter().enumerate().filter(holds).map(|(_, member)| member)
}

/// Whether the byte at an offset is not padding.
pub fn has_data_at(ty: &Arc<Type>, offset: u64) -> bool {
    let (ty, offset) = without_arrays(ty, offset);
    !is_composite(ty) || members_at(ty, offset).next().is_some()
}

/// The type, and then each smaller one that is sure to hold the byte at an offset, with the byte's
/// offset in it.
pub fn nested(ty: &Arc<Type>, offset: u64) -> impl Iterator<Item = (&Arc<Type>, u64)> {
    std::iter::successors(Some((ty, offset)), |&(ty, offset)| match &ty.kind {
        Kind::Array { element, .. } => Some((element, offset.checked_rem(element.size)?)),
        _ => {
            let mut members = members_at(ty, offset);
            let member = members.next().filter(|it| it.bits.is_none())?;
            members.next().is_none().then_some((&member.ty, offset - member.offset))
        }
    })
}

/// How one type holds another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holding {
    Not,
    /// As one of several members of a union.
    Maybe,
    Surely,
}

/// Whether an object of the type `inner` starts at an offset in `outer`.
pub fn holds(outer: &Arc<Type>, offset: u64, inner: &Arc<Type>) -> Holding {
    if offset == 0 && (same(outer, inner) || starts_like(outer, inner)) {
        return Holding::Surely;
    }
    if let Kind::Array { element, .. } = &outer.kind {
        return offset
            .checked_rem(element.size)
            .map_or(Holding::Not, |it| holds(element, it, inner));
    }
    let covers = |it: &&Member| {
        it.offset <= offset
            && (offset < it.bytes().end || it.ty.is_open_ended())
            && it.bits.is_none()
    };
    let members = outer.members().iter().filter(covers);
    let found = members.map(|it| holds(&it.ty, offset - it.offset, inner)).max();
    let found = found.unwrap_or(Holding::Not);
    let is_shared =
        || matches!(outer.kind, Kind::Union(_)) && members_at(outer, offset).count() > 1;
    if found == Holding::Surely && is_shared() { Holding::Maybe } else { found }
}

/// Whether a structure starts with all the fields of a smaller one, as C's way of inheriting does.
fn starts_like(outer: &Type, inner: &Type) -> bool {
    let (Kind::Struct(all), Kind::Struct(first)) = (&outer.kind, &inner.kind) else { return false };
    let is_alike =
        |(a, b): (&Member, &Member)| a.offset == b.offset && a.name == b.name && same(&a.ty, &b.ty);
    (2..all.len()).contains(&first.len()) && all.iter().zip(first).all(is_alike)
}

/// The offset of the same field in the first element of each array around it.
pub fn in_first_elements(ty: &Arc<Type>, offset: u64) -> u64 {
    let skipped = nested(ty, offset).map(|(ty, offset)| match &ty.kind {
        Kind::Array { element, .. } => offset - offset.checked_rem(element.size).unwrap_or(offset),
        _ => 0,
    });
    offset - skipped.sum::<u64>()
}

/// Whether an offset is inside an array.
pub fn is_in_array(ty: &Arc<Type>, offset: u64) -> bool {
    nested(ty, offset).any(|(ty, _)| matches!(ty.kind, Kind::Array { .. }))
}

/// Explains `offset + stride * i`, for an unknown `i`, as an index into an array, and returns the
/// offset for its first element. `outer` has the sizes of the elements of the arrays around `ty`.
///
/// `b[i - 1]` has the same address as the last element of an array `a` just before `b`. So if the
/// next thing in memory `may_be_array` too, the offset must be near the start of its own.
pub fn index(
    ty: &Arc<Type>,
    offset: u64,
    stride: u64,
    may_be_array: bool,
    outer: &[u64],
) -> Option<u64> {
    match &ty.kind {
        Kind::Array { element, .. } => {
            let within = offset.checked_rem(element.size)?;
            if let Some(inner) =
                index(element, within, stride, false, &[outer, &[element.size]].concat())
            {
                return Some(offset - within + inner);
            }
            let is_near_start = !may_be_array || offset < element.size.max(ty.size / 4);
            let is_own =
                stride.is_multiple_of(element.size) && (stride < ty.size || ty.is_open_ended());
            let fits = is_own || is_combined(stride, element.size, outer);
            (fits && (is_near_start || ty.is_open_ended())).then_some(within)
        }
        Kind::Struct(members) => {
            let member = members_at(ty, offset).next()?;
            let next = members.iter().find(|it| it.offset > member.offset);
            let may_be_array = next.map_or(may_be_array, |next| has_array(&next.ty));
            Some(
                member.offset
                    + index(&member.ty, offset - member.offset, stride, may_be_array, outer)?,
            )
        }
        // Each member of a union has its first element at another offset, so the offset is returned
        // unchanged.
        _ => members_at(ty, offset)
            .any(|it| index(&it.ty, offset - it.offset, stride, may_be_array, outer).is_some())
            .then_some(offset),
    }
}

/// Whether a stride comes from indexing an array and some of those around it. One index for all
/// gives the sum of their elements' sizes, and separate ones give the greatest common divisor.
fn is_combined(stride: u64, size: u64, outer: &[u64]) -> bool {
    /// Deeper arrays would give too many combinations to try.
    const DEEPEST: usize = 4;
    let Some((&next, rest)) = outer.split_last().filter(|_| outer.len() <= DEEPEST) else {
        return false;
    };
    let combined = [size + next, gcd(size, next)];
    combined.contains(&stride)
        || combined.into_iter().chain([size]).any(|it| is_combined(stride, it, rest))
}

pub fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn has_array(ty: &Type) -> bool {
    matches!(ty.kind, Kind::Array { .. }) || ty.members().iter().any(|it| has_array(&it.ty))
}

/// Adds the pointers that start at an offset. A union may have several.
pub fn pointers_at<'a>(ty: &'a Arc<Type>, offset: u64, found: &mut Vec<&'a Arc<Type>>) {
    let (ty, offset) = without_arrays(ty, offset);
    if matches!(ty.kind, Kind::Pointer(_)) && offset == 0 {
        found.push(ty);
    }
    for member in members_at(ty, offset).filter(|it| it.bits.is_none()) {
        pointers_at(&member.ty, offset - member.offset, found);
    }
}
