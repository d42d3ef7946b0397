//! Printing names safely, and parsing quantities from options. Names come from profiled programs,
//! so they may hold any character.

use std::borrow::Cow;

/// What stands for a `;` within a name in folded stacks, which have no escapes. It is the
/// full-width form, so `[u8; 4]` still reads well in other tools.
pub const FOLDED_SEMICOLON: &str = "\u{ff1b}";

/// `text` with an escape in place of each character that could steer a terminal or break a line.
///
/// ```
/// assert_eq!(hists_core::text::printable("a\n\x1b[2J"), r"a\n\u{1b}[2J");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    // The ranges are the line separators and the overrides of text direction.
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // Nearly every name is plain ASCII, and this test for that has no branch.
    let is_plain = text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'));
    if is_plain || !text.contains(steers) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if steers(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// Formats an address as perf does. Most lines of a long report are addresses, and padding with
/// `format!` is slow.
#[inline]
pub(crate) fn format_address(address: u64, buffer: &mut [u8; 18]) -> &str {
    *buffer = *b"0x0000000000000000";
    hex::encode_to_slice(address.to_be_bytes(), &mut buffer[2..]).expect("it has that length");
    str::from_utf8(&buffer[if address == 0 { 2 } else { 0 }..]).expect("digits are text")
}

/// `text` as a CSV cell that no spreadsheet takes for a formula: a quote goes before one that
/// starts like a formula. Unprintable characters are escaped, as CSV is often read on a terminal.
///
/// ```
/// assert_eq!(hists_core::text::spreadsheet_text("=1+1"), "'=1+1");
/// assert_eq!(hists_core::text::spreadsheet_text("operator="), "operator=");
/// ```
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    match printable(text) {
        text if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}").into(),
        text => text,
    }
}

/// Whether the user lets a terminal show colours, by leaving `NO_COLOR` unset or empty.
pub fn may_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Reads a span of time, such as `2s` or `100ms`, as nanoseconds. A bare number is seconds.
pub fn nanoseconds(text: &str) -> Result<u64, String> {
    let units = [("ns", 0), ("us", 3), ("ms", 6), ("s", 9), ("", 9)];
    let exact = |(unit, places): (&str, usize)| {
        let number = text.trim().strip_suffix(unit)?.trim_end();
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fits = fraction.len() <= places && number.contains(|c: char| c.is_ascii_digit());
        format!("{whole}{fraction:0<places$}").parse().ok().filter(|_| fits)
    };
    let found = units.into_iter().find_map(exact);
    found.ok_or_else(|| format!("`{text}` is not a time; write it like 1.5s, 100ms, 10us or 5ns"))
}

/// Reads a percentage that is not negative, with or without the `%`: `0.5` or `10%`.
pub fn percentage(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').parse::<f64>().ok();
    let sound = number.filter(|number| number.is_finite() && *number >= 0.0);
    sound.ok_or_else(|| format!("`{text}` is not a percentage; write it like 0.5"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_exact() {
        assert_eq!(nanoseconds("123456.000000001"), Ok(123_456_000_000_001));
        assert_eq!(nanoseconds("1.5ms"), Ok(1_500_000));
        assert_eq!(nanoseconds("2s"), Ok(2_000_000_000));
        for text in ["", "s", "-1", "1.5ns", "1h", "99999999999999s"] {
            assert!(nanoseconds(text).is_err(), "{text}");
        }
    }
}
