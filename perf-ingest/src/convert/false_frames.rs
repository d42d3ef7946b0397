//! Drops the false frames of the kernel's call chains, and finds the chains that end too early or
//! skip a caller.
//!
//! The kernel follows the frame pointer register, whatever it holds. Suppose that `main` calls
//! `sort`, which keeps data in that register and calls `compare`. The kernel finds `compare` and
//! `sort`, and then reads arbitrary memory as callers. Those frames are false, and the stack counts
//! as cut.
//!
//! Each frame's [`FrameFacts`] say what the register held. Going inwards from the outermost frame,
//! a frame either keeps the [`Verdict`] on its callers or replaces it. Only *notable* frames can
//! replace it, so only they and their callees are examined. A stack reuses the verdicts on the
//! frames that it shares with its thread's last stack.

use hists_symbols::unwind::{FrameFacts, FramePointer, Role};

use hists_symbols::Architecture;

use super::DecodeContext;
use super::decoded::{Cut, Decoded};
use super::sites::{PackedLocation, Sites};
use crate::format::Attribute;
use crate::trust::Truncation;

/// A shorter chain that ends for no visible reason is not blamed on `kernel.perf_event_max_stack`.
const LOWEST_LIMIT: usize = 16;

/// What is known about the outer end of a stack.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum End {
    #[default]
    Unknown,
    /// The stack has all of the program's frames.
    Whole,
    /// The outermost frame has a frame record, so the kernel could have gone on.
    Early,
    /// The outermost frame is this one, which has no frame record.
    Stopped(PackedLocation),
    /// The true callers of this frame are missing, though the kernel went on.
    Broken(PackedLocation),
}

/// What is wrong with a stack, from its outermost frame up to some inner frame.
#[derive(Clone, Copy, Default)]
struct Verdict {
    /// How many of the outermost frames are false.
    dropped: usize,
    end: End,
    /// Whether some frame has a [`replacement`](Notable::replacement).
    has_replacement: bool,
    /// Whether a function of the program left the frame pointer alone, so that the kernel skipped
    /// that function's caller.
    skips_caller: bool,
}

/// A frame that can change the verdict.
#[derive(Clone, Copy)]
struct Notable {
    /// The number of frames further out.
    depth: usize,
    facts: FrameFacts,
    /// The verdict on the stack whose innermost frame is this one.
    verdict: Verdict,
    /// The true location of the calling frame, if that frame was interrupted and made no call.
    replacement: Option<PackedLocation>,
}

/// A thread's last stack, outermost frame first.
#[derive(Clone, Default)]
struct RecordedStack {
    frames: Vec<PackedLocation>,
    notables: Vec<Notable>,
}

/// Drops the false frames of a chunk, and notes which stacks are cut or skip a caller. All frames
/// must have their locations.
pub fn mend(decoded: &mut Decoded, sites: &Sites, context: DecodeContext) {
    let Decoded { samples, threads, frames, spare_frames: mended, cuts, skipping, .. } = decoded;
    // On aarch64 the caller of a leaf is put back from the link register.
    let reports_skips = context.settings.architecture == Some(Architecture::X86_64);
    let mut stacks = vec![RecordedStack::default(); threads.len()];
    let (mut rest, mut earlier_cuts) =
        (&frames.found[..], std::mem::take(cuts).into_iter().peekable());
    mended.clear();
    for (position, sample) in samples.iter_mut().enumerate() {
        let mut cut = earlier_cuts.next_if(|cut| cut.sample == position);
        let fresh = rest.split_off(..sample.fresh.into()).unwrap_or_default();
        let (stack, kept) =
            (&mut stacks[usize::from(sample.thread_index)], usize::from(sample.kept));
        if kept + fresh.len() > 0 {
            let attribute = &context.scanner.events.list()[usize::from(sample.event)].attribute;
            let before = stack.verdict();
            stack.update(kept, fresh, sites, attribute.has_frame_pointer_chains());
            let (verdict, length) = (stack.verdict(), mended.len());
            if verdict.dropped == before.dropped
                && kept >= verdict.dropped
                && !(verdict.has_replacement || before.has_replacement)
            {
                sample.kept = (kept - verdict.dropped) as u16;
                mended.extend_from_slice(fresh);
            } else {
                stack.append_true_frames(mended);
                (sample.kept, sample.fresh) = (0, (mended.len() - length) as u16);
            }
            // A stack that code without frame pointers has cut is reported as cut, and only so.
            let is_cut = matches!(verdict.end, End::Stopped(_) | End::Broken(_));
            if verdict.skips_caller && !is_cut && reports_skips {
                skipping.push(position);
            }
            let depth = stack.frames.len();
            cut = revise(cut, verdict.end, position, depth, attribute, context.settings.max_stack);
        }
        cuts.extend(cut);
    }
    std::mem::swap(&mut frames.found, mended);
}

/// Decides whether the `sample` at this position is cut. `cut` is what its chain's length
/// suggested, and `end` is what its frames show.
fn revise(
    cut: Option<Cut>,
    end: End,
    sample: usize,
    depth: usize,
    attribute: &Attribute,
    max_stack: usize,
) -> Option<Cut> {
    let without_frame_pointer = |frame: PackedLocation| {
        Some(Cut { sample, reason: Truncation::NoFramePointer, location: Some(frame.frame()) })
    };
    match (end, cut) {
        (End::Whole, Some(cut)) if cut.reason.is_by_depth() => None,
        (End::Broken(frame), _) => without_frame_pointer(frame),
        (_, None) if depth >= max_stack => None,
        (End::Stopped(frame), None) => without_frame_pointer(frame),
        (End::Early, None) if depth >= LOWEST_LIMIT && !attribute.defers_user_chains() => {
            Some(Cut { sample, reason: Truncation::UnstatedLimit(depth), location: None })
        }
        _ => cut,
    }
}

impl RecordedStack {
    #[inline]
    fn verdict(&self) -> Verdict {
        self.notables.last().map(|notable| notable.verdict).unwrap_or_default()
    }

    /// Replaces all but the `kept` outermost frames. User frames are judged only if the kernel found
    /// them `by_frame_pointers`.
    #[inline]
    fn update(
        &mut self,
        kept: usize,
        fresh: &[PackedLocation],
        sites: &Sites,
        by_frame_pointers: bool,
    ) {
        self.frames.truncate(kept);
        self.frames.extend_from_slice(fresh);
        while self.notables.pop_if(|notable| notable.depth >= kept).is_some() {}
        // The outermost frame is looked at too, and so is any frame that a notable one has called.
        let mut follows_notable = kept == 0 || self.frames[kept - 1].is_notable();
        for (depth, &frame) in (kept..).zip(fresh) {
            if std::mem::replace(&mut follows_notable, frame.is_notable()) || frame.is_notable() {
                let facts = sites.facts(frame);
                if by_frame_pointers
                    || matches!(facts.role, Role::InterruptEntry | Role::BetweenFunctions)
                {
                    self.notables.push(self.judge(depth, facts, sites));
                }
            }
        }
    }

    fn judge(&self, depth: usize, facts: FrameFacts, sites: &Sites) -> Notable {
        let (frame, mut verdict) = (self.frames[depth], self.verdict());
        let caller = self.notables.last().filter(|caller| caller.depth + 1 == depth);
        let caller = caller.map_or(Role::Ordinary, |caller| caller.facts.role);
        match (facts.frame_pointer, caller) {
            (FramePointer::Own, _) if depth == 0 => verdict.end = End::Early,
            (FramePointer::Inherited | FramePointer::Overwritten, _) if depth == 0 => {
                verdict.end = End::Stopped(frame);
            }
            (FramePointer::Overwritten, _)
            | (FramePointer::Inherited, Role::NoReturnAddress | Role::Unmapped)
            | (FramePointer::Undescribed, Role::Unmapped) => {
                (verdict.dropped, verdict.end) = (depth, End::Broken(frame));
            }
            // The C library has frame pointers and the program has none, so all of it was skipped.
            (FramePointer::Inherited, Role::Outermost) => verdict.end = End::Broken(frame),
            (FramePointer::Inherited, _) => verdict.skips_caller = true,
            _ => {}
        }
        if matches!(facts.role, Role::ThreadStart | Role::Outermost) {
            (verdict.end, verdict.skips_caller) = (End::Whole, false);
        }
        let was_interrupted =
            (facts.role, caller) == (Role::InterruptEntry, Role::BetweenFunctions);
        let replacement =
            was_interrupted.then(|| sites.interrupted(self.frames[depth - 1])).flatten();
        verdict.has_replacement |= replacement.is_some();
        Notable { depth, facts, verdict, replacement }
    }

    fn append_true_frames(&self, output: &mut Vec<PackedLocation>) {
        let (start, dropped) = (output.len(), self.verdict().dropped);
        output.extend_from_slice(&self.frames[dropped..]);
        for notable in self.notables.iter().filter(|notable| notable.depth > dropped) {
            if let Some(replacement) = notable.replacement {
                output[start + notable.depth - 1 - dropped] = replacement;
            }
        }
    }
}
