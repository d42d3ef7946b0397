//! The argument of `--time`, in perf's spellings.

use std::ops::RangeInclusive;
use std::str::FromStr;

use hists_core::text::nanoseconds;
use hists_core::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum TimeRanges {
    Absolute(Vec<RangeInclusive<u64>>),
    /// Nanoseconds since the first sample.
    FromStart(Vec<RangeInclusive<u64>>),
    /// Percentages of the time from the first sample to the last.
    Relative(Vec<(f64, f64)>),
}

impl FromStr for TimeRanges {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "" => Err("it is empty".into()),
            text if text.contains('%') => {
                text.split(',').map(relative).collect::<Result<_, _>>().map(Self::Relative)
            }
            text if text.contains('+') => text
                .split_whitespace()
                .map(from_start)
                .collect::<Result<_, _>>()
                .map(Self::FromStart),
            text => {
                text.split_whitespace().map(absolute).collect::<Result<_, _>>().map(Self::Absolute)
            }
        }
    }
}

fn absolute(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (start, stop) = text.split_once(',').unwrap_or((text, ""));
    let time = |text: &str, open| if text.is_empty() { Ok(open) } else { nanoseconds(text) };
    let range = time(start, 0)?..=time(stop, u64::MAX)?;
    if range.is_empty() { Err(format!("`{text}` stops before it starts")) } else { Ok(range) }
}

fn from_start(text: &str) -> Result<RangeInclusive<u64>, String> {
    if text.split(',').any(|end| !end.is_empty() && !end.starts_with('+')) {
        return Err(format!("`{text}` mixes two clocks; write it like +1,+2.5"));
    }
    absolute(text)
}

fn relative(text: &str) -> Result<(f64, f64), String> {
    let percent = |text: &str| text.trim().strip_suffix('%')?.parse::<f64>().ok();
    let range = || match text.split_once('-') {
        Some((from, to)) => percent(from).zip(percent(to)),
        None => {
            let (size, nth) = text.split_once('/').unwrap_or((text, "1"));
            let (size, nth) = (percent(size)?, f64::from(nth.trim().parse::<u32>().ok()?));
            Some((size * (nth - 1.0), size * nth))
        }
    };
    range()
        .filter(|&(from, to)| 0.0 <= from && from < to && to <= 100.0)
        .ok_or_else(|| format!("`{text}` is not a part of the recording, like 10%-60% or 10%/2"))
}

impl TimeRanges {
    /// The ranges in nanoseconds. `span` is the time of the recording's first and last sample. If
    /// the span is unknown, ranges such as `+1,+2` count from `start`, and percentages are an
    /// error.
    pub fn resolve(
        &self,
        span: Option<(u64, u64)>,
        start: Option<u64>,
    ) -> Result<Vec<RangeInclusive<u64>>> {
        let parts = match self {
            Self::Absolute(ranges) => return Ok(ranges.clone()),
            Self::FromStart(ranges) => {
                let start = span.map(|(first, _)| first).or(start).unwrap_or(0);
                let moved = |range: &RangeInclusive<u64>| {
                    start.saturating_add(*range.start())..=start.saturating_add(*range.end())
                };
                return Ok(ranges.iter().map(moved).collect());
            }
            Self::Relative(parts) => parts,
        };
        let (first, last) = span.ok_or_else(|| {
            Error::usage(
                "the recording does not say when it starts and ends; give --time in seconds, as in +1,+2.5",
            )
        })?;
        let at = |percent: f64| {
            first.saturating_add((percent / 100.0 * last.saturating_sub(first) as f64).round() as u64)
        };
        // Adjacent ranges must not share a sample, so only a range that reaches 100% includes its
        // end.
        let range =
            |&(from, to): &(f64, f64)| at(from)..=at(to).saturating_sub(u64::from(to < 100.0));
        Ok(parts.iter().map(range).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranges(text: &str) -> Vec<(u64, u64)> {
        let ranges = text.parse::<TimeRanges>().unwrap().resolve(Some((1000, 2000)), None).unwrap();
        ranges.into_iter().map(RangeInclusive::into_inner).collect()
    }

    #[test]
    fn reads_perfs_spellings() {
        assert_eq!(ranges("10%-60%,90%-100%"), [(1100, 1599), (1900, 2000)]);
        assert_eq!(ranges("10%/2"), [(1100, 1199)]);
        assert_eq!(ranges(",0.000001 1.5,"), [(0, 1000), (1_500_000_000, u64::MAX)]);
        assert_eq!(
            ranges("+1,+2.5 +3,"),
            [(1_000_001_000, 2_500_001_000), (3_000_001_000, u64::MAX)]
        );
        assert_eq!(ranges(",+5ms"), [(1000, 5_001_000)]);
        for text in ["", "+1,2", "+2,+1", "2,1", "60%-10%", "10%/11", "10%/0", "x"] {
            assert!(text.parse::<TimeRanges>().is_err(), "{text}");
        }
    }
}
