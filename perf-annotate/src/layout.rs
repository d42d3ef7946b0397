//! What the *sheets* share. A sheet lays a listing, a diff or a type out in lines and columns, for
//! both the text output and the interactive view.

use clap::ValueEnum;
use hists_core::text::printable;

use crate::hits::Event;
use crate::options::{Options, PercentType};

/// An instruction or a line with at least this percentage of the cost is worth a look, as in perf.
pub const WARM: f64 = 0.5;

/// The choices that options and keys make about a listing's layout.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// What the percentages are shares of.
    pub percent: PercentType,
    /// Whether there are columns of samples.
    pub samples: bool,
    /// Whether there are columns of periods.
    pub periods: bool,
    /// Whether there are source lines.
    pub source: bool,
    /// Whether addresses stand beside the offsets.
    pub addresses: bool,
    /// Whether instructions are followed by the data that they touch.
    pub data_types: bool,
}

impl From<&Options> for Settings {
    fn from(options: &Options) -> Self {
        Self {
            percent: options.percent_type,
            samples: options.show_nr_samples,
            periods: options.show_total_period,
            source: !options.no_source,
            addresses: false,
            data_types: options.code_with_type,
        }
    }
}

impl Settings {
    /// Changes the setting that this key of the view stands for. Returns `false` if the key stands
    /// for none.
    pub fn toggle(&mut self, letter: char) -> bool {
        let Self { percent, samples, periods, source, addresses, data_types } = self;
        match letter {
            's' => *source = !*source,
            'o' => *addresses = !*addresses,
            'T' => *data_types = !*data_types,
            't' => (*samples, *periods) = (!*periods, *samples && !*periods),
            'p' => *percent = PercentType::new(!percent.is_global(), percent.is_hits()),
            'b' => *percent = PercentType::new(percent.is_global(), !percent.is_hits()),
            _ => return false,
        }
        true
    }
}

/// The meaning of a span of text, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Nothing special.
    Plain,
    /// A detail that should not distract, such as an offset or a path.
    Faint,
    /// A name or a heading.
    Strong,
    /// The cost or the text of something that has this percentage.
    Heat(f64),
    /// Source text.
    Source,
    /// A jump's target or arrow.
    Jump,
    /// A warning.
    Note,
    /// A cost that has risen beyond noise.
    Slower,
    /// A cost that has fallen beyond noise.
    Faster,
}

/// A span of text with one role. Control characters have been escaped, so it is safe to print.
#[derive(Clone, Debug)]
pub struct TextSpan {
    pub text: String,
    pub role: Role,
}

/// Makes a span from text that may hold control characters.
pub fn span(role: Role, text: impl AsRef<str>) -> TextSpan {
    TextSpan { text: printable(text.as_ref()).into_owned(), role }
}

/// The text of some spans, without their roles.
pub fn plain(spans: &[TextSpan]) -> String {
    spans.iter().map(|span| span.text.as_str()).collect()
}

/// One line of the body. Lines compare in the order in which they are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    /// The position of an item: an instruction, a pair of instructions, or a member of a type.
    pub at: usize,
    /// Whether the line shows that item. If not, it shows the heading before the item, which is a
    /// source line or the border of a cache line.
    pub is_item: bool,
}

/// The columns of numbers on the left of a sheet, each with its title and its width.
pub struct Columns<Column>(Vec<(Column, String, usize)>);

impl<Column: Copy> Columns<Column> {
    /// Makes each column wide enough for its title and for all its `cells`.
    pub fn new<Cells: Iterator<Item = TextSpan>>(
        titled: Vec<(Column, String)>,
        cells: impl Fn(Column) -> Cells,
    ) -> Self {
        let sized = |(column, title): (Column, String)| {
            let width = cells(column).map(|cell| cell.text.len()).fold(title.len(), usize::max);
            (column, title, width)
        };
        Self(titled.into_iter().map(sized).collect())
    }

    pub fn titles(&self) -> String {
        self.0.iter().map(|(_, title, width)| format!(" {title:>width$}")).collect()
    }

    /// The cells of one line, which together are as wide as the [`titles`](Self::titles).
    pub fn cells(&self, cell: impl Fn(Column) -> TextSpan) -> Vec<TextSpan> {
        let padded = |&(column, _, width): &(Column, String, usize)| {
            let cell = cell(column);
            TextSpan { text: format!(" {:>width$}", cell.text), ..cell }
        };
        self.0.iter().map(padded).collect()
    }
}

/// A column for each of so many `events`, with titles such as `Percent [2]`.
pub fn event_columns<Column>(
    events: usize,
    column: fn(usize) -> Column,
    title: &str,
) -> Vec<(Column, String)> {
    (0..events).map(|at| (column(at), format!("{title}{}", event_suffix(events, at)))).collect()
}

/// Such as `1 sample` or `2 samples`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A suffix such as ` [2]` that tells an event's columns from those of other events. Empty if there
/// is only one event.
fn event_suffix(events: usize, event: usize) -> String {
    if events > 1 { format!(" [{}]", event + 1) } else { String::new() }
}

/// A line for each event, with the cost of the function or the type that is listed.
pub fn event_summaries(events: &[Event], percent: PercentType) -> Vec<Vec<TextSpan>> {
    let summary = |(column, event): (usize, &Event)| {
        let share = event.percent(event.local, PercentType::new(true, percent.is_hits()));
        let (samples, number) =
            (counted(event.local.samples, "sample"), event_suffix(events.len(), column));
        let mut text = format!("{samples}, {share:.2}% of {}{number}", event.name);
        if column == 0 {
            let kind = percent.to_possible_value().unwrap_or_else(|| "".into());
            text += &format!("; percentages are {}", kind.get_name());
        }
        vec![span(Role::Plain, text)]
    };
    events.iter().enumerate().map(summary).collect()
}
