//! The [`Instruction`]s of x86-64.

use gimli::{Register, X86_64};
use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Mnemonic, OpAccess, OpKind};
use iced_x86::{InstructionInfoFactory, InstructionInfoOptions};

use super::instruction::{Effect, Flow, Instruction};

pub const LONGEST_INSTRUCTION: u64 = 15;
/// `mov $15, %rax; syscall`
pub const SIGRETURN: &[u8] = &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];

const SP: Register = X86_64::RSP;

/// Decodes the instruction at the start of `bytes`, which lie at `offset`.
pub fn decode(bytes: &[u8], offset: u64) -> Option<Instruction> {
    let decoded = Decoder::with_ip(64, bytes, offset, DecoderOptions::NONE).decode();
    if decoded.is_invalid() {
        return None;
    }
    let (length, flow) = (decoded.len() as u64, flow(&decoded));
    let move_stack = |offset| Effect::Set { to: SP, from: SP, offset };
    let pop = |to| [Effect::Load { to, base: SP, offset: 0 }, move_stack(8)];
    let first = general(decoded.op0_register());
    Some(match (flow, decoded.code(), first) {
        (Flow::Return, ..) => Instruction::new(length, flow, pop(X86_64::RA)),
        (Flow::Next, Code::Push_r64, Some(from)) => {
            let store = Effect::Store { from, base: SP, offset: 0 };
            Instruction::new(length, flow, [move_stack(-8), store])
        }
        (Flow::Next, Code::Pop_r64, Some(to)) if to != SP => {
            Instruction::new(length, flow, pop(to))
        }
        (Flow::Next, Code::Leaveq, _) => {
            let discard_frame = Effect::Set { to: SP, from: X86_64::RBP, offset: 0 };
            Instruction::new(length, flow, [discard_frame].into_iter().chain(pop(X86_64::RBP)))
        }
        (Flow::Next, ..) => {
            let pushed = Some(decoded.stack_pointer_increment()).filter(|&bytes| bytes != 0);
            let effect = transfer(&decoded).or_else(|| clobber(&decoded));
            let effects = pushed.map(|bytes| move_stack(bytes.into())).into_iter().chain(effect);
            Instruction::new(length, flow, effects)
        }
        _ => Instruction::new(length, flow, []),
    })
}

fn flow(decoded: &iced_x86::Instruction) -> Flow {
    let target = decoded.near_branch_target();
    match decoded.flow_control() {
        FlowControl::Call if decoded.is_call_near() => Flow::Call(Some(target)),
        FlowControl::IndirectCall if decoded.is_call_near_indirect() => Flow::Call(None),
        FlowControl::ConditionalBranch => Flow::Branch(target),
        FlowControl::UnconditionalBranch => Flow::Jump(target),
        FlowControl::IndirectBranch if decoded.is_ip_rel_memory_operand() => Flow::Return,
        FlowControl::IndirectBranch => Flow::IndirectJump,
        FlowControl::Return if decoded.code() == Code::Retnq => Flow::Return,
        FlowControl::Return | FlowControl::Exception => Flow::Stop,
        _ if matches!(decoded.mnemonic(), Mnemonic::Hlt | Mnemonic::Int3) => Flow::Stop,
        _ => Flow::Next,
    }
}

/// The effect of a `mov`, `lea`, `add` or `sub` whose 64-bit result can be followed.
fn transfer(decoded: &iced_x86::Instruction) -> Option<Effect> {
    let (first, second) = (general(decoded.op0_register()), general(decoded.op1_register()));
    let is_indexed = decoded.memory_index() != iced_x86::Register::None;
    let base = general(decoded.memory_base()).filter(|_| !is_indexed);
    let offset = decoded.memory_displacement64().cast_signed();
    let constant = || decoded.try_immediate(1).ok().map(u64::cast_signed);
    Some(match (decoded.mnemonic(), first, second) {
        (Mnemonic::Mov, Some(to), Some(from)) => Effect::Set { to, from, offset: 0 },
        (Mnemonic::Mov, Some(to), None) => Effect::Load { to, base: base?, offset },
        (Mnemonic::Mov, None, Some(from)) => Effect::Store { from, base: base?, offset },
        (Mnemonic::Lea, Some(to), _) => Effect::Set { to, from: base?, offset },
        (Mnemonic::Add, Some(to), _) => Effect::Set { to, from: to, offset: constant()? },
        (Mnemonic::Sub, Some(to), _) => Effect::Set { to, from: to, offset: -constant()? },
        _ => return None,
    })
}

/// The effect of any other instruction whose first operand is a general register.
fn clobber(decoded: &iced_x86::Instruction) -> Option<Effect> {
    let is_register = decoded.op_count() > 0 && decoded.op0_kind() == OpKind::Register;
    let register = general(decoded.op0_register().full_register()).filter(|_| is_register)?;
    let options =
        InstructionInfoOptions::NO_MEMORY_USAGE | InstructionInfoOptions::NO_REGISTER_USAGE;
    let access = InstructionInfoFactory::new().info_options(decoded, options).op0_access();
    let is_written = !matches!(access, OpAccess::None | OpAccess::Read | OpAccess::CondRead);
    is_written.then_some(Effect::Clobber(register))
}

/// The DWARF number of a 64-bit general register.
fn general(register: iced_x86::Register) -> Option<Register> {
    const BY_ENCODING: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
    register.is_gpr64().then(|| Register(BY_ENCODING[register.number()]))
}
