//! The layout of one type in the view. A position is that of a member in the layout.

use ratatui::Frame;
use ratatui::style::Style;
use ratatui::widgets::Paragraph;

use super::content::{Content, Refusal, Target, Viewport, hottest_first};
use super::dialog::Dialog;
use super::draw;
use crate::data_types::{TypeListing, TypeSheet, touched_in};
use crate::layout::{Line, Settings, TextSpan, plain};
use crate::listing::Annotator;

/// How many fields the menu offers, and how many functions the details list.
const LISTED: usize = 10;

pub struct DataType {
    listing: TypeListing,
    sheet: TypeSheet,
}

impl Content for DataType {
    type Data = TypeListing;
    const KEYS: &[(&str, &str)] = &[
        ("↑ ↓ PgUp PgDn Home End", "Move"),
        ("H", "Go to the hottest field"),
        ("Tab  Shift-Tab", "Go to the next cooler or hotter one"),
        ("l", "Choose among the hottest fields"),
        ("/  n  N", "Search, find the next, find the previous"),
        ("]  [", "Show the next or the previous type or event"),
        ("t", "Add samples, then periods, beside the percentages"),
        ("p", "Make percentages shares of the type or of the event"),
        ("b", "Base percentages on periods or on samples"),
        ("<  >", "Scroll long lines"),
        ("i", "Show the full names, and the functions that touch the field"),
        ("q  Esc", "Leave"),
    ];

    fn new(listing: TypeListing, settings: Settings, _width: u16) -> Self {
        Self { sheet: TypeSheet::new(&listing, settings), listing }
    }

    fn lay_out(&mut self, settings: Settings, _width: u16) {
        self.sheet = TypeSheet::new(&self.listing, settings);
    }

    fn lines(&self) -> &[Line] {
        &self.sheet.lines
    }

    fn ranking(&self) -> Vec<usize> {
        let layout = &self.listing.layout;
        let fields = (0..layout.members.len()).filter(|&position| !layout.has_members(position));
        hottest_first(fields, |position| self.listing.heat(position))
    }

    fn summary(&self) -> Vec<Vec<TextSpan>> {
        self.sheet.summary(&self.listing)
    }

    fn titles(&self) -> String {
        self.sheet.titles()
    }

    fn draw_body(&self, frame: &mut Frame, viewport: Viewport) {
        for (index, row) in viewport.visible.zip(viewport.area.rows()) {
            let line = draw::line(self.sheet.line(&self.listing, self.sheet.lines[index]));
            frame.render_widget(Paragraph::new(line).scroll((0, viewport.shift)), row);
            if index == viewport.selected {
                frame.buffer_mut().set_style(row, Style::reset().reversed());
            }
        }
    }

    fn status(&self, line: Line, rank: Option<usize>, ranked: usize) -> String {
        let rank = rank.map(|rank| format!("hot field {} of {ranked}", rank + 1));
        let facts = rank.into_iter().chain(touched_in(&self.listing, line.at));
        Vec::from_iter(facts.filter(|_| line.is_item)).join(" · ")
    }

    fn searchable_text(&self, line: Line) -> String {
        plain(&self.sheet.line(&self.listing, line))
    }

    fn details(&self, position: usize) -> Vec<String> {
        let TypeListing { layout, functions, .. } = &self.listing;
        let field = format!("{} {}", layout.members[position].type_name, layout.paths()[position]);
        let functions = functions[position].iter().take(LISTED);
        let functions = functions.map(|(name, samples)| format!("  {samples:>8} in {name}"));
        [String::new(), field].into_iter().chain(functions).collect()
    }

    fn hot_spot_menu(&self) -> Result<Dialog, Refusal> {
        let line = |at| (at, self.sheet.line(&self.listing, Line { at, is_item: true }));
        let hottest = self.ranking().into_iter().take(LISTED).map(line).collect();
        Dialog::choice("Hottest fields", hottest).ok_or("No field is hot".into())
    }

    fn follow(&self, _: Option<Line>, _: &mut Annotator) -> Result<Target<TypeListing>, Refusal> {
        Err("A field leads nowhere; i lists the functions that touch it".into())
    }

    fn add_data_types(&mut self, _: &mut Annotator) {}

    fn own_key(&self, _: char, _: Option<Line>) -> Option<Result<Target<TypeListing>, Refusal>> {
        None
    }
}
