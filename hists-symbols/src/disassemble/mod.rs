//! Turns a function's bytes into instructions, with names for what they refer to.

mod aarch64;
mod code;
mod x86;

pub use self::code::{Code, Decoded, Flow, Syntax, WHOLE};
use crate::Architecture;

/// Disassembles `code`. The error says why that is not possible.
pub fn disassemble(
    architecture: Architecture,
    code: &Code,
    syntax: Syntax,
) -> Result<Vec<Decoded>, String> {
    let mut found = match architecture {
        Architecture::X86_64 => x86::disassemble(64, code, syntax),
        Architecture::I386 => x86::disassemble(32, code, syntax),
        Architecture::Aarch64 => aarch64::disassemble(code).map_err(|error| error.to_string())?,
        other => {
            return Err(format!(
                "its code is for {other}, and only x86-64, i386 and aarch64 can be disassembled; \
                 look its offsets up with objdump"
            ));
        }
    };
    for decoded in found.iter_mut().filter(|_| !code.unrelocated) {
        if let Flow::Call(Some(target)) | Flow::Leave(Some(target)) = decoded.flow {
            decoded.callee = (code.symbol_at)(target).map(|(name, _)| name);
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lines of code at 0x401000, with `other` at 0x402000 and `table` at 0x404000.
    fn lines(architecture: Architecture, bytes: &[u8], syntax: Syntax) -> Vec<(String, Flow)> {
        let symbol_at = |address: u64| match address {
            0x402000..0x402100 => Some(("other".to_owned(), 0x402000)),
            0x404000..0x404100 => Some(("table".to_owned(), 0x404000)),
            _ => None,
        };
        let code = Code {
            bytes,
            start: 0x401000,
            unrelocated: false,
            wanted: WHOLE,
            symbol_at: &symbol_at,
        };
        let line = |found: Decoded| {
            let comment = found.comment.map_or_else(String::new, |name| format!(" # {name}"));
            let text =
                format!("{:x}: {} {}{comment}", found.offset, found.mnemonic, found.operands);
            (text.trim_end().to_owned(), found.flow)
        };
        disassemble(architecture, &code, syntax).unwrap().into_iter().map(line).collect()
    }

    #[test]
    fn each_stretch_that_is_not_wanted_becomes_one_line() {
        let nops = [0x1f, 0x20, 0x03, 0xd5].repeat(6);
        let long_nops = [0x0f, 0x1f, 0x40, 0x00].repeat(6);
        for (architecture, bytes) in
            [(Architecture::Aarch64, &nops), (Architecture::X86_64, &long_nops)]
        {
            let wanted = &[9..10, 20..21];
            let code = Code { bytes, start: 0, unrelocated: false, wanted, symbol_at: &|_| None };
            let found = disassemble(architecture, &code, Syntax::Att).unwrap();
            let found = Vec::from_iter(found.iter().map(|it| (it.offset, it.is_omitted())));
            assert_eq!(found, [(0, true), (8, false), (12, true), (20, false)]);
        }
    }

    #[track_caller]
    fn assert_lines(found: Vec<(String, Flow)>, expected: &[(&str, Flow)]) {
        let found: Vec<_> = found.iter().map(|(text, flow)| (text.as_str(), *flow)).collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn x86_names_targets_and_data() {
        let bytes = b"\x8b\x05\x02\x30\0\0\x74\xf8\xe8\xf3\x0f\0\0\xe9\xfe\x0f\0\0\xff\xe0\
                      \x8b\x04\x85\0\x40\x40\0\x06\xc3\x0f";
        assert_lines(
            lines(Architecture::X86_64, bytes, Syntax::Att),
            &[
                ("0: mov 0x3002(%rip),%eax # table+0x8", Flow::Next),
                ("6: je 0", Flow::Jump(0)),
                ("8: call other", Flow::Call(Some(0x402000))),
                ("d: jmp other+0x10", Flow::Leave(Some(0x402010))),
                ("12: jmp *%rax", Flow::Leave(None)),
                ("14: mov 0x404000(,%rax,4),%eax # table", Flow::Next),
                ("1b: (bad)", Flow::Next),
                ("1c: ret", Flow::Return),
                ("1d: (bad)", Flow::Next),
            ],
        );
    }

    #[test]
    fn the_size_of_a_stack_word_goes_unsaid() {
        for (architecture, base) in
            [(Architecture::X86_64, "(%rax)"), (Architecture::I386, "(%eax)")]
        {
            let found = lines(architecture, b"\xff\x10\xff\x20\xff\x30\x8f\x00", Syntax::Att);
            let expected =
                ["0: call *", "2: jmp *", "4: push ", "6: pop "].map(|it| format!("{it}{base}"));
            assert_eq!(Vec::from_iter(found.into_iter().map(|(text, _)| text)), expected);
        }
    }

    #[test]
    fn i386_in_intel_syntax() {
        assert_lines(
            lines(Architecture::I386, b"\x40\x89\x45\xf8\x68\0\x40\x40\0", Syntax::Intel),
            &[
                ("0: inc eax", Flow::Next),
                ("1: mov dword ptr [ebp-0x8],eax", Flow::Next),
                ("4: push 0x404000 # table", Flow::Next),
            ],
        );
    }

    #[test]
    fn aarch64_follows_pages_only_while_they_are_certain() {
        let words: [u32; 9] = [
            0xf000_0000,
            0xf940_0801,
            0x9100_2002,
            0xb400_0041,
            0x9400_03fc,
            0x9100_2002,
            0x54ff_ff41,
            0xffff_ffff,
            0xd65f_03c0,
        ];
        assert_lines(
            lines(Architecture::Aarch64, words.map(u32::to_le_bytes).as_flattened(), Syntax::Att),
            &[
                ("0: adrp x0, 0x404000", Flow::Next),
                ("4: ldr x1, [x0, #0x10] # table+0x10", Flow::Next),
                ("8: add x2, x0, #8 # table+0x8", Flow::Next),
                ("c: cbz x1, 14", Flow::Jump(0x14)),
                ("10: bl other", Flow::Call(Some(0x402000))),
                ("14: add x2, x0, #8", Flow::Next),
                ("18: b.ne 0", Flow::Jump(0)),
                ("1c: .inst 0xffffffff", Flow::Next),
                ("20: ret", Flow::Return),
            ],
        );
    }

    #[test]
    fn aarch64_conditions_have_objdump_s_names() {
        let words: [u32; 2] = [0x5400_0023, 0x54ff_ffe2];
        assert_lines(
            lines(Architecture::Aarch64, words.map(u32::to_le_bytes).as_flattened(), Syntax::Att),
            &[("0: b.cc 4", Flow::Jump(4)), ("4: b.cs 0", Flow::Jump(0))],
        );
    }

    #[test]
    fn a_module_s_blank_targets_are_not_jumps() {
        let (bytes, symbol_at) = (b"\xe9\0\0\0\0\xeb\xf9", &|_| Some(("f".to_owned(), 0)));
        let code = Code { bytes, start: 0, unrelocated: true, wanted: WHOLE, symbol_at };
        let found = disassemble(Architecture::X86_64, &code, Syntax::Att).unwrap();
        assert_eq!([found[0].flow, found[1].flow], [Flow::Leave(None), Flow::Jump(0)]);
    }

    #[test]
    fn other_architectures_are_named() {
        let code = Code {
            bytes: &[0; 4],
            start: 0,
            unrelocated: false,
            wanted: WHOLE,
            symbol_at: &|_| None,
        };
        let reason = disassemble(Architecture::Arm, &code, Syntax::Att).unwrap_err();
        assert!(reason.contains(&Architecture::Arm.to_string()), "{reason}");
    }
}
