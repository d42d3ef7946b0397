//! What is known about the registers and the stack at one point of a function.

use super::facts::Facts;
use super::merge::{Edge, merge};
use super::value::{Base, Value};
use crate::types::code::instruction::{REGISTERS, Register, WORD};

/// The most slots that are remembered. Code without optimisation can have thousands, whose types
/// its variables tell anyway.
const MOST_SLOTS: usize = 128;

#[derive(Clone, PartialEq)]
pub struct State<'a> {
    registers: [Value<'a>; REGISTERS],
    /// The words of the frame whose values are known, in the order of their offsets.
    slots: Vec<(i64, Value<'a>)>,
    /// The lowest offset in the frame whose address other code may have.
    escaped: i64,
}

impl<'a> State<'a> {
    pub fn unknown() -> Self {
        Self { registers: [Value::UNKNOWN; REGISTERS], slots: Vec::new(), escaped: i64::MAX }
    }

    pub fn get(&self, register: Register) -> Value<'a> {
        self.registers[usize::from(register)]
    }

    pub fn set(&mut self, register: Register, value: Value<'a>) {
        self.registers[usize::from(register)] = value;
    }

    pub fn slot(&self, offset: i64) -> Option<Value<'a>> {
        Some(self.slots[self.slots.binary_search_by_key(&offset, |slot| slot.0).ok()?].1)
    }

    /// Remembers the value of a word. The caller must first have forgotten the slots that overlap
    /// it.
    pub fn set_slot(&mut self, offset: i64, value: Value<'a>) {
        if value != Value::UNKNOWN && self.slots.len() < MOST_SLOTS {
            self.slots.insert(self.slots.partition_point(|slot| slot.0 < offset), (offset, value));
        }
    }

    /// Forgets the slots that overlap the bytes from `start` to `end`.
    pub fn forget_slots(&mut self, start: i64, end: i64) {
        self.slots
            .retain(|&(offset, _)| offset >= end || offset.saturating_add_unsigned(WORD) <= start);
    }

    /// Gives a register a symbol if its value is unknown, so that copies of it are recognised.
    pub fn name(&mut self, register: Register, symbol: u32) {
        let value = self.get(register);
        if value.stride != 0 && value.symbol == 0 && !value.is_pointer() {
            self.set(register, Value { symbol, ..value });
        }
    }

    /// Notes that an `unknown` value has turned out to be a `pointer`, and updates its copies in
    /// all registers and slots.
    pub fn learn(&mut self, unknown: Value<'a>, pointer: Value<'a>) {
        let slots = self.slots.iter_mut().map(|slot| &mut slot.1);
        for value in self.registers.iter_mut().chain(slots) {
            *value = value.given(unknown, pointer).unwrap_or(*value);
        }
    }

    /// Notes that other code may learn this value.
    pub fn escape(&mut self, value: Value) {
        if value.base == Base::Frame {
            self.escaped = self.escaped.min(value.offset);
        }
    }

    /// Forgets the variables that other code may have changed. No code has the address of a spill.
    pub fn forget_escaped(&mut self, is_in_variable: impl Fn(i64) -> bool) {
        self.slots.retain(|&(offset, _)| offset < self.escaped || !is_in_variable(offset));
    }

    /// Makes the state true for another path too. They meet before the instruction at `at`.
    pub fn merge(&mut self, facts: &Facts<'_, 'a>, at: usize, other: &Self, edge: Edge) {
        for (own, &other) in self.registers.iter_mut().zip(&other.registers) {
            *own = merge(facts, at, *own, other, edge);
        }
        self.slots.retain_mut(|(offset, own)| {
            other.slot(*offset).map(|other| *own = merge(facts, at, *own, other, edge)).is_some()
        });
        self.escaped = self.escaped.min(other.escaped);
    }
}
