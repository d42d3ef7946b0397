//! Infers the unwind rule for code that has none, such as hand-written assembly or musl.
//!
//! The code itself knows where its return address is. So the instructions are followed from the
//! sampled address to a return, and each register's value is kept in terms of the registers at the
//! start. For `add $24, %rsp; pop %rbx; ret`, the return address turns out to be at `rsp + 32`, and
//! the caller's `rbx` at `rsp + 24`.
//!
//! The result can be wrong, mainly because a call may never return, and the bytes after it then
//! belong to other code. Paths with the fewest calls are therefore tried first, and the unwinder
//! checks each return address that such a rule finds.

use std::collections::VecDeque;
use std::ops::Range;

use gimli::Register;
use rustc_hash::FxHashSet;

use super::instruction::{Effect, Flow, Instruction};
use super::machine_code::MachineCode;
use super::registers::{Isa, SLOTS};
use super::rule::{FrameAddress, Recovery, Rule};

/// The most instructions that one search follows. Unrolled cryptographic routines have several
/// thousand between two branches.
const MAX_INSTRUCTIONS: usize = 16 << 10;

/// The value that a register had at the start, plus a constant.
type RegisterOffset = (Register, i64);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    Is(RegisterOffset),
    /// What the memory at this place held at the start.
    LoadedFrom(RegisterOffset),
    Unknown,
}

/// One way through the code, as far as it has been followed.
#[derive(Clone)]
struct Path {
    offset: u64,
    registers: [Value; SLOTS],
    stores: Vec<(RegisterOffset, Value)>,
    /// The stack pointer at each of the path's calls, and the callee if that is known.
    calls: Vec<(Value, Option<u64>)>,
}

/// The rule for `offset`. `is_return` says that a call has just returned there.
pub fn infer_rule(code: MachineCode, offset: u64, is_return: bool) -> Option<Rule> {
    let symbol = code.binary.symbol_at(offset.checked_sub(is_return.into())?);
    let function = symbol.map(|symbol| symbol.start..symbol.start.saturating_add(symbol.size));
    let mut start = Path::new(offset);
    if is_return {
        let callee = match code.call_before(offset) {
            Some(Flow::Call(callee)) => callee,
            _ => None,
        };
        start.pass_call(code.isa, callee, &function)?;
    }
    // Assembly may call without a frame. But such a call is also what a path seems to have made
    // when it has run on into the next function, so its callee must be known to return.
    search(code, start, &function, |path| {
        let returns = |callee: Option<u64>| callee.is_some_and(|entry| can_return(code, entry));
        path.rule(code.isa).filter(|_| path.callees_without_a_frame(code.isa).all(returns))
    })
}

/// Whether some path leads from the first instruction of a function back to its caller.
pub fn can_return(code: MachineCode, entry: u64) -> bool {
    let stack_pointer = code.isa.stack_pointer();
    let balanced = Value::Is((stack_pointer, code.isa.bytes_pushed_by_call()));
    let returns = |path: &Path| path.rule(code.isa).filter(|_| path.get(stack_pointer) == balanced);
    search(code, Path::new(entry), &None, returns).is_some()
}

/// Gives each path that reaches a return to `accept`, until that makes a rule of one.
fn search(
    code: MachineCode,
    start: Path,
    function: &Option<Range<u64>>,
    mut accept: impl FnMut(&Path) -> Option<Rule>,
) -> Option<Rule> {
    let (mut paths, mut visited) = (VecDeque::from([start]), FxHashSet::default());
    while let Some(mut path) = paths.pop_front() {
        while visited.len() < MAX_INSTRUCTIONS
            && visited.insert(path.offset)
            && let Some(instruction) = code.instruction(path.offset)
        {
            path.apply(&instruction);
            let next = path.offset + instruction.length;
            path.offset = match instruction.flow {
                Flow::Next => next,
                Flow::Jump(target) => target,
                Flow::Branch(target) => {
                    paths.push_front(Path { offset: target, ..path.clone() });
                    next
                }
                Flow::Call(callee) => {
                    path.offset = next;
                    paths.extend(path.pass_call(code.isa, callee, function).map(|()| path));
                    break;
                }
                // The first case of a switch usually follows its jump.
                Flow::IndirectJump => {
                    paths.push_back(Path { offset: next, ..path });
                    break;
                }
                Flow::Return => match accept(&path) {
                    Some(rule) => return Some(rule),
                    None => break,
                },
                Flow::Stop => break,
            };
        }
    }
    None
}

impl Path {
    fn new(offset: u64) -> Self {
        let registers = std::array::from_fn(|number| Value::Is((Register(number as u16), 0)));
        Self { offset, registers, stores: Vec::new(), calls: Vec::new() }
    }

    fn get(&self, Register(number): Register) -> Value {
        self.registers[usize::from(number)]
    }

    fn place(&self, base: Register, offset: i64) -> Option<RegisterOffset> {
        let Value::Is((original, distance)) = self.get(base) else { return None };
        Some((original, distance.checked_add(offset)?))
    }

    fn apply(&mut self, instruction: &Instruction) {
        for effect in instruction.effects() {
            let (Register(written), value) = match effect {
                Effect::Set { to, from, offset: 0 } => (to, self.get(from)),
                Effect::Set { to, from, offset } => {
                    (to, self.place(from, offset).map_or(Value::Unknown, Value::Is))
                }
                Effect::Load { to, base, offset } => {
                    (to, self.place(base, offset).map_or(Value::Unknown, |place| self.load(place)))
                }
                Effect::Clobber(register) => (register, Value::Unknown),
                Effect::Store { from, base, offset } => {
                    if let Some(place) = self.place(base, offset) {
                        self.stores.retain(|store| store.0 != place);
                        self.stores.push((place, self.get(from)));
                    }
                    continue;
                }
            };
            self.registers[usize::from(written)] = value;
        }
    }

    fn load(&self, place: RegisterOffset) -> Value {
        let store = self.stores.iter().find(|store| store.0 == place);
        store.map_or(Value::LoadedFrom(place), |store| store.1)
    }

    /// Notes that a call has returned to `self.offset`. `None` if the call ends the `function`, and
    /// so cannot return.
    fn pass_call(
        &mut self,
        isa: Isa,
        callee: Option<u64>,
        function: &Option<Range<u64>>,
    ) -> Option<()> {
        self.calls.push((self.get(isa.stack_pointer()), callee));
        self.registers[usize::from(isa.return_address().0)] = Value::Unknown;
        function.as_ref().is_none_or(|function| self.offset != function.end).then_some(())
    }

    /// For a path that has returned: what it called with nothing but its return address on the
    /// stack. The ABI forbids such a call, as the stack is then misaligned.
    fn callees_without_a_frame(&self, isa: Isa) -> impl Iterator<Item = Option<u64>> {
        let at_return = self.place(isa.stack_pointer(), -isa.bytes_pushed_by_call()).map(Value::Is);
        self.calls.iter().filter(move |call| Some(call.0) == at_return).map(|call| call.1)
    }

    /// For a path that has returned: how the registers that it started with give the caller's.
    fn rule(&self, isa: Isa) -> Option<Rule> {
        let (base, frame_address) = self.place(isa.stack_pointer(), 0)?;
        let recovery = |register| match self.get(register) {
            Value::Is((original, 0)) => Some(Recovery::In(original)),
            Value::LoadedFrom((original, offset)) if original == base => {
                offset.checked_sub(frame_address).map(Recovery::At)
            }
            _ => None,
        };
        let changed = isa.callee_saved().filter(|&it| self.get(it) != Value::Is((it, 0)));
        let return_address = recovery(isa.return_address())?;
        Some(Rule {
            frame_address: FrameAddress::Offset(base, frame_address),
            saved: changed.map(|it| (it, recovery(it).unwrap_or(Recovery::Undefined))).collect(),
            is_signal_frame: false,
            is_signed: isa == Isa::Aarch64,
            is_frameless: isa == Isa::Aarch64 && matches!(return_address, Recovery::In(_)),
            is_inferred: true,
            return_address,
        })
    }
}
