//! `--data-type`: the layouts of the hottest types, with the cost of each field.
//!
//! The layouts and the costs all come from the stream, so no binary is needed. This module adds up
//! the rows that count, `sheet` lays a type out in lines, and `causes` is `--type-stat`.

mod causes;
mod rows;
mod sheet;

pub use causes::{Causes, causes};
pub use sheet::{TypeSheet, touched_in};

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hists_core::data_types::{Access, AccessColumns, Layout, Scatter, without_keyword};
use hists_core::model::{LabelsId, StrId};
use hists_core::{Error, Result};
use rustc_hash::FxHashMap;

use self::rows::{access_columns, chosen_rows};
use crate::costs::CountedRow;
use crate::functions::FunctionId;
use crate::hits::{Event, Hits, heat};
use crate::listing::Annotator;

/// How many types an error offers in place of one that has no samples.
const OFFERED: usize = 5;

/// One type under the events of one table.
pub struct TypeListing {
    pub layout: Layout,
    /// The columns of cost. Their local cost is the type's.
    pub events: Vec<Event>,
    /// For each member of the layout, its cost under each event.
    pub costs: Vec<Vec<FieldCost>>,
    /// For each member, the functions that touch it, with their samples. The busiest come first.
    pub functions: Vec<Vec<(String, u64)>>,
    pub scatter: Option<Scatter>,
}

/// The cost of the accesses that touch a member. One that touches several counts for each.
#[derive(Clone, Copy, Default)]
pub struct FieldCost {
    pub hits: Hits,
    /// The number of samples that load the member. `stores` counts samples too.
    pub loads: u64,
    pub stores: u64,
}

/// The cost of one type's accesses, by the position of their event and by their function.
type AccessCosts = BTreeMap<(Access, usize, Option<FunctionId>), Hits>;

/// The types that the command line asks for. There is at least one.
pub fn chosen(annotator: &Annotator, name: Option<&str>) -> Result<Vec<TypeListing>> {
    let (columns, profile) = (access_columns(annotator)?, annotator.profile);
    let (mut listings, mut others) = (Vec::new(), Vec::new());
    for section in 0..annotator.costs.len() {
        let mut types = Vec::new();
        for (layout, costs) in ranking(annotator, section, columns)? {
            if name.is_none() && types.len() == annotator.options.top() {
                break;
            }
            types.push((Layout::attached(profile, &profile.tables.strings[layout])?, costs));
        }
        if let Some(name) = name {
            others.extend(types.iter().map(|(layout, _)| layout.name().to_owned()));
            let best = types.iter().filter_map(|(layout, _)| fit(layout.name(), name)).min();
            types.retain(|(layout, _)| best.is_some() && fit(layout.name(), name) == best);
        }
        let listing = |(layout, costs)| TypeListing::new(layout, &costs, section, annotator);
        listings.extend(types.into_iter().map(listing));
    }
    match (name, &others[..]) {
        _ if !listings.is_empty() => Ok(listings),
        (Some(name), [_, ..]) => Err(Error::failed(format!(
            "no type called `{name}` has samples; the hottest are `{}`",
            others[..others.len().min(OFFERED)].join("`, `")
        ))),
        _ => Err(Error::failed("no sample has a known type; --type-stat gives the causes")),
    }
}

/// How well the name that a user typed fits a type's full name. Less is better.
fn fit(full: &str, typed: &str) -> Option<u8> {
    let (bare, typed_bare) = (without_keyword(full), without_keyword(typed.trim()));
    let template = bare.split('<').next().unwrap_or(bare);
    let ends_path = |path: &str| {
        path.strip_suffix(typed_bare).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
    };
    let tests = [
        full == typed,
        bare == typed_bare,
        ends_path(template) || ends_path(bare),
        bare.contains(typed_bare),
    ];
    (0..).zip(tests).find_map(|(rank, fits)| fits.then_some(rank))
}

/// The layouts that have samples under a table, by their names, the hottest first.
fn ranking(
    annotator: &Annotator,
    section: usize,
    columns: AccessColumns,
) -> Result<Vec<(StrId, AccessCosts)>> {
    let tables = &annotator.profile.tables;
    let mut by_labels: FxHashMap<(LabelsId, usize, Option<FunctionId>), Hits> =
        FxHashMap::default();
    for (CountedRow { row, column, hits, .. }, function) in chosen_rows(annotator, section)? {
        by_labels.entry((row.labels, column, function)).or_default().add(hits);
    }
    let mut types: FxHashMap<StrId, AccessCosts> = FxHashMap::default();
    for ((labels, column, function), hits) in by_labels {
        let Some(access) = columns.access(labels, tables) else { continue };
        let costs = types.entry(access.layout).or_default();
        costs.entry((access, column, function)).or_default().add(hits);
    }
    let events = annotator.costs[section].events();
    let greatest_share = |costs: &AccessCosts| {
        let mut periods = vec![0_u128; events.len()];
        costs.iter().for_each(|(&(_, column, _), hits)| periods[column] += u128::from(hits.period));
        let whole = events.iter().map(|event| u128::from(event.global.period.max(1)));
        periods.into_iter().zip(whole).map(|(part, whole)| (part << 32) / whole).max()
    };
    let mut types = Vec::from_iter(types);
    types.sort_by_cached_key(|(name, costs)| {
        (Reverse(greatest_share(costs)), &tables.strings[*name])
    });
    Ok(types)
}

impl TypeListing {
    fn new(layout: Layout, accesses: &AccessCosts, section: usize, annotator: &Annotator) -> Self {
        let mut events = annotator.costs[section].events();
        let mut costs = vec![vec![FieldCost::default(); events.len()]; layout.members.len()];
        let mut functions = vec![BTreeMap::<&str, u64>::new(); layout.members.len()];
        let mut touched = FxHashMap::default();
        for (&(Access { extent, operation, .. }, column, function), &hits) in accesses {
            events[column].local.add(hits);
            let count = |is_so: bool| if is_so { hits.samples } else { 0 };
            for &position in
                touched.entry(extent).or_insert_with(|| layout.touched_by(extent)).iter()
            {
                let cost = &mut costs[position][column];
                cost.hits.add(hits);
                cost.loads += count(operation.is_some_and(|it| it.loads()));
                cost.stores += count(operation.is_some_and(|it| it.stores()));
                if let Some(function) = function {
                    let samples =
                        functions[position].entry(annotator.functions.name(function)).or_default();
                    *samples = samples.saturating_add(hits.samples);
                }
            }
        }
        let busiest = (0..events.len()).max_by_key(|&column| events[column].local.samples);
        let periods =
            Vec::from_iter(costs.iter().map(|cost| cost[busiest.unwrap_or(0)].hits.period));
        let ranked = |samples: BTreeMap<&str, u64>| {
            let mut ranked =
                Vec::from_iter(samples.into_iter().map(|(name, it)| (name.to_owned(), it)));
            ranked.sort_by_key(|&(_, samples)| Reverse(samples));
            ranked
        };
        let functions = functions.into_iter().map(ranked).collect();
        Self { scatter: layout.scatter(&periods), layout, events, costs, functions }
    }

    /// The greatest percentage that a member has of the type's period under any event.
    pub fn heat(&self, position: usize) -> f64 {
        heat(&self.events, self.costs[position].iter().map(|cost| cost.hits))
    }
}

#[cfg(test)]
mod tests {
    use super::fit;

    #[test]
    fn a_type_is_found_by_its_shorter_names() {
        let typed =
            ["class bank::Account<char>", "bank::Account<char>", "Account", "ccou", "Ledger"];
        let fits = typed.map(|typed| fit("class bank::Account<char>", typed));
        assert_eq!(fits, [Some(0), Some(1), Some(2), Some(3), None]);
        assert!(fit("struct order", "order") < fit("struct order_book", "order"));
    }
}
