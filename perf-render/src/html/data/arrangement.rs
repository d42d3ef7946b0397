//! The order and the limits of a table, which the page applies to the entries of a selection.

use hists_core::events::latency;
use hists_core::model::Meta;
use hists_core::report::{Layout, Method, Section};
use serde::Serialize;

use super::table::Content;
use crate::options::Options;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Arrangement {
    pub limits: Limits,
    pub method: Option<PageMethod>,
    pub order_by: Vec<OrderStep>,
    /// The keys in their order, which break the last ties.
    pub keys: Vec<Content>,
    /// The part that orders the table, and that `--percent-limit` tests.
    pub leader: usize,
    /// Whether the page can find the command line's order, without which a rank means nothing.
    pub knows_order: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    top: Option<u32>,
    top_each: Option<u32>,
    percent_limit: Option<f64>,
    name: Option<String>,
    baseline_only: Option<bool>,
}

#[derive(Serialize)]
pub struct PageMethod {
    name: String,
    weights: Vec<i64>,
}

#[derive(Serialize)]
pub struct OrderStep {
    pub content: Content,
    pub descending: bool,
}

impl Limits {
    pub fn of(layout: &Layout) -> Self {
        let Layout { top, top_each, percent_limit, baseline_only, .. } = *layout;
        let (name, baseline_only) = (layout.symbol_filter.clone(), baseline_only.then_some(true));
        Self { top, top_each, percent_limit, name, baseline_only }
    }
}

impl PageMethod {
    pub fn of(method: Method) -> Self {
        match method {
            Method::Wdiff(old, new) => Self { name: method.name().into(), weights: vec![old, new] },
            _ => Self { name: method.argument(), weights: Vec::new() },
        }
    }
}

/// The value of `--group-sort-idx`. No stream holds it, so it is read from the report's command.
pub fn group_sort_index(options: &Options) -> Option<usize> {
    let words = options.page_command.iter().flatten().filter_map(|word| word.to_str());
    words.rev().find_map(|word| word.strip_prefix("--group-sort-idx=")?.parse().ok())
}

/// The position of the series that perf-sort orders a section by, if the fields to order by do not
/// choose between overhead and latency.
pub fn leader(section: &Section, meta: &Meta, options: &Options) -> usize {
    let is_latency = |part: usize| latency::is_series(meta, section.series[part]);
    let mut events = (0..section.series.len()).filter(|&part| is_latency(part) == is_latency(0));
    let index = group_sort_index(options).filter(|_| meta.sides.is_empty());
    events.nth(index.unwrap_or(0)).unwrap_or(0)
}
