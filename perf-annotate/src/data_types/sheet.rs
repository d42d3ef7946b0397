//! Lays a type out in lines and columns, for both the text output and the interactive view.
//!
//! A [`Line`] is a member of the layout or, if it is no item, the border of the cache line in which
//! that member starts.

use hists_core::data_types::{CACHE_LINE, Layout, MemberKind};
use hists_core::report::percent;

use super::TypeListing;
use crate::hits::Hits;
use crate::layout::{
    Columns, Line, Role, Settings, TextSpan, event_columns, event_summaries, span,
};

/// How many of the functions that touch a type or a field are named.
const NAMED_FUNCTIONS: usize = 3;
/// Longer names of fields push their types to the right.
const WIDEST_NAME: usize = 40;

#[derive(Clone, Copy)]
enum Column {
    Percent(usize),
    Samples(usize),
    Period(usize),
    Loads(usize),
    Stores(usize),
    Offset,
    Size,
}

/// The layout of one type under given settings.
pub struct TypeSheet {
    pub lines: Vec<Line>,
    columns: Columns<Column>,
    name_width: usize,
    settings: Settings,
}

impl TypeSheet {
    /// Lays out `listing`. The other methods must be given the same listing.
    pub fn new(listing: &TypeListing, settings: Settings) -> Self {
        let lines = lines(listing);
        let names =
            lines.iter().map(|line| indented_name(&listing.layout, line.at).chars().count());
        let name_width = names.fold("Field".len(), usize::max).min(WIDEST_NAME);
        let cells = |column| lines.iter().map(move |&line| cell(listing, settings, column, line));
        let columns = Columns::new(columns(listing.events.len(), settings), cells);
        Self { lines, columns, name_width, settings }
    }

    /// The type's name and size, its cost under each event, who touches it, and what could be
    /// gained.
    pub fn summary(&self, listing: &TypeListing) -> Vec<Vec<TextSpan>> {
        let layout = &listing.layout;
        let size = format!("  {}", layout.summary());
        let mut lines = vec![vec![span(Role::Strong, layout.name()), span(Role::Faint, size)]];
        lines.extend(event_summaries(&listing.events, self.settings.percent));
        lines.extend(touched_in(listing, 0).map(|text| vec![span(Role::Plain, text)]));
        lines
            .extend(listing.scatter.iter().map(|it| vec![span(Role::Note, format!("Note: {it}"))]));
        lines
    }

    pub fn titles(&self) -> String {
        format!("{}  {:2$}  Type", self.columns.titles(), "Field", self.name_width)
    }

    /// The numbers of a line, and then its text.
    pub fn line(&self, listing: &TypeListing, line: Line) -> Vec<TextSpan> {
        let mut spans = self.columns.cells(|column| cell(listing, self.settings, column, line));
        let member = &listing.layout.members[line.at];
        if !line.is_item {
            spans.push(span(
                Role::Jump,
                format!("  ── cache line {} ──", member.offset / CACHE_LINE),
            ));
            return spans;
        }
        let role = if member.kind == MemberKind::Hole {
            Role::Note
        } else {
            Role::Heat(listing.heat(line.at))
        };
        let name = indented_name(&listing.layout, line.at);
        spans.push(span(role, format!("  {name:0$}", self.name_width)));
        spans.push(span(Role::Faint, format!("  {}", member.shown_type())));
        spans
    }
}

/// The functions that touch a member most, with their shares of its samples.
pub fn touched_in(listing: &TypeListing, position: usize) -> Option<String> {
    let functions = &listing.functions[position];
    let all = functions.iter().fold(0_u64, |sum, (_, samples)| sum.saturating_add(*samples));
    let named = functions.iter().take(NAMED_FUNCTIONS);
    let named = named.map(|(name, samples)| format!("{name} ({:.0}%)", percent(*samples, all)));
    let more = functions.len().saturating_sub(NAMED_FUNCTIONS);
    let texts = Vec::from_iter(named.chain((more > 0).then(|| format!("{more} more"))));
    (!texts.is_empty()).then(|| format!("Touched in {}", texts.join(", ")))
}

/// The members and the borders between them. The fields within a field that has no samples are
/// left out.
fn lines(TypeListing { layout, costs, .. }: &TypeListing) -> Vec<Line> {
    let (mut lines, mut folded_depth, mut last_line) = (Vec::new(), None, None);
    for (at, member) in layout.members.iter().enumerate() {
        folded_depth.take_if(|depth| member.depth <= *depth);
        if folded_depth.is_some() {
            continue;
        }
        let cache_line = Some(member.offset / CACHE_LINE);
        if at > 0 && layout.cache_lines() > 1 && cache_line > last_line {
            lines.push(Line { at, is_item: false });
            last_line = cache_line;
        }
        lines.push(Line { at, is_item: true });
        let is_cold = costs[at].iter().all(|cost| cost.hits == Hits::default());
        folded_depth = (is_cold && !member.name.is_empty()).then_some(member.depth);
    }
    lines
}

fn columns(events: usize, settings: Settings) -> Vec<(Column, String)> {
    type ColumnOfEvent = fn(usize) -> Column;
    let kinds: [(ColumnOfEvent, _, _); 5] = [
        (Column::Percent, "Percent", true),
        (Column::Samples, "Samples", settings.samples),
        (Column::Period, "Period", settings.periods),
        (Column::Loads, "Loads", true),
        (Column::Stores, "Stores", true),
    ];
    let wanted = kinds.into_iter().filter(|&(.., is_wanted)| is_wanted);
    let of_events = wanted.flat_map(|(column, title, _)| event_columns(events, column, title));
    of_events.chain([(Column::Offset, "Offset".into()), (Column::Size, "Size".into())]).collect()
}

fn indented_name(layout: &Layout, position: usize) -> String {
    let member = &layout.members[position];
    let indent = "  ".repeat(usize::from(member.depth).saturating_sub(1));
    indent + member.shown_name()
}

fn cell(listing: &TypeListing, settings: Settings, column: Column, line: Line) -> TextSpan {
    let (member, costs) = (&listing.layout.members[line.at], &listing.costs[line.at]);
    let count =
        |count: u64| span(Role::Plain, if count == 0 { "".into() } else { count.to_string() });
    match column {
        Column::Offset if !line.is_item => {
            span(Role::Jump, format!("{:#x}", member.offset / CACHE_LINE * CACHE_LINE))
        }
        _ if !line.is_item => span(Role::Plain, ""),
        Column::Percent(event) if costs[event].hits == Hits::default() => span(Role::Plain, ""),
        Column::Percent(event) => {
            let share = listing.events[event].percent(costs[event].hits, settings.percent);
            span(Role::Heat(share), format!("{share:.2}"))
        }
        Column::Samples(event) => count(costs[event].hits.samples),
        Column::Period(event) => count(costs[event].hits.period),
        Column::Loads(event) => count(costs[event].loads),
        Column::Stores(event) => count(costs[event].stores),
        Column::Offset => span(Role::Faint, format!("{:#x}", member.offset)),
        Column::Size => span(Role::Faint, member.size.to_string()),
    }
}
