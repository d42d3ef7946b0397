//! Unwinds the copy of the stack in one sample, for a report or for a shrunk recording.
//!
//! Go allocates and collects on a *system stack*, and the copy then lacks the goroutine's frames.
//! Its frame pointers lead there, though. So for a Go program, perf-capture keeps the chain that the
//! kernel has made from them beside the copy, and the stack goes on with that chain.

use hists_core::model::{Level, ObjectKind};
use hists_symbols::Architecture;
use hists_symbols::unwind::{Code, Registers, StackEnd, Unwinder};

use super::mappings::Locator;
use crate::format::{Attribute, Sample, marker};
use crate::machine::{DsoId, Dsos};
use crate::trust::Truncation;

/// The kernel keeps a record below 64 KiB, so a copy this large cannot be made much larger.
const NEARLY_LARGEST_COPY: u32 = 60 << 10;

/// A sample, with all that is needed to unwind it.
pub struct StackCopy<'a> {
    pub attribute: &'a Attribute,
    pub sample: &'a Sample<'a>,
    pub architecture: Option<Architecture>,
    pub locator: &'a Locator<'a>,
    pub dsos: &'a Dsos,
}

impl StackCopy<'_> {
    /// Replaces `frames` by up to `room` addresses, innermost first. Each caller's address lies within
    /// its call instruction. The error says why the outer frames are missing.
    #[inline]
    pub fn unwind(
        self,
        unwinder: &mut Unwinder,
        room: usize,
        frames: &mut Vec<u64>,
    ) -> Result<(), Truncation> {
        let Self { attribute, sample, architecture, locator, dsos } = self;
        frames.clear();
        if !sample.has_user_state || room == 0 {
            return Ok(());
        }
        let registers = architecture.and_then(|architecture| {
            Registers::from_sample(architecture, attribute.user_registers, sample.registers.iter())
        });
        let locate = |address| code_at(locator, address);
        let registers = registers.ok_or(Truncation::UnsupportedArchitecture)?;
        let end = unwinder.unwind(&registers, sample.stack, room, dsos, locate, frames);
        if go_on_by_frame_pointers(sample, locator, frames) {
            frames.truncate(room);
            return Ok(());
        }
        let asked_for = attribute.stack_copy_size;
        let lacks_binary = || {
            let code = frames.last().and_then(|&address| locate(address));
            code.is_some_and(|code| {
                let dso = dsos.get(DsoId(code.dso));
                dso.identity.kind != ObjectKind::Jit
                    && dso.generator.is_none()
                    && dsos.binary(DsoId(code.dso)).is_err()
            })
        };
        Err(match end {
            StackEnd::Complete | StackEnd::TooDeep => return Ok(()),
            // More of the stack would not help, as the frame pointer that led there was a guess.
            _ if lacks_binary() => Truncation::NoBinary,
            StackEnd::NoUnwindInfo => Truncation::NoUnwindRules,
            StackEnd::Lost => Truncation::Astray,
            _ if sample.stack.len() < asked_for.min(NEARLY_LARGEST_COPY) as usize => {
                Truncation::CopyIncomplete
            }
            _ if asked_for >= NEARLY_LARGEST_COPY => Truncation::TooDeepToCopy,
            StackEnd::DumpTooSmall => Truncation::CopyTooSmall,
        })
    }
}

/// If the sample's call chain has callers in user space that the unwound `frames` lack, this puts
/// them after the last frame that both have, and returns true.
fn go_on_by_frame_pointers(sample: &Sample, locator: &Locator, frames: &mut Vec<u64>) -> bool {
    // The marker is followed by the sampled address, and then by return addresses.
    let in_user_space = sample.chain.iter().skip_while(|&word| word != marker::USER);
    let mut calls = in_user_space.skip(2).map(|address| address.wrapping_sub(1)).peekable();
    let mut shared = None;
    while let Some(call) = calls.peek() {
        let start = shared.unwrap_or(1);
        let Some(skipped) = frames.iter().skip(start).position(|frame| frame == call) else {
            break;
        };
        shared = Some(start + skipped + 1);
        calls.next();
    }
    // C code that was called from Go may have put data in the frame pointer.
    let callers = Vec::from_iter(calls.take_while(|&call| code_at(locator, call).is_some()));
    if !callers.is_empty() {
        frames.truncate(shared.unwrap_or(frames.len()));
        frames.extend(&callers);
    }
    !callers.is_empty()
}

#[inline]
pub fn code_at(locator: &Locator, address: u64) -> Option<Code> {
    let (dso, bias) = locator.find(address, Level::User);
    (dso != DsoId::UNKNOWN).then_some(Code { dso: dso.0, offset: address.wrapping_sub(bias) })
}
