//! Formats the results of a diff: the change, its interval and the verdict.

use hists_core::engine::call_graph::CallPath;
use hists_core::report::{Comparison, Cost, Method};

pub fn title(method: Method) -> &'static str {
    match method {
        Method::Delta => "Delta",
        Method::DeltaAbs => "Delta Abs",
        Method::Ratio => "Ratio",
        Method::Wdiff(..) => "Weighted diff",
        Method::Change => "Change",
        Method::Cycles => "Cycles Diff",
    }
}

/// Formats a comparison. `cost` is the later side's, and distinguishes a new entry from one that
/// has disappeared.
pub fn result(method: Method, comparison: Comparison, cost: &Cost) -> String {
    match (comparison.value, method) {
        (Some(value), Method::Delta | Method::DeltaAbs) => format!("{value:+.2}%"),
        (Some(value), Method::Ratio) => format!("{value:.6}"),
        (Some(value), Method::Wdiff(..)) => format!("{value:.0}"),
        (Some(value), Method::Change) => format!("{value:+.1}%"),
        (Some(value), Method::Cycles) => format!("{value:+.1}"),
        (None, _) if cost.children_samples == 0 && cost.children == 0 => String::new(),
        (None, Method::Change) => "new".into(),
        (None, _) => "N/A".into(),
    }
}

pub fn interval(comparison: Comparison) -> String {
    // A function with a sample or two can have an upper bound of twenty digits, which is useless.
    const THOUSANDFOLD: f64 = 100_000.0;
    match comparison.interval {
        Some((low, Some(high))) if high < THOUSANDFOLD => format!("{low:+.1}% to {high:+.1}%"),
        Some((low, _)) => format!("{low:+.1}% or more"),
        None => String::new(),
    }
}

pub fn verdict(comparison: Comparison) -> &'static str {
    match comparison.interval {
        None => "",
        Some(_) if comparison.is_noise() => "noise",
        Some((low, _)) if low > 0.0 => "slower",
        Some(_) => "faster",
    }
}

/// Which way a result points, for colouring it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trend {
    Worse,
    Better,
    Noise,
    Neither,
}

pub fn trend(method: Option<Method>, comparison: Comparison) -> Trend {
    let unchanged = if method == Some(Method::Ratio) { 1.0 } else { 0.0 };
    match comparison.value {
        _ if comparison.is_noise() => Trend::Noise,
        Some(value) if value > unchanged => Trend::Worse,
        Some(value) if value < unchanged => Trend::Better,
        _ => Trend::Neither,
    }
}

/// A result of [`Method::Change`] with its interval, for a sentence.
pub fn change(comparison: Comparison, cost: &Cost) -> String {
    format!("{} ({})", result(Method::Change, comparison, cost), interval(comparison))
}

/// Four cells for a diff's path: the baseline's share, the share on `side`, the change, and the
/// verdict.
pub fn path_cells(path: &CallPath, side: usize) -> [String; 4] {
    let (comparison, weight) = (path.comparisons[side - 1], path.weights[side]);
    let cost = Cost { children_samples: weight.samples, ..Cost::default() };
    [
        format!("{:.2}%", path.shares[0]),
        format!("{:.2}%", path.shares[side]),
        result(Method::Change, comparison, &cost),
        verdict(comparison).into(),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vast_upper_end_reads_as_none() {
        let text = |low, high| interval(Comparison { value: None, interval: Some((low, high)) });
        assert_eq!(text(14.7, Some(114.7)), "+14.7% to +114.7%");
        assert_eq!(text(-100.0, Some(3.3e20)), "-100.0% or more");
        assert_eq!(text(250.0, None), "+250.0% or more");
    }
}
