//! Finds the frame pointer of a function when the register's value is not known.
//!
//! `/proc` tells only the stack pointer and the program counter of a blocked thread. That is enough
//! until a function's unwind rule counts from its frame pointer, and none of its callees has saved
//! that. The function's prologue then tells the distance: after `mov %rsp, %rbp; sub $64, %rsp`,
//! the frame pointer is 64 bytes above the stack pointer. It is further up only if the frame has
//! grown since, as by `alloca`, so the search goes upwards from there to the first return address.

use super::instruction::{Effect, Flow};
use super::machine_code::MachineCode;
use super::registers::Registers;
use super::step::Stack;
use crate::Binary;

const LONGEST_PROLOGUE: usize = 64;

/// The frame pointer of the frame that has these `registers`, and is at `offset` of `binary`.
#[cold]
pub fn search(
    registers: &Registers,
    stack: &Stack,
    (binary, offset): (&Binary, u64),
    mut may_be_caller: impl FnMut(u64) -> bool,
) -> Option<u64> {
    let distance = least_distance(MachineCode::of(binary)?, function_start(binary, offset)?)?;
    let lowest = registers.get(registers.isa.stack_pointer())?.checked_add(distance)?;
    let records = (lowest..u64::MAX - 8).step_by(8);
    let mut with_callers =
        records.map_while(|record| Some((record, stack.return_address_at(record + 8)?)));
    with_callers.find(|&(_, caller)| may_be_caller(caller)).map(|(record, _)| record)
}

/// In a stripped binary, only the call frame information tells where a function starts.
fn function_start(binary: &Binary, offset: u64) -> Option<u64> {
    let address = binary.link_address(offset)?;
    match binary.call_frame_entry(address) {
        Some(entry) => offset.checked_sub(address.checked_sub(entry.code.0)?),
        None => binary.symbol_at(offset).map(|symbol| symbol.start),
    }
}

/// How far the prologue at `start` takes the stack pointer below the frame pointer.
fn least_distance(code: MachineCode, start: u64) -> Option<u64> {
    let (stack, frame) = (code.isa.stack_pointer(), code.isa.frame_pointer());
    let (mut next, mut distance, mut largest) = (start, None::<i64>, None);
    for _ in 0..LONGEST_PROLOGUE {
        let Some(instruction) = code.instruction(next) else { break };
        if !matches!(instruction.flow, Flow::Next | Flow::Branch(_)) {
            break;
        }
        for effect in instruction.effects() {
            match effect {
                Effect::Set { to, from, offset } if (to, from) == (frame, stack) => {
                    distance = Some(offset)
                }
                Effect::Set { to, from, offset } if (to, from) == (stack, stack) => {
                    distance = distance.map(|distance| distance.saturating_sub(offset));
                }
                _ => {}
            }
        }
        // An early return may follow, and take the stack pointer back up.
        largest = largest.max(distance);
        next += instruction.length;
    }
    u64::try_from(largest?).ok()
}
