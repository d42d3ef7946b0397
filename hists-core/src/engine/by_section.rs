//! Giving each section of a report only its own rows, stacks and locations.
//!
//! Adding up a section, or drawing its call graphs, passes over all rows, stacks and locations of
//! the profile. With thousands of events, each in a section of its own, the time would grow with
//! the square of their number. Entries refer to strings but never to stacks or locations, so the
//! entries of a section fit both the whole profile and the section's part of it.

use rustc_hash::FxHashMap;

use crate::model::*;

/// With up to this many sections, passing over the whole profile for each is faster than copying
/// the tables.
const FEW_SECTIONS: usize = 16;

/// Makes a smaller profile for each section in turn.
pub struct BySection<'a> {
    whole: &'a Profile,
    /// The current section's profile. `None` if there are so few sections that `whole` is used.
    part: Option<Profile>,
    /// For each series, the positions of its rows.
    rows_of_series: Vec<Vec<usize>>,
    /// The positions in `whole` of the rows of `part`.
    positions: Vec<usize>,
}

impl<'a> BySection<'a> {
    /// `sections` is the number of sections in the report of `whole`.
    pub fn new(whole: &'a Profile, sections: usize) -> Self {
        let (rows_of_series, positions) = Default::default();
        let mut this = Self { whole, part: None, rows_of_series, positions };
        if sections > FEW_SECTIONS {
            this.rows_of_series.resize(whole.meta.series.len(), Vec::new());
            for (position, row) in whole.rows.rows.iter().enumerate() {
                this.rows_of_series[row.series.index()].push(position);
            }
            let (meta, tables) = (whole.meta.clone(), whole.tables.clone());
            this.part = Some(Profile { meta, tables, ..Profile::default() });
        }
        this
    }

    /// Whether `of` returns smaller profiles, which lack the rows of other sections.
    pub(super) fn narrows(&self) -> bool {
        self.part.is_some()
    }

    /// The position in the whole profile of each row of the last part.
    pub(super) fn positions(&self) -> &[usize] {
        &self.positions
    }

    /// A profile that has at least the rows of these series, in their order.
    pub fn of(&mut self, series: &[SeriesId]) -> &Profile {
        let Some(part) = &mut self.part else { return self.whole };
        let Profile { rows, tables, .. } = self.whole;
        self.positions.clear();
        self.positions.extend(series.iter().flat_map(|id| &self.rows_of_series[id.index()]));
        self.positions.sort_unstable();
        let own = || self.positions.iter().map(|&position| &rows.rows[position]);
        let ids = UsedIds::used_by(own(), tables);
        ids.copy(tables, &mut part.tables);
        part.rows.clear();
        for (&position, row) in self.positions.iter().zip(own()) {
            let first = rows.measures.partition_point(|it| (it.index as usize) < position);
            let measures = rows.measures[first..].iter();
            let measures = measures.take_while(|it| it.index as usize == position);
            let row = Row {
                location: ids.locations.new[&row.location],
                stack: ids.stacks.new[&row.stack],
                branches: ids.branches.new[&row.branches],
                ..*row
            };
            part.rows.push(row, measures.map(|it| (it.column, it.amount)));
        }
        part
    }
}

/// New, consecutive ids for some of a table's items. The order is kept, so callers stay before
/// their callees.
struct Renumbering<I> {
    old: Vec<I>,
    new: FxHashMap<I, I>,
}

impl<I: Id + Eq + std::hash::Hash> Renumbering<I> {
    /// The first item of each table stands for none, and always stays.
    fn of(used: impl Iterator<Item = I>) -> Self {
        let mut old = Vec::from_iter(used.chain([I::at(0)]));
        old.sort_unstable_by_key(|id| id.index());
        old.dedup();
        Self { new: old.iter().enumerate().map(|(at, &id)| (id, I::at(at))).collect(), old }
    }

    fn table<T>(&self, item: impl Fn(I) -> T) -> Table<I, T> {
        Vec::from_iter(self.old.iter().copied().map(item)).into()
    }
}

struct UsedIds {
    stacks: Renumbering<StackId>,
    branches: Renumbering<BranchesId>,
    locations: Renumbering<LocationId>,
}

impl UsedIds {
    fn used_by<'a>(rows: impl Iterator<Item = &'a Row> + Clone, tables: &Tables) -> Self {
        let mut nodes = rustc_hash::FxHashSet::default();
        for mut stack in rows.clone().map(|row| row.stack) {
            while stack != StackId::EMPTY && nodes.insert(stack) {
                stack = tables.stacks[stack].caller;
            }
        }
        let stacks = Renumbering::of(nodes.into_iter());
        let branches = Renumbering::of(rows.clone().map(|row| row.branches));
        let frames = stacks.old.iter().map(|&stack| tables.stacks[stack].location);
        let taken = branches.old.iter().flat_map(|&list| &tables.branches[list]);
        let ends = taken.flat_map(|branch| [branch.from, branch.to]);
        let locations = Renumbering::of(rows.map(|row| row.location).chain(frames).chain(ends));
        Self { stacks, branches, locations }
    }

    fn copy(&self, from: &Tables, to: &mut Tables) {
        let location = |id| self.locations.new[&id];
        to.locations = self.locations.table(|id| from.locations[id]);
        to.stacks = self.stacks.table(|id| match from.stacks[id] {
            root if id == StackId::EMPTY => root,
            node => StackNode {
                caller: self.stacks.new[&node.caller],
                location: location(node.location),
            },
        });
        to.branches = self.branches.table(|id| {
            let moved =
                |it: &Branch| Branch { from: location(it.from), to: location(it.to), ..*it };
            from.branches[id].iter().map(moved).collect()
        });
    }
}
