//! Tells from the start of a text whether it holds folded stacks, and how many counts a line has.
//! The format has no signature, so most of the lines must look like folded stacks.

use rustc_hash::FxHashSet;

use super::line::{frame_texts, is_comment, split_count};

const MAX_SIDES: usize = 16;
/// A diff may have one line in this many that lacks a count, as a line that was cut does.
const LINES_PER_DAMAGED_LINE: usize = 20;
const AMBIGUOUS: &str = "it may be folded stacks, or the text of `perf script` without times and \
    addresses, whose numbers are ids and not counts; run `perf script` without -F or, if these are \
    stacks, put a `;` after the first one";

/// The number of counts on each line, or the advice for an ambiguous text. `None` if it is neither.
/// If `text` is not the `whole` file, a first line that it cuts is given the benefit of the doubt.
pub fn recognize(text: &str, whole: bool) -> Option<Result<usize, &'static str>> {
    let end = if whole { text.len() } else { text.rfind('\n').unwrap_or(0) };
    let lines = Vec::from_iter(text[..end].lines().filter(|line| !is_comment(line.trim_end())));
    let Some(first) = lines.first() else {
        return (!whole && !text.contains('\0')).then_some(Ok(1));
    };
    let is_counted = |line: &&str| split_count(line.trim_end()).is_some();
    let counted = Vec::from_iter(lines.iter().copied().filter(is_counted));
    let stacks = counted.iter().filter(|line| line.contains(';')).count();
    // Other text can end many lines in a number, but seldom has semicolons in them too.
    let is_folded = match stacks {
        0 => is_counted(first) && 2 * counted.len() > lines.len(),
        _ => 2 * counted.len() >= lines.len() || 4 * stacks >= lines.len(),
    };
    is_folded.then(|| match stacks {
        0 if resembles_headings(&counted) => Err(AMBIGUOUS),
        _ => Ok(sides(&counted)),
    })
}

/// Whether lines such as `app 4428` may be samples that `perf script -F comm,pid` printed. perf
/// pads each field and puts a space after it. If that has been lost, the lines still repeat.
fn resembles_headings(lines: &[&str]) -> bool {
    let repeats = 2 * FxHashSet::from_iter(lines).len() <= lines.len();
    let is_padded = |line: &&str| line.trim_end().contains("  ") || line.starts_with(' ');
    // Counting a sample as 1 is right in either case.
    lines.iter().any(|line| !line.trim_end().ends_with(" 1"))
        && (repeats || lines.iter().all(|line| line.ends_with(' ')) && lines.iter().any(is_padded))
}

/// The number of counts on each line. A name can end in a number too, as in `pool;worker 1 50`.
/// Such a name is recognised because it is a caller on another line, or because other lines have
/// fewer numbers.
fn sides(lines: &[&str]) -> usize {
    let outer_parts = lines.iter().filter_map(|line| Some(line.rsplit_once(';')?.0));
    let callers = FxHashSet::from_iter(outer_parts.flat_map(frame_texts));
    let count_numbers = |line: &&str| {
        let (mut leaf, mut numbers) = (line.rsplit(';').next().unwrap_or(line).trim_end(), 0);
        while let Some((rest, _)) = split_count(leaf)
            && numbers < MAX_SIDES
            && (numbers == 0 || !callers.contains(leaf.trim_start()))
        {
            (leaf, numbers) = (rest, numbers + 1);
        }
        numbers
    };
    let mut numbers = Vec::from_iter(lines.iter().map(count_numbers));
    numbers.sort_unstable();
    numbers[numbers.len() / LINES_PER_DAMAGED_LINE].max(1)
}
