//! Writes numbers, and lists of them.

const DIGITS: &[u8; 16] = b"0123456789abcdef";

pub fn push_hex(value: u64, out: &mut Vec<u8>) {
    out.extend(b"0x");
    push_number(value, 16, 1, out);
}

/// Writes at least `digits` digits. `write!` would take most of the time of a whole line.
#[inline]
pub fn push_number(mut value: u64, radix: u64, digits: usize, out: &mut Vec<u8>) {
    // This is room for the largest number in octal.
    let mut buffer = [0; 22];
    let mut start = buffer.len();
    while value != 0 {
        let digit;
        // Division by a constant is several times faster.
        (value, digit) = match radix {
            16 => (value / 16, value % 16),
            10 => (value / 10, value % 10),
            _ => (value / radix, value % radix),
        };
        start -= 1;
        buffer[start] = DIGITS[digit as usize];
    }
    out.resize(out.len() + digits.saturating_sub(buffer.len() - start), b'0');
    out.extend_from_slice(&buffer[start..]);
}

pub fn push_signed(value: i64, out: &mut Vec<u8>) {
    out.extend((value < 0).then_some(b'-'));
    push_number(value.unsigned_abs(), 10, 1, out);
}

/// Writes each byte as two digits in hex, with the `separator` between bytes.
#[inline]
pub fn push_bytes(bytes: &[u8], separator: &[u8], out: &mut Vec<u8>) {
    let (start, each) = (out.len(), 2 + separator.len());
    out.resize(start + bytes.len() * each, 0);
    for (text, &byte) in out[start..].chunks_exact_mut(each).zip(bytes) {
        text[..2].copy_from_slice(&[byte / 16, byte % 16].map(|it| DIGITS[usize::from(it)]));
        text[2..].copy_from_slice(separator);
    }
    out.truncate(start.max(out.len().saturating_sub(separator.len())));
}

pub fn join<T>(
    items: impl Iterator<Item = T>,
    separator: &[u8],
    out: &mut Vec<u8>,
    mut write: impl FnMut(T, &mut Vec<u8>),
) {
    for (position, item) in items.enumerate() {
        out.extend(if position == 0 { &[] } else { separator });
        write(item, out);
    }
}
