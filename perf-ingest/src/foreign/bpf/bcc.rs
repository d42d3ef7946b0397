//! The stacks that bcc's tools print without `-f`.
//!
//! `profile`, `offcputime`, `stackcount`, `wakeuptime` and `offwaketime` end each stack with its
//! thread, which `stackcount` may leave out, and a number:
//!
//! ```text
//!     vfs_read
//!     entry_SYSCALL_64_after_hwframe
//!     read
//!     main
//!     -                shop (4428)
//!         3
//! ```
//!
//! `memleak` puts its numbers first, and prints all that is still allocated again at each interval.

use std::io::Read;

use hists_core::model::{Row, SeriesId};
use hists_core::{Result, limits};

use super::frames::{FrameId, Frames};
use crate::foreign::builder::Builder;
use crate::foreign::strays::StrayLines;
use crate::foreign::uncounted::{Numbers, Uncounted};
use crate::foreign::{folded, lines};

/// How the lines start that the tools print around their stacks.
const BANNERS: [&str; 6] =
    ["Sampling ", "Tracing ", "Detaching", "Attaching ", "Executing '", "^C"];
/// A number is indented less than this. The addresses of `perf script` are indented more.
const NUMBER_INDENTATION: usize = 9;
const ALLOCATIONS: &str = " allocations from stack";
const REMEDY: &str = "save only the standard output of the tool, without its standard error";

/// Whether `text`, the start of a file, has a stack of `memleak`, or has stacks in at least half of
/// its paragraphs.
pub fn recognizes(text: &str) -> bool {
    let lines = Vec::from_iter(text.lines().map(str::trim_end));
    if lines.iter().any(|line| allocations(line.trim_start()).is_some()) {
        return true;
    }
    let has_banner = lines.first().is_some_and(|line| is_banner(line));
    let (mut paragraphs, mut stacks) = (0, 0);
    for paragraph in lines.split(|line| line.is_empty()) {
        let [.., before, last] = paragraph else { continue };
        let (before, number) = (before.trim_start(), last.trim_start());
        let indentation = last.len() - number.len();
        let is_frame = before.contains(|it: char| !it.is_ascii_hexdigit())
            && !folded::has_count(before)
            && (has_banner || (2..NUMBER_INDENTATION).contains(&indentation));
        let is_number = number.parse::<u64>().is_ok() && !last.starts_with('\t');
        paragraphs += 1;
        stacks += usize::from(is_number && (is_frame || thread(before).is_some()));
    }
    stacks > 0 && 2 * stacks >= paragraphs
}

fn is_banner(line: &str) -> bool {
    let is_time = line.len() == 8 && line.split(':').all(|it| it.len() == 2) && line < "24";
    is_time || BANNERS.iter().any(|start| line.starts_with(start))
}

/// The bytes and the allocations in the line that starts a stack of `memleak`.
fn allocations(line: &str) -> Option<(u64, u64)> {
    let (bytes, count) = line.strip_suffix(ALLOCATIONS)?.split_once(" bytes in ")?;
    Some((bytes.parse().ok()?, count.parse().ok()?))
}

/// The name and the id in `- shop (7)`, `shop [7]`, `target: shop 7` or `waker: shop`.
fn thread(line: &str) -> Option<(&str, i32)> {
    fn with_id<'a>(text: &'a str, before: &str, after: &str) -> Option<(&'a str, i32)> {
        let (name, id) = text.strip_suffix(after)?.rsplit_once(before)?;
        let name = name.trim();
        let plain = name.strip_prefix("b'").and_then(|rest| rest.strip_suffix('\''));
        Some((plain.unwrap_or(name), id.parse().ok()?))
    }
    match line.split_once(' ')? {
        ("-", rest) => with_id(rest, " (", ")"),
        ("target:" | "waker:", rest) => with_id(rest, " ", "").or(Some((rest.trim(), -1))),
        _ => with_id(line, " [", "]"),
    }
}

pub(in crate::foreign) fn read(input: impl Read, builder: &mut Builder) -> Result<()> {
    let mut reader = StackReader::default();
    lines::each(input, |number, line| reader.line(number, line, builder))?;
    reader.finish(builder)
}

/// The lines since the last stack ended.
#[derive(Default)]
struct OpenStack {
    /// The number and the text of the first line.
    start: Option<(u64, String)>,
    frames: Vec<FrameId>,
    /// How many frames came before the line that `-d` puts below the kernel's.
    kernel_depth: usize,
    /// The frames of the thread that ended the wait, which `offwaketime` prints outermost first.
    waker: Vec<FrameId>,
    thread: Option<(String, i32)>,
    /// The bytes and the number of allocations that `memleak` printed above the stack.
    allocations: Option<(u64, u64)>,
}

#[derive(Default)]
struct StackReader {
    stack: OpenStack,
    frames: Frames,
    /// Whether the lines have kept their indentation. A line without any is then no frame.
    is_indented: bool,
    counts_microseconds: bool,
    series: Option<SeriesId>,
    /// The rows of the latest list of `memleak`, with bytes as their periods.
    allocated: Vec<Row>,
    uncounted: Uncounted,
    strays: StrayLines,
}

impl StackReader {
    fn line(&mut self, number: u64, line: &str, builder: &mut Builder) -> Result<()> {
        let text = line.trim_start();
        let is_indented = text.len() < line.len();
        if text.is_empty() || text.starts_with("addr = ") {
            return Ok(());
        }
        if is_indented && !std::mem::replace(&mut self.is_indented, true) {
            self.end_without_number(builder)?;
        }
        if let Some(numbers) = allocations(text) {
            self.end_without_number(builder)?;
            self.stack.allocations = Some(numbers);
        } else if text.ends_with(" outstanding allocations:") {
            self.end_without_number(builder)?;
            self.allocated.clear();
        } else if let Ok(value) = text.parse() {
            self.end_with_number(value, builder)?;
        } else if is_banner(text) {
            self.counts_microseconds |= text.contains(" time (us)");
        } else if self.is_indented && !is_indented || text.starts_with("WARNING: ") {
            self.strays.add(number, line);
        } else {
            self.stack.start.get_or_insert_with(|| (number, text.into()));
            self.part_of_stack(text);
            limits::STACK_DEPTH.check(self.stack.frames.len())?;
        }
        Ok(())
    }

    fn part_of_stack(&mut self, text: &str) {
        let stack = &mut self.stack;
        if let Some((name, id)) = thread(text) {
            // The tools for wake-ups start with the other thread, which becomes the innermost
            // frame.
            match text
                .split_once(": ")
                .filter(|_| stack.frames.is_empty() && stack.waker.is_empty())
            {
                Some((role @ ("waker" | "target"), _)) => {
                    stack.frames.push(self.frames.intern(&format!("{role}: {name}")));
                }
                _ => stack.thread = Some((name.into(), id)),
            }
        } else if text == "-" || text == "--" {
            stack.kernel_depth = stack.frames.len();
        } else if text.starts_with("-- ") && text.ends_with(" --") {
            (stack.waker, stack.kernel_depth) = (std::mem::take(&mut stack.frames), 0);
        } else {
            stack.frames.push(self.frames.intern(text));
        }
    }

    fn row(&mut self, mut stack: OpenStack, builder: &mut Builder) -> Result<Row> {
        let mut locations = Vec::new();
        stack.waker.reverse();
        let kernel_depth = self.frames.kernel_depth(&stack.waker);
        self.frames.locate(&stack.waker, kernel_depth, &mut locations, builder);
        locations.reverse();
        let kernel_depth = self.frames.kernel_depth(&stack.frames).max(stack.kernel_depth);
        self.frames.locate(&stack.frames, kernel_depth, &mut locations, builder);
        // The tools differ in whether they print the id of the process or of the thread.
        let (name, id) = stack.thread.unwrap_or((String::new(), -1));
        Ok(Row { thread: builder.thread(&name, id, id), ..builder.row_of_stack(&locations)? })
    }

    fn end_with_number(&mut self, period: u64, builder: &mut Builder) -> Result<()> {
        let (event, unit, numbers) = match self.counts_microseconds {
            true => ("off-cpu", Some("microseconds"), Numbers::Costs),
            false => ("samples", None, Numbers::Unknown),
        };
        let series = self.series.map_or_else(|| builder.series(event, unit), Ok)?;
        self.series = Some(series);
        let stack = std::mem::take(&mut self.stack);
        let row = Row { series, period, ..self.row(stack, builder)? };
        if period == 0 { Ok(()) } else { self.uncounted.push(row, numbers, builder) }
    }

    /// Ends a stack of `memleak`. Any other lines that no number has followed are stray.
    fn end_without_number(&mut self, builder: &mut Builder) -> Result<()> {
        let stack = std::mem::take(&mut self.stack);
        if let Some((period, count)) = stack.allocations {
            let row = Row { period, count: count.max(1), ..self.row(stack, builder)? };
            self.allocated.push(row);
        } else if let Some((number, text)) = stack.start {
            self.strays.add(number, &text);
        }
        Ok(())
    }

    fn finish(mut self, builder: &mut Builder) -> Result<()> {
        self.end_without_number(builder)?;
        self.uncounted.finish(builder)?;
        if !self.allocated.is_empty() || self.series.is_none() {
            let series = builder.series("allocated", Some("bytes"))?;
            self.allocated.iter().try_for_each(|&row| builder.push(Row { series, ..row }))?;
        }
        self.strays.report(REMEDY, builder);
        builder.note_unnamed("stop the tool while the program still runs");
        Ok(())
    }
}
