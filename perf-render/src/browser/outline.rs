//! The lines of one section: its groups, its entries, and the calls under open entries.
//!
//! Calls are looked up only for lines that come into view, so opening everything costs no more
//! than opening a screenful.

use std::ops::Range;

use hists_core::Result;
use hists_core::model::Profile;
use hists_core::report::{Cell, Cost, Entry, Key, Nesting, Report, Section, Value};
use hists_core::terminal::Cursor;

use super::folds::{Fold, Folds, LineId, Unfold};
use crate::calls::{CallPath, Calls, Direction};

/// [`Unfold::Deep`] opens the calls that have at least one part in this many of their entry's cost.
const DEEP_UNFOLD_PARTS: u64 = 50;

/// The user's choices in the table, which survive when the outline is rebuilt.
pub struct Settings {
    pub folds: Folds,
    pub direction: Direction,
    pub filter: String,
    pub cursor: Cursor,
    /// The path from a top-level line down to the line that was selected in the last outline.
    pub selection: Vec<LineId>,
}

/// An entry or a group.
pub struct Item<'a> {
    pub entry: &'a Entry,
    /// The costs that count as 100% for this item.
    pub whole: &'a [Cost],
    /// The positions of the keys that no group above it shows.
    pub keys: Range<usize>,
    pub depth: u32,
    id: LineId,
    parent: Option<usize>,
    /// The index just after the item's last member.
    end: usize,
    /// The text that the filter searches, in lower case.
    searched: String,
    matches: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The line's children have not been looked up yet.
    Unseen,
    Leaf,
    Closed,
    Open,
}

pub struct Line {
    /// The index in [`Outline::items`] of this line's item or, for a call, of its entry.
    pub item: usize,
    pub call: Option<Box<CallPath>>,
    /// Calls without siblings keep their parent's indent, or deep stacks would leave the screen.
    pub indent: u32,
    pub state: State,
    id: LineId,
    depth: u32,
    /// Whether the line is a call without siblings.
    sole: bool,
    fold: Fold,
}

pub struct Outline<'a> {
    report: &'a Report,
    pub calls: Option<Calls<'a>>,
    pub items: Vec<Item<'a>>,
    pub lines: Vec<Line>,
}

impl<'a> Outline<'a> {
    pub fn new(
        profile: &'a Profile,
        report: &'a Report,
        section: &'a Section,
        calls: Option<Calls<'a>>,
    ) -> Self {
        let is_symbol = |key: Key| {
            matches!(key, Key::Symbol | Key::SymbolOffset | Key::SymbolFrom | Key::SymbolTo)
        };
        let has_symbols = report.query.keys.iter().copied().any(is_symbol);
        let mut items: Vec<Item> = Vec::with_capacity(section.entries.len());
        let mut groups: Vec<usize> = Vec::new();
        for (at, (entry, whole)) in report.shares(section).enumerate() {
            groups.retain(|&group| items[group].keys.end < entry.values.len());
            groups.iter().for_each(|&group| items[group].end = at + 1);
            let (mut id, mut searched) = (LineId::default(), String::new());
            for cell in report.cells(profile, entry) {
                id = identify(id, profile, cell);
                if is_symbol(cell.key) || !has_symbols {
                    let (shown, full) = (cell.name(), cell.in_full().name());
                    for name in
                        [Some(&full), Some(&shown).filter(|it| **it != full)].iter().flatten()
                    {
                        searched.extend([&name.to_lowercase(), "\n"]);
                    }
                }
            }
            let (parent, depth) = (groups.last().copied(), groups.len() as u32);
            let keys = parent.map_or(0, |group| items[group].keys.end)..entry.values.len();
            items.push(Item {
                entry,
                whole,
                keys,
                depth,
                id,
                parent,
                end: at + 1,
                searched,
                matches: true,
            });
            groups.extend(report.is_group(entry).then_some(at));
        }
        Self { report, calls, items, lines: Vec::new() }
    }

    /// How many entries pass the filter, and how many there are.
    pub fn counts(&self) -> (usize, usize) {
        let entries =
            self.items.iter().filter(|item| item.keys.end == self.report.query.keys.len());
        entries.fold((0, 0), |(passed, all), item| (passed + usize::from(item.matches), all + 1))
    }

    /// Notes which line is selected, for [`list`](Self::list) to find again.
    pub fn remember(&self, settings: &mut Settings) {
        let path = std::iter::successors(Some(settings.cursor.selected), |&at| self.parent(at));
        settings.selection = path.filter_map(|at| Some(self.lines.get(at)?.id)).collect();
        settings.selection.reverse();
    }

    /// Rebuilds the lines, and selects the remembered line or else its nearest ancestor.
    pub fn list(&mut self, settings: &mut Settings) -> Result<()> {
        let filter = settings.filter.to_lowercase();
        self.items.iter_mut().for_each(|item| item.matches = item.searched.contains(&filter));
        for at in (0..self.items.len()).rev() {
            if let (true, Some(group)) = (self.items[at].matches, self.items[at].parent) {
                self.items[group].matches = true;
            }
        }
        self.lines = self.entry_lines(0..self.items.len(), settings.folds.all, settings);
        let Cursor { selected, top, .. } = settings.cursor;
        let mut from = 0;
        for id in std::mem::take(&mut settings.selection) {
            let Some(found) = self.lines[from..].iter().position(|line| line.id == id) else {
                break;
            };
            from += found;
            settings.cursor.selected = from;
            self.load_children(from, settings)?;
        }
        // The selection keeps its screen row, except that a list showing its top stays at the top.
        if top > 0 {
            settings.cursor.top =
                settings.cursor.selected.saturating_sub(selected.saturating_sub(top));
        }
        Ok(())
    }

    /// The range of lines to draw in `height` rows. Their children are looked up first.
    pub fn window(&mut self, settings: &mut Settings, height: usize) -> Result<Range<usize>> {
        loop {
            let window = settings.cursor.window(self.lines.len(), height);
            let Some(at) = window.clone().find(|&at| self.lines[at].state == State::Unseen) else {
                return Ok(window);
            };
            let added = self.load_children(at, settings)?;
            if at < settings.cursor.selected {
                settings.cursor.selected += added;
            }
        }
    }

    /// Opens or closes the selected line.
    pub fn fold(&mut self, unfold: Unfold, settings: &mut Settings) -> Result<()> {
        let at = settings.cursor.selected;
        let Some(line) = self.lines.get_mut(at) else { return Ok(()) };
        (line.fold, line.state) = (settings.folds.choose(line.id, unfold), State::Unseen);
        let depth = line.depth;
        let under = self.lines[at + 1..].iter().take_while(|line| line.depth > depth).count();
        self.lines.drain(at + 1..at + 1 + under);
        self.load_children(at, settings).map(drop)
    }

    /// The index of the parent of the line at `at`.
    pub fn parent(&self, at: usize) -> Option<usize> {
        let depth = self.lines.get(at)?.depth.checked_sub(1)?;
        self.lines[..at].iter().rposition(|line| line.depth == depth)
    }

    /// Looks up the children of an unseen line, and returns how many lines were inserted.
    fn load_children(&mut self, at: usize, settings: &Settings) -> Result<usize> {
        let line = &self.lines[at];
        if line.state != State::Unseen {
            return Ok(0);
        }
        let (item, open) = (&self.items[line.item], line.fold.unfold != Unfold::Closed);
        let deep = Some(line.fold).filter(|fold| fold.unfold == Unfold::Deep);
        let under = match (&line.call, &self.calls) {
            _ if self.report.is_group(item.entry) => {
                self.entry_lines(line.item + 1..item.end, deep, settings)
            }
            (_, None) => Vec::new(),
            (None, _) if !open => {
                self.lines[at].state = State::Closed;
                return Ok(0);
            }
            (call, Some(calls)) => {
                let nodes = match call {
                    Some(call) => calls.next(call),
                    None => calls.first(item.entry, settings.direction)?,
                };
                call_lines(line, item, nodes, calls, settings)
            }
        };
        let added = if open { under.len() } else { 0 };
        self.lines[at].state = match under.is_empty() {
            true => State::Leaf,
            false if open => State::Open,
            false => State::Closed,
        };
        self.lines.splice(at + 1..at + 1, under.into_iter().take(added));
        Ok(added)
    }

    /// The lines of the items in `range`, and of the members of those that are open groups.
    fn entry_lines(
        &self,
        range: Range<usize>,
        imposed: Option<Fold>,
        settings: &Settings,
    ) -> Vec<Line> {
        let groups_open =
            self.report.layout.nesting != Nesting::Hierarchy || !settings.filter.is_empty();
        let (mut lines, mut at) = (Vec::new(), range.start);
        // For each open group around the item: its end, and the fold state that its members
        // inherit.
        let mut groups: Vec<(usize, Option<Fold>)> = Vec::new();
        while at < range.end {
            groups.retain(|&(end, _)| at < end);
            let (item, imposed) = (&self.items[at], groups.last().map_or(imposed, |group| group.1));
            let is_group = self.report.is_group(item.entry);
            let fold = settings
                .folds
                .of(item.id, imposed.unwrap_or(Fold::initial(is_group && groups_open)));
            let state = match fold.unfold {
                _ if !is_group && self.calls.is_none() => State::Leaf,
                Unfold::Closed => State::Closed,
                _ if is_group => State::Open,
                _ => State::Unseen,
            };
            if item.matches {
                let (id, depth) = (item.id, item.depth);
                lines.push(Line {
                    item: at,
                    call: None,
                    indent: depth,
                    state,
                    id,
                    depth,
                    sole: false,
                    fold,
                });
            }
            if item.matches && state == State::Open {
                groups.push((item.end, Some(fold).filter(|fold| fold.unfold == Unfold::Deep)));
                at += 1;
            } else {
                at = item.end;
            }
        }
        lines
    }
}

fn call_lines(
    parent: &Line,
    item: &Item<'_>,
    nodes: Vec<CallPath>,
    calls: &Calls<'_>,
    settings: &Settings,
) -> Vec<Line> {
    let sole = nodes.len() == 1;
    let line = |node: CallPath| {
        let id = parent.id.child((settings.direction, calls.names(&node)));
        let deep = parent.fold.unfold == Unfold::Deep
            && calls.is_significant(&node, item.entry, DEEP_UNFOLD_PARTS);
        Line {
            item: parent.item,
            indent: parent.indent + u32::from(!(sole && parent.sole)),
            sole,
            state: State::Unseen,
            id,
            depth: parent.depth + 1,
            fold: settings.folds.of(id, if deep { parent.fold } else { Fold::initial(sole) }),
            call: Some(Box::new(node)),
        }
    };
    nodes.into_iter().map(line).collect()
}

/// Extends `id` with a cell. Ids change from tick to tick, and the text of a total depends on the
/// sample count, so neither may go into the hash.
fn identify(id: LineId, profile: &Profile, cell: Cell<'_>) -> LineId {
    match cell.value {
        Value::Symbol { object, start, level, .. } => {
            id.child((cell.in_full().name(), &profile.tables.strings[object], start, level))
        }
        Value::Text(_) | Value::Run(_) => id.child(cell.in_full().name()),
        Value::Task { id: task, .. } => id.child(task),
        value => id.child(value),
    }
}
