//! An unwind rule: how to get the caller's registers at one address.

use gimli::Register;

use super::registers::Isa;

/// The rule for one address. The *frame address* is DWARF's CFA: the value of the stack pointer
/// before the call.
#[derive(PartialEq, Eq, Hash)]
pub struct Rule {
    pub frame_address: FrameAddress,
    pub return_address: Recovery,
    /// How to recover each of the caller's registers. A register that is not listed keeps its
    /// value.
    pub saved: Box<[(Register, Recovery)]>,
    pub is_signal_frame: bool,
    /// Whether the return address carries a pointer authentication code.
    pub is_signed: bool,
    /// On aarch64, whether the frame pointer is still the caller's.
    pub is_frameless: bool,
    /// Whether the rule was inferred from the instructions, so that its result must be checked.
    pub is_inferred: bool,
}

#[derive(PartialEq, Eq, Hash)]
pub enum FrameAddress {
    Offset(Register, i64),
    Expression(Box<[u8]>),
}

/// Where the caller's value of a register is.
#[derive(PartialEq, Eq, Hash)]
pub enum Recovery {
    /// Nowhere. For the return address, that marks the outermost frame.
    Undefined,
    /// In memory, at this offset from the frame address.
    At(i64),
    /// The value is the frame address plus this offset.
    Is(i64),
    In(Register),
    AtExpression(Box<[u8]>),
    IsExpression(Box<[u8]>),
}

/// The fast form of a rule. Most rules read only the stack pointer and the frame pointer, so the
/// other registers need not be tracked.
#[derive(Clone, Copy)]
pub enum Shortcut {
    Outermost,
    Plain(PlainRule),
}

/// A rule that reads only the stack pointer and the frame pointer. `return_address` and
/// `frame_pointer` are the offsets of their saved values from the frame address.
#[derive(Clone, Copy)]
pub struct PlainRule {
    /// Whether the frame address counts from the frame pointer, and not from the stack pointer.
    pub by_frame_pointer: bool,
    pub frame_address: i64,
    pub return_address: i64,
    pub frame_pointer: Option<i64>,
    pub is_signed: bool,
}

impl Rule {
    pub fn shortcut(&self, isa: Isa) -> Option<Shortcut> {
        let saved = |wanted| self.saved.iter().find(|(register, _)| *register == wanted);
        let (base, frame_address, return_address) =
            match (&self.frame_address, &self.return_address) {
                _ if self.is_signal_frame || saved(isa.stack_pointer()).is_some() => return None,
                _ if self.is_inferred => return None,
                (_, Recovery::Undefined) => return Some(Shortcut::Outermost),
                (&FrameAddress::Offset(base, offset), &Recovery::At(at)) => (base, offset, at),
                _ => return None,
            };
        let frame_pointer = match saved(isa.frame_pointer()) {
            Some(&(_, Recovery::At(at))) => Some(at),
            Some(_) => return None,
            None => None,
        };
        let (by_frame_pointer, is_signed) = (base == isa.frame_pointer(), self.is_signed);
        let rule =
            PlainRule { by_frame_pointer, frame_address, return_address, frame_pointer, is_signed };
        (by_frame_pointer || base == isa.stack_pointer()).then_some(Shortcut::Plain(rule))
    }
}
