//! The parts of one line: its frames and its counts.

use super::count::Count;

pub fn is_comment(line: &str) -> bool {
    line.is_empty() || line == "#" || line.starts_with("# ")
}

pub fn frame_texts(stack: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b';', stack.as_bytes()).chain([stack.len()]);
    let texts = ends.map(move |end| stack[std::mem::replace(&mut start, end + 1)..end].trim());
    texts.filter(|text| !text.is_empty())
}

/// Returns the stack, and fills `counts` from the last to the first. `None` for a stray line.
pub fn split_counts<'a>(line: &'a str, sides: usize, counts: &mut Vec<Count>) -> Option<&'a str> {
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

pub fn has_count(line: &str) -> bool {
    split_count(line).is_some()
}

/// The rest of the line and its last word, if that is some kind of number.
pub fn split_count(line: &str) -> Option<(&str, Count)> {
    let (stack, word) = line.rsplit_once([' ', '\t'])?;
    Some((stack.trim_end(), Count::parse(word)?))
}
