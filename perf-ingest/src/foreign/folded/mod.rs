//! Folded stacks, which most other profilers can write: `main;parse;memcpy 42` on each line.
//!
//! A diff has a count for each of its sides: `main;parse;memcpy 42 57`.

mod count;
mod layout;
mod marks;
mod scale;

use std::io::Read;

use hists_core::model::{LocationId, Row};
use hists_core::{Result, limits};
use rustc_hash::FxHashMap;

use self::count::Count;
pub use self::layout::recognize;
use self::scale::ScaledRows;
use super::builder::Builder;
use super::lines;
use super::strays::StrayLines;

/// Reads lines that end in a count for each of the `sides`.
pub(super) fn read(input: impl Read, sides: usize, builder: &mut Builder) -> Result<()> {
    let (mut rows, mut strays) = (ScaledRows::new(sides), StrayLines::default());
    let mut known_frames: FxHashMap<Box<str>, LocationId> = FxHashMap::default();
    let (mut counts, mut frames) = (Vec::new(), Vec::new());
    let no_thread = builder.thread("", -1, -1);
    lines::each(input, |number, line| {
        if is_comment(line) {
            return Ok(());
        }
        let Some(stack) = split_counts(line, sides, &mut counts) else {
            strays.add(number, line);
            return Ok(());
        };
        let (thread, stack) = marks::split_thread(stack.trim_start());
        let thread = thread.map_or(no_thread, |it| builder.thread(it.name, it.pid, it.tid));
        frames.clear();
        // One frame past the limit is enough for the refusal.
        for text in frame_texts(stack).take(limits::STACK_DEPTH.most() + 1) {
            frames.push(known_frames.get(text).copied().unwrap_or_else(|| {
                *known_frames.entry(text.into()).or_insert(marks::location(text, builder))
            }));
        }
        frames.reverse();
        let row = Row { thread, ..builder.row_of_stack(&frames)? };
        for (side, &count) in counts.iter().rev().enumerate() {
            rows.push(number, side, row, count, builder)?;
        }
        Ok(())
    })?;
    rows.finish(builder)?;
    let example = (1..=sides).fold("main;parse".to_owned(), |line, _| line + " 42");
    strays.report(&format!("write each stack like `{example}`"), builder);
    Ok(())
}

fn is_comment(line: &str) -> bool {
    line.is_empty() || line == "#" || line.starts_with("# ")
}

fn frame_texts(stack: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b';', stack.as_bytes()).chain([stack.len()]);
    let texts = ends.map(move |end| stack[std::mem::replace(&mut start, end + 1)..end].trim());
    texts.filter(|text| !text.is_empty())
}

/// Returns the stack, and fills `counts` from the last to the first. `None` for a stray line.
fn split_counts<'a>(line: &'a str, sides: usize, counts: &mut Vec<Count>) -> Option<&'a str> {
    counts.clear();
    let mut stack = line;
    for _ in 0..sides {
        let count;
        (stack, count) = split_count(stack)?;
        counts.push(count);
    }
    // A summary such as `Total samples: 900` ends in a number too.
    (!stack.ends_with(':') || stack.contains(';')).then_some(stack)
}

pub(super) fn has_count(line: &str) -> bool {
    split_count(line).is_some()
}

/// The rest of the line and its last word, if that is some kind of number.
fn split_count(line: &str) -> Option<(&str, Count)> {
    let (stack, word) = line.rsplit_once([' ', '\t'])?;
    Some((stack.trim_end(), Count::parse(word)?))
}
