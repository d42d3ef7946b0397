//! The flame graph's cells and colours.

use std::hash::BuildHasher;

use hists_core::model::{Level, Profile};
use hists_core::own_code::is_own_code;
use hists_core::report::{Method, Verdict, percent};
use hists_core::text::{may_colour, printable};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use rustc_hash::FxBuildHasher;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Bar, BarRow, Flame, FlameSettings};
use crate::diff::comparison::{self, Trend};
use crate::overview::summary::thousands;

/// Pale colours of the 256-colour palette, on which black text is legible. The program's own
/// code is warm, and all else is cool.
const OWN: [u8; 5] = [222, 216, 223, 229, 217];
const LIBRARY: [u8; 3] = [151, 152, 188];
const KERNEL: u8 = 153;
const SLOWER: u8 = 210;
const FASTER: u8 = 111;
const NEUTRAL: u8 = 250;
const MATCHING: u8 = 213;

impl Flame<'_> {
    /// The rows that fit on screen, scrolled to the selected bar. Names that contain `filter` are
    /// highlighted.
    pub fn lines(
        &mut self,
        profile: &Profile,
        (width, height): (usize, usize),
        settings: &mut FlameSettings,
        filter: &str,
    ) -> Vec<Line<'static>> {
        self.width = width;
        self.reveal(settings);
        // Scroll so that the selected bar's callees show, as they matter more than distant callers.
        let depth = self.trail.len() - 1;
        let least = (depth + 1 + height / 3).saturating_sub(height).min(depth);
        settings.top = settings.top.clamp(least, depth.saturating_sub(1).max(least));
        let rows = self.rows(settings.top + height, settings);
        let filter = filter.to_lowercase();
        let shown = rows.iter().skip(settings.top).take(height);
        shown.map(|row| self.line(profile, row, &filter)).collect()
    }

    /// A line about the selected bar: its numbers, its name and its object.
    pub fn describe(&mut self) -> String {
        let (node, whole) = (self.node(), self.section.totals[self.calls.part].period);
        let onward: u64 = self.children(node).map(|child| self.nodes[child].period).sum();
        let share = percent(self.nodes[node].period, whole);
        let Some(call) = self.selected() else { return format!("{share:.2}%  all") };
        let (name, object) = self.calls.names(call);
        let numbers = if call.comparisons.is_empty() {
            let own = percent(call.period.saturating_sub(onward), whole);
            format!("{share:.2}%, {own:.2}% ends here, {} samples", thousands(call.samples))
        } else {
            let [old, new, change, verdict] = comparison::path_cells(call, 1);
            format!("{old} → {new}  {change} {verdict}")
        };
        format!("{numbers}  {name}  {object}")
    }

    fn line(&self, profile: &Profile, row: &BarRow, filter: &str) -> Line<'static> {
        let bars = row.bars.iter().map(|bar| (bar.cells().start, self.bar(profile, bar, filter)));
        let narrow_calls = row.narrow_calls.iter().filter(|cells| !cells.is_empty());
        let narrow_calls = narrow_calls
            .map(|cells| (cells.start, Span::styled("░".repeat(cells.len()), Style::new().dim())));
        let mut placed: Vec<_> = bars.chain(narrow_calls).collect();
        placed.sort_by_key(|&(start, _)| start);
        let (mut line, mut end) = (Line::default(), 0);
        for (start, span) in placed {
            line.push_span(" ".repeat(start.saturating_sub(end)));
            end = start.max(end) + span.width();
            line.push_span(span);
        }
        line
    }

    fn bar(&self, profile: &Profile, bar: &Bar, filter: &str) -> Span<'static> {
        let call = self.nodes[bar.node].call.as_ref();
        let (name, object) = call.map_or(("all".into(), ""), |call| self.calls.names(call));
        let matches = call.filter(|_| !filter.is_empty()).is_some_and(|call| {
            [&name, &self.calls.full_name(call)].iter().any(|it| it.to_lowercase().contains(filter))
        });
        let colour = match call.map(|call| (call, call.comparisons.first())) {
            _ if matches => MATCHING,
            None => NEUTRAL,
            Some((_, Some(&compared))) => match comparison::trend(Some(Method::Change), compared) {
                Trend::Worse => SLOWER,
                // A path that the baseline lacks has no ratio.
                Trend::Neither if compared.judged() == Some(Verdict::Slower) => SLOWER,
                Trend::Better => FASTER,
                Trend::Noise | Trend::Neither => NEUTRAL,
            },
            Some((call, _)) if profile.tables.locations[call.location].level == Level::Kernel => {
                KERNEL
            }
            Some((call, _)) => {
                let is_own = is_own_code(&profile.meta, &profile.tables, call.location);
                let colours: &[u8] = if is_own { &OWN } else { &LIBRARY };
                colours[FxBuildHasher.hash_one(object) as usize % colours.len()]
            }
        };
        let style = match may_colour() {
            _ if bar.node == self.node() => Style::new().reversed().bold(),
            true => Style::new().fg(Color::Indexed(16)).bg(Color::Indexed(colour)),
            false if matches => Style::new().underlined().bold(),
            false => Style::new().underlined(),
        };
        Span::styled(label(&name, bar.cells().len()), style)
    }
}

/// A bar's left edge and as much of its name as fits, exactly `cells` wide.
fn label(name: &str, cells: usize) -> String {
    let Some(room) = cells.checked_sub(1) else { return String::new() };
    let name = printable(name);
    let text = match room {
        _ if name.width() <= room => name.into_owned(),
        0..3 => String::new(),
        // A few letters from each end of a name would tell nothing.
        3..16 => {
            let mut used = 0;
            let fits = |letter: &char| {
                used += letter.width().unwrap_or(0);
                used < room
            };
            name.chars().take_while(fits).chain(['…']).collect()
        }
        _ => hists_core::terminal::shorten(&name, room).into_owned(),
    };
    format!("▏{text}{}", " ".repeat(room.saturating_sub(text.width())))
}

#[test]
fn a_label_fills_its_bar_exactly() {
    for cells in 0..40 {
        assert_eq!(label("関数::a_long_name_of_a_function\x1b", cells).width(), cells);
    }
    assert_eq!([label("parse", 7), label("parse", 5)], ["▏parse ", "▏par…"]);
}
