//! Decodes x86-64. The instructions that compilers use for addresses get exact steps. Any other
//! instruction forgets the registers that it writes.

use iced_x86::{ConditionCode, Decoder, DecoderOptions, FlowControl, InstructionInfo};
use iced_x86::{InstructionInfoFactory, Mnemonic, OpAccess, OpKind};

use super::instruction::{Flow, Instruction, Memory, Quirk, Register, Role, SCRATCH};
use super::instruction::{Segment, Step, Sum, WORD};
use crate::types::access::Direction;

type Decoded = iced_x86::Instruction;

const RAX: Register = 0;
pub const RBP: Register = 6;
pub const RSP: Register = 7;

pub fn decode(bytes: &[u8], address: u64, code: &mut Vec<Instruction>) {
    let mut factory = InstructionInfoFactory::new();
    for decoded in Decoder::with_ip(64, bytes, address, DecoderOptions::NONE) {
        let info = factory.info(&decoded);
        code.push(Instruction {
            address: decoded.ip(),
            length: decoded.len() as u8,
            memory: memory(&decoded, info),
            steps: exact_steps(&decoded).unwrap_or_else(|| forget_written(&decoded, info)),
            flow: flow(&decoded),
            quirk: quirk(&decoded),
        });
    }
}

fn general(register: iced_x86::Register) -> Option<Register> {
    /// DWARF's number for each register, in the order of x86's encoding.
    const NUMBERS: [Register; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
    register.is_gpr().then(|| NUMBERS[register.full_register().number()])
}

fn has_memory_operand(decoded: &Decoded) -> bool {
    decoded.op_kinds().any(|kind| kind == OpKind::Memory)
}

/// The address in the memory operand.
fn address(decoded: &Decoded) -> Sum {
    if decoded.is_ip_rel_memory_operand() {
        return Sum::address(decoded.ip_rel_memory_address());
    }
    Sum {
        base: general(decoded.memory_base()),
        index: general(decoded.memory_index()),
        scale: decoded.memory_index_scale().into(),
        ..Sum::constant(decoded.memory_displacement64().cast_signed())
    }
}

fn direction(access: OpAccess) -> Option<Direction> {
    match access {
        OpAccess::Read | OpAccess::CondRead => Some(Direction::Load),
        OpAccess::Write | OpAccess::CondWrite => Some(Direction::Store),
        OpAccess::ReadWrite | OpAccess::ReadCondWrite => Some(Direction::Update),
        _ => None,
    }
}

fn memory(decoded: &Decoded, info: &InstructionInfo) -> Option<Memory> {
    let Some(operand) = decoded.op_kinds().position(|kind| kind == OpKind::Memory) else {
        return implicit_memory(decoded, info);
    };
    let direction = match decoded.mnemonic() {
        Mnemonic::Prefetchnta | Mnemonic::Prefetchw => Direction::Load,
        Mnemonic::Prefetcht0 | Mnemonic::Prefetcht1 | Mnemonic::Prefetcht2 => Direction::Load,
        _ => direction(info.op_access(operand as u32))?,
    };
    let size = decoded.memory_size().size().max(1) as u64;
    let immediate = decoded.try_immediate(1).ok();
    let mut memory = Memory::new(address(decoded), size, direction);
    memory.segment = match decoded.segment_prefix() {
        iced_x86::Register::FS => Segment::Thread,
        iced_x86::Register::GS => Segment::PerCpu,
        _ => Segment::None,
    };
    memory.mask = match decoded.mnemonic() {
        Mnemonic::Test | Mnemonic::Or | Mnemonic::Xor => immediate,
        Mnemonic::And => immediate.map(|kept| !kept),
        _ => None,
    };
    memory.mask = memory.mask.map(|mask| mask & u64::MAX >> (64 - 8 * size.min(WORD)));
    memory.mask = memory.mask.filter(|&mask| mask != 0);
    if decoded.is_vsib() {
        memory.role = Role::Block;
    }
    Some(memory)
}

/// The memory of pushes, pops, calls, returns and string instructions.
fn implicit_memory(decoded: &Decoded, info: &InstructionInfo) -> Option<Memory> {
    let used = info.used_memory().iter().filter_map(|it| Some((it, direction(it.access())?)));
    let (used, direction) = used.max_by_key(|&(_, direction)| direction)?;
    let address = Sum::offset(general(used.base())?, used.displacement().cast_signed());
    let role = if decoded.is_stack_instruction() { Role::Stack } else { Role::Block };
    Some(Memory { role, ..Memory::new(address, WORD, direction) })
}

fn flow(decoded: &Decoded) -> Flow {
    let through = general(decoded.op0_register()).unwrap_or(SCRATCH);
    match decoded.flow_control() {
        FlowControl::UnconditionalBranch => Flow::Jump(decoded.near_branch_target()),
        FlowControl::ConditionalBranch => Flow::Branch(decoded.near_branch_target()),
        _ if decoded.mnemonic() == Mnemonic::Xbegin => Flow::Branch(decoded.near_branch_target()),
        FlowControl::Call if decoded.is_call_near() => Flow::Call(decoded.near_branch_target()),
        FlowControl::IndirectCall => Flow::IndirectCall(through),
        FlowControl::IndirectBranch => Flow::IndirectJump(through),
        FlowControl::Return | FlowControl::Exception => Flow::Stop,
        _ => Flow::Next,
    }
}

fn quirk(decoded: &Decoded) -> Quirk {
    let repeats = decoded.has_rep_prefix() || decoded.has_repne_prefix();
    match decoded.mnemonic() {
        Mnemonic::INVALID => Quirk::Invalid,
        Mnemonic::Nop | Mnemonic::Int3 => Quirk::Padding,
        Mnemonic::Cmp | Mnemonic::Test if decoded.try_immediate(1).is_err() => Quirk::Fusible,
        _ if repeats && decoded.is_string_instruction() => Quirk::Repeated,
        _ => Quirk::None,
    }
}

fn exact_steps(decoded: &Decoded) -> Option<Vec<Step>> {
    let whole = |register: iced_x86::Register| general(register).filter(|_| register.size() == 8);
    let move_stack = Step::Set(RSP, Sum::offset(RSP, decoded.stack_pointer_increment().into()));
    let load = |to| Step::Load { to, at: 0, size: 8 };
    let store = |from| Step::Store { from, at: 0 };
    let has_operand = has_memory_operand(decoded);
    Some(match decoded.mnemonic() {
        Mnemonic::Push => {
            whole(decoded.op0_register()).map(store).into_iter().chain([move_stack]).collect()
        }
        Mnemonic::Pop => vec![move_stack, load(whole(decoded.op0_register())?)],
        Mnemonic::Leave => vec![Step::Set(RSP, Sum::offset(RBP, 8)), load(RBP)],
        Mnemonic::Call | Mnemonic::Jmp if has_operand => vec![load(SCRATCH)],
        Mnemonic::Call | Mnemonic::Ret => Vec::new(),
        Mnemonic::Cdqe => vec![Step::Narrow(RAX)],
        Mnemonic::Syscall => vec![Step::Forget(RAX), Step::Number(2), Step::Number(11)],
        Mnemonic::Mov if decoded.op0_kind() == OpKind::Memory => match decoded.try_immediate(1) {
            Ok(value) if decoded.memory_size().size() == 8 => {
                vec![Step::Set(SCRATCH, Sum::constant(value.cast_signed())), store(SCRATCH)]
            }
            _ => vec![store(whole(decoded.op1_register())?)],
        },
        Mnemonic::Xchg => {
            let second = whole(decoded.op1_register())?;
            let keep = Step::Set(SCRATCH, Sum::offset(second, 0));
            match whole(decoded.op0_register()) {
                Some(first) => {
                    let copy = |to, from| Step::Set(to, Sum::offset(from, 0));
                    vec![keep, copy(second, first), copy(first, SCRATCH)]
                }
                None => vec![keep, load(second), store(SCRATCH)],
            }
        }
        _ => return arithmetic(decoded),
    })
}

/// The steps of an instruction that computes a register of 32 or 64 bits.
fn arithmetic(decoded: &Decoded) -> Option<Vec<Step>> {
    let width = decoded.op0_register().size();
    let to = general(decoded.op0_register()).filter(|_| width >= 4)?;
    let signed = |value: u64| if width == 4 { (value as i32).into() } else { value.cast_signed() };
    let immediate = decoded.try_immediate(decoded.op_count().checked_sub(1)?).ok().map(signed);
    let mut steps = Vec::new();
    let mut source = general(decoded.op1_register());
    if decoded.op1_kind() == OpKind::Memory && decoded.mnemonic() != Mnemonic::Lea {
        let size = u8::try_from(decoded.memory_size().size()).ok()?;
        steps.push(Step::Load { to: SCRATCH, at: 0, size });
        source = Some(SCRATCH);
    }
    let own = Sum::offset(to, 0);
    let set = |sum| Step::Set(to, sum);
    steps.push(match (decoded.mnemonic(), source, immediate) {
        (Mnemonic::Lea, ..) => set(address(decoded)),
        (Mnemonic::Mov | Mnemonic::Movsxd, Some(from), _) => set(Sum::offset(from, 0)),
        (Mnemonic::Movzx | Mnemonic::Movsx, ..) => Step::Number(to),
        (Mnemonic::Mov, _, Some(value)) => set(Sum::constant(value)),
        (Mnemonic::Xor | Mnemonic::Sub, Some(from), _) if from == to => set(Sum::constant(0)),
        (Mnemonic::Add, Some(from), _) => set(own.plus(from, 1)),
        (Mnemonic::Sub, Some(from), _) => set(own.plus(from, -1)),
        (Mnemonic::Add, _, Some(value)) => set(Sum::offset(to, value)),
        (Mnemonic::Sub, _, Some(value)) => set(Sum::offset(to, value.wrapping_neg())),
        (Mnemonic::Inc, ..) => set(Sum::offset(to, 1)),
        (Mnemonic::Dec, ..) => set(Sum::offset(to, -1)),
        (Mnemonic::Neg, ..) => set(Sum::scaled(to, -1)),
        (Mnemonic::Not, ..) => set(Sum::constant(-1).plus(to, -1)),
        (Mnemonic::Shl | Mnemonic::Sal, _, Some(bits)) => set(Sum::scaled(to, 1 << (bits & 63))),
        (Mnemonic::Imul, Some(from), Some(factor)) => set(Sum::scaled(from, factor)),
        (Mnemonic::Imul, Some(from), None) => Step::Multiply(to, [to, from]),
        (Mnemonic::And, _, Some(mask)) => Step::And { to, from: to, mask },
        (_, Some(from), _) if decoded.condition_code() != ConditionCode::None => {
            Step::Choose(to, [to, from])
        }
        _ => return None,
    });
    if width == 4 || decoded.mnemonic() == Mnemonic::Movsxd {
        steps.push(Step::Narrow(to));
    }
    Some(steps)
}

fn forget_written(decoded: &Decoded, info: &InstructionInfo) -> Vec<Step> {
    use Mnemonic::*;
    let gives_number = decoded.op0_register().size() == 4
        || matches!(
            decoded.mnemonic(),
            Shr | Sar
                | Shl
                | Shrx
                | Sarx
                | Shlx
                | Mul
                | Imul
                | Div
                | Idiv
                | Bsf
                | Bsr
                | Tzcnt
                | Lzcnt
        );
    let is_written = |access| direction(access).is_some_and(|it| it != Direction::Load);
    let written = info.used_registers().iter().filter(|used| is_written(used.access()));
    let step = |used: &iced_x86::UsedRegister| match general(used.register())? {
        RSP if decoded.stack_pointer_increment() != 0 => {
            Some(Step::Set(RSP, Sum::offset(RSP, decoded.stack_pointer_increment().into())))
        }
        to if gives_number || used.register().size() < 8 => Some(Step::Number(to)),
        to => Some(Step::Forget(to)),
    };
    written.filter_map(step).collect()
}
