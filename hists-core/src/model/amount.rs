//! The numbers in measures and labels.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const DECIMALS: usize = 9;
const ONE: i128 = 10_i128.pow(DECIMALS as u32);

/// A fixed-point number with nine decimal places. Unlike floats, amounts add up to the same sum in
/// any order, so output does not depend on how the work was divided.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
// Every label has room for an amount, and the alignment of an `i128` would make it half as large
// again.
#[repr(Rust, packed(8))]
pub struct Amount(pub(crate) i128);

impl Amount {
    /// The sum, unless it overflows.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        self.0.checked_add(other.0).map(Self)
    }

    /// The amount reduced by `1 / parts` of itself.
    pub fn less_one_part_in(self, parts: std::num::NonZeroU8) -> Self {
        Self(self.0 - self.0 / i128::from(parts.get()))
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        self.0 as f64 / ONE as f64
    }
}

impl Amount {
    /// Converts a whole number. Anything in the range of `i64` or `u64` is exact.
    #[inline]
    pub fn of_whole(whole: i128) -> Self {
        Self(whole.saturating_mul(ONE))
    }

    /// The amount that is nearest to a float.
    pub fn of_real(real: f64) -> Self {
        Self((real * ONE as f64).round() as i128)
    }

    /// Parses a number that a user or a script wrote, in decimal or as `0x1f`.
    pub fn of_label(text: &str) -> Option<Self> {
        match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(Self::from),
            None if !text.starts_with(|first| matches!(first, '0'..='9' | '-' | '+' | '.')) => None,
            None => text.parse::<u64>().ok().map(Self::from).or_else(|| text.parse().ok()),
        }
    }

    /// The amount as a `u64`, if it is exactly that.
    #[inline]
    pub fn to_u64(self) -> Option<u64> {
        // Dividing an `i128` is slow, and latencies and durations nearly always fit 64 bits.
        const ONE_IN_64_BITS: u64 = ONE as u64;
        if let Ok(small) = u64::try_from(self.0) {
            return small.is_multiple_of(ONE_IN_64_BITS).then_some(small / ONE_IN_64_BITS);
        }
        u64::try_from(self.0 / ONE).ok().filter(|_| self.0 % ONE == 0)
    }

    /// The nearest whole number, and whether the amount was whole already.
    #[inline]
    pub fn rounded(self) -> (i128, bool) {
        (self.0.saturating_add(ONE / 2).div_euclid(ONE), self.0 % ONE == 0)
    }
}

impl From<u64> for Amount {
    fn from(whole: u64) -> Self {
        Self(i128::from(whole) * ONE)
    }
}

impl FromStr for Amount {
    type Err = String;

    /// Reads a decimal number, with or without an exponent, rounded to nine places.
    fn from_str(text: &str) -> Result<Self, String> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let plain = fraction.len() <= DECIMALS && text.ends_with(|c: char| c.is_ascii_digit());
        if let (true, Ok(exact)) = (plain, format!("{whole}{fraction:0<DECIMALS$}").parse()) {
            return Ok(Self(exact));
        }
        match text.parse::<f64>() {
            Ok(number) if number.abs() < 1e29 => Ok(Self::of_real(number)),
            _ => Err(format!("`{text}` is not a number between -1e29 and 1e29")),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(whole) = self.to_u64() {
            return formatter.pad(itoa::Buffer::new().format(whole));
        }
        let (size, one) = (self.0.unsigned_abs(), ONE.unsigned_abs());
        let sign = if self.0 < 0 { "-" } else { "" };
        let text = format!("{sign}{}.{:0DECIMALS$}", size / one, size % one);
        formatter.pad(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_survives_exactly() {
        for text in ["0", "100", "-0.5", "18446744073709551615", "12345678901234.000000001"] {
            assert_eq!(text.parse::<Amount>().unwrap().to_string(), text);
        }
        assert_eq!("1.5e3".parse::<Amount>().unwrap().to_string(), "1500");
        for text in ["", "-", "nan", "1e40", "1.2.3"] {
            assert!(text.parse::<Amount>().is_err(), "{text}");
        }
    }
}
