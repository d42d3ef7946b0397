//! A section's table as the command line prints it. The page shows this until its reader selects
//! something, and from then on adds up the rows itself.

use std::cmp::Reverse;

use hists_core::Result;
use hists_core::report::{Entry, Field, Key, Method, Nesting};
use serde::Serialize;

use super::explanations::{self, Explanation};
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
    explanations: Vec<Explanation>,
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

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Content {
    Share {
        cost: CostKind,
        part: usize,
    },
    Amount {
        cost: CostKind,
        part: usize,
    },
    Context {
        depth: usize,
    },
    Place {
        depth: usize,
    },
    /// A figure that the page cannot recompute for a selection.
    Fixed {
        texts: Packed,
    },
    Verdict {
        texts: Packed,
    },
}

/// In the order in which `costs` stores them for each line.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
enum CostKind {
    #[serde(rename = "self")]
    Own,
    Children,
    Samples,
    ChildrenSamples,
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
    ) -> Result<Self> {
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
        for &column in &columns.list {
            for part in 0..columns.parts(column) {
                let text = |&(entry, whole): &(&Entry, &[_])| {
                    let mut text = String::new();
                    columns.text(&mut text, column, entry, whole, part);
                    strings.add(text.trim())
                };
                let content = content(stacks, column, part, || lines.iter().map(text).collect());
                table.columns.push(Heading { title: title(columns, column, part), content });
            }
        }
        table.explanations = explanations::of_section(stacks, options)?;
        Ok(table)
    }
}

fn content(
    stacks: &Stacks<'_>,
    column: Column,
    part: usize,
    texts: impl FnOnce() -> Packed,
) -> Content {
    let depth = |keys: &[Key], key| keys.iter().position(|&it| it == key).map(|at| at + 1);
    let (column, part) = column.resolve(part);
    match column {
        Column::Field(Field::Overhead) => Content::Share { cost: CostKind::Own, part },
        Column::Field(Field::Children) | Column::Baseline => {
            Content::Share { cost: CostKind::Children, part }
        }
        Column::Field(Field::Period) => Content::Amount { cost: CostKind::Own, part },
        Column::Field(Field::Samples) => Content::Amount { cost: CostKind::Samples, part },
        Column::Quantity => Content::Amount { cost: CostKind::Children, part },
        Column::Calls => Content::Amount { cost: CostKind::ChildrenSamples, part },
        // The text of a total depends on the entry's samples.
        Column::Field(Field::Key(Key::Total(_))) => Content::Fixed { texts: texts() },
        Column::Field(Field::Key(key)) if let Some(depth) = depth(&stacks.contexts.keys, key) => {
            Content::Context { depth }
        }
        Column::Field(Field::Key(key)) if let Some(depth) = depth(&stacks.places.keys, key) => {
            Content::Place { depth }
        }
        Column::Verdict(_) => Content::Verdict { texts: texts() },
        _ => Content::Fixed { texts: texts() },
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
