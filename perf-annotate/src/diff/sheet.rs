//! Lays the two sides of a function out in lines and columns, for both the text output and the
//! interactive view.

use hists_core::report::Verdict;
use hists_core::terminal::shorten;
use unicode_width::UnicodeWidthStr;

use super::{Change, Diff, NEW, OLD, Scale};
use crate::hits::Hits;
use crate::layout::{Columns, Line, Role, Settings, TextSpan, WARM, counted, plain, span};
use crate::listing::{instruction_text, source_text};

const MOVED_LINES: usize = 10;
/// In text output, the old side's code gets at most this many cells.
const WIDEST_OLD: usize = 56;
/// The width of the mark between the sides, with a space before and after.
const GUTTER: usize = 3;

/// A column of numbers. The first three are for one side.
#[derive(Clone, Copy)]
enum Column {
    Percent(usize),
    Samples(usize),
    Period(usize),
    Change,
    Verdict,
}

/// The layout of one [`Diff`] under given settings.
pub struct DiffSheet {
    /// The lines of the body. Their positions are those of pairs.
    pub lines: Vec<Line>,
    /// For each pair and side, whether its source line differs from the one before.
    starts_line: Vec<[bool; 2]>,
    settings: Settings,
    scale: Scale,
    columns: Columns<Column>,
    offset_width: usize,
    code_widths: [usize; 2],
}

impl DiffSheet {
    /// Lays out `diff`, to fit the width of a `screen` if one is given. The other methods must be
    /// given the same diff.
    pub fn new(diff: &Diff, settings: Settings, screen: Option<usize>) -> Self {
        let (mut lines, mut starts_line, mut shown) = (Vec::new(), Vec::new(), [None; 2]);
        for (at, pair) in diff.pairs.iter().enumerate() {
            let starts = [OLD, NEW].map(|side| {
                let source = diff.instruction(pair, side).and_then(|it| it.source.as_ref());
                source.is_some() && std::mem::replace(&mut shown[side], source) != source
            });
            if settings.source && starts.contains(&true) {
                lines.push(Line { at, is_item: false });
            }
            lines.push(Line { at, is_item: true });
            starts_line.push(starts);
        }
        let listings = diff.sides.iter().flat_map(|side| &side.listing);
        let last = listings.filter_map(|it| Some(it.instructions.last()?.code.offset)).max();
        let scale = diff.scale(settings.percent);
        let changes = diff.changes.iter().chain(diff.lines.iter().map(|line| &line.change));
        let cells = |column| changes.clone().map(move |change| cell(scale, column, change));
        let mut sheet = Self {
            lines,
            starts_line,
            settings,
            scale,
            columns: Columns::new(columns(settings), cells),
            offset_width: format!("{:x}", last.unwrap_or(0)).len(),
            code_widths: [0, usize::MAX],
        };
        let widths = sheet.lines.iter().map(|&line| plain(&sheet.code(diff, line, OLD)).width());
        let wanted = widths.fold(diff.sides[OLD].name.width(), usize::max);
        let numbers = sheet.columns.titles().len();
        sheet.code_widths = match screen.map(|width| width.saturating_sub(numbers + 1 + GUTTER)) {
            Some(room) => [wanted.min(room / 2), room - wanted.min(room / 2)],
            None => [wanted.min(WIDEST_OLD), usize::MAX],
        };
        sheet
    }

    /// The function's name, its cost on each side, its change, and what percentages mean.
    pub fn summary(&self, diff: &Diff) -> Vec<Vec<TextSpan>> {
        let listings = diff.sides.iter().flat_map(|side| &side.listing);
        let mut files: Vec<&str> = listings.map(|listing| listing.file()).collect();
        files.dedup();
        let name = span(Role::Strong, &diff.symbol);
        let mut lines = vec![vec![name, span(Role::Faint, format!("  {}", files.join(" → ")))]];
        for (side, hits) in diff.sides.iter().zip(diff.total.hits) {
            let share = hists_core::report::percent(hits.period, side.global.period);
            let (samples, runs) =
                (counted(hits.samples, "sample"), counted(side.runs as u64, "run"));
            let text = format!("{}: {samples} in {runs}, {share:.2}% of {}", side.name, diff.event);
            lines.push(vec![span(Role::Plain, text)]);
        }
        lines.extend(differences(diff).map(|text| vec![span(Role::Plain, text)]));
        let whole = if self.settings.percent.is_global() { "all" } else { "the function's" };
        let amount = if self.settings.percent.is_hits() { "samples" } else { "cost" };
        let base = &diff.sides[self.scale.base_side].name;
        lines.push(vec![
            span(Role::Plain, "For each run: "),
            span(trend(&diff.total), diff.total.to_string()),
            span(Role::Plain, format!("; percentages are of {whole} {amount} in {base}")),
        ]);
        lines.extend(diff.notes.iter().map(|note| vec![span(Role::Note, format!("Note: {note}"))]));
        lines
    }

    /// The source lines whose cost changed most, each with the position of its pair that changed
    /// most.
    pub fn moved_lines(&self, diff: &Diff) -> Vec<(usize, Vec<TextSpan>)> {
        let local = diff.scale(crate::options::PercentType::LocalPeriod);
        let lines = diff.lines.iter().filter(|line| local.moved(&line.change).abs() >= WARM);
        let describe = |line: &super::MovedLine| {
            let mut spans = self.numbers(&line.change);
            spans.push(span(Role::Plain, " "));
            spans.extend(source_text(&line.source));
            if line.side == OLD {
                spans.push(span(Role::Faint, format!("  (only in {})", diff.sides[OLD].name)));
            }
            (line.pair, spans)
        };
        lines.take(MOVED_LINES).map(describe).collect()
    }

    /// The heading of [`moved_lines`](Self::moved_lines).
    pub fn moved_title(&self) -> String {
        format!("{} Lines that moved most", self.columns.titles())
    }

    /// The columns' titles.
    pub fn titles(&self, diff: &Diff) -> String {
        let names = diff.sides.each_ref().map(|side| vec![span(Role::Plain, &side.name)]);
        plain(&self.join(vec![span(Role::Plain, self.columns.titles())], names, " "))
    }

    /// A whole line.
    pub fn text(&self, diff: &Diff, line: Line) -> Vec<TextSpan> {
        let (change, mark) = match line.is_item {
            true => (diff.changes[line.at], diff.pairs[line.at].mark()),
            false => (Change::default(), " "),
        };
        self.join(self.numbers(&change), [OLD, NEW].map(|side| self.code(diff, line, side)), mark)
    }

    /// One side's instruction or source text on a line, in full.
    pub fn code(&self, diff: &Diff, line: Line, side: usize) -> Vec<TextSpan> {
        let Some(instruction) = diff.instruction(&diff.pairs[line.at], side) else {
            return Vec::new();
        };
        if !line.is_item {
            let source = instruction.source.as_ref().filter(|_| self.starts_line[line.at][side]);
            return source.map(source_text).unwrap_or_default();
        }
        let (offset, width) = (instruction.code.offset, self.offset_width);
        let offset = match instruction.jumps_in.is_empty() {
            true => span(Role::Faint, format!("{offset:width$x} ")),
            false => span(Role::Jump, format!("{offset:width$x}:")),
        };
        let heat = self.scale.shares(diff.changes[line.at].hits)[side];
        let mut spans = [vec![offset], instruction_text(instruction, heat, self.settings)].concat();
        // Two listings share the screen, so the arrow gives up one cell of its padding.
        spans[1].text.remove(0);
        spans
    }

    /// The `numbers` of a line, and then the code of both sides with a `mark` between them.
    fn join(
        &self,
        numbers: Vec<TextSpan>,
        [old, new]: [Vec<TextSpan>; 2],
        mark: &str,
    ) -> Vec<TextSpan> {
        let mut spans = numbers;
        let old = fit(old, self.code_widths[OLD]);
        let padding = " ".repeat(self.code_widths[OLD].saturating_sub(plain(&old).width()));
        spans.push(span(Role::Plain, " "));
        spans.extend(old);
        spans.push(span(Role::Note, format!("{padding} {mark} ")));
        spans.extend(fit(new, self.code_widths[NEW]));
        spans
    }

    fn numbers(&self, change: &Change) -> Vec<TextSpan> {
        self.columns.cells(|column| cell(self.scale, column, change))
    }
}

fn columns(settings: Settings) -> Vec<(Column, String)> {
    let mut columns = vec![(Column::Percent(OLD), "Old"), (Column::Percent(NEW), "New")];
    if settings.samples {
        columns
            .extend([(Column::Samples(OLD), "Old samples"), (Column::Samples(NEW), "New samples")]);
    }
    if settings.periods {
        columns.extend([(Column::Period(OLD), "Old period"), (Column::Period(NEW), "New period")]);
    }
    columns.extend([(Column::Change, "Change"), (Column::Verdict, "")]);
    columns.into_iter().map(|(column, title)| (column, title.to_owned())).collect()
}

fn cell(scale: Scale, column: Column, change: &Change) -> TextSpan {
    let (hits, shares) = (change.hits, scale.shares(change.hits));
    match column {
        Column::Percent(side) | Column::Samples(side) | Column::Period(side)
            if hits[side] == Hits::default() =>
        {
            span(Role::Plain, "")
        }
        Column::Percent(side) => span(Role::Heat(shares[side]), format!("{:.2}", shares[side])),
        Column::Samples(side) => span(Role::Heat(shares[side]), hits[side].samples.to_string()),
        Column::Period(side) => span(Role::Heat(shares[side]), hits[side].period.to_string()),
        Column::Change if hits == [Hits::default(); 2] => span(trend(change), ""),
        Column::Change => span(trend(change), format!("{:+.2}", scale.moved(change))),
        Column::Verdict => span(trend(change), change.comparison.verdict()),
    }
}

fn trend(change: &Change) -> Role {
    match change.comparison.judged() {
        Some(Verdict::Slower) => Role::Slower,
        Some(Verdict::Faster) => Role::Faster,
        _ => Role::Faint,
    }
}

/// How the code differs, if both sides have it.
fn differences(diff: &Diff) -> Option<String> {
    diff.sides.iter().try_for_each(|side| side.listing.as_ref()?.address.map(drop))?;
    let counted = ["changed", "gone", "new"].into_iter().filter_map(|kind| {
        let count = diff.pairs.iter().filter(|pair| pair.name() == kind).count();
        (count > 0).then(|| format!("{count} {kind}"))
    });
    let text = counted.reduce(|all, next| format!("{all}, {next}"));
    Some(format!("Instructions: {}", text.as_deref().unwrap_or("the same on both sides")))
}

/// As much of `spans` as fits into `room` cells.
fn fit(mut spans: Vec<TextSpan>, mut room: usize) -> Vec<TextSpan> {
    for span in &mut spans {
        span.text = shorten(&span.text, room).into_owned();
        room -= span.text.width();
    }
    spans
}
