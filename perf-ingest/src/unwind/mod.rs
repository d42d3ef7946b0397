//! Turns the registers and the copy of the stack in a `--call-graph dwarf` sample into frames.
//!
//! Working out how to leave a function takes a search and a small program, but a profile visits
//! few addresses many times. So each address's [`Rule`] is worked out once and kept. Code that has
//! no rule, such as a JIT compiler's, is left by its frame pointer.

mod registers;
mod rule;
mod step;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use registers::Isa;
pub use registers::Registers;
use rule::Rule;
use step::Stack;
pub use step::without_signature;

use crate::machine::{DsoId, Dsos};

/// The cache starts afresh at this size, so that a live run does not grow without bound.
const MOST_RULES: usize = 1 << 20;

/// What is mapped at an address.
#[derive(Clone, Copy)]
pub struct Code {
    pub dso: DsoId,
    pub offset: u64,
}

/// Why a stack has no more frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StackEnd {
    /// The last frame is the thread's first.
    Complete,
    /// The next caller lies beyond the part of the stack that was copied.
    DumpTooSmall,
    /// There are more frames than were asked for.
    TooDeep,
    /// Nothing says how to leave the last frame.
    NoUnwindInfo,
    /// The rules led to an unmapped address, or in a circle.
    Lost,
}

/// Unwinds samples. Keep one for each thread, as it gets faster with use.
#[derive(Default)]
pub struct Unwinder {
    /// By the DSO, the offset, and whether that was reached by a return.
    rules: FxHashMap<(DsoId, u64, bool), Option<Arc<Rule>>>,
    /// Most addresses share their rule with many others. Kept once, the rules fit in the cache.
    distinct: FxHashSet<Arc<Rule>>,
    scratch: Box<gimli::UnwindContext<usize>>,
}

impl Unwinder {
    /// Appends virtual addresses to `frames`, innermost first. A return address has 1 subtracted,
    /// which puts it in the call. An address that `locate` does not know ends the stack.
    pub fn unwind(
        &mut self,
        registers: &Registers,
        stack: &[u8],
        max_frames: usize,
        dsos: &Dsos,
        locate: impl Fn(u64) -> Option<Code>,
        frames: &mut Vec<u64>,
    ) -> StackEnd {
        let stack = Stack::new(registers, stack);
        let mut registers = *registers;
        let (mut is_return, mut by_frame_pointer) = (false, false);
        for depth in 0..max_frames {
            let address = registers.ip - u64::from(is_return);
            let code = locate(address);
            if code.is_some() || depth == 0 {
                frames.push(address);
            }
            let Some(code) = code else {
                return if by_frame_pointer { StackEnd::NoUnwindInfo } else { StackEnd::Lost };
            };
            let rule = self.rule(registers.isa, dsos, code, is_return);
            if is_return && rule.is_some_and(|rule| rule.is_signal_frame) {
                // A handler returns to the start of the trampoline, which made no call.
                frames.pop();
                frames.push(registers.ip);
            }
            let step = match rule {
                Some(rule) => stack.leave_by_rule(&mut registers, rule),
                None => stack.leave_by_frame_pointer(&mut registers, by_frame_pointer),
            };
            if let Err(end) = step {
                return end;
            }
            if registers.ip == 0 {
                return if rule.is_some() || by_frame_pointer {
                    StackEnd::Complete
                } else {
                    StackEnd::NoUnwindInfo
                };
            }
            by_frame_pointer = rule.is_none();
            // A signal resumes the instruction that it interrupted, not the one after a call.
            is_return = !rule.is_some_and(|rule| rule.is_signal_frame);
        }
        StackEnd::TooDeep
    }

    /// Whether aarch64 code has its caller in the link register alone, and not in a frame record.
    /// The kernel's call chain then skips that caller.
    pub fn is_frameless(&mut self, dsos: &Dsos, code: Code) -> bool {
        self.rule(Isa::Aarch64, dsos, code, false).is_some_and(|rule| rule.is_frameless)
    }

    #[inline]
    fn rule(&mut self, isa: Isa, dsos: &Dsos, code: Code, is_return: bool) -> Option<&Rule> {
        if self.rules.len() > MOST_RULES {
            self.rules.clear();
            self.distinct.clear();
        }
        let find = || {
            let binary = dsos.binary(code.dso).ok()?;
            let rule = Rule::find(isa, &binary, code.offset, is_return, &mut self.scratch)?;
            if let Some(known) = self.distinct.get(&rule) {
                return Some(Arc::clone(known));
            }
            let rule = Arc::new(rule);
            self.distinct.insert(Arc::clone(&rule));
            Some(rule)
        };
        self.rules.entry((code.dso, code.offset, is_return)).or_insert_with(find).as_deref()
    }
}
