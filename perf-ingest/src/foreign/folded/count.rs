//! The number that ends a folded stack, in the spellings that scripts and spreadsheets give it.

pub const MILLION: u128 = 1_000_000;
const TOO_LARGE: &str = "its count must be below 2^64; scale the counts";
const NEGATIVE: &str =
    "its count is below zero; for a diff, end each line in two counts: `main;parse 42 57`";
pub const GROUPED: &str =
    "its count may have a separator of thousands; write 1234 for a thousand, or 1.2340 for one";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Valid {
        millionths: u128,
        spelling: Spelling,
    },
    /// A number that cannot be a count, with the reason.
    Refused(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// `123`, which is spelled alike everywhere.
    UpToThreeDigits,
    /// `1.234`, which is over a thousand in half of the world.
    MaybeGrouped,
    /// `1234`, `0.125` or `1e-3`, none of which comes from a writer that groups with points.
    Ungrouped,
}

impl Count {
    /// `None` if the word is no number.
    pub fn parse(word: &str) -> Option<Self> {
        if is_digits(word) {
            let spelling =
                if word.len() <= 3 { Spelling::UpToThreeDigits } else { Spelling::Ungrouped };
            let whole = word.parse::<u64>().map(u128::from);
            let valid = |whole| Self::Valid { millionths: whole * MILLION, spelling };
            return Some(whole.map_or(Self::Refused(TOO_LARGE), valid));
        }
        let is_numeric = |byte: u8| byte.is_ascii_digit() || b".,eE+-".contains(&byte);
        if !word.bytes().all(is_numeric) || !word.ends_with(|last: char| last.is_ascii_digit()) {
            return None;
        }
        let is_grouped = is_grouped(word);
        let Ok(value) = word.replace(',', ".").parse::<f64>() else {
            return is_grouped.then_some(Self::Refused(GROUPED));
        };
        Some(match value {
            _ if is_grouped && word.contains(',') => Self::Refused(GROUPED),
            ..0.0 => Self::Refused(NEGATIVE),
            _ if value >= u64::MAX as f64 => Self::Refused(TOO_LARGE),
            _ => Self::Valid {
                millionths: value as u128 * MILLION
                    + (value.fract() * MILLION as f64).round() as u128,
                spelling: if is_grouped { Spelling::MaybeGrouped } else { Spelling::Ungrouped },
            },
        })
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the word starts with one to three digits, a separator, and three more digits.
fn is_grouped(word: &str) -> bool {
    let mut groups = word.split(['.', ',']);
    groups.next().is_some_and(|it| is_digits(it) && it.len() <= 3 && !it.starts_with('0'))
        && groups.next().is_some_and(|it| is_digits(it) && it.len() == 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_refused_or_no_numbers() {
        let read = |word| match Count::parse(word)? {
            Count::Valid { millionths, .. } => Some(Ok(millionths)),
            Count::Refused(cause) => Some(Err(cause)),
        };
        for word in ["37.5", "37,5", "3.75e+01", "375E-1", "37.500"] {
            assert_eq!(read(word), Some(Ok(37_500_000)), "{word}");
        }
        assert_eq!(read("18446744073709551615"), Some(Ok(u128::from(u64::MAX) * MILLION)));
        assert_eq!(read("1e30"), Some(Err(TOO_LARGE)));
        assert_eq!(read("-3"), Some(Err(NEGATIVE)));
        for word in ["1,234", "1.234.567", "1,234.5"] {
            assert_eq!(read(word), Some(Err(GROUPED)), "{word}");
        }
        for word in ["", "e5", "2024-01-02", "1.2.3", "inf", "12:30"] {
            assert_eq!(read(word), None, "{word}");
        }
    }
}
