//! One listing on the screen, and the ways of moving about in it.

use hists_core::terminal::Cursor;
use hists_symbols::disassemble::Flow;

use super::dialog::find;
use crate::layout::{Line, Settings, Sheet, plain};
use crate::listing::{Instruction, Listing};

/// A listing with a selection.
pub struct Page {
    pub listing: Listing,
    pub layout: Sheet,
    pub cursor: Cursor,
    /// The instructions that have samples, the hottest first.
    pub by_heat: Vec<usize>,
    /// Whether the selection has leapt, so that the next frame should show what is around it.
    pub leapt: bool,
    /// The jumps that were followed, the latest last.
    trail: Vec<usize>,
}

impl Page {
    /// Opens `listing` at its hottest instruction.
    pub fn new(listing: Listing, settings: Settings) -> Self {
        let heat = |at: usize| listing.heat(&listing.instructions[at]);
        let mut by_heat: Vec<_> =
            (0..listing.instructions.len()).filter(|&at| heat(at) > 0.0).collect();
        by_heat.sort_by(|&a, &b| heat(b).total_cmp(&heat(a)));
        let (layout, cursor) = (Sheet::new(&listing, settings), Cursor::default());
        let mut page = Self { listing, layout, cursor, by_heat, leapt: false, trail: Vec::new() };
        page.select_hottest();
        page
    }

    /// The position of the selected instruction, or of the one after the selected source line.
    pub fn selected(&self) -> Option<usize> {
        self.layout.lines.get(self.cursor.selected).map(|line| line.at)
    }

    /// The selected instruction, unless a source line is selected.
    pub fn instruction(&self) -> Option<&Instruction> {
        let line = self.layout.lines.get(self.cursor.selected).filter(|it| it.is_instruction)?;
        Some(&self.listing.instructions[line.at])
    }

    /// The line that shows an instruction.
    pub fn line_of(&self, at: usize) -> usize {
        self.layout.lines.partition_point(|line| *line < Line { at, is_instruction: true })
    }

    /// Selects an instruction.
    pub fn select(&mut self, at: usize) {
        (self.cursor.selected, self.leapt) = (self.line_of(at), true);
    }

    /// Selects the hottest instruction, if any has samples.
    pub fn select_hottest(&mut self) {
        if let Some(&at) = self.by_heat.first() {
            self.select(at);
        }
    }

    /// Selects the next cooler or hotter instruction, round and round.
    pub fn step_by_heat(&mut self, cooler: bool) {
        let count = self.by_heat.len();
        match self.by_heat.iter().position(|&at| Some(at) == self.selected()) {
            Some(rank) => {
                self.select(self.by_heat[(rank + if cooler { 1 } else { count - 1 }) % count])
            }
            None => self.select_hottest(),
        }
    }

    /// Selects an instruction, and remembers the way [`back`](Self::back).
    pub fn visit(&mut self, at: usize) {
        self.trail.extend(self.selected());
        self.select(at);
    }

    /// Undoes the latest [`visit`](Self::visit), and says whether there was one.
    pub fn back(&mut self) -> bool {
        self.trail.pop().map(|at| self.select(at)).is_some()
    }

    /// Lays the listing out anew. The selection keeps its row on the screen.
    pub fn apply(&mut self, settings: Settings) {
        let (selected, row) =
            (self.selected(), self.cursor.selected.saturating_sub(self.cursor.top));
        self.layout = Sheet::new(&self.listing, settings);
        self.cursor.selected = selected.map_or(0, |at| self.line_of(at));
        self.cursor.top = self.cursor.selected.saturating_sub(row);
    }

    /// Selects the next or the previous line that holds `text`, and says whether one does.
    pub fn search(&mut self, text: &str, forwards: bool) -> bool {
        let line = |at: usize| plain(&self.layout.text(&self.listing, self.layout.lines[at]));
        let found = find(text, self.cursor.selected, forwards, self.layout.lines.len(), line);
        found.map(|line| (self.cursor.selected, self.leapt) = (line, true)).is_some()
    }

    /// The jumps to draw: the selected one or else those that reach the selection. They are
    /// given as the lines of their sources, and that of their target.
    pub fn arrows(&self) -> Option<(Vec<usize>, usize)> {
        let (instruction, here) = (self.instruction()?, self.cursor.selected);
        if let Flow::Jump(target) = instruction.code.flow {
            return Some((vec![here], self.line_of(self.listing.holding(target)?)));
        }
        let sources: Vec<_> = instruction.jumps_in.iter().map(|&at| self.line_of(at)).collect();
        (!sources.is_empty()).then_some((sources, here))
    }
}
