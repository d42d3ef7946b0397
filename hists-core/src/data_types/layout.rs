//! The layout of a type: its members and holes, in the order in which a declaration lists them.
//!
//! The list is flat, and each member has its depth. `struct a { long id; struct { int x; } in; }`
//! is the type itself at depth 0, then `id` and `in` at depth 1, `x` at depth 2, and a hole of four
//! bytes at depth 1. An array of structures is followed by the members of its first element.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{CACHE_LINE, Extent};
use crate::model::Profile;
use crate::{Error, Result};

/// The kind of attachment that holds a [`Layout`], as JSON.
const KIND: &str = "layout";

/// The members and holes of one type, as one build lays it out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// The members in the order of their declaration. The first item is the type itself.
    pub members: Vec<Member>,
}

/// A field, a base class or a hole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Member {
    /// The depth of nesting: 0 for the type itself, 1 for its direct members, and so on.
    pub depth: u16,
    /// Whether the member is a field, a union, a base class or a hole.
    pub kind: MemberKind,
    /// Empty for the type itself, a base class, a hole, and an anonymous structure or union.
    pub name: String,
    /// The name of its type.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Its distance in bytes from the start of the outermost type.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
    /// The bits of a bit field, counted from the lowest bit of its first byte.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bits: Option<Range<u32>>,
    /// For an array, the size of its elements.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stride: Option<u64>,
    /// Whether it is or ends in a flexible array, and so may reach beyond its size.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_open_ended: bool,
}

/// What a [`Member`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MemberKind {
    /// A field or, at depth 0, the type itself, unless it is a union.
    #[default]
    Field,
    /// A union, whose members overlap.
    Union,
    /// A base class.
    Base,
    /// Bytes that no member uses.
    Hole,
}

impl MemberKind {
    /// The word for it in JSON and CSV.
    pub fn name(self) -> &'static str {
        match self {
            Self::Field => "field",
            Self::Union => "union",
            Self::Base => "base",
            Self::Hole => "hole",
        }
    }
}

impl Member {
    /// The member's name or, if it has none, its kind in parentheses, such as `(hole)`.
    pub fn shown_name(&self) -> &str {
        match self.kind {
            _ if !self.name.is_empty() => &self.name,
            _ if self.depth == 0 => "(all)",
            MemberKind::Field | MemberKind::Union => "(anonymous)",
            MemberKind::Base => "(base)",
            MemberKind::Hole => "(hole)",
        }
    }

    /// Its type's name and, for a bit field, its bits.
    pub fn shown_type(&self) -> String {
        match &self.bits {
            None => self.type_name.clone(),
            Some(bits) if bits.len() <= 1 => format!("{}, bit {}", self.type_name, bits.start),
            Some(bits) => format!("{}, bits {}-{}", self.type_name, bits.start, bits.end - 1),
        }
    }

    /// Its bytes within the outermost type.
    pub fn bytes(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.size)
    }

    /// Whether it has any of the bits of `extent`.
    fn overlaps(&self, extent: Extent) -> bool {
        let (bytes, end) = (self.bytes(), extent.offset.saturating_add(extent.size.max(1)));
        if end <= bytes.start
            || (bytes.end <= extent.offset.max(bytes.start) && !self.is_open_ended)
        {
            return false;
        }
        let Some(mask) = extent.mask.filter(|_| !self.is_open_ended) else { return true };
        let first = 8 * (i128::from(self.offset) - i128::from(extent.offset));
        let own = match &self.bits {
            Some(bits) => first + i128::from(bits.start)..first + i128::from(bits.end),
            None => first..first + 8 * i128::from(self.size),
        };
        (0..64).any(|bit| mask >> bit & 1 == 1 && own.contains(&bit))
    }

    /// Translates `extent` for the members that are nested in this one. A layout lists only the
    /// first element of an array, so an access to any element is moved to the first.
    fn seen_within(&self, extent: Extent) -> Extent {
        let Some(stride) = self.stride.filter(|&stride| stride > 0) else { return extent };
        let within = extent.offset.checked_sub(self.offset).map(|distance| distance % stride);
        match within.filter(|within| within.saturating_add(extent.size) <= stride) {
            Some(within) => Extent { offset: self.offset + within, ..extent },
            None => Extent { offset: self.offset, size: stride, mask: None },
        }
    }
}

impl Layout {
    /// The type itself.
    pub fn whole(&self) -> &Member {
        &self.members[0]
    }

    /// The type's name, as the key `type` has it.
    pub fn name(&self) -> &str {
        self.whole().type_name.as_str()
    }

    /// How many cache lines an object of this type takes if it is aligned to a line.
    pub fn cache_lines(&self) -> u64 {
        self.whole().size.div_ceil(CACHE_LINE)
    }

    /// The bytes of all holes, except those within the elements of arrays.
    pub fn unused_bytes(&self) -> u64 {
        let holes = self.outside_arrays().filter(|(_, member)| member.kind == MemberKind::Hole);
        holes.fold(0, |sum, (_, hole)| sum.saturating_add(hole.size))
    }

    /// The type's size in words, such as `128 bytes in 2 cache lines, with 4 in holes`.
    pub fn summary(&self) -> String {
        let size = self.whole().size;
        let mut text = format!("{size} byte{}", if size == 1 { "" } else { "s" });
        if self.cache_lines() > 1 {
            text += &format!(" in {} cache lines", self.cache_lines());
        }
        if self.unused_bytes() > 0 {
            text += &format!(", with {} in holes", self.unused_bytes());
        }
        text
    }

    /// Whether other members lie within the one at `position`.
    pub fn has_members(&self, position: usize) -> bool {
        self.members.get(position + 1).is_some_and(|next| next.depth > self.members[position].depth)
    }

    /// The positions of the members that `extent` touches, and of the members that enclose those.
    pub fn touched_by(&self, extent: Extent) -> Vec<usize> {
        // This is a stack, with an extent for each touched member that encloses the current one.
        let mut extents = vec![self.whole().seen_within(extent)];
        let mut touched = vec![0];
        for (position, member) in self.members.iter().enumerate().skip(1) {
            let depth = usize::from(member.depth);
            extents.truncate(depth);
            if let Some(&extent) = extents.get(depth - 1)
                && member.kind != MemberKind::Hole
                && member.overlaps(extent)
            {
                touched.push(position);
                extents.push(member.seen_within(extent));
            }
        }
        touched
    }

    /// For each member, its path from the outermost type, such as `sums.credit` or `items[].key`.
    pub fn paths(&self) -> Vec<String> {
        let mut prefixes: Vec<String> = Vec::new();
        let path_of = |member: &Member| {
            prefixes.truncate(member.depth.into());
            let prefix = prefixes.last().cloned().unwrap_or_default();
            let path =
                if member.name.is_empty() { "".into() } else { prefix.clone() + &member.name };
            prefixes.push(match member.stride {
                _ if path.is_empty() => prefix,
                Some(_) => format!("{path}[]."),
                None => format!("{path}."),
            });
            path
        };
        self.members.iter().map(path_of).collect()
    }

    /// The members, with their positions, that are not within the element of an array.
    pub(super) fn outside_arrays(&self) -> impl Iterator<Item = (usize, &Member)> {
        let mut array_depth = None;
        self.members.iter().enumerate().filter(move |(_, member)| {
            array_depth.take_if(|depth| member.depth <= *depth);
            let is_outside = array_depth.is_none();
            array_depth = array_depth.or(member.stride.map(|_| member.depth));
            is_outside
        })
    }

    /// Attaches the layout to a profile, and returns the name by which rows refer to it. The name
    /// ends in a checksum, because two builds or two source files may lay out types of one name
    /// differently.
    pub fn attach_to(&self, profile: &mut Profile) -> String {
        let bytes = serde_json::to_vec(self).expect("a layout has only texts and numbers");
        let name = format!("{} {:08x}", self.name(), crc32fast::hash(&bytes));
        profile.attach(KIND, &name, bytes);
        name
    }

    /// The layout that a profile carries under `name`.
    pub fn attached(profile: &Profile, name: &str) -> Result<Self> {
        let read = || {
            let bytes =
                profile.attachments().get(KIND, name).ok_or("an earlier stage dropped it")?;
            let layout: Self = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
            layout.is_sound().then_some(layout).ok_or("its members are out of order".to_owned())
        };
        read().map_err(|why| {
            Error::failed(format!(
                "the layout `{name}` cannot be read: {why}; run perf-ingest --types again"
            ))
        })
    }

    fn is_sound(&self) -> bool {
        let follows =
            |pair: &[Member]| (1..=pair[0].depth.saturating_add(1)).contains(&pair[1].depth);
        self.members.first().is_some_and(|whole| whole.depth == 0)
            && self.members.windows(2).all(follows)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn member(depth: u16, name: &str, offset: u64, size: u64) -> Member {
        Member { depth, name: name.into(), offset, size, ..Member::default() }
    }

    fn touched(layout: &Layout, offset: u64, size: u64, mask: Option<u64>) -> Vec<String> {
        let (paths, touched) = (layout.paths(), layout.touched_by(Extent { offset, size, mask }));
        touched.into_iter().skip(1).map(|position| paths[position].clone()).collect()
    }

    #[test]
    fn an_access_touches_its_fields_and_those_that_hold_them() {
        let members = vec![
            Member { is_open_ended: true, ..member(0, "", 0, 48) },
            Member { bits: Some(0..3), ..member(1, "low", 0, 1) },
            Member { bits: Some(3..9), ..member(1, "high", 0, 2) },
            Member { kind: MemberKind::Hole, ..member(1, "", 2, 6) },
            Member { stride: Some(8), ..member(1, "items", 8, 32) },
            member(2, "key", 8, 4),
            member(2, "value", 12, 4),
            Member { kind: MemberKind::Union, ..member(1, "", 40, 8) },
            member(2, "whole", 40, 8),
            member(2, "half", 40, 4),
            Member { stride: Some(1), is_open_ended: true, ..member(1, "text", 48, 0) },
        ];
        let layout = &Layout { members };
        assert_eq!(touched(layout, 0, 1, None), ["low", "high"]);
        assert_eq!(touched(layout, 0, 4, Some(0x100)), ["high"]);
        assert_eq!(touched(layout, 4, 4, None), [""; 0]);
        assert_eq!(touched(layout, 28, 4, None), ["items", "items[].value"]);
        assert_eq!(touched(layout, 12, 8, None), ["items", "items[].key", "items[].value"]);
        assert_eq!(touched(layout, 44, 4, None), ["", "whole"]);
        assert_eq!(touched(layout, 100, 1, Some(1)), ["text"]);
        assert_eq!(layout.unused_bytes(), 6);
    }

    #[test]
    fn a_damaged_layout_is_refused() {
        let mut profile = Profile::default();
        let sound = Layout { members: vec![member(0, "", 0, 8), member(1, "id", 0, 8)] };
        let name = sound.attach_to(&mut profile);
        assert_eq!(Layout::attached(&profile, &name).unwrap(), sound);
        for members in [vec![], vec![member(0, "", 0, 8); 2], vec![member(1, "id", 0, 8)]] {
            let name = "damaged";
            profile.attach(KIND, name, serde_json::to_vec(&Layout { members }).unwrap());
            assert!(Layout::attached(&profile, name).is_err());
        }
    }
}
