//! Makes aarch64's call frame information readable for gimli.
//!
//! A common information entry (CIE) names its extensions by the letters of its augmentation string.
//! gimli rejects an entry with a letter that it does not know, and with it all the entry's
//! functions. aarch64 has two such letters: `B`, for return addresses that are signed with the B
//! key, and `G`, for stacks with memory tags. Neither has any data, and neither matters to a
//! profiler, so they are removed from a copy of the section. The entry keeps its length, as zeros
//! at its end are `DW_CFA_nop`.

use super::format::CallFrameFormat;

const IGNORED_LETTERS: [u8; 2] = *b"BG";
/// An entry's length, its id and its version come before the string.
const STRING_OFFSET: usize = 9;

/// A copy of a little-endian `section` without those letters, or `None` if it has none.
pub fn without_ignored_letters(section: &[u8], format: CallFrameFormat) -> Option<Vec<u8>> {
    let common_id = if format == CallFrameFormat::EhFrame { [0; 4] } else { [0xff; 4] };
    let (mut copy, mut start) = (None, 0);
    while let Some(&length) = section[start..].first_chunk()
        && let length @ 1.. = u32::from_le_bytes(length) as usize
        && let Some(entry) = section[start..].get(..length.saturating_add(4))
    {
        if entry.get(4..8) == Some(&common_id)
            && let Some(tail) = entry.get(STRING_OFFSET..)
            && let (letters, rest) = tail.split_at(memchr::memchr(0, tail).unwrap_or(0))
            && letters.iter().any(|letter| IGNORED_LETTERS.contains(letter))
        {
            let kept = letters.iter().filter(|letter| !IGNORED_LETTERS.contains(letter));
            let mut shortened = Vec::from_iter(kept.chain(rest).copied());
            shortened.resize(tail.len(), 0);
            let copy: &mut Vec<u8> = copy.get_or_insert_with(|| section.to_vec());
            copy[start + STRING_OFFSET..][..tail.len()].copy_from_slice(&shortened);
        }
        start += entry.len();
    }
    copy
}
