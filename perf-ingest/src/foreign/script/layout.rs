//! Tells from the start of a text whether `perf script` printed it, and with which fields.

use super::heading::{Anchor, Heading};
use super::mail::Mender;
use super::words::{decimal, hex, words};
use crate::foreign::folded;

const AMBIGUOUS: &str = "it is the text of `perf script` without times, and has lost the padding \
    that tells ids from periods; send it as an attachment, or run `perf script` without -F";
const TOO_FEW_FIELDS: &str = "it may be the text of `perf script`, but has neither times nor \
    addresses; run `perf script` without -F";

/// What must be known of a text before its lines can be read.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub(super) anchor: Anchor,
    pub(super) mender: Mender,
}

/// The layout of the file that starts with `text`, or the advice if its fields are ambiguous.
/// `None` if it has no samples.
pub fn recognize(text: &str) -> Option<Result<Layout, &'static str>> {
    let mender = Mender::of(text);
    let mut trial = mender;
    let text = Vec::from_iter(text.lines().map(|line| trial.mend(line.trim_end()))).join("\n");
    let Some(anchor) = anchor(&text) else {
        let has_event =
            |line| matches!(Heading::parse(line), Heading { event: Some(_), tid: Some(_), .. });
        return (!text.is_empty() && text.lines().all(has_event)).then_some(Err(TOO_FEW_FIELDS));
    };
    let has_lost_padding = mender.lacks_indentation && !text.contains("  ");
    if anchor != Anchor::Time && has_lost_padding && text.lines().any(may_hide_period) {
        return Some(Err(AMBIGUOUS));
    }
    Some(Ok(Layout { anchor, mender }))
}

/// `app 7 900 cycles:` may be thread 7 with a period, or the thread 900 that is called `app 7`.
fn may_hide_period(line: &str) -> bool {
    let heading = Heading::parse(line);
    let name_ends_in_number = heading.comm.rsplit([' ', '/']).next().and_then(decimal).is_some();
    !is_frame(line) && heading.period.is_none() && heading.tid.is_some() && name_ends_in_number
}

/// What the samples in `text`, the start of a file, begin with. `None` if it has none.
fn anchor(text: &str) -> Option<Anchor> {
    let (mut timed, mut with_event, mut frames, mut flat) = (0, 0, 0, 0);
    let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
    let (mut count, mut all_are_folded) = (0, true);
    for line in lines.filter(|line| !line.starts_with('#')) {
        count += 1;
        all_are_folded &= folded::has_count(line);
        let heading = Heading::parse(line);
        match heading.anchor {
            Anchor::Time => timed += 1,
            _ if line.starts_with(['\t', ' ']) && is_frame(line) => frames += 1,
            anchor => {
                with_event += usize::from(anchor == Anchor::Event);
                flat += usize::from(heading.frame.is_some());
            }
        }
    }
    // A source line may follow each frame, and a heading has few frames.
    let has_addresses = frames + flat > 0 && 4 * (frames + flat) >= count;
    match (timed, with_event) {
        _ if all_are_folded && timed < count => None,
        (1.., _) if timed >= with_event / 2 => Some(Anchor::Time),
        (_, 1..) if has_addresses && 2 * with_event >= flat => Some(Anchor::Event),
        _ if has_addresses => Some(Anchor::None),
        _ => text.starts_with("# ========").then_some(Anchor::Time),
    }
}

/// Whether a line is a frame of a stack, even if its tab has been turned into spaces.
pub(super) fn is_frame(line: &str) -> bool {
    const FLAT_WIDTH: usize = 17;
    words(line).next().is_some_and(|first| {
        hex(first.text).is_some() && (line.starts_with('\t') || first.width > FLAT_WIDTH)
    })
}
