//! Turns the registers and the copy of the stack in a `--call-graph dwarf` sample into frames.
//!
//! Finding the unwind rule for an address takes a search and a small DWARF program, but a profile
//! visits few addresses many times. So each address's rule is found once and cached. For code
//! without call frame information, the rule is inferred from the instructions. If that fails too,
//! or the code is a JIT compiler's and its jitdump has no rules, the frame pointer is followed.
//!
//! [`Inspector`] uses the same tables to tell how far a call chain that the kernel made from frame
//! pointers can be trusted.

mod aarch64;
mod call_sites;
mod code;
mod epilogue;
mod find_rule;
mod frame_facts;
mod frame_pointer_search;
mod instruction;
mod machine_code;
mod registers;
mod rule;
mod rule_cache;
mod step;
mod thread_start;
mod x86_64;

use call_sites::CallSites;
pub use code::{Binaries, Code};
pub use frame_facts::{FrameFacts, FramePointer, Inspector, Role};
pub use machine_code::MachineCode;
use registers::Isa;
pub use registers::Registers;
use rule::{FrameAddress, Shortcut};
use rule_cache::RuleCache;
use step::{Pointers, Stack};
pub use step::{StackEnd, without_signature};

/// Unwinds samples. Keep one for each worker thread, because it caches the rules that it has found.
#[derive(Default)]
pub struct Unwinder {
    rules: RuleCache,
    call_sites: CallSites,
}

impl Unwinder {
    /// With `like_perf`, no rule is inferred and no return address is checked. Call this before the
    /// first sample is unwound.
    pub fn set_like_perf(&mut self, like_perf: bool) {
        self.rules.like_perf = like_perf;
    }

    /// Appends virtual addresses to `frames`, innermost first. A return address has 1 subtracted,
    /// which puts it in the call. An address that `locate` does not know ends the stack.
    pub fn unwind(
        &mut self,
        registers: &Registers,
        stack: &[u8],
        max_frames: usize,
        binaries: &impl Binaries,
        locate: impl Fn(u64) -> Option<Code>,
        frames: &mut Vec<u64>,
    ) -> StackEnd {
        let stack = Stack::new(registers, stack);
        let mut registers = *registers;
        let (mut is_return, mut by_frame_pointer) = (false, false);
        let checks_callers = !self.rules.like_perf;
        let frame_pointer = registers.isa.frame_pointer();
        let was_read_from_outside = registers.get(frame_pointer).is_none();
        for depth in 0..max_frames {
            if depth == 1 && is_return && !was_read_from_outside {
                let (length, room) = (frames.len(), max_frames - depth);
                match self
                    .unwind_by_plain_rules(&registers, &stack, room, binaries, &locate, frames)
                {
                    Some(end) => return end,
                    None => frames.truncate(length),
                }
            }
            let address = registers.ip - u64::from(is_return);
            let code = locate(address);
            if code.is_some() || depth == 0 {
                frames.push(address);
            }
            let Some(code) = code else {
                return if by_frame_pointer { StackEnd::NoUnwindInfo } else { StackEnd::Lost };
            };
            let mut rule = self.rules.get(registers.isa, binaries, code, is_return);
            if is_return && rule.is_some_and(|rule| rule.is_signal_frame) {
                // A handler returns to the start of the trampoline, which made no call.
                frames.pop();
                frames.push(registers.ip);
            }
            let mut may_be_caller = |ip: u64| {
                let call = locate(ip.wrapping_sub(1));
                call.is_some_and(|call| self.call_sites.is_call(binaries, call) != Some(false))
            };
            if was_read_from_outside
                && registers.get(frame_pointer).is_none()
                && rule.is_none_or(|it| matches!(it.frame_address, FrameAddress::Offset(base, _) if base == frame_pointer))
                && let Some(binary) = binaries.binary(code.dso)
            {
                let found = frame_pointer_search::search(&registers, &stack, (&binary, code.offset), &mut may_be_caller);
                registers.set(frame_pointer, found);
            }
            let mut step = Ok(());
            if let Some(rule) = rule.filter(|rule| !rule.is_inferred) {
                step = stack.leave_by_rule(&mut registers, rule);
            } else if let Some(inferred) = rule {
                let mut caller = registers;
                match stack.leave_by_rule(&mut caller, inferred) {
                    Ok(()) if may_be_caller(caller.ip) => registers = caller,
                    Err(StackEnd::DumpTooSmall) => return StackEnd::DumpTooSmall,
                    _ => rule = None,
                }
            }
            if rule.is_none()
                && checks_callers
                && binaries.is_generated_by_python(code.dso)
                && let Some(caller) = stack.caller_of_trampoline(&registers)
                && may_be_caller(caller.ip)
            {
                (registers, by_frame_pointer, is_return) = (caller, false, true);
                continue;
            }
            if rule.is_none() {
                step = stack.leave_by_frame_pointer(&mut registers, by_frame_pointer);
                // The frame pointer register may hold data, so the first step by it is checked. One
                // true return address shows that the code keeps frame pointers.
                if checks_callers
                    && !by_frame_pointer
                    && step.is_ok()
                    && !may_be_caller(registers.ip)
                {
                    return StackEnd::NoUnwindInfo;
                }
            }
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

    /// The fast path: unwinds from a return address while tracking only the stack pointer and the
    /// frame pointer. `None` if some frame needs other registers, and the caller must then start
    /// again with full rules. Without this path, a report of 90 MB of DWARF stacks takes about 4%
    /// longer.
    fn unwind_by_plain_rules(
        &mut self,
        registers: &Registers,
        stack: &Stack,
        max_frames: usize,
        binaries: &impl Binaries,
        locate: impl Fn(u64) -> Option<Code>,
        frames: &mut Vec<u64>,
    ) -> Option<StackEnd> {
        let mut at = Pointers::of(registers)?;
        for _ in 0..max_frames {
            let shortcut = self.rules.shortcut(registers.isa, binaries, locate(at.ip - 1)?)?;
            frames.push(at.ip - 1);
            let Shortcut::Plain(rule) = shortcut else { return Some(StackEnd::Complete) };
            match stack.leave_by_plain_rule(&mut at, rule) {
                Err(end) => return Some(end),
                Ok(()) if at.ip == 0 => return Some(StackEnd::Complete),
                Ok(()) => {}
            }
        }
        Some(StackEnd::TooDeep)
    }

    /// Whether aarch64 code has its caller in the link register alone, and not in a frame record.
    /// The kernel's call chain then skips that caller.
    pub fn is_frameless(&mut self, binaries: &impl Binaries, code: Code) -> bool {
        self.rules.get(Isa::Aarch64, binaries, code, false).is_some_and(|rule| rule.is_frameless)
    }
}
