//! Lays a listing out in lines and columns, for both the text output and the interactive view.

use hists_symbols::disassemble::Flow;

use super::instruction::{Instruction, InstructionSource};
use super::model::{HotLine, Listing};
use crate::hits::Hits;
use crate::layout::{
    Columns, Line, Role, Settings, TextSpan, WARM, event_columns, event_summaries, span,
};
use crate::options::PercentType;

const HOT_LINES: usize = 10;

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
pub struct ListingSheet {
    /// The lines of the body.
    pub lines: Vec<Line>,
    columns: Columns<Column>,
    settings: Settings,
}

impl ListingSheet {
    /// Lays out `listing`. The other methods must be given the same listing.
    pub fn new(listing: &Listing, settings: Settings) -> Self {
        let cells =
            |column| listing.instructions.iter().map(move |it| cell(listing, settings, column, it));
        let columns = Columns::new(columns(listing, settings), cells);
        Self { lines: lines(listing, settings), columns, settings }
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
        self.columns.titles()
    }

    /// The numbers of a line. They are as wide as the [`titles`](Self::titles).
    pub fn numbers(&self, listing: &Listing, line: Line) -> Vec<TextSpan> {
        self.columns.cells(|column| match line.is_item {
            true => cell(listing, self.settings, column, &listing.instructions[line.at]),
            false => span(Role::Plain, ""),
        })
    }

    /// The instruction or the source text of a line.
    pub fn text(&self, listing: &Listing, line: Line) -> Vec<TextSpan> {
        let instruction = &listing.instructions[line.at];
        if let (Some(source), false) = (&instruction.source, line.is_item) {
            return source_text(source);
        }
        instruction_text(instruction, listing.heat(instruction), self.settings)
    }
}

/// The instructions, with a source line wherever it changes.
fn lines(listing: &Listing, settings: Settings) -> Vec<Line> {
    let (mut lines, mut shown) = (Vec::new(), None);
    for (at, instruction) in listing.instructions.iter().enumerate() {
        let source = instruction.source.as_ref();
        if settings.source && source.is_some() && source != shown {
            lines.push(Line { at, is_item: false });
            shown = source;
        }
        lines.push(Line { at, is_item: true });
    }
    lines
}

fn columns(listing: &Listing, settings: Settings) -> Vec<(Column, String)> {
    let events = listing.events.len();
    let mut columns = event_columns(events, Column::Percent, "Percent");
    if settings.samples {
        columns.extend(event_columns(events, Column::Samples, "Samples"));
    }
    if settings.periods {
        columns.extend(event_columns(events, Column::Period, "Period"));
    }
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

fn cell(
    listing: &Listing,
    settings: Settings,
    column: Column,
    instruction: &Instruction,
) -> TextSpan {
    let cost = |event: usize, text: &dyn Fn(Hits, f64) -> String| {
        let hits = instruction.hits[event];
        let share = listing.events[event].percent(hits, settings.percent);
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
        Column::Address(start) => span(Role::Faint, format!("{:x}", start.wrapping_add(offset))),
        Column::Bytes(width) => span(Role::Faint, format!("{:width$}", instruction.encoding())),
        Column::Offset if jumps == 0 => span(Role::Faint, format!("{offset:x} ")),
        Column::Offset => span(Role::Jump, format!("{offset:x}:")),
    }
}
