//! Folded stacks, which most other profilers can write: `main;parse;memcpy 42` on each line.
//!
//! A diff has a count for each of its sides: `main;parse;memcpy 42 57`.

mod count;
mod layout;
mod line;
mod marks;
mod scale;

use std::io::Read;

use hists_core::model::{LocationId, Row};
use hists_core::{Result, limits};
use rustc_hash::FxHashMap;

pub use self::layout::recognize;
pub(super) use self::line::has_count;
use self::line::{frame_texts, is_comment, split_counts};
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
