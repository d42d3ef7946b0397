//! Names the fields that hold some bytes of a type.
//!
//! In `struct { long id; struct { int debit, credit; } sums; }`, the four bytes at offset 12 are
//! `sums.credit`, and the eight at offset 8 are `sums.{debit,credit}`. Machine code does not say
//! which member of a union it means, so all that have data in the bytes are named, as in `u.{a|b}`.

use std::ops::Range;

use super::{Data, Kind, Member, Type};

/// More neighbours than this are written as `first..last`, and more alternatives end in `...`.
const MOST_NAMES: usize = 4;

/// Some bytes, relative to the type that is being searched. They may start before it.
#[derive(Clone, Copy)]
struct Span {
    start: i128,
    size: i128,
    mask: Option<u64>,
}

impl Span {
    fn within(self, offset: u64) -> Self {
        Self { start: self.start - i128::from(offset), ..self }
    }

    /// Whether an instruction that means this member of a union could touch just these bytes.
    /// Compilers use a part of an integer, but never of a pointer or a floating-point number.
    fn may_mean(self, member: &Member) -> bool {
        !matches!(member.ty.kind, Kind::Pointer(_) | Kind::Float)
            || self.size >= member.ty.size.min(8).into()
    }

    fn touches(self, member: &Member, is_last: bool) -> bool {
        let Range { start, end } = member.bytes();
        let is_before_end =
            (self.start < end.into() && start < end) || (is_last && member.ty.is_open_ended());
        if !is_before_end || self.start + self.size <= start.into() {
            return false;
        }
        let (Some(mask), Kind::Integer) = (self.mask, &member.ty.kind) else { return true };
        let whole = 0..8 * member.ty.size.min(16) as u32;
        let first = 8 * (i128::from(start) - self.start);
        let mut bits = member.bits.clone().unwrap_or(whole).map(|bit| first + i128::from(bit));
        bits.any(|bit| (0..64).contains(&bit) && mask >> bit & 1 == 1)
    }
}

impl Data {
    /// The fields that are touched, such as `sums.credit` or `items[].key`. Neighbours that are
    /// touched together are joined by `,`, and members of a union that could each be meant by `|`.
    /// It is empty for a type without fields, and for padding.
    pub fn field(&self) -> String {
        let span =
            Span { start: self.offset.into(), size: self.size.max(1).into(), mask: self.mask };
        let path = path(&self.ty, span).unwrap_or_default();
        bare(&path).to_owned()
    }
}

/// A path without its first dot, and without braces that enclose all of it.
fn bare(path: &str) -> &str {
    let path = path.strip_prefix('.').unwrap_or(path);
    path.strip_prefix('{').and_then(|it| it.strip_suffix('}')).unwrap_or(path)
}

/// What follows the name of an object of this type, such as `.sums.credit`. `None` for padding.
fn path(ty: &Type, span: Span) -> Option<String> {
    match &ty.kind {
        Kind::Array { element, .. } if element.size > 0 => {
            let start = span.start.rem_euclid(element.size.into());
            let is_in_one = span.start >= 0 && start + span.size <= element.size.into();
            let inner = if is_in_one { path(element, Span { start, ..span })? } else { "".into() };
            Some(if inner.is_empty() { inner } else { format!("[]{inner}") })
        }
        // The only field of a Rust tuple structure needs no name.
        Kind::Struct(members) if members.len() == 1 && members[0].name == "0" => {
            touched(members, span, |_| true).pop().map(|(_, inner)| inner)
        }
        Kind::Struct(members) => join(touched(members, span, |_| true), ","),
        Kind::Union(members) => {
            let fitting = touched(members, span, |member| span.may_mean(member));
            join(if fitting.is_empty() { touched(members, span, |_| true) } else { fitting }, "|")
        }
        _ => Some(String::new()),
    }
}

/// The name of each member that is touched, with the path within it.
fn touched(
    members: &[Member],
    span: Span,
    is_wanted: impl Fn(&Member) -> bool,
) -> Vec<(&str, String)> {
    let last = members.len().wrapping_sub(1);
    let members = members
        .iter()
        .enumerate()
        .filter(|&(at, it)| span.touches(it, at == last) && is_wanted(it));
    let with_path = |it: &Member| path(&it.ty, span.within(it.offset));
    members.filter_map(|(_, it)| Some((it.name.as_str(), with_path(it)?))).collect()
}

fn join(parts: Vec<(&str, String)>, separator: &str) -> Option<String> {
    if let [(name, inner)] = &parts[..] {
        return Some(if name.is_empty() { inner.clone() } else { format!(".{name}{inner}") });
    }
    // Among several members, the path within each would only make the name long.
    let short = |(name, inner): &(&str, String)| match *name {
        "" => bare(inner).to_owned(),
        name => name.to_owned(),
    };
    let names = Vec::from_iter(parts.iter().map(short));
    let (first, last) = (names.first()?, names.last()?);
    Some(match separator {
        _ if names.len() <= MOST_NAMES => format!(".{{{}}}", names.join(separator)),
        "," => format!(".{{{first}..{last}}}"),
        _ => format!(".{{{}|...}}", names[..MOST_NAMES].join(separator)),
    })
}
