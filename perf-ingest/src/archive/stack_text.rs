//! Zeroes the text in a sample's copy of the stack, and in its registers.
//!
//! Unwinding reads only addresses, so no report changes. The top two bytes of an address in user
//! space are zero, whereas most words of a string have a character there. The last word of a string,
//! and a short string, are told from an address by where they point: `qwerty` read as an address is
//! neither in any code nor near the stack.

use std::ops::Range;

use crate::format::{Attribute, Cursor, Order, Record, Sample};

const RECORD_HEADER_BYTES: usize = 8;
const WORD_BYTES: usize = 8;
/// A word that points this near to the stack pointer may be a saved frame pointer.
const STACK_REACH: u64 = 1 << 20;

pub struct TextEraser {
    order: Order,
    is_aarch64: bool,
    /// Where any process had code, in order and without overlaps.
    code: Vec<Range<u64>>,
}

impl TextEraser {
    /// For a machine of the architecture `arch`, on which `code` was mapped.
    pub fn new(order: Order, arch: &str, mut code: Vec<Range<u64>>) -> Self {
        code.sort_unstable_by_key(|range| range.start);
        code.dedup_by(|next, range| {
            let overlaps = next.start <= range.end;
            range.end = if overlaps { range.end.max(next.end) } else { range.end };
            overlaps
        });
        Self { order, is_aarch64: matches!(arch, "aarch64" | "arm64"), code }
    }

    /// The `bytes` of a sample without text, or `None` if it has no copy of a stack. The copy follows
    /// the registers, and is its size, its bytes, and the number of those that are valid. Its unused
    /// end holds leftovers of earlier samples, and is cut off.
    pub fn erased(&self, record: &Record, bytes: &[u8], attribute: &Attribute) -> Option<Vec<u8>> {
        let sample = Sample::parse(record, attribute).filter(|_| attribute.has_stack_copies())?;
        let start = sample.stack.as_ptr().addr().checked_sub(bytes.as_ptr().addr())?;
        let size_field = start.checked_sub(WORD_BYTES).filter(|_| start < bytes.len())?;
        let old_size = Cursor::new(&bytes[size_field..], self.order).u64()? as usize;
        // A size of zero would say that no count of valid bytes follows.
        let new_size =
            sample.stack.len().next_multiple_of(WORD_BYTES).max(WORD_BYTES).min(old_size);

        let registers = if sample.has_user_state { attribute.user_registers } else { 0 };
        let registers_start =
            size_field.checked_sub(WORD_BYTES * registers.count_ones() as usize)?;
        let words = |bytes| Cursor::new(bytes, self.order).rest_as_words().iter();
        let register_values = words(&bytes[registers_start..size_field]);
        // The registers are in the order of their bits in the event's mask.
        let before_stack_pointer = (1 << if self.is_aarch64 { 31 } else { 7 }) - 1;
        let position = (registers & before_stack_pointer).count_ones() as usize;
        let stack_pointer = words(&bytes[registers_start..size_field]).nth(position).unwrap_or(0);
        let erase =
            |word| self.order.u64_bytes(if self.is_text(word, stack_pointer) { 0 } else { word });

        let mut erased = bytes[..registers_start].to_vec();
        erased.extend(register_values.flat_map(erase));
        erased.extend(self.order.u64_bytes(new_size as u64));
        erased.extend(words(sample.stack).flat_map(erase));
        erased.resize(start + new_size, 0);
        erased.extend(&bytes[start + old_size..]);
        let size = self.order.u16_bytes(erased.len() as u16);
        erased[RECORD_HEADER_BYTES - size.len()..RECORD_HEADER_BYTES].copy_from_slice(&size);
        Some(erased)
    }

    fn is_text(&self, word: u64, stack_pointer: u64) -> bool {
        let is_ascii = || {
            let mut bytes = word.to_le_bytes().into_iter();
            bytes.all(|byte| byte == 0 || byte.is_ascii_graphic() || byte.is_ascii_whitespace())
        };
        // aarch64 may sign a return address in its top two bytes.
        let address = word & ((1 << 48) - 1);
        match word {
            _ if word != address && !self.is_aarch64 => true,
            ..=0xff => false,
            _ => is_ascii() && word.abs_diff(stack_pointer) > STACK_REACH && !self.is_code(address),
        }
    }

    fn is_code(&self, address: u64) -> bool {
        let next = self.code.partition_point(|range| range.end < address);
        self.code.get(next).is_some_and(|range| range.start <= address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_told_from_addresses_that_look_like_it() {
        let word = |text: &[u8; 8]| u64::from_le_bytes(*text);
        let stack_pointer = word(b"@AAAUU\0\0");
        for arch in ["x86_64", "aarch64"] {
            let eraser = TextEraser::new(
                Order::Little,
                arch,
                vec![0x40_1000..0x40_8000, 0x40_2000..0x40_3000],
            );
            for text in [b"PASSWORD", b"qwerty\0\0", b"ab\0\0\0\0\0\0", b"end\0next"] {
                assert!(eraser.is_text(word(text), stack_pointer), "{arch} {text:?}");
            }
            for address in [0x40_4142, stack_pointer + 0x10, 0x7ffc_1234_5678, 0x40] {
                assert!(!eraser.is_text(address, stack_pointer), "{arch} {address:#x}");
            }
            assert_eq!(eraser.is_text(0x0041_0000_0040_4142, stack_pointer), arch == "x86_64");
        }
    }
}
