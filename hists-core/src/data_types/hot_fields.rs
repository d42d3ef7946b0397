//! Tells whether a type's hot fields lie in more cache lines than they need.
//!
//! If `id` at offset 0 and `next` at offset 64 are both hot, a visit to an object can miss the
//! cache twice, although their 16 bytes would fit into one line.

use std::collections::BTreeSet;
use std::fmt;

use super::{CACHE_LINE, Layout};

/// A field is hot if it has at least `1 / HOT_PARTS` of its type's cost.
const HOT_PARTS: u64 = 100;
/// The sentence that a `Scatter` prints names at most this many fields.
const MOST_NAMES: usize = 8;

/// Hot fields that would fit into fewer cache lines. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scatter {
    /// The paths of the hot fields, in the order of the layout.
    pub fields: Vec<String>,
    /// The number of bytes that the hot fields take.
    pub bytes: u64,
    /// The number of cache lines that the hot fields touch, if the object is aligned to a line.
    pub lines: u64,
    /// The number of cache lines that the hot fields would need if they were adjacent.
    pub needed_lines: u64,
}

impl Layout {
    /// Describes the hot fields if they touch more cache lines than they need. `costs` has the cost
    /// of each member.
    pub fn scatter(&self, costs: &[u64]) -> Option<Scatter> {
        let least = costs.first()?.div_ceil(HOT_PARTS).max(1);
        let hot = self.outside_arrays().filter(|&(position, member)| {
            let is_field = position > 0 && (member.stride.is_some() || !self.has_members(position));
            // Which part of a long array is hot is not known, so fields that are longer than a
            // cache line are left out.
            is_field && (1..=CACHE_LINE).contains(&member.size) && costs[position] >= least
        });
        let hot = Vec::from_iter(hot);
        // Bit fields and the members of a union share their bytes.
        let bytes = BTreeSet::from_iter(hot.iter().flat_map(|(_, member)| member.bytes()));
        let lines = BTreeSet::from_iter(bytes.iter().map(|byte| byte / CACHE_LINE)).len() as u64;
        let bytes = bytes.len() as u64;
        let needed_lines = bytes.div_ceil(CACHE_LINE);
        (lines > needed_lines).then(|| {
            let paths = self.paths();
            let fields = hot.iter().map(|&(position, _)| paths[position].clone()).collect();
            Scatter { fields, bytes, lines, needed_lines }
        })
    }
}

impl fmt::Display for Scatter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { fields, bytes, lines, needed_lines } = self;
        let mut names = fields[..fields.len().min(MOST_NAMES)].join(", ");
        if fields.len() > MOST_NAMES {
            names += &format!(" and {} more", fields.len() - MOST_NAMES);
        }
        write!(
            out,
            "the hot fields ({names}) lie in {lines} cache lines, but their {bytes} bytes would \
             fit into {needed_lines}"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::super::layout::tests::member;
    use super::super::{Layout, Member};

    #[test]
    fn only_hot_fields_that_could_share_a_line_are_scattered() {
        let members = vec![
            member(0, "", 0, 272),
            member(1, "id", 0, 8),
            member(1, "rank", 8, 8),
            Member { stride: Some(1), ..member(1, "note", 16, 240) },
            member(1, "link", 256, 16),
            member(2, "next", 256, 8),
            member(2, "last", 264, 8),
        ];
        let layout = Layout { members };
        assert_eq!(
            layout.scatter(&[1000, 500, 0, 100, 400, 400, 0]).unwrap().to_string(),
            "the hot fields (id, link.next) lie in 2 cache lines, but their 16 bytes would fit into 1"
        );
        assert_eq!(layout.scatter(&[1000, 500, 391, 100, 9, 9, 0]), None);
        assert_eq!(layout.scatter(&[0; 7]), None);
    }
}
