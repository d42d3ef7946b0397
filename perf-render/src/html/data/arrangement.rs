//! The order and the limits of a table, which the page applies to the entries of a selection.

use hists_core::events::latency;
use hists_core::model::Meta;
use hists_core::report::{Field, Layout, Method, OrderBy, Section};
use serde::Serialize;

use super::content::{Content, content};
use super::formulas::Formulas;
use super::packed::Packed;
use super::stacks::Stacks;
use crate::columns::{Column, Columns};
use crate::options::Options;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Arrangement {
    limits: Limits,
    method: Option<PageMethod>,
    order_by: Vec<OrderStep>,
    /// The keys in their order, which break the last ties.
    keys: Vec<Content>,
    /// The position of the series that orders the table, and that `--percent-limit` tests.
    leader: usize,
    /// Whether the page can find the command line's order, without which a rank means nothing.
    knows_order: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Limits {
    top: Option<u32>,
    top_each: Option<u32>,
    percent_limit: Option<f64>,
    name: Option<String>,
    baseline_only: Option<bool>,
}

#[derive(Serialize)]
struct PageMethod {
    name: String,
    weights: Vec<i64>,
}

#[derive(Serialize)]
struct OrderStep {
    content: Content,
    descending: bool,
}

impl Arrangement {
    pub fn new(
        columns: &Columns<'_>,
        stacks: &Stacks<'_>,
        formulas: &mut Formulas,
        options: &Options,
    ) -> Self {
        let Columns { profile, report, section, .. } = *columns;
        let leader = leader(section, &profile.meta, options);
        let mut of_field = |field| {
            content(columns, stacks, formulas, (Column::Field(field), leader), Packed::default)
        };
        let keys = Vec::from_iter(report.query.keys.iter().map(|&key| of_field(Field::Key(key))));
        let step =
            |&OrderBy { field, descending }| OrderStep { content: of_field(field), descending };
        let order_by = Vec::from_iter(report.layout.order_by.iter().map(step));
        let is_known =
            |step: &OrderStep| !matches!(step.content, Content::Figure { formula: None, .. });
        // A layout does not tell whether its fields are of the overhead or of the latency.
        let has_latency = section.series.iter().any(|&it| latency::is_series(&profile.meta, it));
        Self {
            limits: Limits::of(&report.layout),
            method: report.layout.method.map(PageMethod::of),
            knows_order: order_by.iter().all(|step| is_known(step) && !has_latency),
            order_by,
            keys,
            leader,
        }
    }
}

impl Limits {
    fn of(layout: &Layout) -> Self {
        let Layout { top, top_each, percent_limit, baseline_only, .. } = *layout;
        let (name, baseline_only) = (layout.symbol_filter.clone(), baseline_only.then_some(true));
        Self { top, top_each, percent_limit, name, baseline_only }
    }
}

impl PageMethod {
    fn of(method: Method) -> Self {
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
fn leader(section: &Section, meta: &Meta, options: &Options) -> usize {
    let is_latency = |part: usize| latency::is_series(meta, section.series[part]);
    let mut events = (0..section.series.len()).filter(|&part| is_latency(part) == is_latency(0));
    let index = group_sort_index(options).filter(|_| meta.sides.is_empty());
    events.nth(index.unwrap_or(0)).unwrap_or(0)
}
