//! x86-64 and i386, spelled as objdump spells them.

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Formatter, GasFormatter, Instruction, IntelFormatter,
    MemorySizeOptions, OpKind, Register,
};

use super::code::{Code, Decoded, Flow, Syntax, blank_target};

/// Linkers put a fixed-address program here or above. A smaller number is no address.
const LOWEST_FIXED_ADDRESS: u64 = 0x40_0000;
/// objdump omits the size suffix of these mnemonics, because their operand always has the size of a
/// stack word.
const NEEDLESS_SUFFIXES: [&str; 8] =
    ["callq", "jmpq", "pushq", "popq", "calll", "jmpl", "pushl", "popl"];

pub fn disassemble(bits: u32, code: &Code, syntax: Syntax) -> Vec<Decoded> {
    let mut formatter = formatter(syntax);
    let (mut found, mut offset) = (Vec::new(), 0);
    while offset < code.bytes.len() {
        let address = code.start.wrapping_add(offset as u64);
        let mut decoder =
            Decoder::with_ip(bits, &code.bytes[offset..], address, DecoderOptions::NONE);
        let instruction = decoder.decode();
        let length = if instruction.is_invalid() { 1 } else { instruction.len() };
        if !code.omits(offset as u64..(offset + length) as u64, &mut found) {
            found.push(Decoded {
                offset: offset as u64,
                ..describe(&instruction, code, &mut *formatter)
            });
        }
        offset += length;
    }
    found
}

fn formatter(syntax: Syntax) -> Box<dyn Formatter> {
    let mut formatter: Box<dyn Formatter> = match syntax {
        Syntax::Att => Box::new(GasFormatter::new()),
        Syntax::Intel => Box::new(IntelFormatter::new()),
    };
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_add_leading_zero_to_hex_numbers(false);
    options.set_small_hex_numbers_in_decimal(false);
    options.set_rip_relative_addresses(true);
    options.set_show_zero_displacements(true);
    options.set_show_branch_size(false);
    if syntax == Syntax::Intel {
        options.set_memory_size_options(MemorySizeOptions::Always);
    }
    formatter
}

fn describe(instruction: &Instruction, code: &Code, formatter: &mut dyn Formatter) -> Decoded {
    let mut decoded = Decoded::default();
    formatter.format_mnemonic(instruction, &mut decoded.mnemonic);
    if NEEDLESS_SUFFIXES.iter().any(|sized| decoded.mnemonic.ends_with(sized)) {
        decoded.mnemonic.pop();
    }
    if matches!(instruction.op0_kind(), OpKind::NearBranch32 | OpKind::NearBranch64) {
        let (target, is_call) = (instruction.near_branch_target(), instruction.is_call_near());
        // Until a module is relocated, a branch's displacement is 0 on x86-64 and -4 on i386.
        let is_blank = instruction.len() > 4 && instruction.next_ip().wrapping_sub(target) <= 4;
        (decoded.flow, decoded.operands) = match is_call {
            _ if code.unrelocated && is_blank => blank_target(is_call),
            true => code.call(target),
            false => code.jump(target),
        };
        return decoded;
    }
    formatter.format_all_operands(instruction, &mut decoded.operands);
    decoded.comment = data_name(instruction, code);
    decoded.flow = match instruction.flow_control() {
        FlowControl::IndirectCall => Flow::Call(None),
        FlowControl::IndirectBranch => Flow::Leave(None),
        FlowControl::Return => Flow::Return,
        _ => Flow::Next,
    };
    decoded
}

fn data_name(instruction: &Instruction, code: &Code) -> Option<String> {
    if instruction.is_ip_rel_memory_operand() {
        return code.name(instruction.ip_rel_memory_address());
    }
    let may_be_fixed = |address: &u64| code.start.min(*address) >= LOWEST_FIXED_ADDRESS;
    let is_per_thread = matches!(instruction.segment_prefix(), Register::FS | Register::GS);
    (0..instruction.op_count()).find_map(|operand| match instruction.op_kind(operand) {
        OpKind::Memory if instruction.memory_base() == Register::None && !is_per_thread => {
            code.name(Some(instruction.memory_displacement64()).filter(may_be_fixed)?)
        }
        // A constant can fall inside a symbol by chance, but hardly on its very start.
        OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64 => {
            let value = Some(instruction.immediate(operand)).filter(may_be_fixed)?;
            (code.symbol_at)(value).filter(|&(_, start)| start == value).map(|(name, _)| name)
        }
        _ => None,
    })
}
