//! Lays out a text table with perf's column widths, headings and spacing.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use hists_core::report::{Cost, Entry, Key, Nesting, Value};
use unicode_width::UnicodeWidthChar;

use super::widths::{natural_widths, value_that_decides_text, width_of};
use crate::columns::{Column, Columns};
use crate::options::Options;

/// The indent of each level of groups.
const INDENT: usize = 3;

struct SizedColumn {
    column: Column,
    width: usize,
    /// The width of each number, in a column that has one for each series.
    each: usize,
    /// Whether the user set the width, so that names are cut to it.
    fixed: bool,
    /// For a key, the index of its value in an entry.
    position: Option<usize>,
    /// For a key, the level of groups that prints it.
    level: Option<usize>,
}

pub struct Grid<'a> {
    columns: &'a Columns<'a>,
    sized: Vec<SizedColumn>,
    /// How many values the entries of each level have.
    levels: Vec<usize>,
    nested: bool,
    separator: Option<&'a str>,
    colours: bool,
}

/// Buffers that [`Grid::write_line`] reuses from one line to the next.
#[derive(Default)]
pub struct Buffers {
    line: String,
    cell: String,
    /// The last text of each key. Most lines repeat the previous line's command and object.
    names: Vec<Name>,
}

/// A key's text, ready to print.
#[derive(Default)]
struct Name {
    of: Option<Value>,
    text: String,
    width: usize,
}

/// Appending the spaces one by one makes the report of a saved stream about 3% slower.
fn pad(line: &mut String, spaces: usize) {
    const RUN: &str = "                                ";
    (0..spaces / RUN.len()).for_each(|_| line.push_str(RUN));
    line.push_str(&RUN[..spaces % RUN.len()]);
}

fn cut(text: &mut String, width: usize) {
    let mut used = 0;
    let past = text.char_indices().find(|(_, character)| {
        used += character.width().unwrap_or(0);
        used > width
    });
    text.truncate(past.map_or(text.len(), |(at, _)| at));
}

/// perf's colours, by share.
fn heat(share: f64) -> Style {
    match share {
        5.0.. => AnsiColor::Red.on_default(),
        0.5.. => AnsiColor::Green.on_default(),
        _ => Style::new(),
    }
}

impl<'a> Grid<'a> {
    pub fn new(columns: &'a Columns<'a>, options: &'a Options) -> Self {
        let (report, levels) = (columns.report, columns.report.levels());
        let size = |(at, (&column, natural)): (usize, (&Column, usize))| {
            let asked = options
                .column_widths
                .get(at)
                .map(|&width| usize::from(width))
                .filter(|&width| width > 0);
            let least = (natural * columns.parts(column)).max(width_of(&columns.title(column)));
            let position = report.query.keys.iter().position(|&key| Some(key) == column.key());
            let level = position.map(|position| levels.partition_point(|&keys| keys <= position));
            let width = if level.is_some() {
                asked.unwrap_or(least)
            } else {
                least.max(asked.unwrap_or(0))
            };
            let each = asked.unwrap_or(if columns.parts(column) == 1 { width } else { natural });
            SizedColumn { column, width, each, fixed: asked.is_some(), position, level }
        };
        let widths = natural_widths(columns, options);
        let mut sized = Vec::from_iter(columns.list.iter().zip(widths).enumerate().map(size));
        let nested = report.layout.nesting != Nesting::Flat;
        if nested {
            sized.sort_by_key(|sized| sized.level);
        }
        let (separator, colours) = (options.field_separator.as_deref(), options.colours());
        Self { columns, sized, levels, nested, separator, colours }
    }

    /// The indent of the deepest level of groups.
    fn deepest_indent(&self) -> usize {
        INDENT * (self.levels.len() - 1)
    }

    pub fn write_heading(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut titles: Vec<String> = Vec::new();
        for sized in self.sized.iter().filter(|sized| !self.nested || sized.level.is_none()) {
            let mut title = self.columns.title(sized.column);
            cut(&mut title, sized.width);
            let spaces = " ".repeat(sized.width - width_of(&title));
            titles.push(if sized.level.is_some() { title + &spaces } else { spaces + &title });
        }
        let mut rules: Vec<usize> = titles.iter().map(|title| width_of(title)).collect();
        let mut indent = 0;
        if self.nested {
            let of_level =
                |level| self.sized.iter().filter(move |sized| sized.level == Some(level));
            let names = |level| {
                let titles =
                    of_level(level).map(|sized| self.columns.title(sized.column).trim().to_owned());
                titles.collect::<Vec<_>>().join("+")
            };
            let extent = |level| {
                INDENT * level + of_level(level).map(|sized| sized.width + 2).sum::<usize>() - 2
            };
            let keys = (0..self.levels.len()).map(names).collect::<Vec<_>>().join(" / ");
            if self.separator.is_none() {
                indent = self.deepest_indent();
                rules = vec![indent + width_of(&titles.join("  "))];
            }
            rules.push((0..self.levels.len()).map(extent).fold(width_of(&keys), usize::max));
            titles.push(keys);
        }
        let gap = self.separator.unwrap_or("  ");
        writeln!(out, "# {:indent$}{}", "", titles.join(gap))?;
        if self.separator.is_none() || self.nested {
            let rules: Vec<String> = rules.into_iter().map(|width| ".".repeat(width)).collect();
            writeln!(out, "# {}\n#", rules.join(gap))?;
        }
        Ok(())
    }

    fn level_of(&self, entry: &Entry) -> usize {
        self.levels.partition_point(|&keys| keys < entry.values.len())
    }

    pub fn write_line(
        &self,
        out: &mut dyn Write,
        entry: &Entry,
        whole: &[Cost],
        Buffers { line, cell, names }: &mut Buffers,
    ) -> io::Result<()> {
        let level = self.level_of(entry);
        line.clear();
        names.resize_with(self.columns.report.query.keys.len(), Name::default);
        pad(line, INDENT * level);
        let mut shown =
            self.sized.iter().filter(|sized| sized.level.is_none_or(|own| own == level)).peekable();
        let (mut first, mut deepest_indent) =
            (true, if self.separator.is_none() { self.deepest_indent() } else { 0 });
        while let Some(sized) = shown.next() {
            let leads = std::mem::take(&mut first);
            line.push_str(
                self.separator.map_or("  ", |separator| if leads { "" } else { separator }),
            );
            let used = if let Some(position) = sized.position {
                pad(line, std::mem::take(&mut deepest_indent));
                let name = &mut names[position];
                let of = value_that_decides_text(sized.column, entry, position);
                if of.is_none() || of != name.of {
                    self.format_key(&mut name.text, sized, entry, whole);
                    (name.of, name.width) = (of, width_of(&name.text));
                }
                line.push_str(&name.text);
                name.width
            } else {
                self.push_numbers(line, cell, sized, entry, whole)
            };
            if shown.peek().is_some()
                || !matches!(sized.column.key(), Some(Key::Symbol | Key::SymbolOffset))
            {
                pad(line, sized.width.saturating_sub(used));
            }
        }
        line.push('\n');
        out.write_all(line.as_bytes())
    }

    /// Replaces the contents of `cell` with a key's text.
    fn format_key(&self, cell: &mut String, sized: &SizedColumn, entry: &Entry, whole: &[Cost]) {
        cell.clear();
        self.columns.text(cell, sized.column, entry, whole, 0);
        if let Some(separator) = self.separator.filter(|&separator| cell.contains(separator)) {
            *cell = cell.replace(separator, ".");
        }
        if sized.fixed {
            cut(cell, sized.width);
        }
        if self.nested {
            cell.drain(..cell.len() - cell.trim_start().len());
        }
    }

    /// Appends a column's numbers, and returns their width.
    fn push_numbers(
        &self,
        line: &mut String,
        cell: &mut String,
        sized: &SizedColumn,
        entry: &Entry,
        whole: &[Cost],
    ) -> usize {
        let (column, mut used) = (sized.column, 0);
        for part in 0..self.columns.parts(column) {
            cell.clear();
            self.columns.text(cell, column, entry, whole, part);
            if self.separator.is_some() && column == Column::Baseline {
                cell.pop();
            }
            let gap = usize::from(matches!(
                column.resolve(part).0,
                Column::Field(_) | Column::Quantity | Column::Calls
            ));
            let spaces = if self.separator.is_some() {
                gap
            } else {
                sized.each.saturating_sub(cell.len()).max(gap)
            };
            pad(line, spaces);
            match self
                .colours
                .then(|| self.columns.share(column, entry, whole, part))
                .flatten()
                .map(heat)
            {
                Some(style) => line.push_str(&format!("{style}{cell}{style:#}")),
                None => line.push_str(cell),
            }
            used += spaces + cell.len();
        }
        used
    }

    /// Prints perf's line for a group whose members were all removed by `--percent-limit`.
    pub fn write_emptied(&self, out: &mut dyn Write, group: &Entry, limit: f64) -> io::Result<()> {
        let numbers: usize = self
            .sized
            .iter()
            .filter(|sized| sized.level.is_none())
            .map(|sized| sized.width + 2)
            .sum();
        let indent = numbers + self.deepest_indent() + INDENT * (self.level_of(group) + 1) + 2;
        writeln!(out, "{:indent$}no entry >= {limit:.2}%", "")
    }
}
