//! Lays a listing out in lines and columns, for both the text output and the interactive view.

use clap::ValueEnum;
use hists_core::text::printable;
use hists_symbols::disassemble::Flow;

use crate::costs::{Event, Hits};
use crate::listing::{HotLine, Instruction, InstructionSource, Listing};
use crate::options::{Options, PercentType};

/// An instruction or a line with at least this percentage of the cost is worth a look, as in perf.
pub const WARM: f64 = 0.5;
const HOT_LINES: usize = 10;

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
    /// The position of an instruction.
    pub at: usize,
    /// Whether the line shows that instruction. If not, it shows the source line that precedes the
    /// instruction.
    pub is_instruction: bool,
}

#[derive(Clone, Copy)]
enum Column {
    Percent(usize),
    Samples(usize),
    Period(usize),
    Ipc,
    Cycles,
    Jumps,
    Address(u64),
    Offset,
    /// The instruction's bytes, padded to this width.
    Bytes(usize),
}

/// The layout of one listing under given settings.
pub struct Sheet {
    /// The lines of the body.
    pub lines: Vec<Line>,
    /// Each column with its title and its width.
    columns: Vec<(Column, String, usize)>,
    settings: Settings,
}

impl Sheet {
    /// Lays out `listing`. The other methods must be given the same listing.
    pub fn new(listing: &Listing, settings: Settings) -> Self {
        let mut layout = Self { lines: lines(listing, settings), columns: Vec::new(), settings };
        for (column, title) in columns(listing, settings) {
            let cells = listing.instructions.iter().map(|it| layout.cell(listing, column, it));
            let width = cells.map(|cell| cell.text.len()).fold(title.len(), usize::max);
            layout.columns.push((column, title, width));
        }
        layout
    }

    /// The function's name, its cost under each event, and its IPC.
    pub fn summary(&self, listing: &Listing) -> Vec<Vec<TextSpan>> {
        let file = listing.file();
        let name = span(Role::Strong, &listing.function.name);
        let mut lines = vec![vec![name, span(Role::Faint, format!("  {file}"))]];
        lines.extend(event_summaries(&listing.events, self.settings.percent));
        if let Some(ipc) = listing.runs.ipc() {
            let text = format!("Average IPC {ipc:.2}, coverage {:.1}%", listing.coverage());
            lines.push(vec![span(Role::Plain, text)]);
        }
        lines.extend(
            listing.notes.iter().map(|note| vec![span(Role::Note, format!("Note: {note}"))]),
        );
        lines
    }

    /// The hottest source lines, each with the position of its hottest instruction.
    pub fn hot_lines(&self, listing: &Listing) -> Vec<(usize, Vec<TextSpan>)> {
        let shares = |line: &HotLine, kind| -> Vec<f64> {
            let pairs = listing.events.iter().zip(&line.hits);
            pairs.map(|(event, &hits)| event.percent(hits, kind)).collect()
        };
        let is_warm =
            |line: &&HotLine| shares(line, PercentType::LocalPeriod).iter().any(|&it| it >= WARM);
        let hottest: Vec<_> = listing.hot_lines.iter().filter(is_warm).take(HOT_LINES).collect();
        let width = hottest.iter().map(|line| line.frame.file_and_line().len()).max().unwrap_or(0);
        let describe = |line: &HotLine| {
            let shares = shares(line, self.settings.percent).into_iter();
            let mut spans: Vec<_> =
                shares.map(|share| span(Role::Heat(share), format!("{share:8.2}"))).collect();
            spans.push(span(Role::Faint, format!("  {:width$}  ", line.frame.file_and_line())));
            spans.push(span(Role::Source, line.text.as_deref().unwrap_or_default()));
            (line.hottest, spans)
        };
        hottest.into_iter().map(describe).collect()
    }

    /// The columns' titles.
    pub fn titles(&self) -> String {
        self.columns.iter().map(|(_, title, width)| format!(" {title:>width$}")).collect()
    }

    /// The numbers of a line. They are as wide as the [`titles`](Self::titles).
    pub fn numbers(&self, listing: &Listing, line: Line) -> Vec<TextSpan> {
        let padded = |&(column, _, width): &(Column, String, usize)| {
            let cell = match line.is_instruction {
                true => self.cell(listing, column, &listing.instructions[line.at]),
                false => span(Role::Plain, ""),
            };
            TextSpan { text: format!(" {:>width$}", cell.text), ..cell }
        };
        self.columns.iter().map(padded).collect()
    }

    /// The instruction or the source text of a line.
    pub fn text(&self, listing: &Listing, line: Line) -> Vec<TextSpan> {
        let instruction = &listing.instructions[line.at];
        if let (Some(source), false) = (&instruction.source, line.is_instruction) {
            return source_text(source);
        }
        instruction_text(instruction, listing.heat(instruction), self.settings)
    }

    fn cell(&self, listing: &Listing, column: Column, instruction: &Instruction) -> TextSpan {
        let cost = |event: usize, text: &dyn Fn(Hits, f64) -> String| {
            let hits = instruction.hits[event];
            let share = listing.events[event].percent(hits, self.settings.percent);
            let text = if hits == Hits::default() { String::new() } else { text(hits, share) };
            span(Role::Heat(share), text)
        };
        let decimal = |number: Option<f64>| {
            span(Role::Plain, number.map(|number| format!("{number:.2}")).unwrap_or_default())
        };
        let (offset, jumps) = (instruction.code.offset, instruction.jumps_in.len());
        match column {
            Column::Percent(event) => cost(event, &|_, share| format!("{share:.2}")),
            Column::Samples(event) => cost(event, &|hits, _| hits.samples.to_string()),
            Column::Period(event) => cost(event, &|hits, _| hits.period.to_string()),
            Column::Ipc => decimal(instruction.runs.ipc()),
            Column::Cycles => decimal(instruction.branches.mean_cycles()),
            Column::Jumps if jumps == 0 => span(Role::Plain, ""),
            Column::Jumps => span(Role::Jump, jumps.to_string()),
            Column::Address(start) => {
                span(Role::Faint, format!("{:x}", start.wrapping_add(offset)))
            }
            Column::Bytes(width) => span(Role::Faint, format!("{:width$}", instruction.encoding())),
            Column::Offset if jumps == 0 => span(Role::Faint, format!("{offset:x} ")),
            Column::Offset => span(Role::Jump, format!("{offset:x}:")),
        }
    }
}

/// The instructions, with a source line wherever it changes.
fn lines(listing: &Listing, settings: Settings) -> Vec<Line> {
    let (mut lines, mut shown) = (Vec::new(), None);
    for (at, instruction) in listing.instructions.iter().enumerate() {
        let source = instruction.source.as_ref();
        if settings.source && source.is_some() && source != shown {
            lines.push(Line { at, is_instruction: false });
            shown = source;
        }
        lines.push(Line { at, is_instruction: true });
    }
    lines
}

fn columns(listing: &Listing, settings: Settings) -> Vec<(Column, String)> {
    let mut columns = Vec::new();
    let mut for_each_event =
        |column: fn(usize) -> Column, title: &str, wanted: bool| {
            let events = (0..listing.events.len()).filter(|_| wanted);
            columns.extend(events.map(|at| {
                (column(at), format!("{title}{}", event_suffix(listing.events.len(), at)))
            }));
        };
    for_each_event(Column::Percent, "Percent", true);
    for_each_event(Column::Samples, "Samples", settings.samples);
    for_each_event(Column::Period, "Period", settings.periods);
    let has_jumps = listing.instructions.iter().any(|it| !it.jumps_in.is_empty());
    let most_bytes = listing.instructions.iter().map(|it| it.bytes.len()).max();
    let others = [
        listing.runs.ipc().map(|_| (Column::Ipc, "  IPC")),
        listing.has_cycles().then_some((Column::Cycles, "Cycles")),
        has_jumps.then_some((Column::Jumps, "Jumps")),
        listing.address.filter(|_| settings.addresses).map(|it| (Column::Address(it), "Address")),
        Some((Column::Offset, "Offset ")),
        most_bytes.filter(|&count| count > 0).map(|count| (Column::Bytes(3 * count - 1), "Bytes")),
    ];
    columns.extend(others.into_iter().flatten().map(|(column, title)| (column, title.to_owned())));
    columns
}

/// A suffix such as ` [2]` that tells an event's columns from those of other events. Empty if there
/// is only one event.
pub fn event_suffix(events: usize, event: usize) -> String {
    if events > 1 { format!(" [{}]", event + 1) } else { String::new() }
}

/// A line for each event, with the cost of the function or the type that is listed.
pub fn event_summaries(events: &[Event], percent: PercentType) -> Vec<Vec<TextSpan>> {
    let summary = |(column, event): (usize, &Event)| {
        let share = event.percent(event.local, PercentType::new(true, percent.is_hits()));
        let (samples, number) = (event.local.samples, event_suffix(events.len(), column));
        let noun = if samples == 1 { "sample" } else { "samples" };
        let mut text = format!("{samples} {noun}, {share:.2}% of {}{number}", event.name);
        if column == 0 {
            let kind = percent.to_possible_value().unwrap_or_else(|| "".into());
            text += &format!("; percentages are {}", kind.get_name());
        }
        vec![span(Role::Plain, text)]
    };
    events.iter().enumerate().map(summary).collect()
}

/// The file, number and text of a source line, and then the calls that inlined it, innermost first.
pub fn source_text(source: &InstructionSource) -> Vec<TextSpan> {
    let mut spans = vec![span(Role::Faint, source.frames[0].file_and_line())];
    spans.extend(source.text.iter().map(|text| span(Role::Source, format!("  {text}"))));
    spans.extend(source.inlined().map(|calls| span(Role::Faint, format!("  (inlined: {calls})"))));
    spans
}

/// The text of an instruction, after an arrow for its control flow. `heat` is the percentage of the
/// function's cost that decides its colour.
pub fn instruction_text(instruction: &Instruction, heat: f64, settings: Settings) -> Vec<TextSpan> {
    let code = &instruction.code;
    let arrow = match code.flow {
        Flow::Next => "    ",
        Flow::Jump(target) if target <= code.offset => "  ↑ ",
        Flow::Jump(_) => "  ↓ ",
        Flow::Leave(_) => "  ↗ ",
        Flow::Call(_) => "  → ",
        Flow::Return => "  ← ",
    };
    let text = format!("{:6} {}", code.mnemonic, code.operands);
    let mut spans = vec![span(Role::Jump, arrow), span(Role::Heat(heat), text.trim_end())];
    spans.extend(code.comment.iter().map(|it| span(Role::Faint, format!("  # {it}"))));
    let data = instruction.data.iter().filter(|_| settings.data_types);
    spans.extend(data.map(|data| span(Role::Source, format!("  # data-type: {data}"))));
    spans
}
