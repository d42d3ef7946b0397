//! Reads `/tmp/perf-PID.map`, in which a runtime names the code that it generates.
//!
//! The lines have no times. Where they overlap the later one wins, and the earlier one keeps the
//! addresses that nothing else claims.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::SymbolRef;
use crate::bytes::Bytes;

/// The functions of a perf map, by virtual address.
pub struct PerfMap {
    text: Bytes,
    /// Disjoint, and in the order of their addresses.
    pieces: Vec<Piece>,
}

/// A run of one function's addresses that no later line claims.
struct Piece {
    addresses: Range<u64>,
    /// The extent that is reported for the function: from the start of its first piece to its end.
    /// Two functions therefore never start at the same address.
    function: Range<u64>,
    /// Where the function's name is in the text.
    name: Range<usize>,
}

impl PerfMap {
    /// Lines that cannot be parsed are skipped, as a runtime may have died in the middle of one.
    pub fn new(text: Bytes) -> Self {
        let mut pieces = Vec::new();
        let mut claimed = BTreeMap::new();
        let mut end = text.len();
        for line in text.rsplit(|&byte| byte == b'\n') {
            if let Some((addresses, name_length)) = parse(line) {
                let gaps = claim(&mut claimed, addresses.clone());
                let function = gaps.first().map_or(0, |gap| gap.start)..addresses.end;
                pieces.extend(gaps.into_iter().map(|addresses| Piece {
                    addresses,
                    function: function.clone(),
                    name: end - name_length..end,
                }));
            }
            end = end.saturating_sub(line.len() + 1);
        }
        pieces.sort_unstable_by_key(|piece| piece.addresses.start);
        Self { text, pieces }
    }

    pub fn at(&self, address: u64) -> Option<SymbolRef<'_>> {
        let index = self.pieces.partition_point(|piece| piece.addresses.end <= address);
        let piece = self.pieces.get(index).filter(|piece| piece.addresses.start <= address)?;
        Some(SymbolRef {
            name: self.text[piece.name.clone()].trim_ascii_end().into(),
            start: piece.function.start,
            size: piece.function.end - piece.function.start,
        })
    }
}

/// The addresses in `START SIZE NAME`, and the length of the name.
fn parse(line: &[u8]) -> Option<(Range<u64>, usize)> {
    let mut fields = line.splitn(3, |&byte| byte == b' ');
    let mut number = || {
        let digits = str::from_utf8(fields.next()?).ok()?;
        u64::from_str_radix(digits.strip_prefix("0x").unwrap_or(digits), 16).ok()
    };
    let (start, size) = (number()?, number()?);
    let name = fields.next()?.trim_ascii_start();
    (size > 0 && !name.is_empty()).then_some((start..start.checked_add(size)?, name.len()))
}

/// Adds `wanted` to the disjoint ranges in `claimed`, which maps ends to starts, and returns the
/// parts of it that were free.
fn claim(claimed: &mut BTreeMap<u64, u64>, wanted: Range<u64>) -> Vec<Range<u64>> {
    let (mut gaps, mut cursor, mut merged) = (Vec::new(), wanted.start, wanted.clone());
    while let Some((&end, &start)) = claimed.range(wanted.start..).next()
        && start <= wanted.end
    {
        gaps.extend((cursor < start).then_some(cursor..start));
        cursor = end;
        merged = merged.start.min(start)..merged.end.max(end);
        claimed.remove(&end);
    }
    gaps.extend((cursor < wanted.end).then_some(cursor..wanted.end));
    claimed.insert(merged.end, merged.start);
    gaps
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str, address: u64) -> Option<(String, u64)> {
        PerfMap::new(Vec::from(text).into())
            .at(address)
            .map(|found| (found.name.text().into(), found.start))
    }

    #[test]
    fn the_later_line_wins_where_they_overlap() {
        let text = "100 40 old\n110 10 JS:*new one\n";
        assert_eq!(found(text, 0x10f), Some(("old".into(), 0x100)));
        assert_eq!(found(text, 0x110), Some(("JS:*new one".into(), 0x110)));
        assert_eq!(found(text, 0x120), Some(("old".into(), 0x100)));
        assert_eq!(found(text, 0x140), None);
    }

    #[test]
    fn two_functions_never_share_a_start() {
        let text = "100 40 old\n100 10 new";
        assert_eq!(found(text, 0x108), Some(("new".into(), 0x100)));
        assert_eq!(found(text, 0x130), Some(("old".into(), 0x110)));
    }

    #[test]
    fn a_bad_line_costs_only_itself() {
        let text = "junk\nffffffffffffffff 10 wraps\n0x100 0x10 java\r\n100 0 empty\n100 1";
        assert_eq!(found(text, 0x100), Some(("java".into(), 0x100)));
    }
}
