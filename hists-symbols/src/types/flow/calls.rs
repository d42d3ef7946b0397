//! What a call does to the registers and the stack.

use super::facts::Facts;
use super::place;
use super::state::State;
use super::value::{Base, Value};
use crate::types::code::instruction::{Flow, Instruction, WORD};
use crate::types::code::jump_tables::Constants;
use crate::types::function::Space;
use crate::types::links::Link;
use crate::types::model::Kind;

/// The hooks that tracing compiles into each function. They keep every register.
const TRACING_HOOKS: [&str; 3] = ["__fentry__", "mcount", "_mcount"];

/// The address that a call goes to, or the entry of the GOT that it goes through, if the
/// instruction alone says.
pub fn written_target(instruction: &Instruction) -> Option<u64> {
    match (instruction.flow, instruction.memory) {
        (Flow::Call(target), _) => Some(target),
        (_, Some(memory)) if memory.address.is_address => {
            Some(memory.address.constant.cast_unsigned())
        }
        _ => None,
    }
}

pub fn apply<'a>(facts: &Facts<'_, 'a>, at: usize, state: &mut State<'a>) {
    let (instruction, machine) = (&facts.code[at], facts.machine);
    let through = match instruction.flow {
        Flow::IndirectCall(register) => state.get(register),
        _ => Value::UNKNOWN,
    };
    let target = written_target(instruction).or(global(through));
    let symbol = target.and_then(|it| facts.program.image.symbol(it)).map(|it| it.name.bytes());
    let name = symbol.and_then(|it| it.split(|&byte| byte == b'@').next());
    if TRACING_HOOKS.iter().any(|hook| name == Some(hook.as_bytes())) {
        return;
    }
    // The function in a descriptor of a thread-local variable also keeps all other registers.
    if through.base == Base::Static(Space::ThreadLocal) {
        return state.set(machine.results[0], through);
    }
    let result = match name {
        Some(b"__tls_get_addr") => thread_local(facts, state.get(machine.arguments[0])),
        _ => result(facts, instruction, target, through),
    };
    forget_reachable_slots(facts, at, target, state);
    // GCC keeps values in volatile registers across calls to functions whose code it has seen.
    if !matches!(instruction.flow, Flow::Call(_)) || name != symbol {
        let volatile =
            (0..machine.registers).filter(|register| machine.volatile >> register & 1 == 1);
        volatile.for_each(|register| state.set(register, Value::UNDEFINED));
    }
    state.set(machine.results[0], result.unwrap_or(Value::UNKNOWN));
    state.set(machine.results[1], Value::UNKNOWN);
}

/// Forgets the parts of the stack that the call at a position may write to.
fn forget_reachable_slots<'a>(
    facts: &Facts<'_, 'a>,
    at: usize,
    target: Option<u64>,
    state: &mut State<'a>,
) {
    let (program, machine) = (facts.program, facts.machine);
    for &register in machine.arguments.iter().chain([&machine.result_address]) {
        let value = state.get(register);
        if value.base != Base::Frame {
            continue;
        }
        let as_result = || {
            let ty = program.type_of(program.callee(facts.code[at].end(), target).result?)?;
            (register == machine.result_address && ty.size > 2 * WORD).then_some((0, ty.size))
        };
        let in_variable = facts.place(at, value).ok().map(|it| (it.offset, it.ty.size));
        let (within, size) = in_variable.or_else(as_result).unwrap_or((0, u64::MAX));
        let start = value.offset.wrapping_sub(within);
        state.forget_slots(start, start.saturating_add_unsigned(size));
        state.escape(value);
    }
    state.forget_escaped(|offset| facts.variables.has_whole_variable(at, offset));
}

fn global(value: Value) -> Option<u64> {
    (value.base == Base::Static(Space::Global) && value.stride == 0)
        .then_some(value.offset.cast_unsigned())
}

fn result<'a>(
    facts: &Facts<'_, 'a>,
    call: &Instruction,
    target: Option<u64>,
    through: Value<'a>,
) -> Option<Value<'a>> {
    let program = facts.program;
    let id = match through.base {
        Base::Object(object) if let Kind::Function(result) = object.ty.kind => result,
        _ => program.callee(call.end(), target).result,
    };
    let ty = program.type_of(id?)?;
    // C++ returns even a class of one pointer in memory, if it has a destructor.
    let is_in_register =
        matches!(ty.kind, Kind::Pointer(_)) || (program.function.is_rust && ty.size == WORD);
    is_in_register.then(|| place::pointer_in(program, ty, 0))?
}

/// The result of `__tls_get_addr`, whose argument points to a module and an offset in the GOT.
fn thread_local<'a>(facts: &Facts<'_, 'a>, argument: Value<'a>) -> Option<Value<'a>> {
    let (program, module) = (facts.program, global(argument)?);
    let offset = match (program.links.at(module)?, program.links.at(module.wrapping_add(WORD))) {
        (Link::ThreadModule, Some(&Link::ThreadLocal(offset))) => offset,
        (Link::ThreadModule, None) => program.pointer(module.wrapping_add(WORD))?,
        _ => return None,
    };
    Some(Value::exact(Base::Static(Space::ThreadLocal), offset.cast_signed()))
}
