//! Writes numbers, and lists of them.

pub fn push_hex(value: u64, out: &mut Vec<u8>) {
    out.extend(b"0x");
    push_number(value, 16, 1, out);
}

/// Writes at least `digits` digits. `write!` would take most of the time of a whole line.
#[inline]
pub fn push_number(mut value: u64, radix: u64, digits: usize, out: &mut Vec<u8>) {
    let start = out.len();
    while value != 0 || out.len() - start < digits {
        let digit;
        // Division by a constant is several times faster.
        (value, digit) = match radix {
            16 => (value / 16, value % 16),
            10 => (value / 10, value % 10),
            _ => (value / radix, value % radix),
        };
        out.push(b"0123456789abcdef"[digit as usize]);
    }
    out[start..].reverse();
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
