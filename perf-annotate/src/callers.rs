//! Ranks functions by the cost of their calls, for `--attach`.
//!
//! A function that sleeps, or that calls a library, has hardly any samples of its own. Yet its code
//! is what the reader of a page asks for, because it holds the call that costs. Only the program's
//! own functions are ranked, as the kernel and the libraries would crowd them out.

use std::cmp::Reverse;

use hists_core::engine::diff::repetitions;
use hists_core::model::{Id, LocationId, Profile, SeriesId, StackId};
use hists_core::own_code::is_own_code;
use hists_core::report::Section;
use rustc_hash::FxHashMap;

use crate::functions::{FunctionId, Functions};

pub struct Callers<'a> {
    profile: &'a Profile,
    functions: &'a Functions<'a>,
    /// For each location, its function if that is one to rank.
    ranked: Vec<Option<FunctionId>>,
}

/// Two costs for each function, under one series.
struct CallCosts {
    /// The cost of the stacks in which the function is the innermost ranked caller.
    nearest: Vec<u64>,
    /// The cost of all that the function calls. Recursion counts several times, which does a
    /// ranking no harm.
    beneath: Vec<u64>,
}

impl<'a> Callers<'a> {
    pub fn new(profile: &'a Profile, functions: &'a Functions<'a>) -> Self {
        let Profile { meta, tables, .. } = profile;
        let locations = || (0..tables.locations.len()).map(LocationId::at);
        let mut is_own = vec![None; functions.ids().len()];
        let own_function = |at| {
            let judge = || is_own_code(meta, tables, at);
            functions.holding(at).filter(|id| *is_own[id.index()].get_or_insert_with(judge))
        };
        let mut ranked = Vec::from_iter(locations().map(own_function));
        if ranked.iter().all(Option::is_none) {
            ranked = locations().map(|at| functions.holding(at)).collect();
        }
        Self { profile, functions, ranked }
    }

    /// Several rankings of the callers in a table, each with the costliest first.
    pub fn rankings(&self, section: &Section) -> Vec<Vec<FunctionId>> {
        let costs = Vec::from_iter(section.series.iter().map(|&series| self.costs(series)));
        let changes = (1..costs.len().min(self.profile.meta.sides.len()))
            .map(|side| self.changes([0, side].map(|at| (section.series[at], &costs[at]))));
        let changes = Vec::from_iter(changes);
        let rank = |costs: &Vec<u64>| {
            let mut ids = Vec::from_iter(self.functions.ids().filter(|id| costs[id.index()] > 0));
            ids.sort_by_key(|id| Reverse(costs[id.index()]));
            ids
        };
        costs.iter().flat_map(|it| [&it.nearest, &it.beneath]).chain(&changes).map(rank).collect()
    }

    fn costs(&self, series: SeriesId) -> CallCosts {
        let Profile { tables, rows, .. } = self.profile;
        let is_inlined = |stack: &StackId| {
            tables.symbols[tables.locations[tables.stacks[*stack].location].symbol].inlined
        };
        // For each stack, the cost of what it calls, and the part of that cost which has no ranked
        // caller further in.
        let mut called = vec![[0_u64; 2]; tables.stacks.len()];
        for row in rows.rows.iter().filter(|row| row.series == series) {
            if let Some(sampled) = tables.unwound(row.stack).find(|it| !is_inlined(it)) {
                let costs = &mut called[tables.stacks[sampled].caller.index()];
                *costs = costs.map(|cost| cost.saturating_add(row.period));
            }
        }
        let [mut nearest, mut beneath] = [(); 2].map(|()| vec![0_u64; self.functions.ids().len()]);
        let add = |sum: &mut u64, cost| *sum = sum.saturating_add(cost);
        for (stack, node) in tables.stacks.items().iter().enumerate().skip(1).rev() {
            let [all, unclaimed] = called[stack];
            add(&mut called[node.caller.index()][0], all);
            match self.ranked[node.location.index()] {
                Some(id) => {
                    add(&mut nearest[id.index()], unclaimed);
                    add(&mut beneath[id.index()], all);
                }
                None => add(&mut called[node.caller.index()][1], unclaimed),
            }
        }
        CallCosts { nearest, beneath }
    }

    /// For each function, how far the cost of its calls in a run differs between two sides. Each
    /// build has functions of its own, which pair by name.
    fn changes(&self, sides: [(SeriesId, &CallCosts); 2]) -> Vec<u64> {
        let mut by_name: FxHashMap<&str, [u64; 2]> = FxHashMap::default();
        for (side, (series, costs)) in sides.into_iter().enumerate() {
            let runs = repetitions(&self.profile.meta, series);
            for (id, cost) in self.functions.ids().zip(&costs.beneath) {
                let sum = &mut by_name.entry(self.functions.name(id)).or_default()[side];
                *sum = sum.saturating_add(cost / runs);
            }
        }
        let change = |[old, new]: [u64; 2]| old.abs_diff(new);
        self.functions.ids().map(|id| change(by_name[self.functions.name(id)])).collect()
    }
}
