//! The activity strip above the table, and the selection of a time range in it.

use std::ops::Range;

use hists_core::Result;
use hists_core::model::Profile;
use hists_core::report::{Query, Section};
use hists_core::terminal::{Typed, shorten, tint};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};

use crate::overview::activity::{Clock, CostOverTime, Extent, Slots, mark, seconds};

/// The width beside the strip, for a side's name or the length of the recording.
const LABEL_WIDTH: usize = 16;
/// How many slots a paging key moves by.
const PAGE_SLOTS: usize = 10;

/// The activity of a section: one row, or in a diff one for each side.
pub struct Strip<'a> {
    clock: Clock<'a>,
    extent: Extent,
    rows: Vec<(&'a str, CostOverTime)>,
}

impl<'a> Strip<'a> {
    /// `clock` belongs to the whole run, so that the bars stay in place when `profile` is narrowed.
    pub fn new(
        clock: Clock<'a>,
        profile: &'a Profile,
        query: &Query,
        section: &Section,
    ) -> Result<Self> {
        let (sides, mut rows) = (&profile.meta.sides, Vec::new());
        for (side, &series) in section.series.iter().take(sides.len().clamp(1, 3)).enumerate() {
            let activity = Clock::of(profile).map(|clock| CostOverTime::new(clock, query, series));
            let name = sides.get(side).map_or("", String::as_str);
            rows.push((name, activity.transpose()?.unwrap_or_default()));
        }
        Ok(Self { clock, extent: Extent::of(clock), rows })
    }

    pub fn height(&self) -> u16 {
        self.rows.len() as u16
    }

    pub fn slots(&self, width: u16) -> Slots {
        self.extent.slots(usize::from(width).saturating_sub(LABEL_WIDTH))
    }

    /// Draws the strip. The bars within `chosen` are highlighted while the user is `choosing`, and
    /// afterwards the bars outside it are dimmed.
    pub fn lines(&self, width: u16, chosen: Option<Range<u64>>, choosing: bool) -> Vec<Line<'_>> {
        let slots = self.slots(width);
        let cells = (usize::from(width).saturating_sub(LABEL_WIDTH) / slots.count).max(1);
        let sums: Vec<Vec<u64>> = self.rows.iter().map(|(_, it)| it.in_slots(slots)).collect();
        let highest = sums.iter().flatten().copied().max().unwrap_or(0);
        let span = |(slot, &sum): (usize, &u64)| {
            let own = slots.moments(slot..slot + 1);
            let style = match chosen.as_ref().map(|it| it.start < own.end && own.start < it.end) {
                Some(true) if choosing => tint(Color::Yellow).reversed(),
                Some(false) if !choosing => Style::new().dim(),
                _ => tint(Color::Cyan),
            };
            Span::styled(mark(sum, highest).to_string().repeat(cells), style)
        };
        let end = slots.moments(0..slots.count).end.saturating_sub(self.clock.zero());
        let line = |((side, _), sums): (&(&str, CostOverTime), &Vec<u64>)| {
            let label = if side.is_empty() { &format!("{}s", seconds(end)) } else { *side };
            let label = format!("▏{}", shorten(label, LABEL_WIDTH - 1)).dim();
            Line::from_iter(sums.iter().enumerate().map(span).chain([label]))
        };
        self.rows.iter().zip(&sums).map(line).collect()
    }

    /// The range that is being chosen, and the rate of cost within it.
    pub fn describe(&self, choice: &TimeChoice) -> String {
        let moments = choice.moments();
        let rates = self.rows.iter().map(|(_, activity)| {
            let sums = activity.in_slots(choice.slots);
            let sum = sums[choice.range()].iter().fold(0, |sum, it| it.saturating_add(sum));
            activity.rate(sum, moments.end - moments.start)
        });
        format!("{}: {}", self.clock.describe(&moments), Vec::from_iter(rates).join(" → "))
    }
}

/// A range of slots that the user is choosing.
pub struct TimeChoice {
    slots: Slots,
    cursor: usize,
    /// The fixed end of the range, once the user has set it.
    anchor: Option<usize>,
}

impl TimeChoice {
    /// Starts from `now`, the range that is currently applied, if there is one.
    pub fn new(slots: Slots, now: Option<&Range<u64>>) -> Self {
        let anchor = now.map(|moments| slots.holding(moments.start));
        Self { slots, cursor: now.map_or(0, |moments| slots.holding(moments.end - 1)), anchor }
    }

    pub fn moments(&self) -> Range<u64> {
        self.slots.moments(self.range())
    }

    pub fn hints(&self) -> &'static str {
        match self.anchor {
            None => "← → move  Space start here  Enter choose  Esc",
            Some(_) => "← → move the end  Space start anew  Enter choose  Esc",
        }
    }

    pub fn key(&mut self, key: KeyEvent) -> Typed {
        if key.modifiers.contains(KeyModifiers::SHIFT) {
            self.anchor.get_or_insert(self.cursor);
        }
        let cursor = match key.code {
            KeyCode::Enter => return Typed::Accepted,
            KeyCode::Esc | KeyCode::Char('q' | 'T') => return Typed::Cancelled,
            KeyCode::Char(' ') => {
                self.anchor = self.anchor.xor(Some(self.cursor));
                self.cursor
            }
            KeyCode::Left => self.cursor.saturating_sub(1),
            KeyCode::Right => self.cursor + 1,
            KeyCode::PageUp => self.cursor.saturating_sub(PAGE_SLOTS),
            KeyCode::PageDown => self.cursor + PAGE_SLOTS,
            KeyCode::Home => 0,
            KeyCode::End => self.slots.count,
            _ => self.cursor,
        };
        self.cursor = cursor.min(self.slots.count - 1);
        Typed::Editing
    }

    fn range(&self) -> Range<usize> {
        let anchor = self.anchor.unwrap_or(self.cursor);
        anchor.min(self.cursor)..anchor.max(self.cursor) + 1
    }
}
