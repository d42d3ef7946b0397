//! Runs the instructions of one block on what is known about the registers and the stack.

use super::calls;
use super::facts::Facts;
use super::merge::{Edge, merge};
use super::operand::{Operand, evaluate};
use super::reconcile::reconcile;
use super::state::State;
use super::value::{Base, Value};
use crate::types::access::Direction;
use crate::types::code::graph::Block;
use crate::types::code::instruction::{Register, Role, SCRATCH, Step, WORD};
use crate::types::function::Space;

/// Turns the state before a block into that after it. `visit` gets each memory operand, with the
/// position of its instruction.
pub fn run<'a>(
    facts: &Facts<'_, 'a>,
    block: &Block,
    state: &mut State<'a>,
    mut visit: impl FnMut(usize, &Operand<'a>),
) {
    for at in block.instructions.clone() {
        let stack_pointer = facts.frame.stack_pointer[at].map(|it| Value::exact(Base::Frame, it));
        state.set(facts.machine.stack_pointer, stack_pointer.unwrap_or(Value::UNKNOWN));
        apply_claims(facts, at, at == block.instructions.start, state);
        let operand = Operand::of(facts, at, state);
        if let Some(operand) = &operand {
            visit(at, operand);
        }
        execute(facts, at, operand, state);
    }
}

/// Applies what the debug data says about each register whose value or whose variables have just
/// changed.
fn apply_claims<'a>(facts: &Facts<'_, 'a>, at: usize, starts_block: bool, state: &mut State<'a>) {
    let all_new = starts_block || facts.code[at - 1].is_call();
    let changed = if all_new { u64::MAX } else { facts.variables.changed(at) };
    for claims in facts.variables.claims(at) {
        let register = claims[0].register;
        if changed >> register & 1 == 1 || facts.code[at - 1].writes(register) {
            let before = state.get(register);
            let after = reconcile(facts, at, before, claims.iter().map(|claim| claim.value));
            if matches!(before.base, Base::Unknown(_)) && before.symbol != 0 {
                state.learn(before, after);
            }
            state.set(register, after);
        }
    }
}

fn execute<'a>(
    facts: &Facts<'_, 'a>,
    at: usize,
    operand: Option<Operand<'a>>,
    state: &mut State<'a>,
) {
    let instruction = &facts.code[at];
    let mut overwritten = operand.filter(|it| it.memory.direction != Direction::Load);
    for &step in &instruction.steps {
        if let (Step::Store { from, at: skip }, Some(operand)) = (step, &operand) {
            overwritten.take().inspect(|it| forget_overwritten(it, state));
            let from_here = Some(from);
            name_unknowns(at, if skip == 0 { [from_here, None] } else { [None, from_here] }, state);
            store(facts, at, operand.address.moved(skip.into()), state.get(from), state);
        } else if let Some(to) = step.written() {
            let value = compute(facts, at, step, operand.as_ref(), state);
            state.set(to, value);
        }
    }
    overwritten.inspect(|it| forget_overwritten(it, state));
    if instruction.is_call() {
        calls::apply(facts, at, state);
    }
    state.set(SCRATCH, Value::UNDEFINED);
}

fn forget_overwritten(operand: &Operand, state: &mut State) {
    let Operand { address, memory, .. } = operand;
    if address.base == Base::Frame {
        let is_exact = address.stride == 0 && memory.role != Role::Block;
        let end =
            if is_exact { address.offset.saturating_add_unsigned(memory.size) } else { i64::MAX };
        state.forget_slots(address.offset, end);
    }
}

fn store<'a>(
    facts: &Facts<'_, 'a>,
    at: usize,
    address: Value<'a>,
    value: Value<'a>,
    state: &mut State<'a>,
) {
    state.escape(value);
    if address.base == Base::Frame && address.stride == 0 {
        state.set_slot(address.offset, value);
        // Code without optimisation stores a parameter in its variable, and goes on with the
        // register.
        if matches!(value.base, Base::Unknown(_)) {
            let claims = facts.variables.pointers_in_slot(facts.program, at + 1, address.offset);
            state.learn(value, reconcile(facts, at, value, claims.iter().copied()));
        }
    }
}

/// The value that a step of the instruction at a position gives its register.
fn compute<'a>(
    facts: &Facts<'_, 'a>,
    at: usize,
    step: Step,
    operand: Option<&Operand<'a>>,
    state: &mut State<'a>,
) -> Value<'a> {
    match (step, operand) {
        (Step::Set(_, sum), _) => {
            name_unknowns(at, [sum.base, sum.index], state);
            evaluate(facts, &sum, |register| state.get(register))
        }
        (Step::Narrow(register), _) => state.get(register).narrowed(),
        (Step::Load { at: skip, size, .. }, Some(operand)) if u64::from(size) == WORD => {
            operand.load(facts, state, skip.into())
        }
        (Step::Load { .. } | Step::Number(_), _) => Value::NUMBER,
        (Step::Choose(_, [a, b]), _) => merge(facts, at, state.get(a), state.get(b), Edge::Forward),
        (Step::Multiply(_, factors), _) => product(factors, state),
        (Step::And { from, mask, .. }, _) => state.get(from).masked(mask),
        (Step::Insert { to, bits, shift }, _) => match state.get(to).constant() {
            Some(old) => {
                Value::exact(Base::Number, old & !(0xffff << shift) | i64::from(bits) << shift)
            }
            None => Value::UNKNOWN,
        },
        (Step::ThreadPointer(_), _) => Value::exact(Base::Static(Space::Thread), 0),
        (Step::Forget(_) | Step::Store { .. }, _) => Value::UNKNOWN,
    }
}

/// Gives symbols to the two registers that the instruction at a position copies or adds.
fn name_unknowns(at: usize, registers: [Option<Register>; 2], state: &mut State) {
    for (register, symbol) in registers.into_iter().zip(2 * at as u32 + 1..) {
        register.into_iter().for_each(|register| state.name(register, symbol));
    }
}

fn product<'a>(factors: [Register; 2], state: &State<'a>) -> Value<'a> {
    let [a, b] = factors.map(|register| state.get(register));
    match (a.constant(), b.constant()) {
        (_, Some(factor)) => a.times(factor),
        (Some(factor), _) => b.times(factor),
        _ => Value::NUMBER,
    }
}
