//! Numbers with a unit, as a table shows them. Exports keep the plain number.

use crate::durations::NANOSECONDS;

const TIMES: [(&str, f64); 4] = [("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9)];
const SIZES: [(&str, f64); 5] = [
    ("B", 1.0),
    ("KiB", (1_u64 << 10) as f64),
    ("MiB", (1_u64 << 20) as f64),
    ("GiB", (1_u64 << 30) as f64),
    ("TiB", (1_u64 << 40) as f64),
];

/// `number` with at least three digits, in the largest multiple of `unit` that leaves it above
/// one. `None` if the unit has no multiples.
///
/// ```
/// assert_eq!(hists_core::units::readable(1_234_567.0, "nanoseconds").unwrap(), "1.23 ms");
/// ```
pub fn readable(number: f64, unit: &str) -> Option<String> {
    match unit {
        NANOSECONDS => Some(time(number)),
        "bytes" => Some(scaled(number, &SIZES)),
        _ => None,
    }
}

/// [`readable`], for nanoseconds.
pub fn time(nanoseconds: f64) -> String {
    scaled(nanoseconds, &TIMES)
}

/// [`readable`], for bytes.
pub fn size(bytes: u64) -> String {
    scaled(bytes as f64, &SIZES)
}

fn scaled(number: f64, multiples: &[(&str, f64)]) -> String {
    // A number that would round up to the next multiple is shown in that multiple: 1.00 ms, and not
    // 1000 us.
    let reaches = |size: f64| number.abs() >= size * 0.9995;
    let position = multiples.iter().rposition(|&(_, size)| reaches(size)).unwrap_or(0);
    let (name, size) = multiples[position];
    let decimals = match position {
        0 if number.fract() == 0.0 => 0,
        _ => 2 - usize::from(reaches(10.0 * size)) - usize::from(reaches(100.0 * size)),
    };
    format!("{:.decimals$} {name}", number / size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_digits_and_a_unit() {
        let times = [0.0, 999.0, 1000.0, 99_960.0, 999_600.0, -2.5e9, 7.2e12].map(time);
        assert_eq!(times, ["0 ns", "999 ns", "1.00 us", "100 us", "1.00 ms", "-2.50 s", "7200 s"]);
        assert_eq!(readable(1536.0, "bytes").unwrap(), "1.50 KiB");
        assert_eq!(readable(1.0, "objects"), None);
    }
}
