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
    format!("{} ({})", result(Method::Change, comparison, cost), comparison.interval_text())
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
        comparison.verdict().into(),
    ]
}
