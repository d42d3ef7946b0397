//! Folded stacks, which most other profilers can write: `main;parse;memcpy 42` on each line.

use std::io::Read;

use hists_core::model::{Level, LocationId, Row};
use hists_core::text::FOLDED_SEMICOLON;
use hists_core::{Error, Result, limits};

use super::builder::{Builder, Frame};
use super::lines;
use super::uncounted::{Numbers, Uncounted};

/// What the FlameGraph scripts put after a kernel function.
const KERNEL_SUFFIX: &str = "_[k]";
/// What perf-render puts after an inlined function, whose Self belongs to the function around it.
const INLINED_SUFFIX: &str = " (inlined)";

/// The format has no signature, so the first line that is no comment decides. If `text` is not
/// the `whole` file, a line that it cuts is given the benefit of the doubt.
pub fn recognizes(text: &str, whole: bool) -> bool {
    let first = text.split_inclusive('\n').find(|line| !is_comment(line.trim_end()));
    match first {
        Some(line) if whole || line.ends_with('\n') => has_count(line.trim_end()),
        Some(cut) => !cut.contains('\0'),
        None => !whole,
    }
}

pub(super) fn read(input: impl Read, builder: &mut Builder) -> Result<()> {
    let series = builder.series("samples", None)?;
    let thread = builder.thread("", -1, -1);
    let (mut stacks, mut stacks_with_two_counts) = (0_u64, 0);
    let (mut total, mut uncounted) = (0_u64, Uncounted::default());
    lines::each(input, |number, line| {
        if is_comment(line) {
            return Ok(());
        }
        let fault = |cause| lines::fault(number, cause);
        let (stack, count) = split_count(line)
            .ok_or_else(|| fault("it has no count; write stacks like `main;parse 42`"))?;
        let count = whole(count).map_err(fault)?;
        total = total.checked_add(count).ok_or_else(|| fault("the counts add up past 2^64"))?;
        stacks += 1;
        stacks_with_two_counts += u64::from(has_count(stack));
        let names = stack.split(';').map(str::trim).filter(|name| !name.is_empty());
        // One frame past the limit is enough for the refusal.
        let names = names.take(limits::STACK_DEPTH.most() + 1);
        let mut frames: Vec<_> = names.map(|name| location(builder, name)).collect();
        frames.reverse();
        let row = Row { series, thread, period: count, ..builder.row_of_stack(&frames)? };
        if count > 0 { uncounted.push(row, Numbers::Unknown, builder) } else { Ok(()) }
    })?;
    if stacks > 0 && stacks_with_two_counts == stacks {
        return Err(Error::failed(
            "every line ends in two numbers, as in a diff of folded stacks; ingest each side by \
             itself, and compare them with perf-collapse --diff",
        ));
    }
    uncounted.finish(builder)
}

fn is_comment(line: &str) -> bool {
    line.is_empty() || line == "#" || line.starts_with("# ")
}

pub(super) fn has_count(line: &str) -> bool {
    split_count(line).is_some()
}

/// The stack and the last word, if that is some kind of number.
fn split_count(line: &str) -> Option<(&str, &str)> {
    let (stack, count) = line.rsplit_once([' ', '\t'])?;
    let is_number = count.bytes().all(|byte| byte.is_ascii_digit() || b".,-".contains(&byte))
        && count.ends_with(|last: char| last.is_ascii_digit());
    is_number.then(|| (stack.trim_end(), count))
}

/// `1.000` is refused, as it is a thousand in half of the world.
fn whole(count: &str) -> Result<u64, &'static str> {
    let digits = count.strip_suffix(".0").or(count.strip_suffix(".00")).unwrap_or(count);
    digits.parse().map_err(|_| {
        "its count must be a whole number below 2^64, in plain digits; scale or round the counts"
    })
}

fn location(builder: &mut Builder, frame: &str) -> LocationId {
    let in_kernel = frame.strip_suffix(KERNEL_SUFFIX).filter(|name| !name.is_empty());
    let name = in_kernel.unwrap_or(frame);
    let inlined = name.strip_suffix(INLINED_SUFFIX);
    let function = &inlined.unwrap_or(name).replace(FOLDED_SEMICOLON, ";");
    let level = if in_kernel.is_some() { Level::Kernel } else { Level::User };
    builder.location(Frame { function, level, inlined: inlined.is_some(), ..Frame::default() })
}
