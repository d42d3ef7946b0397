//! Takes one step, from a frame's registers to its caller's.

use gimli::{EndianSlice, EvaluationResult, LittleEndian, Value};

use super::registers::{Isa, Registers};
use super::rule::{FrameAddress, PlainRule, Recovery, Rule};

/// A frame pointer further than this from the stack pointer is taken for some other value.
const LARGEST_STACK: u64 = 8 << 20;
/// The most operations that one DWARF expression may run, as an expression can loop.
const MAX_OPERATIONS: u32 = 1000;
/// The usual width of an address on aarch64.
const ADDRESS_BITS: u32 = 48;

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

/// An aarch64 return address without its pointer authentication code.
pub fn without_signature(address: u64) -> u64 {
    address & ((1 << ADDRESS_BITS) - 1)
}

/// The registers that [plain rules](PlainRule) use.
pub struct Pointers {
    pub ip: u64,
    stack: u64,
    frame: Option<u64>,
}

impl Pointers {
    pub fn of(registers: &Registers) -> Option<Self> {
        let (ip, isa) = (registers.ip, registers.isa);
        let frame = registers.get(isa.frame_pointer());
        Some(Self { ip, stack: registers.get(isa.stack_pointer())?, frame })
    }
}

/// The copy of the stack, which starts at the sampled stack pointer.
pub struct Stack<'a> {
    start: u64,
    bytes: &'a [u8],
    /// The bits of a signed return address that are not its signature.
    address_mask: u64,
}

impl<'a> Stack<'a> {
    pub fn new(registers: &Registers, bytes: &'a [u8]) -> Self {
        let start = registers.get(registers.isa.stack_pointer()).unwrap_or(0);
        // A recording does not say how wide addresses are, but stacks lie near the top of them.
        let used = u64::BITS - (start | registers.ip).leading_zeros();
        let bits = if matches!(used, 39 | 42 | 47 | 52) { used } else { ADDRESS_BITS };
        Self { start, bytes, address_mask: (1 << bits) - 1 }
    }

    #[inline]
    fn read(&self, address: u64) -> Result<u64, StackEnd> {
        let offset = address.wrapping_sub(self.start);
        let word = usize::try_from(offset).ok().and_then(|at| self.bytes.get(at..)?.first_chunk());
        let end = if offset < LARGEST_STACK { StackEnd::DumpTooSmall } else { StackEnd::Lost };
        word.map(|&word| u64::from_le_bytes(word)).ok_or(end)
    }

    /// The word at `address`, without the signature that a return address may have.
    pub fn return_address_at(&self, address: u64) -> Option<u64> {
        self.read(address).ok().map(|word| word & self.address_mask)
    }

    /// Does what [`Self::leave_by_rule`] does, with less work, for a plain rule.
    #[inline]
    pub fn leave_by_plain_rule(&self, at: &mut Pointers, rule: PlainRule) -> Result<(), StackEnd> {
        let base = if rule.by_frame_pointer { at.frame.ok_or(StackEnd::Lost)? } else { at.stack };
        let frame = base.wrapping_add_signed(rule.frame_address);
        let ip = self.read(frame.wrapping_add_signed(rule.return_address))?;
        let ip = if rule.is_signed { ip & self.address_mask } else { ip };
        let slot = rule.frame_pointer.map(|offset| frame.wrapping_add_signed(offset));
        if let Some(slot) = slot.filter(|&slot| slot >= self.start) {
            at.frame = self.read(slot).ok();
        }
        let is_stuck = frame < at.stack || (frame == at.stack && ip == at.ip);
        (at.ip, at.stack) = (ip, frame);
        if is_stuck { Err(StackEnd::Lost) } else { Ok(()) }
    }

    pub fn leave_by_rule(&self, registers: &mut Registers, rule: &Rule) -> Result<(), StackEnd> {
        if matches!(rule.return_address, Recovery::Undefined) {
            return Err(StackEnd::Complete);
        }
        let stack_pointer = registers.isa.stack_pointer();
        let (before, callee_ip) = (registers.get(stack_pointer), registers.ip);
        let frame = match (self.frame_address(registers, rule), &rule.frame_address) {
            (Err(StackEnd::Lost), FrameAddress::Expression(_)) if registers.isa == Isa::Aarch64 => {
                return self.leave_frame_of_unknown_size(registers, rule);
            }
            (frame, _) => frame?,
        };
        let ip = self.recover(registers, frame, &rule.return_address)?;
        // Few rules compute one register from others. Only those need a copy of the callee's
        // registers.
        let copy;
        let callee = if rule.saved.iter().all(|(_, how)| matches!(how, Recovery::At(_))) {
            None
        } else {
            copy = *registers;
            Some(&copy)
        };
        registers.set(stack_pointer, Some(frame));
        for (register, recovery) in &rule.saved {
            // Compilers leave a rule standing after the register has been popped. Its slot then
            // lies below the copy, and the register itself has the value.
            if !matches!(*recovery, Recovery::At(at) if frame.wrapping_add_signed(at) < self.start)
            {
                let value = self.recover(callee.unwrap_or(registers), frame, recovery);
                registers.set(*register, value.ok());
            }
        }
        registers.jump_to(if rule.is_signed { ip & self.address_mask } else { ip });
        // A signal handler may have a stack of its own, so only calls must lead upwards.
        let after = registers.get(stack_pointer);
        let is_stuck = after < before || (after == before && registers.ip == callee_ip);
        if is_stuck && !rule.is_signal_frame { Err(StackEnd::Lost) } else { Ok(()) }
    }

    /// Leaves a frame that holds SVE vectors, if the recording does not tell how long they are. The
    /// caller's stack pointer stays unknown, so the caller is left by its frame record.
    #[cold]
    fn leave_frame_of_unknown_size(
        &self,
        registers: &mut Registers,
        rule: &Rule,
    ) -> Result<(), StackEnd> {
        let isa = registers.isa;
        if let Recovery::In(link) = rule.return_address {
            let ip = registers.get(link).ok_or(StackEnd::Lost)?;
            registers.set(link, None);
            registers.set(isa.stack_pointer(), None);
            registers.jump_to(ip & self.address_mask);
            return Ok(());
        }
        match rule.saved.iter().any(|(register, _)| *register == isa.frame_pointer()) {
            true => self.leave_by_frame_pointer(registers, false),
            false => Err(StackEnd::Lost),
        }
    }

    /// Steps to the caller through the frame record. `follows_chain` says that this frame was
    /// itself reached through a frame pointer.
    pub fn leave_by_frame_pointer(
        &self,
        registers: &mut Registers,
        follows_chain: bool,
    ) -> Result<(), StackEnd> {
        let isa = registers.isa;
        let record = registers.get(isa.frame_pointer()).ok_or(StackEnd::NoUnwindInfo)?;
        if record == 0 && follows_chain {
            return Err(StackEnd::Complete);
        }
        let lowest = registers.get(isa.stack_pointer()).unwrap_or(self.start);
        if record % 8 != 0 || record.wrapping_sub(lowest) >= LARGEST_STACK {
            return Err(StackEnd::NoUnwindInfo);
        }
        let (outer, ip) = (self.read(record)?, self.read(record.wrapping_add(8))?);
        if outer == record {
            return Err(StackEnd::NoUnwindInfo);
        }
        registers.set(isa.frame_pointer(), Some(outer));
        // On aarch64 the record may be anywhere in its frame, so it does not tell where that ends.
        let (stack_pointer, ip) = match isa {
            Isa::X86_64 => (record.checked_add(16), ip),
            Isa::Aarch64 => (None, without_signature(ip)),
        };
        registers.set(isa.stack_pointer(), stack_pointer);
        registers.jump_to(ip);
        Ok(())
    }

    /// The caller's registers, if these are in one of the trampolines by which Python puts its
    /// functions on the stack. Only a jitdump has rules for them, and its last records are written
    /// only when Python exits. But all trampolines are alike: each moves the stack pointer by one
    /// word, which aligns it, and makes a call. A trampoline that pushes the frame pointer gives
    /// `None`, because it can be unwound by that pointer.
    pub fn caller_of_trampoline(&self, registers: &Registers) -> Option<Registers> {
        let (isa, mut caller) = (registers.isa, *registers);
        let top = registers.get(isa.stack_pointer())?;
        if isa != Isa::X86_64 || registers.get(isa.frame_pointer()) == Some(top) {
            return None;
        }
        let return_address = top | 8;
        caller.jump_to(self.read(return_address).ok()?);
        caller.set(isa.stack_pointer(), return_address.checked_add(8));
        Some(caller)
    }

    fn frame_address(&self, registers: &Registers, rule: &Rule) -> Result<u64, StackEnd> {
        // After a step by frame pointer, the stack pointer may be unknown. The frame pointer then
        // points to where this frame saved its caller's, which gives the frame address.
        let from_record = || {
            let pointer = registers.isa.frame_pointer();
            match rule.saved.iter().find(|(register, _)| *register == pointer)? {
                (_, Recovery::At(offset)) => registers.get(pointer)?.checked_sub_signed(*offset),
                _ => None,
            }
        };
        match &rule.frame_address {
            FrameAddress::Offset(register, offset) => match registers.get(*register) {
                Some(base) => Ok(base.wrapping_add_signed(*offset)),
                None if *register == registers.isa.stack_pointer() => {
                    from_record().ok_or(StackEnd::NoUnwindInfo)
                }
                None => Err(StackEnd::Lost),
            },
            FrameAddress::Expression(code) => self.evaluate(registers, code, None),
        }
    }

    #[inline(always)]
    fn recover(&self, registers: &Registers, frame: u64, how: &Recovery) -> Result<u64, StackEnd> {
        match how {
            Recovery::Undefined => Err(StackEnd::Lost),
            Recovery::At(offset) => self.read(frame.wrapping_add_signed(*offset)),
            Recovery::Is(offset) => Ok(frame.wrapping_add_signed(*offset)),
            Recovery::In(register) => registers.get(*register).ok_or(StackEnd::Lost),
            Recovery::AtExpression(code) => {
                self.read(self.evaluate(registers, code, Some(frame))?)
            }
            Recovery::IsExpression(code) => self.evaluate(registers, code, Some(frame)),
        }
    }

    /// Runs a DWARF expression, as PLT stubs and functions that realign the stack have them.
    #[cold]
    fn evaluate(
        &self,
        registers: &Registers,
        code: &[u8],
        frame: Option<u64>,
    ) -> Result<u64, StackEnd> {
        let encoding =
            gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };
        let mut machine = gimli::Evaluation::new(EndianSlice::new(code, LittleEndian), encoding);
        machine.set_max_iterations(MAX_OPERATIONS);
        if let Some(frame) = frame {
            machine.set_initial_value(frame);
        }
        let mut state = machine.evaluate();
        loop {
            state = match state {
                Ok(EvaluationResult::RequiresRegister { register, .. }) => {
                    let value = registers.get(register).ok_or(StackEnd::Lost)?;
                    machine.resume_with_register(Value::Generic(value))
                }
                Ok(EvaluationResult::RequiresMemory { address, size: size @ 1..=8, .. }) => {
                    let value = self.read(address)? & u64::MAX >> (64 - 8 * size);
                    machine.resume_with_memory(Value::Generic(value))
                }
                Ok(EvaluationResult::Complete) => {
                    let value = machine.value_result().and_then(|value| value.to_u64(!0).ok());
                    return value.ok_or(StackEnd::Lost);
                }
                _ => return Err(StackEnd::Lost),
            };
        }
    }
}
