//! The terminal flame graph: the layout of its bars, and navigation.
//!
//! The graph is the call tree of a single entry without keys, which therefore holds every sample.
//! As in the table, only visible calls are looked up. In a diff, each bar has its path's verdict.

mod draw;

use std::ops::Range;

use hists_core::Result;
use hists_core::report::{Entry, Section};
use ratatui::crossterm::event::KeyCode;

use super::folds::LineId;
use crate::calls::{CallPath, Calls, Direction};

/// The position of the bar for all samples.
const ROOT: usize = 0;

/// The user's position in the flame graph, which survives when the graph is rebuilt.
pub struct FlameSettings {
    /// With `Callees` the graph starts at `main`, and with `Callers` at the sampled functions.
    pub direction: Direction,
    /// The bars from just below the root down to the selected bar.
    pub path: Vec<LineId>,
    /// The depth of the bar that fills the screen's width.
    pub zoom: usize,
    /// The depth in the first row on screen.
    top: usize,
}

impl FlameSettings {
    pub fn new(direction: Direction) -> Self {
        Self { direction, path: Vec::new(), zoom: 0, top: 0 }
    }
}

struct Node {
    /// `None` for the root.
    call: Option<CallPath>,
    id: LineId,
    parent: usize,
    period: u64,
    /// Widest first, or `None` until they are looked up.
    children: Option<Range<usize>>,
}

/// A node's horizontal extent, in terminal cells.
#[derive(Clone, Copy)]
struct Bar {
    node: usize,
    start: f64,
    end: f64,
}

impl Bar {
    fn cells(&self) -> Range<usize> {
        self.start.round() as usize..self.end.round() as usize
    }
}

/// The bars of one depth, from left to right.
#[derive(Default)]
struct BarRow {
    bars: Vec<Bar>,
    /// The cells taken by calls that are too narrow for a bar of their own.
    narrow_calls: Vec<Range<usize>>,
}

pub struct Flame<'a> {
    pub calls: Calls<'a>,
    section: &'a Section,
    nodes: Vec<Node>,
    /// The nodes from the root down to the selected node.
    trail: Vec<usize>,
    /// The direction for which `nodes` was built.
    direction: Option<Direction>,
    width: usize,
}

impl<'a> Flame<'a> {
    /// `calls` must come from a query without keys.
    pub fn new(calls: Calls<'a>, section: &'a Section) -> Self {
        Self { calls, section, nodes: Vec::new(), trail: Vec::new(), direction: None, width: 80 }
    }

    /// Selects the bar that the settings name or, if that is gone, its nearest ancestor.
    pub fn follow(&mut self, settings: &FlameSettings) -> Result<()> {
        if self.direction != Some(settings.direction) {
            self.build_root(settings.direction)?;
        }
        self.trail = vec![ROOT];
        for &id in &settings.path {
            let mut children = self.children(self.node());
            let Some(found) = children.find(|&child| self.nodes[child].id == id) else { break };
            self.trail.push(found);
        }
        Ok(())
    }

    /// The call of the selected bar, unless that is the root.
    pub fn selected(&self) -> Option<&CallPath> {
        self.nodes.get(self.node())?.call.as_ref()
    }

    /// Handles a key that moves or zooms. Returns false for any other key.
    pub fn key(&mut self, key: KeyCode, settings: &mut FlameSettings) -> bool {
        let (depth, zoom) = (self.trail.len() - 1, self.zoom(settings));
        settings.zoom = zoom;
        match key {
            KeyCode::Up | KeyCode::Char('k') => self.trail.truncate(depth.max(1)),
            KeyCode::Down | KeyCode::Char('j') => self.descend(1, settings),
            KeyCode::PageUp => self.trail.truncate(depth.saturating_sub(10) + 1),
            KeyCode::PageDown | KeyCode::Char(' ') => self.descend(10, settings),
            KeyCode::Home => self.trail.truncate(1),
            KeyCode::End => self.descend(usize::MAX, settings),
            KeyCode::Left => self.step_sideways(-1, settings),
            KeyCode::Right => self.step_sideways(1, settings),
            KeyCode::Enter | KeyCode::Char('+') => settings.zoom = depth,
            KeyCode::Char('-') => settings.zoom = zoom.saturating_sub(1),
            KeyCode::Esc if zoom > 0 => settings.zoom = 0,
            _ => return false,
        }
        self.remember(settings);
        true
    }

    /// Selects the widest bar that satisfies `is_wanted` and is visible on a screen of this size.
    pub fn find(
        &mut self,
        (width, height): (usize, usize),
        settings: &mut FlameSettings,
        is_wanted: impl Fn(&CallPath) -> bool,
    ) {
        self.width = width;
        let rows = self.rows(self.zoom(settings) + height, settings);
        let nodes = rows.iter().rev().flat_map(|row| &row.bars).map(|bar| bar.node);
        let wanted = nodes.filter(|&node| self.nodes[node].call.as_ref().is_some_and(&is_wanted));
        if let Some(node) = wanted.max_by_key(|&node| self.nodes[node].period) {
            self.select(node);
            self.remember(settings);
        }
    }

    fn node(&self) -> usize {
        self.trail.last().copied().unwrap_or(ROOT)
    }

    fn zoom(&self, settings: &FlameSettings) -> usize {
        settings.zoom.min(self.trail.len() - 1)
    }

    fn remember(&self, settings: &mut FlameSettings) {
        settings.path = self.trail[1..].iter().map(|&node| self.nodes[node].id).collect();
        settings.zoom = self.zoom(settings);
    }

    fn select(&mut self, node: usize) {
        let parent = |&node: &usize| (node != ROOT).then(|| self.nodes[node].parent);
        self.trail = std::iter::successors(Some(node), parent).collect();
        self.trail.reverse();
    }

    /// Follows the widest calls, and zooms in wherever they are too narrow to see.
    fn descend(&mut self, steps: usize, settings: &mut FlameSettings) {
        for _ in 0..steps {
            let Some(child) = self.children(self.node()).next() else { return };
            self.trail.push(child);
            self.reveal(settings);
        }
    }

    /// Selects the next bar in the row or, after the last visible bar, a sibling too narrow to
    /// draw.
    fn step_sideways(&mut self, step: isize, settings: &mut FlameSettings) {
        let (node, depth) = (self.node(), self.trail.len() - 1);
        let rows = self.rows(depth + 1, settings);
        let bars = rows.get(depth).map_or(&[][..], |row| &row.bars);
        let at = bars.iter().position(|bar| bar.node == node);
        let shown = at.and_then(|at| bars.get(at.checked_add_signed(step)?)).map(|bar| bar.node);
        let siblings = if node == ROOT { 0..0 } else { self.children(self.nodes[node].parent) };
        let sibling = node.checked_add_signed(step).filter(|it| siblings.contains(it));
        if let Some(next) = shown.or(sibling) {
            self.select(next);
            self.reveal(settings);
        }
    }

    /// Zooms in just far enough for the selected bar to be one cell wide.
    fn reveal(&self, settings: &mut FlameSettings) {
        let cells = self.nodes[self.node()].period as f64 * self.width.max(1) as f64;
        while cells < self.nodes[self.trail[self.zoom(settings)]].period as f64 {
            settings.zoom += 1;
        }
    }

    fn build_root(&mut self, direction: Direction) -> Result<()> {
        let Section { selected, comparisons, .. } = self.section;
        let all =
            Entry { costs: selected.clone(), comparisons: comparisons.clone(), ..Entry::default() };
        let first = self.calls.first(&all, direction)?;
        // When zoomed to an object, the callees of its functions count too.
        let called = first.iter().fold(0, |sum, call| call.period.saturating_add(sum));
        let period = called.max(selected[self.calls.part].period);
        let id = LineId::default();
        self.nodes = vec![Node { call: None, id, parent: ROOT, period, children: None }];
        self.direction = Some(direction);
        self.add_children(ROOT, first);
        Ok(())
    }

    fn children(&mut self, node: usize) -> Range<usize> {
        match &self.nodes[node] {
            Node { children: None, call: Some(call), .. } => {
                self.add_children(node, self.calls.next(call))
            }
            Node { children, .. } => children.clone().unwrap_or_default(),
        }
    }

    fn add_children(&mut self, parent: usize, mut calls: Vec<CallPath>) -> Range<usize> {
        // A diff orders calls by their change, and includes calls that only the baseline has.
        calls.retain(|call| call.period > 0);
        calls.sort_by_key(|call| std::cmp::Reverse(call.period));
        let children = self.nodes.len()..self.nodes.len() + calls.len();
        for call in calls {
            let id = LineId::default().child(self.calls.names(&call));
            self.nodes.push(Node {
                period: call.period,
                call: Some(call),
                id,
                parent,
                children: None,
            });
        }
        self.nodes[parent].children.insert(children).clone()
    }

    /// The first `count` rows, or as many as there are.
    fn rows(&mut self, count: usize, settings: &FlameSettings) -> Vec<BarRow> {
        let whole = |&node: &usize| {
            let bars = vec![Bar { node, start: 0.0, end: self.width as f64 }];
            BarRow { bars, narrow_calls: Vec::new() }
        };
        let zoom = self.zoom(settings);
        let mut rows: Vec<BarRow> = self.trail[..=zoom].iter().map(whole).collect();
        let scale = self.width as f64 / self.nodes[self.trail[zoom]].period.max(1) as f64;
        while let Some(above) = rows.last().filter(|it| rows.len() < count && !it.bars.is_empty()) {
            let mut row = BarRow::default();
            for bar in &above.bars {
                let (mut start, mut shown_until) = (bar.start, bar.start);
                for node in self.children(bar.node) {
                    let end = start + self.nodes[node].period as f64 * scale;
                    if end - start >= 1.0 - 1e-9 {
                        row.bars.push(Bar { node, start, end });
                        shown_until = end;
                    }
                    start = end;
                }
                row.narrow_calls.push(shown_until.round() as usize..start.round() as usize);
            }
            rows.push(row);
        }
        rows
    }
}
