//! The callers and the callees of entries, for the browser and the HTML report.
//!
//! perf's graph of an entry mixes both: it has the whole chain of the entry's own samples, even in
//! caller order. Here each tree starts at the entry and goes one way.

use hists_core::Result;
use hists_core::engine::{CallGraph, CallNode, CallOrder, FrameKey};
use hists_core::model::{Id, Profile, SeriesId};
use hists_core::report::{Children, Entry, Key, Mode, Query, Report, Section};

use crate::call_graph_option::Style;
use crate::options::Options;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Callers,
    Callees,
}

/// The call graphs of one section. They are built when they are first needed.
pub struct Calls<'a> {
    profile: &'a Profile,
    query: &'a Query,
    /// Which of the section's series they are of: the first or, in a diff, the second.
    pub part: usize,
    series: SeriesId,
    key: FrameKey,
    /// Of the entries' own samples, and of all the samples that pass through them.
    graphs: [Option<CallGraph>; 2],
}

impl<'a> Calls<'a> {
    /// `None` if there are no call graphs to show.
    pub fn new(
        profile: &'a Profile,
        report: &'a Report,
        section: &Section,
        options: &Options,
    ) -> Option<Self> {
        let part = usize::from(!profile.meta.sides.is_empty() && section.series.len() > 1);
        let (series, query, key) = (section.series[part], &report.query, options.call_graph.key);
        let wanted = options.call_graph.style != Style::None && query.mode != Mode::Branches;
        (wanted && profile.meta.series[series.index()].call_stacks).then_some(Self {
            profile,
            query,
            part,
            series,
            key,
            graphs: [None, None],
        })
    }

    /// The frames next to an entry, hottest first.
    pub fn first(&mut self, entry: &Entry, direction: Direction) -> Result<Vec<CallNode>> {
        let through = self.passes_through(direction);
        let graph = match &mut self.graphs[usize::from(through)] {
            Some(graph) => graph,
            empty => {
                let children = if through { Children::Asked } else { Children::Off };
                let query = Query { children, ..self.query.clone() };
                empty.insert(CallGraph::new(self.profile, &query, self.series, self.key)?)
            }
        };
        let roots = match direction {
            _ if !through => graph.roots(entry, CallOrder::Callee),
            Direction::Callers => graph.frames(entry, CallOrder::Callee),
            Direction::Callees => graph.frames(entry, CallOrder::Caller),
        };
        let names_frame = self.query.keys.contains(&Key::Symbol) && self.key == FrameKey::Function;
        Ok(match &roots[..] {
            [itself] if names_frame => graph.children(itself),
            _ => roots,
        })
    }

    /// The frames after one that came from [`first`](Self::first) or from here.
    pub fn next(&self, node: &CallNode, direction: Direction) -> Vec<CallNode> {
        let graph = &self.graphs[usize::from(self.passes_through(direction))];
        graph.as_ref().map_or_else(Vec::new, |graph| graph.children(node))
    }

    /// A frame's name, and its object's, which may be empty.
    pub fn names(&self, node: &CallNode) -> (String, &'a str) {
        let tables = &self.profile.tables;
        let (location, name) = (&tables.locations[node.location], tables.frame_name(node.location));
        let line = self.profile.meta.column_named("srcline");
        let name = match (self.key, line.and_then(|line| tables.label(location.labels, line))) {
            (FrameKey::SourceLine, Some(line)) => format!("{name} {}", tables.strings[line]),
            (FrameKey::Address, _) => format!("{name} {:#x}", location.address),
            _ => name.into_owned(),
        };
        (name, &tables.strings[tables.objects[location.object].name])
    }

    /// Callers explain the cost that the table ranks by: Children if it has them, and else Self.
    /// An entry that is not a place in the code has no frames of its own to start from.
    fn passes_through(&self, direction: Direction) -> bool {
        let is_place = self.query.keys.iter().any(|key| key.is_of_location(&self.profile.meta));
        direction == Direction::Callees || (is_place && self.query.has_children())
    }
}
