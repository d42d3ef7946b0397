//! The layouts of a section's hottest data types, and the members that each kind of access touches.
//!
//! A row of the page has the number of its access, from which the page's script adds up the cost
//! of each field under any selection.

use std::cmp::Reverse;

use hists_core::data_types::{Access, AccessColumns, Layout, Member};
use hists_core::model::{LabelsId, Profile, Row, SeriesId, StrId};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

/// A page has the layouts of at most this many types for each section.
const MOST_TYPES: usize = 100;

pub struct PageTypes<'a> {
    profile: &'a Profile,
    series: &'a [SeriesId],
    columns: Option<AccessColumns>,
    numbers: FxHashMap<Access, u32>,
    numbers_by_labels: FxHashMap<LabelsId, u32>,
    /// Each access with its cost under each of the section's series. Their numbers start at 1.
    accesses: Vec<(Access, Vec<u64>)>,
}

impl<'a> PageTypes<'a> {
    pub fn new(profile: &'a Profile, series: &'a [SeriesId]) -> Self {
        let (numbers, numbers_by_labels, accesses) = Default::default();
        let columns = AccessColumns::of(&profile.meta);
        Self { profile, series, columns, numbers, numbers_by_labels, accesses }
    }

    /// Counts a row of this `period`, and returns the number of its access, or zero if it has none.
    #[inline]
    pub fn count(&mut self, row: &Row, period: u64) -> u32 {
        let Some(columns) = self.columns else { return 0 };
        let number = *self.numbers_by_labels.entry(row.labels).or_insert_with(|| {
            let Some(access) = columns.access(row.labels, &self.profile.tables) else { return 0 };
            *self.numbers.entry(access).or_insert_with(|| {
                self.accesses.push((access, vec![0; self.series.len()]));
                self.accesses.len() as u32
            })
        });
        let part = self.series.iter().position(|&series| series == row.series);
        if let Some((position, part)) = number.checked_sub(1).zip(part) {
            let cost = &mut self.accesses[position as usize].1[part];
            *cost = cost.saturating_add(period);
        }
        number
    }

    /// Null if no row has a type.
    pub fn pack(&self) -> Value {
        let layouts = self.hottest_layouts();
        let blank =
            |(_, layout): &(_, Layout)| vec![vec![0_u64; layout.members.len()]; self.series.len()];
        let mut costs = Vec::from_iter(layouts.iter().map(blank));
        let pack_access = |(access, periods): &(Access, Vec<u64>)| {
            let at = layouts.iter().position(|(name, _)| *name == access.layout)?;
            let members = layouts[at].1.touched_by(access.extent);
            for (costs, &period) in costs[at].iter_mut().zip(periods) {
                members.iter().for_each(|&it| costs[it] = costs[it].saturating_add(period));
            }
            let (loads, stores) =
                access.operation.map(|it| (it.loads(), it.stores())).unwrap_or_default();
            Some(json!({ "layout": at, "members": members, "loads": loads, "stores": stores }))
        };
        let accesses = Vec::from_iter(self.accesses.iter().map(pack_access));
        let pack_layout = |((_, layout), costs): (&(_, Layout), &Vec<Vec<u64>>)| {
            let scatter = costs.iter().map(|costs| layout.scatter(costs).map(|it| it.to_string()));
            json!({
                "name": layout.name(),
                "summary": layout.summary(),
                "scatter": Vec::from_iter(scatter),
                "members": Value::from_iter(layout.members.iter().map(pack_member)),
            })
        };
        let layouts = Vec::from_iter(layouts.iter().zip(&costs).map(pack_layout));
        if layouts.is_empty() {
            Value::Null
        } else {
            json!({ "layouts": layouts, "accesses": accesses })
        }
    }

    /// A layout that a script has dropped from the stream is left out.
    fn hottest_layouts(&self) -> Vec<(StrId, Layout)> {
        let strings = &self.profile.tables.strings;
        let mut costs = FxHashMap::<StrId, u128>::default();
        for (access, periods) in &self.accesses {
            *costs.entry(access.layout).or_default() +=
                periods.iter().map(|&it| u128::from(it)).sum::<u128>();
        }
        let mut names = Vec::from_iter(costs.keys().copied());
        names.sort_by_key(|name| (Reverse(costs[name]), &strings[*name]));
        let read = |name| Some((name, Layout::attached(self.profile, &strings[name]).ok()?));
        names.into_iter().filter_map(read).take(MOST_TYPES).collect()
    }
}

fn pack_member(member: &Member) -> Value {
    json!({
        "depth": member.depth,
        "kind": member.kind.name(),
        "name": member.shown_name(),
        "isNamed": !member.name.is_empty(),
        "type": member.shown_type(),
        "offset": member.offset,
        "size": member.size,
    })
}
