//! A line as words that know their padding.
//!
//! perf prints no names for its fields, and `-F` can leave out any of them. What tells a thread id
//! from a period or an address is then the width to which it is padded.

/// An address is padded to 16 characters, and follows a space.
pub const ADDRESS_WIDTH: usize = 17;

#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub text: &'a str,
    /// Its offset in the line.
    pub start: usize,
    /// Its length, with the spaces before it.
    pub width: usize,
}

impl Word<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_padded_address(&self) -> bool {
        self.width >= ADDRESS_WIDTH && hex(self.text).is_some()
    }
}

pub fn words(line: &str) -> impl Iterator<Item = Word<'_>> + Clone {
    let mut end = 0;
    std::iter::from_fn(move || {
        let bytes = line.as_bytes();
        let previous_end = end;
        let start = end + bytes[end..].iter().position(|byte| !byte.is_ascii_whitespace())?;
        let length = bytes[start..].iter().position(u8::is_ascii_whitespace);
        end = length.map_or(bytes.len(), |length| start + length);
        Some(Word { text: &line[start..end], start, width: end - previous_end })
    })
}

/// Digits alone, without a sign.
pub fn decimal(text: &str) -> Option<u64> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// Lower-case digits alone, as perf prints them, so that `Add` or `DEAD` stay names.
pub fn hex(text: &str) -> Option<u64> {
    let is_digits = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    u64::from_str_radix(text, 16).ok().filter(|_| is_digits)
}
