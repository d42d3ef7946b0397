//! Flattens a type into the [`Layout`] that travels in the stream, and finds its holes.

use std::ops::Range;

use hists_core::data_types::{Layout, Member, MemberKind};
use hists_symbols::types::{self, Kind, Type};

/// A layout leaves out its deepest levels until it has at most this many members. The kernel's
/// largest structures have a few thousand.
const MOST_MEMBERS: usize = 10_000;
const DEEPEST: u16 = 32;

pub fn layout(ty: &Type) -> Layout {
    let flattened = |deepest| {
        let mut flattener = Flattener { members: Vec::new(), deepest };
        flattener.add(
            Member { size: ty.size, is_open_ended: ty.is_open_ended(), ..Member::default() },
            ty,
            Holes::All,
        );
        flattener.members
    };
    let mut attempts = (2..=DEEPEST).rev().map(flattened);
    let members = attempts.find(|members| members.len() <= MOST_MEMBERS);
    Layout { members: members.unwrap_or_else(|| flattened(1)) }
}

/// Which gaps between the members of a structure are holes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holes {
    All,
    /// In a base class, whose end the derived class may use for its own members.
    NotAtEnd,
    /// Within a union, where another member may use the bytes.
    None,
}

struct Flattener {
    members: Vec<Member>,
    deepest: u16,
}

impl Flattener {
    /// Adds `member`, which has the type `ty`, and then all that it holds.
    fn add(&mut self, member: Member, ty: &Type, holes: Holes) {
        let mut element = ty;
        while let Kind::Array { element: inner, .. } = &element.kind {
            element = inner;
        }
        let is_union = matches!(element.kind, Kind::Union(_));
        let (depth, offset) = (member.depth, member.offset);
        self.members.push(Member {
            kind: if is_union { MemberKind::Union } else { member.kind },
            type_name: ty.name.clone(),
            stride: matches!(ty.kind, Kind::Array { .. }).then_some(element.size),
            ..member
        });
        let is_too_long = depth > 0 && self.members.len() > MOST_MEMBERS;
        if depth < self.deepest && !is_too_long && !element.members().is_empty() {
            self.add_members(
                element,
                depth + 1,
                offset,
                if is_union { Holes::None } else { holes },
            );
        }
    }

    /// Adds the members of a structure or union that starts at `start`.
    fn add_members(&mut self, ty: &Type, depth: u16, start: u64, holes: Holes) {
        let mut used = 0;
        for (position, member @ types::Member { name, bits, is_base, .. }) in
            ty.members().iter().enumerate()
        {
            let mut bytes = member.bytes();
            if *is_base {
                bytes.end = bytes.start.saturating_add(member.ty.size_as_base());
            }
            if holes != Holes::None {
                self.add_hole(depth, start, used..bytes.start);
            }
            used = used.max(bytes.end);
            let flat = Member {
                depth,
                kind: if *is_base { MemberKind::Base } else { MemberKind::Field },
                name: name.clone(),
                offset: start.saturating_add(bytes.start),
                size: bytes.end - bytes.start,
                bits: bits.clone(),
                is_open_ended: position + 1 == ty.members().len() && member.ty.is_open_ended(),
                ..Member::default()
            };
            let within = match holes {
                Holes::None => Holes::None,
                _ if *is_base => Holes::NotAtEnd,
                _ => Holes::All,
            };
            self.add(flat, &member.ty, within);
        }
        if holes == Holes::All && ty.has_virtual_base && used < ty.size {
            self.members.push(Member {
                depth,
                kind: MemberKind::Base,
                type_name: "(virtual bases)".into(),
                offset: start.saturating_add(used),
                size: ty.size - used,
                ..Member::default()
            });
        } else if holes == Holes::All {
            self.add_hole(depth, start, used..ty.size);
        }
    }

    fn add_hole(&mut self, depth: u16, start: u64, gap: Range<u64>) {
        if !gap.is_empty() {
            let (offset, size) = (start.saturating_add(gap.start), gap.end - gap.start);
            self.members.push(Member {
                depth,
                kind: MemberKind::Hole,
                offset,
                size,
                ..Member::default()
            });
        }
    }
}
