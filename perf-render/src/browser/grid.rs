//! The text of the outline's lines, in columns that fit the screen.

use hists_core::report::{Field, Method, Nesting, percent};
use hists_core::terminal::{heat, shorten, tint};
use hists_core::text::printable;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line as Text, Span};
use unicode_width::UnicodeWidthStr;

use super::outline::{Item, Line, Outline, State};
use crate::calls::{CallPath, Calls, Direction};
use crate::columns::{Column, Columns};
use crate::diff::comparison::{self, Trend};

/// Column widths are measured on this many entries at first, and grow as the user scrolls.
const MEASURED: usize = 200;
const GAP: &str = "  ";
/// The width of `100.00%`.
const SHARE: usize = 7;

struct Slot {
    column: Column,
    part: usize,
    title: String,
    width: usize,
}

pub struct Grid<'a> {
    pub columns: Columns<'a>,
    numbers: Vec<Slot>,
    keys: Vec<Slot>,
}

impl<'a> Grid<'a> {
    pub fn new(columns: Columns<'a>, outline: &Outline<'_>) -> Self {
        let slot = |column: Column, part| {
            let title = match part {
                0 => columns.title(column),
                _ => String::new(),
            };
            let least = if column.key().is_some() { 0 } else { SHARE };
            Slot { column, part, width: title.width().max(least), title }
        };
        let numbers = columns.list.iter().filter(|column| column.key().is_none());
        let numbers = numbers
            .flat_map(|&column| (0..columns.parts(column)).map(move |part| slot(column, part)))
            .collect();
        let keys = columns.report.query.keys.iter();
        let keys = keys.map(|&key| slot(Column::Field(Field::Key(key)), 0)).collect();
        let mut grid = Self { columns, numbers, keys };
        grid.measure(outline.items.iter().take(MEASURED));
        grid
    }

    /// Widens the columns to fit these entries.
    pub fn measure<'i>(&mut self, items: impl Iterator<Item = &'i Item<'i>>) {
        for item in items {
            for slot in self.numbers.iter_mut().chain(&mut self.keys) {
                slot.width = slot.width.max(slot.text(&self.columns, item).width());
            }
        }
    }

    pub fn heading(&self, width: usize) -> Text<'static> {
        let mut row = ScreenRow::new(width);
        row.push(GAP, Style::new());
        for slot in &self.numbers {
            row.number(&slot.title, slot.width, Style::new());
        }
        if self.columns.report.layout.nesting == Nesting::Flat {
            row.keys(self.keys.iter().map(|slot| (slot.title.clone(), slot.width)).collect());
        } else {
            let titles: Vec<&str> = self.keys.iter().map(|slot| slot.title.trim()).collect();
            row.push(&titles.join(" / "), Style::new());
        }
        row.finish().bold()
    }

    pub fn line(
        &self,
        outline: &Outline<'_>,
        line: &Line,
        direction: Direction,
        width: usize,
    ) -> Text<'static> {
        let (item, mut row) = (&outline.items[line.item], ScreenRow::new(width));
        row.push(&" ".repeat((2 * line.indent as usize).min(width / 2)), Style::new());
        let mark = match line.state {
            State::Closed => "+ ",
            State::Open => "- ",
            State::Leaf | State::Unseen => GAP,
        };
        row.push(mark, Style::new().dim());
        match (&line.call, &outline.calls) {
            (Some(call), Some(calls)) => call_cells(&mut row, item, call, calls, direction),
            _ => self.entry_cells(&mut row, item),
        }
        let is_group = line.call.is_none() && self.columns.report.is_group(item.entry);
        if is_group { row.finish().bold() } else { row.finish() }
    }

    /// Each column's title and unshortened text.
    pub fn details(&self, item: &Item<'_>) -> Vec<String> {
        let slots = self.keys[..item.keys.end].iter().chain(&self.numbers);
        let detail = |slot: &Slot| {
            let mut cells = self.columns.report.cells(self.columns.profile, item.entry);
            let text = match cells.find(|cell| Some(cell.key) == slot.column.key()) {
                Some(cell) => printable(&cell.in_full().to_string()).into_owned(),
                None => slot.text(&self.columns, item),
            };
            let title = self.columns.title(slot.column);
            format!("{}: {}", title.trim(), text.trim_start())
        };
        slots.map(detail).collect()
    }

    fn entry_cells(&self, row: &mut ScreenRow, item: &Item<'_>) {
        for slot in &self.numbers {
            let style = match slot.column {
                Column::Compared(side) | Column::Interval(side) | Column::Verdict(side) => {
                    let compared =
                        item.entry.comparisons.get(side - 1).copied().unwrap_or_default();
                    trend_style(comparison::trend(self.columns.report.layout.method, compared))
                }
                Column::Baseline => Style::new(),
                column => heat(
                    self.columns.share(column, item.entry, item.whole, slot.part).unwrap_or(0.0),
                ),
            };
            row.number(&slot.text(&self.columns, item), slot.width, style);
        }
        let keys = self.keys[item.keys.clone()].iter();
        row.keys(keys.map(|slot| (slot.text(&self.columns, item), slot.width)).collect());
    }
}

impl Slot {
    fn text(&self, columns: &Columns<'_>, item: &Item<'_>) -> String {
        let mut text = String::new();
        columns.text(&mut text, self.column, item.entry, item.whole, self.part);
        text
    }
}

fn trend_style(trend: Trend) -> Style {
    match trend {
        Trend::Worse => tint(Color::Red),
        Trend::Better => tint(Color::LightBlue),
        Trend::Noise => Style::new().dim(),
        Trend::Neither => Style::new(),
    }
}

fn call_cells(
    row: &mut ScreenRow,
    item: &Item<'_>,
    call: &CallPath,
    calls: &Calls<'_>,
    direction: Direction,
) {
    let (name, object) = calls.names(call);
    if call.comparisons.is_empty() {
        let share = percent(call.period, item.whole[calls.part].period);
        row.push(&format!("{share:>6.2}% "), heat(share));
    } else {
        row.number(&format!("{:.2}%", call.shares[0]), SHARE, Style::new());
    }
    for (side, &compared) in (1..).zip(&call.comparisons) {
        let [_, new, change, verdict] = comparison::path_cells(call, side);
        let style = trend_style(comparison::trend(Some(Method::Change), compared));
        row.number(&new, SHARE, Style::new());
        row.number(&change, SHARE + 1, style);
        row.number(&verdict, "slower".len(), style);
    }
    row.push(if direction == Direction::Callers { "← " } else { "→ " }, Style::new().dim());
    row.push(&name, tint(Color::Cyan));
    if GAP.len() + object.width() <= row.room {
        row.push(&format!("{GAP}{object}"), Style::new().dim());
    }
}

/// A row of the screen that is being filled from the left.
struct ScreenRow {
    spans: Vec<Span<'static>>,
    room: usize,
}

impl ScreenRow {
    fn new(width: usize) -> Self {
        Self { spans: Vec::new(), room: width }
    }

    fn push(&mut self, text: &str, style: Style) {
        let text = shorten(text, self.room).into_owned();
        self.room = self.room.saturating_sub(text.width());
        self.spans.push(Span::styled(text, style));
    }

    fn pad(&mut self, cells: usize) {
        self.push(&" ".repeat(cells.min(self.room)), Style::new());
    }

    fn number(&mut self, text: &str, width: usize, style: Style) {
        self.pad(width.saturating_sub(text.width()));
        // A shortened number would read as a different number.
        self.push(if text.width() <= self.room { text } else { "…" }, style);
        self.pad(GAP.len());
    }

    /// Fills the rest of the row with key columns. If they do not fit, the widest are shortened.
    fn keys(&mut self, cells: Vec<(String, usize)>) {
        let room = self.room.saturating_sub(GAP.len() * cells.len().saturating_sub(1));
        // The last key is the most specific, so it may be twice as wide as any other.
        let width = |at: usize, cap: usize| {
            cells[at].1.min(if at + 1 == cells.len() { 2 * cap } else { cap })
        };
        let fits = |cap: &usize| (0..cells.len()).map(|at| width(at, *cap)).sum::<usize>() <= room;
        let cap = (1..=room).take_while(fits).last().unwrap_or(1);
        for (at, (text, _)) in cells.iter().enumerate() {
            let width = if at + 1 == cells.len() { self.room } else { width(at, cap) };
            let text = shorten(text, width);
            self.push(&text, Style::new());
            self.pad(width.saturating_sub(text.width()) + GAP.len());
        }
    }

    fn finish(self) -> Text<'static> {
        Text::from(self.spans)
    }
}
