//! perf's call graphs: those of every entry, for one series.

use rustc_hash::FxHashSet;

use super::chains::{Chains, Reach};
use super::entry_tree::{EntryTree, Start};
use super::frame_ids::FrameKey;
use super::tree::{CallOrder, TreeBranch};
use crate::Result;
use crate::model::{LocationId, Profile, Row, SeriesId};
use crate::report::{Entry, Query};

/// One frame of an entry's call graph.
#[derive(Clone, Debug)]
pub struct CallNode {
    /// One of the locations that it stands for.
    pub location: LocationId,
    /// The cost of the chains that reach it.
    pub period: u64,
    /// The samples in those chains.
    pub samples: u64,
    branch: TreeBranch,
}

/// The call graphs of all entries, for one series.
pub struct CallGraph {
    chains: Chains,
    tree: EntryTree,
}

impl CallGraph {
    /// For the entries that `query` makes of `profile`.
    pub fn new(profile: &Profile, query: &Query, series: SeriesId, key: FrameKey) -> Result<Self> {
        Self::build(profile, query, series, key, None)
    }

    /// The same, for a caller who will ask for no other `entries`.
    #[doc(hidden)]
    pub fn of_entries(
        profile: &Profile,
        query: &Query,
        series: SeriesId,
        key: FrameKey,
        entries: &[&Entry],
    ) -> Result<Self> {
        Self::build(profile, query, series, key, Some(entries))
    }

    fn build(
        profile: &Profile,
        query: &Query,
        series: SeriesId,
        key: FrameKey,
        entries: Option<&[&Entry]>,
    ) -> Result<Self> {
        let reach = if query.has_children() { Reach::Through } else { Reach::Own };
        let lane_of = |row: &Row| (row.series == series).then_some(0);
        let mut chains = Chains::new(profile, query, key, reach, lane_of)?;
        let mut list = std::mem::take(&mut chains.list);
        if let Some(entries) = entries.filter(|_| reach == Reach::Own) {
            let wanted = FxHashSet::from_iter(
                entries.iter().filter_map(|it| chains.entries.split(&it.values)),
            );
            list.retain(|chain| {
                chain.place.is_some_and(|it| wanted.contains(&(chain.context, it)))
            });
        }
        Ok(Self { tree: EntryTree::new(&profile.tables, &chains, &list)?, chains })
    }

    /// The first frames of an entry's chains, hottest first. A group has none.
    pub fn roots(&self, entry: &Entry, order: CallOrder) -> Vec<CallNode> {
        self.roots_from(entry, order, 0)
    }

    /// Like [`roots`](Self::roots), but every chain starts where it meets the entry, so only
    /// callees, or only callers, follow. The query must have Children.
    pub fn frames(&self, entry: &Entry, order: CallOrder) -> Vec<CallNode> {
        self.first(entry, order, Start::AtEntry, 0)
    }

    /// The frames that come after `node`, hottest first. What they leave of its cost ends there.
    pub fn children(&self, node: &CallNode) -> Vec<CallNode> {
        self.children_from(node, 0)
    }

    /// The [`roots`](Self::roots) whose period is at least `least`. The others are never built.
    #[doc(hidden)]
    pub fn roots_from(&self, entry: &Entry, order: CallOrder, least: u64) -> Vec<CallNode> {
        self.first(entry, order, Start::Whole, least)
    }

    /// The [`children`](Self::children) whose period is at least `least`.
    #[doc(hidden)]
    pub fn children_from(&self, node: &CallNode, least: u64) -> Vec<CallNode> {
        self.nodes(self.tree.tree.next(&node.branch, least))
    }

    fn first(&self, entry: &Entry, order: CallOrder, start: Start, least: u64) -> Vec<CallNode> {
        let Some(ids) = self.chains.entries.split(&entry.values) else { return Vec::new() };
        self.nodes(self.tree.first(ids, order, start, least))
    }

    fn nodes(&self, branches: Vec<TreeBranch>) -> Vec<CallNode> {
        let node = |branch: TreeBranch| CallNode {
            location: self.chains.locations[branch.frame],
            period: branch.weight.period,
            samples: branch.weight.samples,
            branch,
        };
        branches.into_iter().map(node).collect()
    }
}
