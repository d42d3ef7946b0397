//! Turns the addresses of a profile into the link addresses of the file that supplies the names.
//!
//! A profile knows user code by its offset in the file that ran. Another file with the same build
//! id has the same link addresses, but need not have the same offsets: a debug file has lost them,
//! and patchelf moves them. The recorded mappings tell where the code really was. For example, a
//! program that is linked for `0x401000`, and was mapped there from offset `0x2000`, had its code
//! at that offset, whatever the headers of the file at hand say.

use crate::CodeMapping;
use crate::elf::{Elf, Segment};

/// The page sizes of Linux on the architectures that perf runs on.
const PAGE_SIZES: [u64; 3] = [4 << 10, 16 << 10, 64 << 10];

/// How the addresses of a profile become link addresses.
pub enum Placement {
    /// Addresses are offsets into the ELF file that was opened.
    FileOffset,
    /// Addresses are offsets into another copy of the file, which had these code segments.
    RecordedOffset(Vec<Segment>),
    /// A link address is the address plus this number, with wrapping.
    Shifted(u64),
}

impl Placement {
    /// The placement of `file`, for an object whose code had these `mappings`. `None` for a debug
    /// file whose code segments fit no mapping, as any name from it would be a guess.
    pub fn of_mapped_file(file: &Elf, mappings: &[CodeMapping]) -> Option<Self> {
        let mappings = with_joined_pieces(mappings);
        let (mut placed, mut has_moved) = (Vec::new(), false);
        for segment in file.segments.iter().filter(|segment| segment.executable) {
            let offsets = mappings.iter().filter_map(|mapping| offset_of(segment, file, mapping));
            let offsets = Vec::from_iter(offsets);
            let offset = match offsets[..] {
                _ if file.has_code() && offsets.contains(&segment.offset) => segment.offset,
                [first, ..] if offsets.iter().all(|&offset| offset == first) => first,
                _ => continue,
            };
            has_moved |= offset != segment.offset;
            placed.push(Segment { offset, file_size: segment.memory_size, ..*segment });
        }
        if file.has_code() && !has_moved {
            return Some(Self::FileOffset);
        }
        (!placed.is_empty()).then_some(Self::RecordedOffset(placed))
    }
}

/// `mprotect` and huge pages split the mapping of a segment. The pieces keep their distance from
/// their file offsets, so each group with one distance is joined into one more mapping.
fn with_joined_pieces(mappings: &[CodeMapping]) -> Vec<CodeMapping> {
    let bias = |mapping: &CodeMapping| mapping.start.wrapping_sub(mapping.offset);
    let mut sorted = mappings.to_vec();
    sorted.sort_by_key(|mapping| (bias(mapping), mapping.offset));
    let joined = sorted.chunk_by(|a, b| bias(a) == bias(b)).map(|pieces| {
        let ends = pieces.iter().map(|piece| piece.offset.saturating_add(piece.size));
        CodeMapping { size: ends.fold(0, u64::max) - pieces[0].offset, ..pieces[0] }
    });
    mappings.iter().copied().chain(joined).collect()
}

/// The file offset that `segment` had, if `mapping` is known to map that segment.
fn offset_of(segment: &Segment, file: &Elf, mapping: &CodeMapping) -> Option<u64> {
    let is_paged = |page: u64| (mapping.start | mapping.offset | mapping.size).is_multiple_of(page);
    if !is_paged(PAGE_SIZES[0]) {
        return None;
    }
    if file.has_fixed_addresses {
        let overlaps = mapping.start < segment.address.saturating_add(segment.memory_size)
            && segment.address < mapping.start.saturating_add(mapping.size);
        let offset = segment.address.checked_add(mapping.offset)?.checked_sub(mapping.start);
        return offset.filter(|_| overlaps);
    }
    // A loader first maps the addresses of the whole file, with the rights of its first segment.
    if mapping.offset == 0 && segment.address == 0 {
        return Some(0);
    }
    // Position-independent code may be mapped anywhere, so only the size identifies the segment.
    let page = PAGE_SIZES.into_iter().filter(|&page| is_paged(page)).find(|&page| {
        let fits = |segment: &Segment| {
            segment.executable && mapped_size(segment, page) == Some(mapping.size)
        };
        fits(segment) && file.segments.iter().filter(|other| fits(other)).count() == 1
    })?;
    mapping.offset.checked_add(segment.address % page)
}

fn mapped_size(segment: &Segment, page: u64) -> Option<u64> {
    (segment.address % page).checked_add(segment.memory_size)?.checked_next_multiple_of(page)
}
