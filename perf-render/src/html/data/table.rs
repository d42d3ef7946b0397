//! A section's table as the command line prints it. The page shows this until its reader selects
//! something, and from then on adds up the rows itself.

use std::cmp::Reverse;

use hists_core::report::{Entry, Method, Nesting};
use serde::Serialize;

use super::arrangement::Arrangement;
use super::content::{Content, content};
use super::explanations::Explanation;
use super::formulas::{Formulas, RowMeasures};
use super::packed::Packed;
use super::stacks::Stacks;
use super::strings::Strings;
use super::verdicts::TrendCode;
use crate::columns::{Column, Columns};
use crate::options::Options;

const MOST_LINES: usize = 100_000;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PageTable {
    columns: Vec<Heading>,
    levels: Vec<KeyCounts>,
    shares_of_group: bool,
    groups_open: bool,
    level: Packed,
    context: Packed,
    place: Packed,
    trend: Packed,
    costs: Packed,
    lines: usize,
    /// Empty unless the page is of a diff whose stacks have gaps.
    pub explanations: Vec<Explanation>,
    #[serde(flatten)]
    arrangement: Arrangement,
    /// The other sections whose entries its ratios need.
    other_sections: Vec<usize>,
    /// The measures that its formulas need from the rows.
    #[serde(skip)]
    pub measures: RowMeasures,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct KeyCounts {
    context_keys: usize,
    place_keys: usize,
}

#[derive(Serialize)]
struct Heading {
    title: String,
    #[serde(flatten)]
    content: Content,
}

impl PageTable {
    pub fn without_lines(stacks: &Stacks<'_>) -> Self {
        let Stacks { report, profile, .. } = stacks;
        let level = |keys: usize| {
            let keys = &report.query.keys[..keys];
            let place_keys = keys.iter().filter(|key| key.is_of_location(&profile.meta)).count();
            KeyCounts { context_keys: keys.len() - place_keys, place_keys }
        };
        Self {
            levels: report.levels().into_iter().map(level).collect(),
            shares_of_group: matches!(report.layout.nesting, Nesting::GroupBy(_)),
            groups_open: report.layout.nesting != Nesting::Hierarchy,
            ..Self::default()
        }
    }

    pub fn new(
        columns: &Columns<'_>,
        stacks: &mut Stacks<'_>,
        options: &Options,
        strings: &mut Strings,
    ) -> Self {
        let Columns { report, section, .. } = *columns;
        let mut table = Self { lines: section.entries.len(), ..Self::without_lines(stacks) };
        let (levels, mut lines) = (report.levels(), Vec::new());
        // How many of the groups around the current entry are kept.
        let mut kept_groups = 0;
        for (line, rank) in report.shares(section).zip(ranks(&section.entries)) {
            let level = levels.partition_point(|&keys| keys < line.0.values.len());
            let is_kept = rank < MOST_LINES && level <= kept_groups;
            kept_groups = if is_kept { level + 1 } else { kept_groups.min(level) };
            if is_kept {
                let (context, place) = stacks.context_and_place(line.0);
                table.level.push(level as u32);
                table.context.push(context.0);
                table.place.push(place.0);
                // Only verdicts are coloured, as on the bars, because a share can fall while cost
                // rises.
                let judges = report.layout.method == Some(Method::Change);
                let compared = line.0.comparisons.first().filter(|_| judges);
                table.trend.push(compared.map_or(TrendCode::None, |&it| TrendCode::of(it)) as u32);
                lines.push(line);
            }
        }
        let costs = lines.iter().flat_map(|(entry, _)| &entry.costs);
        let numbers =
            costs.flat_map(|it| [it.period, it.children, it.samples, it.children_samples]);
        table.costs = Packed::from_iter(numbers);
        let mut formulas = Formulas::default();
        for &column in &columns.list {
            for part in 0..columns.parts(column) {
                let text = |&(entry, whole): &(&Entry, &[_])| {
                    let mut text = String::new();
                    columns.text(&mut text, column, entry, whole, part);
                    strings.add(text.trim())
                };
                let texts = || lines.iter().map(text).collect();
                let content = content(columns, stacks, &mut formulas, (column, part), texts);
                table.columns.push(Heading { title: title(columns, column, part), content });
            }
        }
        table.arrangement = Arrangement::new(columns, stacks, &mut formulas, options);
        (table.measures, table.other_sections) = (formulas.measures, formulas.sections);
        table
    }
}

fn title(columns: &Columns<'_>, column: Column, part: usize) -> String {
    let (meta, title) = (&columns.profile.meta, columns.title(column));
    let event = &meta.series[columns.section.series[part].0 as usize].event;
    match columns.parts(column) {
        1 => title.trim_start().into(),
        _ => format!("{title} {}", meta.sides.get(part).unwrap_or(event)),
    }
}

/// Ranks the entries by taking the next best by Children and by Self in turn. The page can sort by
/// either column, so a truncated table must keep the top of both.
fn ranks(entries: &[Entry]) -> Vec<usize> {
    let mut ranks = vec![usize::MAX; entries.len()];
    let mut order: Vec<usize> = (0..entries.len()).collect();
    let orders = [true, false].map(|children| {
        let costs = |at: usize| entries[at].costs.iter();
        let cost =
            |at| costs(at).map(|cost| if children { cost.children } else { cost.period }).max();
        order.sort_by_cached_key(|&at| (Reverse(cost(at)), at));
        order.clone()
    });
    let mut next = 0;
    for at in orders[0].iter().zip(&orders[1]).flat_map(|(&one, &other)| [one, other]) {
        if ranks[at] == usize::MAX {
            (ranks[at], next) = (next, next + 1);
        }
    }
    ranks
}
